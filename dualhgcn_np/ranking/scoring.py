"""From a history and the ranker's weights to candidates, their inputs and their scores."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.kernels.listwise import Inputs
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.kernels.walks import CHANNELS, State
from dualhgcn_np.nn.ranker import HIDDEN, score
from dualhgcn_np.ranking.batches import USERS_PER_BATCH
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs import ALL_BLOCKS
from dualhgcn_np.ranking.rules import sift

OWN_CANDIDATES = 160  # of the items that the user has touched, and as many of those that the user has had
PAIRS_PER_BATCH = 16_384


class RankerWeights(NamedTuple):
    """inputs: for each block, the names of its inputs. values: a row for each, then two more; see `Ranker`.
    cold: the rankers for new users and new items, if any; see cold.py.
    """

    inputs: dict[str, list[str]]
    values: np.ndarray
    cold: Any = None


class Scorer:
    """Nothing here changes once it is built, so threads may share it.

    `weights` are the ranker's, or without any the starting rule that the blocks give.
    """

    def __init__(self, history: History, blocks: Iterable[str], weights: RankerWeights | None = None) -> None:
        self.history = history
        self.blocks = [block for name in blocks if (block := ALL_BLOCKS[name](history)).inputs]
        if not self.blocks:
            raise InputError("without these blocks the ranker has no input; for no ranker, use ranker=False")
        self.inputs = {block.name: list(block.inputs) for block in self.blocks}
        self._widths = np.array([len(block.inputs) for block in self.blocks], np.int64)
        hidden = HIDDEN if weights is None else weights.values.shape[1]
        self.weights = aligned_zeros((int(self._widths.sum()) + 2, hidden), np.float32)
        if weights is None:
            self.weights[:-2, 0] = [weight for block in self.blocks for weight in block.inputs.values()]
            return
        rows = dict(zip(_flat(weights.inputs), weights.values, strict=False))
        self.weights[:-2], self.weights[-2:] = (
            [rows.get(n, self.weights[0]) for n in _flat(self.inputs)],
            weights.values[-2:],
        )

    def named_weights(self) -> RankerWeights:
        return RankerWeights(self.inputs, self.weights)

    def candidates(self, queries: Queries, allowed: np.ndarray | None, keep_seen: bool) -> np.ndarray:
        """(queries, any) distinct items that may be listed, with −1 in the empty places."""
        proposed = [block.propose(queries, allowed) for block in self.blocks]
        lists = np.hstack([own_items(queries, allowed, keep_seen), *proposed])
        return sift(
            lists, self.history.graph.n_items, None if queries.forbidden is None else queries.banned(True)
        )

    def describe(self, queries: Queries, items: Spans) -> Inputs:
        """A row for each of the distinct items of each query."""
        blocks = np.empty((len(self.blocks), len(items.values), CHANNELS), np.float32)
        for block, out in zip(self.blocks, blocks, strict=True):
            block.describe(queries, State(items, out))
        return Inputs(blocks, self._widths)

    def score(self, queries: Queries, items: Spans) -> np.ndarray:
        return score(self.weights, self.describe(queries, items))

    def score_in_batches(self, queries: Queries, bounds: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Query n asks for the distinct items[bounds[n] : bounds[n + 1]], however many."""
        scores, start = np.empty(len(items), np.float32), 0
        while start < len(items):
            first = int(np.searchsorted(bounds, start, "right")) - 1
            stop = min(start + PAIRS_PER_BATCH, bounds[min(first + USERS_PER_BATCH, len(queries))])
            last = int(np.searchsorted(bounds, stop))
            cuts = bounds[first : last + 1].clip(start, stop) - start
            scores[start:stop] = self.score(
                queries.take(slice(first, last)), Spans(cuts[:-1], cuts[1:], items[start:stop])
            )
            start = stop
        return scores


def _flat(inputs: dict[str, list[str]]) -> list[tuple[str, str]]:
    return [(block, name) for block, names in inputs.items() for name in names]


def own_items(queries: Queries, allowed: np.ndarray | None, keep_seen: bool) -> np.ndarray:
    """The user's latest and strongest items that may be listed."""
    profiles = queries.profiles
    (edges, pairs), lists = profiles.by_user, []
    _, owners, entries = queries.entries(edges.starts)
    items, pairs = edges.nodes[entries], pairs[entries]
    usable = (profiles.weights[pairs] > 0) & (True if allowed is None else allowed[items])
    for had in (False, True)[: 1 + keep_seen]:
        chosen = np.flatnonzero(usable & (profiles.had[pairs] == had))
        counts = np.bincount(owners[chosen], minlength=len(queries))
        places = np.arange(len(chosen)) - (np.cumsum(counts) - counts)[owners[chosen]]
        chosen, places = chosen[places < OWN_CANDIDATES], places[places < OWN_CANDIDATES]
        lists.append(np.full((len(queries), places.max(initial=-1) + 1), -1, np.int32))
        lists[-1][owners[chosen], places] = items[chosen]
    return np.hstack(lists)
