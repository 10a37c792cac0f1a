"""Lists and scores for users given by position, with the ranker or by dot product."""

from collections.abc import Iterator

import numpy as np

from dualhgcn_np.data.kinds import coded_pairs
from dualhgcn_np.embedding.fitting import Fit
from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.topk import top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.nn.ranker import score
from dualhgcn_np.ranking.candidates import CandidateSource
from dualhgcn_np.ranking.features import PairFeatures, Queries
from dualhgcn_np.ranking.walks import Rows

ROWS_PER_BATCH = 65_536  # pairs whose features are held at once
USERS_PER_BATCH = 256


class DotProductServer:
    """Ranks by the embeddings alone. Nothing here changes once it is built, so threads may share it."""

    def __init__(self, fit: Fit, kinds: np.ndarray) -> None:
        self.items, self.kinds = fit.items, kinds
        self.coded = coded_pairs(fit.graph, kinds)
        self.known = Queries.of(Rows.of(self.coded), fit.users)

    def queries(self, users: MultiplexGraph, positions: np.ndarray, embeddings: np.ndarray) -> Queries:
        """`users` has the fitted items and types."""
        return Queries(Rows.of(coded_pairs(users, self.kinds)), positions, embeddings)

    @lazy
    def _index(self) -> DotProductIndex:
        return DotProductIndex(self.items)

    def top(
        self, queries: Queries, k: int, excluded_bits: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items and scores, (queries, at most k) and best first. An empty place holds −1 and −∞."""
        index = self._index if allowed is None else DotProductIndex(self.items, np.flatnonzero(allowed))
        return index.top(queries.embeddings, k, queries.rows.having(excluded_bits))

    def score(self, queries: Queries, indptr: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Query n asks for the distinct items[indptr[n] : indptr[n + 1]]."""
        owners, scores = (
            np.repeat(np.arange(len(indptr) - 1), np.diff(indptr)),
            np.empty(len(items), self.items.dtype),
        )
        for part in _slices(len(items), ROWS_PER_BATCH):
            scores[part] = np.einsum("ij,ij->i", queries.embeddings[owners[part]], self.items[items[part]])
        return scores


class RankingServer(DotProductServer):
    """Orders candidates with the ranker's `weights`."""

    def __init__(self, fit: Fit, kinds: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(fit, kinds)
        self.weights, self.features = weights, PairFeatures(self.coded, fit.items)

    @lazy
    def _source(self) -> CandidateSource:
        return CandidateSource(self.features, self.items)

    def top(
        self, queries: Queries, k: int, excluded_bits: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        source = self._source
        if allowed is not None or k > source.count:
            source = CandidateSource(self.features, self.items, allowed, k)
        items, scores = self._ranked(source, queries, k, excluded_bits)
        short = np.flatnonzero(items[:, -1] < 0)
        if len(short) and not source.searches_all:  # these users have nearly every popular item
            source = CandidateSource(self.features, self.items, allowed, k, bounded=False)
            items[short], scores[short] = self._ranked(source, queries.take(short), k, excluded_bits)
        return items, scores

    def _ranked(
        self, source: CandidateSource, queries: Queries, k: int, excluded_bits: int
    ) -> tuple[np.ndarray, np.ndarray]:
        n = len(queries.positions)
        items, scores = np.empty((n, k), np.int32), np.empty((n, k), np.float32)
        for part in _slices(n, min(USERS_PER_BATCH, ROWS_PER_BATCH // k + 1)):
            starts, stops, candidates, x = source.describe(
                queries.take(np.arange(part.start, part.stop)), excluded_bits
            )
            values = score(self.weights, x, starts, stops)
            top_of_lists(len(stops), starts, stops, values, candidates, scores[part], items[part])
        return items, scores

    def score(self, queries: Queries, indptr: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = np.empty(len(items), np.float32)
        for part in _slices(len(items), USERS_PER_BATCH * 32):
            owners = np.arange(
                np.searchsorted(indptr, part.start, "right") - 1, np.searchsorted(indptr, part.stop)
            )
            bounds = np.append(indptr[owners], part.stop).clip(part.start) - part.start
            starts, stops, _, x = self.features.describe(queries.take(owners), (bounds, items[part]))
            scores[part] = score(self.weights, x, starts, stops)
        return scores


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
