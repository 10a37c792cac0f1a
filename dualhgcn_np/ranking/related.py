"""What is taken together with an item."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.kernels.companions import Window
from dualhgcn_np.kernels.topk import Best, Spans, top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.companions import Timelines
from dualhgcn_np.ranking.history import History
from dualhgcn_np.ranking.inputs.block import narrowed
from dualhgcn_np.ranking.inputs.counting import each_alone
from dualhgcn_np.ranking.rules import Rules
from dualhgcn_np.ranking.scoring import slices
from dualhgcn_np.ranking.serving import empty_lists, filled

REACH = 16  # events on either side
VISITS = 512  # of an item, the latest
COMPANIONS = 64
FADING = 0.5
DAMPING = 0.25  # the power of its visits that counts against a companion
APART = 0.1  # the weight of a companion one moment away, against 1 at the same moment
ITEMS_PER_BATCH = 8192


class Related:
    """score(i, j) = log Σ w − DAMPING·log visits(j) − log visits(i), over the times that j stood near i.

    w is highest in one basket, and fades with age. Items that are alike by embedding fill a short list.
    """

    def __init__(self, history: History) -> None:
        self.history = history
        self.timelines = Timelines(history.profiles, FADING if history.goal.clocked else np.inf)
        self.visits = np.diff(self.timelines.starts)
        self.scales = ((self.visits + 1.0) ** -DAMPING).astype(np.float32)
        gaps = abs(np.arange(-REACH, REACH + 1))
        weights = np.where(gaps, APART / np.maximum(gaps, 1), 1).astype(np.float32)
        self.window = Window(REACH, np.repeat(weights[:, None], 4, axis=1), 1.0)

    @lazy
    def _index(self) -> DotProductIndex:
        return DotProductIndex(self.history.vectors.directions)

    def top(self, items: np.ndarray, k: int, rules: Rules) -> Best:
        out = empty_lists(len(items), k)
        for part in slices(len(items), ITEMS_PER_BATCH):
            out.scores[part], out.indices[part] = self._top(items[part], k, rules)
        return out

    def _top(self, items: np.ndarray, k: int, rules: Rules) -> Best:
        scales = narrowed(self.scales, rules.allowed)
        starts, found, sums = self.timelines.companions(items, self.window, VISITS, COMPANIONS, scales)
        values = np.log(np.where(found >= 0, sums[:, 0] * scales[found], 1))
        values -= np.repeat(np.log(self.visits[items].clip(1, VISITS)), np.diff(starts))
        values[found < 0] = -np.inf
        head = empty_lists(len(items), COMPANIONS if rules.caps else min(k, COMPANIONS))
        top_of_lists(len(items), Spans(starts[:-1], starts[1:], found), values, head)

        def search(rows: np.ndarray, depth: int) -> Best:
            directions = self.history.vectors.directions[items[rows]]
            return Best(*self._index.top(directions, depth, each_alone(items[rows]), rules.allowed)[::-1])

        return filled(head, k, len(scales), rules.caps, search)
