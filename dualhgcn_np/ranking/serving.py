"""Full lists under the rules: the ranker's candidates in its order, and after them the embeddings' best."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.kernels.topk import Best, top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.batches import USERS_PER_BATCH, in_batches, slices
from dualhgcn_np.ranking.cold import ColdScorer
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History, Queries, Vectors
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.rules import Caps, Rules, sift
from dualhgcn_np.ranking.scoring import PAIRS_PER_BATCH, RankerWeights

PLACES_PER_BATCH = 1 << 21

Search = Callable[[np.ndarray, int], Best]  # from some rows and a depth, to their best so many


def filled(head: Best, k: int, n_items: int, caps: Caps | None, search: Search) -> Best:
    """The first k items of each row that the caps let pass, from `head` and then from ever deeper searches.

    Nothing here depends on k but where the list ends, so a longer list begins with the shorter one.
    What is searched scores below the head, by as much as it is below the search's best.
    """
    out = first_passing(head, k, n_items, caps)
    short, depth = np.flatnonzero(out.indices[:, -1] < 0), k
    while len(short):
        unfinished = []
        for part in slices(len(short), PLACES_PER_BATCH // depth + 1):
            rows = short[part]
            scores, items = search(rows, depth)
            if head.indices.shape[1]:
                least = np.where(head.indices[rows] < 0, np.inf, head.scores[rows]).min(axis=1, keepdims=True)
                best = np.where(items[:, :1] < 0, 0, scores[:, :1])
                scores = scores + np.where(np.isfinite(least), least - best - 1e-3, 0)
            joined = Best(np.hstack([head.scores[rows], scores]), np.hstack([head.indices[rows], items]))
            out.scores[rows], out.indices[rows] = first_passing(joined, k, n_items, caps)
            unfinished.append(rows[(out.indices[rows, -1] < 0) & (items[:, -1] >= 0) & (depth < n_items)])
        short, depth = np.concatenate(unfinished), min(8 * depth, n_items)
    return out


def first_passing(ordered: Best, k: int, n_items: int, caps: Caps | None) -> Best:
    items = sift(ordered.indices.copy(), n_items, None, caps)
    places = np.cumsum(items >= 0, axis=1)
    rows, columns = np.nonzero((items >= 0) & (places <= k))
    out = empty_lists(len(items), k, ordered.scores.dtype)
    where = rows, places[rows, columns] - 1
    out.scores[where], out.indices[where] = ordered.scores[rows, columns], items[rows, columns]
    return out


def empty_lists(n: int, k: int, dtype: np.dtype | type = np.float32) -> Best:
    return Best(np.full((n, k), -np.inf, dtype), np.full((n, k), -1, np.int32))


class Server:
    """Without `weights` it ranks all items by dot product. Threads may share it."""

    def __init__(self, fit: Fit, goal: Goal, weights: RankerWeights | None) -> None:
        self.history = History(fit.graph, goal, Vectors(fit.users, fit.items, fit.directions))
        self.scorer = weights and ColdScorer(self.history, weights.inputs, weights)

    def top(self, queries: Queries, k: int, rules: Rules) -> Best:
        """Users of whom nothing is known get what is in most demand."""
        out = empty_lists(len(queries), k, np.float32 if self.scorer else queries.embeddings.dtype)
        strangers = queries.strangers

        def fill(method: Callable[[Queries, int, Rules], Best], rows: np.ndarray, part: slice) -> None:
            out.scores[rows[part]], out.indices[rows[part]] = method(queries.take(rows[part]), k, rules)

        for chosen, method in ((~strangers, self._personal), (strangers, self._popular)):
            rows = np.flatnonzero(chosen)
            in_batches(partial(fill, method, rows), len(rows), USERS_PER_BATCH * (1 if self.scorer else 16))
        return out

    def _personal(self, queries: Queries, k: int, rules: Rules) -> Best:
        head = empty_lists(len(queries), 0, queries.embeddings.dtype)
        if self.scorer:
            lists = self.scorer.candidates(queries, rules.allowed, rules.keep_seen)
            items = packed(lists)
            head = empty_lists(len(queries), max(lists.shape[1] if rules.caps else min(k, lists.shape[1]), 1))
            top_of_lists(len(queries), items, self.scorer.score(queries, items), head)
        return self._filled(head, self.history.index, queries.embeddings, queries, k, rules)

    @lazy
    def _by_demand(self) -> DotProductIndex:
        demand = self.history.demand + 1e-3
        return DotProductIndex(np.log(demand / demand.sum())[:, None], np.argsort(-demand, kind="stable"))

    def _popular(self, queries: Queries, k: int, rules: Rules) -> Best:
        everyone = np.ones((len(queries), 1), np.float32)
        return self._filled(empty_lists(len(queries), 0), self._by_demand, everyone, queries, k, rules)

    def _filled(
        self, head: Best, index: DotProductIndex, vectors: np.ndarray, queries: Queries, k: int, rules: Rules
    ) -> Best:
        def search(rows: np.ndarray, depth: int) -> Best:
            banned = queries.take(rows).banned(rules.keep_seen)
            return Best(*index.top(vectors[rows], depth, banned, rules.allowed)[::-1])

        return filled(head, k, self.history.graph.n_items, rules.caps, search)

    def score(self, queries: Queries, bounds: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Query n asks for the distinct items[bounds[n] : bounds[n + 1]]."""
        if self.scorer:
            return self.scorer.score_in_batches(queries, bounds, items)
        owners, vectors = np.repeat(np.arange(len(queries)), np.diff(bounds)), self.history.vectors.items
        scores = np.empty(len(items), vectors.dtype)
        for part in slices(len(items), PAIRS_PER_BATCH):
            scores[part] = np.einsum("ij,ij->i", queries.embeddings[owners[part]], vectors[items[part]])
        return scores

    def score_pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """For known users, in any order and with repeats."""
        n_items = self.history.graph.n_items
        keys, pair_of_row = np.unique(users.astype(np.int64) * n_items + items, return_inverse=True)
        asked, starts = np.unique(keys // n_items, return_index=True)
        scores = self.score(
            self.history.users(asked), np.append(starts, len(keys)), (keys % n_items).astype(np.int32)
        )
        return np.asarray(scores[pair_of_row])
