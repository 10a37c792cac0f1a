"""Weighted counts of events, from which most inputs are made."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.tallies import Counted, Formulas, tally_events
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.kernels.walks import CHANNELS, State, take_logs
from dualhgcn_np.ranking.goal import LIKED, ROLE, Goal
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.profiles import HAD, Profiles


class Count(NamedTuple):
    """Over the events whose type has one of `bits` and that have `flag`, the sum, or the `largest`, of

        ½^(age / half_life) · age^age_power · (1 + later)^−recency
        · amount^amount_power · promise^promise_power

    where `later` counts the user's later events. As an input it is log(1 + that / floor).
    """

    bits: int = LIKED
    flag: int = 0
    half_life: float = math.inf
    age_power: float = 0.0
    recency: float = 0.0
    amount_power: float = 0.0
    promise_power: float = 0.0
    largest: bool = False
    floor: float = 1.0


def roles(goal: Goal) -> dict[str, int]:
    """The name and the bit of each type that has inputs to itself."""
    return {f"type {n + 1}": ROLE << n for n in range(len(goal.roles))}


def conversions(goal: Goal) -> dict[str, Count]:
    """The events of each type but the first, in pairs that also have a wanted one."""
    return {f"{name}, had": Count(bit, HAD) for name, bit in list(roles(goal).items())[1:5] if goal.target}


def channel_table(columns: Sequence[np.ndarray | Sequence[float]], fill: float = 0.0) -> np.ndarray:
    """(rows, CHANNELS) as kernels take it, with `fill` in the channels that are not in use."""
    table = aligned_zeros((len(columns[0]), CHANNELS), np.float32)
    table[:, : len(columns)], table[:, len(columns) :] = np.array(columns).T, fill
    return table


def empty_state(nodes: Spans) -> State:
    return State(nodes, np.empty((len(nodes.values), CHANNELS), np.float32))


def each_alone(nodes: np.ndarray) -> Spans:
    return Spans(np.arange(len(nodes)), np.arange(1, len(nodes) + 1), nodes)


class Counter:
    """Computes up to 32 `counts` at once."""

    def __init__(self, history: History, counts: Mapping[str, Count] | Sequence[Count]) -> None:
        counts = list(counts.values() if isinstance(counts, Mapping) else counts)
        bits, promises = history.goal.bits(history.graph), history.profiles.scales.promises
        self._formulas = Formulas(
            channel_table([(bits & c.bits > 0) * promises**c.promise_power for c in counts]),
            channel_table([np.arange(2 * HAD) & c.flag == c.flag for c in counts]),
            channel_table(
                [(-math.log(2) / c.half_life, c.age_power, -c.recency, c.amount_power) for c in counts]
            ),
            channel_table([[c.largest] for c in counts]),
        )
        self._floors = channel_table([[c.floor] for c in counts], 1.0)

    def _count(
        self, profiles: Profiles, runs: tuple[np.ndarray, np.ndarray], nodes: np.ndarray, out: State
    ) -> State:
        graph = profiles.graph
        events = Counted(*runs, nodes, graph.events.types, profiles.flags, profiles.traits)
        tally_events(len(runs[0]), events, self._formulas, marks_for(max(graph.n_users, graph.n_items)), out)
        return out

    @staticmethod
    def _runs(queries: Queries) -> tuple[np.ndarray, np.ndarray]:
        starts = queries.profiles.graph.user_starts
        return starts[queries.rows], starts[queries.rows + 1]

    def of_pairs(self, queries: Queries, out: State) -> State:
        """For each query, the counts of its own events with each item that `out` names."""
        return self._count(queries.profiles, self._runs(queries), queries.profiles.graph.events.items, out)

    def of_users(self, queries: Queries) -> State:
        users = queries.profiles.graph.events.users
        return self._count(
            queries.profiles, self._runs(queries), users, empty_state(each_alone(queries.rows))
        )

    def of_items(self, profiles: Profiles) -> State:
        graph, start = profiles.graph, np.zeros(1, np.int64)
        everything = Spans(start, start + graph.n_items, np.arange(graph.n_items, dtype=np.int32))
        runs = start, start + len(graph.events.items)
        return self._count(profiles, runs, graph.events.items, empty_state(everything))

    def logs(self, counted: State) -> np.ndarray:
        """In place, the counts as inputs."""
        take_logs(len(counted.nodes.starts), counted, self._floors)
        return counted.weights


def leading_items(queries: Queries, most: int) -> State:
    """Room for counts of each query's `most` latest and strongest items."""
    edges = queries.profiles.by_user[0]
    bounds, _, entries = queries.entries(edges.starts, most)
    return empty_state(Spans(bounds[:-1], bounds[1:], edges.nodes[entries]))
