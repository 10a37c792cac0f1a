"""What users with the same items have: walks user → item → user → item, in many weightings at once."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.walks import (
    CHANNELS,
    State,
    Step,
    reach_nodes,
    sharpen_weights,
    spread_weights,
    take_logs,
)
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import LIKED, WANTED, Goal
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block, narrowed, packed
from dualhgcn_np.ranking.inputs.counting import (
    Count,
    Counter,
    channel_table,
    empty_state,
    leading_items,
    roles,
)
from dualhgcn_np.ranking.profiles import LEVEL_AGES, LEVEL_WEIGHTS

ROW_LIMIT = 512  # edges read from one node
SECOND_STEP_LIMIT = 16_384  # edges read on the way to the neighbours
ITEM_PRUNING = 0.25  # the power of its degree that counts against an item as a candidate
EVIDENCE = 3  # of the first channels, the total weight is an input too: it says how far to trust the walks


class Channel(NamedTuple):
    """A neighbour v weighs (degree(v)^−user_power · Σⱼ degree(j)^−item_power · ownⱼ)^sharpness.

    The sum is over the items j that v shares with the user. ownⱼ = (1 + the user's later events)^−recency.
    The input is the weighted share of the neighbours who have the item, each counted
    ½^(age / half_life) · weight^weight_power times. `bits` limits each of the three steps to some types.
    """

    item_power: float = 0.5
    user_power: float = 0.5
    sharpness: float = 2.0
    bits: tuple[int, int, int] = (LIKED, LIKED, LIKED)
    recency: float = 0.0
    half_life: float = math.inf
    weight_power: float = 0.0


def channels(goal: Goal) -> list[Channel]:
    """The first also prunes the walks."""
    bits = list(roles(goal).values())
    if goal.timed:
        chosen = [
            Channel(sharpness=1, recency=0.25, half_life=3, weight_power=0.5),
            Channel(sharpness=4),
            Channel(),
        ]
        lives = (0.1, 0.5, 2.5) if goal.clocked else (0.3, 3)
        chosen += [
            Channel(recency=recency, half_life=life, weight_power=0.5)
            for recency in (0, 0.5, 1.5)
            for life in lives
        ]
        chosen += [Channel(recency=1), Channel(0, 0, weight_power=0.5), Channel(1, 0.5, 1, recency=0.5)]
        chosen += [Channel(sharpness=6, half_life=0.5), Channel(0.5, 1, 1, half_life=0.5)]
        typed = [(bit, bit, LIKED) for bit in bits[:4]] + [(LIKED, LIKED, bit) for bit in bits[:4]]
        typed += [(bit, LIKED, WANTED) for bit in bits[:3]]
        return chosen + [Channel(bits=steps, recency=0.25, half_life=2.5) for steps in typed]
    shapes = (0.5, 1.0), (0.5, 4.0), (0.0, 2.0), (1.0, 1.0)
    chosen = [Channel(item_power, *shape) for shape in shapes for item_power in (0.5, 0.0, 1.0)]
    chosen[1], chosen[3] = chosen[3], chosen[1]
    typed = [(bit, bit, LIKED) for bit in bits] + [(LIKED, LIKED, bit) for bit in bits]
    typed += [(bit, LIKED, LIKED) for bit in bits[:2]] + [(bit, bit, bit) for bit in bits[:2]]
    typed += [(LIKED, WANTED, WANTED)] * (goal.target is not None)
    return chosen + [Channel(bits=steps) for steps in typed]


class Walks(Block):
    name = "walks"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self.channels = channels(history.goal)
        self.floor = 3e-4 if history.goal.timed else 1e-3
        names = [" ".join(f"{number:g}" for number in np.hstack(channel)) for channel in self.channels]
        self.inputs = dict.fromkeys([*names, *(f"evidence {name}" for name in names[:EVIDENCE])], 0.0)
        self.inputs |= dict.fromkeys(names[:2], 0.15 if history.goal.timed else 0.2)

    @lazy
    def _tables(self) -> "_Tables":
        return _Tables(self.history, self.channels, self.floor)

    def _neighbours(self, queries: Queries) -> tuple[State, np.ndarray]:
        """Each query's nearest users with their shares of the weight, and the log of that weight."""
        tables, n = self._tables, len(queries)
        own = tables.counter.of_pairs(queries, leading_items(queries, ROW_LIMIT))
        own.weights[...] *= tables.item_weights[own.nodes.values]
        most = np.minimum(SECOND_STEP_LIMIT // np.maximum(own.nodes.stops - own.nodes.starts, 1), ROW_LIMIT)
        step, marks = Step(self.history.profiles.by_item, most, *tables.second), marks_for(tables.n_nodes)
        selves = Spans(np.arange(n), np.arange(n) + (queries.selves >= 0), queries.selves)
        nearest, evidence = (
            np.empty((n, self.history.goal.effort.neighbours), np.int32),
            np.empty((n, CHANNELS), np.float32),
        )
        reach_nodes(n, own, step, selves, tables.user_scales, marks, nearest)
        neighbours = empty_state(packed(nearest))
        spread_weights(n, own, step, marks, neighbours)
        sharpen_weights(n, neighbours, tables.user_logs, tables.powers, evidence)
        return neighbours, evidence

    def _last_step(self, queries: Queries) -> Step:
        return Step(self.history.profiles.by_user[0], np.full(len(queries), ROW_LIMIT), *self._tables.third)

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        tables, best = self._tables, np.empty((len(queries), self.history.goal.effort.walked), np.int32)
        neighbours, scales = queries.once(self._neighbours)[0], narrowed(tables.item_scales, allowed)
        marks = marks_for(tables.n_nodes)
        reach_nodes(len(queries), neighbours, self._last_step(queries), queries.known, scales, marks, best)
        return best

    def describe(self, queries: Queries, out: State) -> None:
        (neighbours, evidence), tables = queries.once(self._neighbours), self._tables
        spread_weights(len(queries), neighbours, self._last_step(queries), marks_for(tables.n_nodes), out)
        take_logs(len(queries), out, tables.floors)
        sizes, first = out.nodes.stops - out.nodes.starts, len(self.channels)
        out.weights[:, first : first + EVIDENCE] = np.repeat(evidence[:, :EVIDENCE].clip(-12), sizes, axis=0)


class _Tables:
    """The channels as the kernels take them."""

    def __init__(self, history: History, channels: list[Channel], floor: float) -> None:
        self.n_nodes, labels = max(history.graph.pairs.shape), np.arange(256)
        self.counter = Counter(history, [Count(c.bits[0], recency=c.recency, largest=True) for c in channels])
        item_logs = np.log(np.maximum(history.item_degrees, 1))
        self.user_logs = np.log(np.maximum(np.diff(history.profiles.pair_starts), 1), dtype=np.float32)
        self.item_weights = np.exp(item_logs[:, None] * channel_table([[-c.item_power] for c in channels]))
        self.user_scales = np.exp(-np.float32(channels[0].user_power) * self.user_logs)
        self.item_scales = np.exp(-np.float32(ITEM_PRUNING) * item_logs)
        self.powers = channel_table([(c.user_power, c.sharpness) for c in channels])
        self.floors = channel_table([[floor]], floor)
        self.second = (
            channel_table([labels & c.bits[1] > 0 for c in channels]),
            channel_table([labels >= 0], 1),
        )
        fading = [
            (1e-6 + 0.5 ** (LEVEL_AGES / c.half_life)) * LEVEL_WEIGHTS**c.weight_power for c in channels
        ]
        self.third = channel_table([labels & c.bits[2] > 0 for c in channels]), channel_table(fading)
