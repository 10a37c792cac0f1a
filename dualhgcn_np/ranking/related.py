"""What is taken together with an item."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.kernels.companions import Window
from dualhgcn_np.kernels.topk import Best, Spans, top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.batches import slices
from dualhgcn_np.ranking.companions import Timelines
from dualhgcn_np.ranking.history import History
from dualhgcn_np.ranking.inputs.block import narrowed
from dualhgcn_np.ranking.inputs.counting import each_alone
from dualhgcn_np.ranking.rules import Rules
from dualhgcn_np.ranking.serving import empty_lists, filled

REACH, BASKET = 6, 128  # events on either side: of any moment, and of the same one
VISITS = 1024  # of an item, the latest
COMPANIONS = 48
FADING = 2.0
APART = 0.1  # the weight of a companion one moment away, against 1 at the same moment
TREND, LIKENESS = 0.3, 0.8
ITEMS_PER_BATCH = 2048


class Related:
    """score(i, j) = log(Σ w / visits(i)) + TREND·log(j's demand now / its users ever) + LIKENESS·cos(i, j)

    The sum is over the times that j stood near i. w is highest within one basket, and falls with the basket's
    age and the root of its size. Items that are alike by embedding fill a short list.
    """

    def __init__(self, history: History) -> None:
        self.history, clocked = history, history.goal.clocked
        self.timelines = Timelines(history.profiles, FADING if clocked else np.inf)
        _, moments, _, weights = self.timelines.timeline
        sizes = np.diff(np.flatnonzero(np.diff(moments, prepend=-1, append=-1)))
        weights /= np.sqrt(np.repeat(sizes, sizes))
        self.scales = ((history.demand + 1) / (history.item_degrees + 1)) ** np.float32(TREND * clocked)
        gaps = abs(np.arange(-REACH, REACH + 1))
        by_gap = np.where(gaps, APART / np.maximum(gaps, 1), 1).astype(np.float32)
        self.window = Window(REACH, BASKET, np.repeat(by_gap[:, None], 4, axis=1), 1.0)

    @lazy
    def _index(self) -> DotProductIndex:
        """The last coordinate is for a source without a direction, which gets what is in most demand."""
        directions, demand = self.history.vectors.directions, np.log1p(self.history.demand)
        return DotProductIndex(np.column_stack([directions, demand]), np.arange(len(demand)))

    def top(self, items: np.ndarray, k: int, rules: Rules) -> Best:
        out = empty_lists(len(items), k)
        for part in slices(len(items), ITEMS_PER_BATCH):
            out.scores[part], out.indices[part] = self._top(items[part], k, rules)
        return out

    def _top(self, items: np.ndarray, k: int, rules: Rules) -> Best:
        scales, directions = narrowed(self.scales, rules.allowed), self.history.vectors.directions
        starts, companions, sums = self.timelines.companions(items, self.window, VISITS, COMPANIONS, scales)
        found = np.flatnonzero(companions >= 0)
        starts, sources, companions = (
            np.searchsorted(found, starts),
            np.repeat(items, np.diff(starts))[found],
            companions[found],
        )
        visits = np.minimum(self.timelines.starts[sources + 1] - self.timelines.starts[sources], VISITS)
        scores = np.log(sums[found, 0] * scales[companions] / visits)
        scores += LIKENESS * np.einsum("ij,ij->i", directions[sources], directions[companions])
        head = empty_lists(len(items), COMPANIONS if rules.caps else min(k, COMPANIONS))
        top_of_lists(len(items), Spans(starts[:-1], starts[1:], companions), scores.astype(np.float32), head)

        def search(rows: np.ndarray, depth: int) -> Best:
            own = directions[items[rows]]
            queries = np.column_stack([own, ~own.any(axis=1)])
            found = self._index.top(queries, depth, each_alone(items[rows]), rules.allowed)
            return Best(*found[::-1])

        return filled(head, k, len(scales), rules.caps, search)
