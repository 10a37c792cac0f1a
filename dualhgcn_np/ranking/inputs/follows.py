"""What comes after, before and with the user's last items in other users' timelines."""

import numpy as np

from dualhgcn_np.kernels.companions import Window
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.walks import Edges, State, Step, reach_nodes, spread_weights, take_logs
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.companions import Timelines
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block, narrowed
from dualhgcn_np.ranking.inputs.counting import Count, Counter, channel_table, leading_items

REACH = 8  # events on either side
VISITS = 512  # of an item, the latest
OWN_ITEMS = 48
FLOOR = 0.003
DAMPING = 0.7  # the power of an item's visits by which its links are divided
RELATIONS = "around", "after", "before", "with"
MEMORIES = {
    "recent": Count(recency=0.7, largest=True),
    "last": Count(recency=2.5, largest=True),
    "all": Count(largest=True),
    "lately": Count(half_life=0.3, largest=True),
}
# A link keeps each of its four sums as one of these 16 values.
STEPS = np.append(0, 0.06 * 1.7 ** np.arange(15))


def _window() -> Window:
    gaps = np.arange(-REACH, REACH + 1)
    inverse = 1 / np.maximum(abs(gaps), 1)
    by_gap = (
        np.sqrt(inverse) * np.where(gaps < 0, 0.5, 1),
        inverse * (gaps > 0),
        inverse * (gaps < 0),
        gaps * 0 + 1,
    )
    return Window(REACH, 0, np.column_stack(by_gap).astype(np.float32), 0.003)


class Follows(Block):
    name = "follows"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        names = [f"{relation}, {memory}" for relation in RELATIONS for memory in MEMORIES]
        self.inputs = dict.fromkeys(names, 0.0) | {names[0]: 0.1} if history.goal.timed else {}

    @lazy
    def _tables(self) -> "_Tables":
        return _Tables(self.history)

    def _start(self, queries: Queries) -> tuple[State, Step]:
        tables = self._tables
        own = tables.counter.of_pairs(queries, leading_items(queries, OWN_ITEMS))
        own.weights[...] *= tables.damping[own.nodes.values, None]
        return own, Step(
            tables.links, np.full(len(queries), self.history.goal.effort.links), tables.low, tables.high
        )

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        scales, best = (
            narrowed(self._tables.scales, allowed),
            np.empty((len(queries), self.history.goal.effort.followed), np.int32),
        )
        reach_nodes(
            len(queries), *queries.once(self._start), queries.known, scales, marks_for(len(scales)), best
        )
        return best

    def describe(self, queries: Queries, out: State) -> None:
        spread_weights(len(queries), *queries.once(self._start), marks_for(self.history.graph.n_items), out)
        take_logs(len(queries), out, self._tables.floors)


class _Tables:
    def __init__(self, history: History) -> None:
        timelines = Timelines(history.profiles, fading=1.0 if history.goal.clocked else np.inf)
        visits = np.diff(timelines.starts)
        self.scales = ((visits + 1.0) ** -0.1).astype(np.float32)
        self.damping = ((np.minimum(visits, VISITS) + 3.0) ** -DAMPING).astype(np.float32)
        starts, items, sums = timelines.companions(
            np.arange(len(visits)), _window(), VISITS, history.goal.effort.links, self.scales
        )
        found = np.flatnonzero(items >= 0)
        sums = np.log(sums[found] + np.float32(1e-9)) * np.float32(1 / np.log(1.7))
        steps = (sums + np.float32(1.5 - np.log(0.06) / np.log(1.7))).clip(0, 15).astype(np.uint16)
        labels = steps[:, 0] | steps[:, 1] << 4 | steps[:, 2] << 8 | steps[:, 3] << 12
        self.links = Edges(np.searchsorted(found, starts), items[found], labels)

        halves, ones = [STEPS[np.arange(256) % 16], STEPS[np.arange(256) // 16]], [np.ones(256)] * 2
        self.low, self.high = (
            channel_table([column for column in part for _ in MEMORIES])
            for part in (halves + ones, ones + halves)
        )
        self.counter = Counter(history, [*MEMORIES.values()] * len(RELATIONS))
        self.floors = channel_table([[FLOOR]], FLOOR)
