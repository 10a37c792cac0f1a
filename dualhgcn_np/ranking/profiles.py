"""Users' events as the ranker reads them: how old and how strong each is, and what they say of each pair."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.graph.clock import NEXT, Clock, extent
from dualhgcn_np.graph.matrices import entry_rows
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.sparse import row_blocks
from dualhgcn_np.kernels.timelines import Order, Runs, deal_out, order_events
from dualhgcn_np.kernels.walks import Edges
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import LIKED, WANTED, Goal

EVENTS_PER_UNIT = 10  # of age, where only the order counts
YOUNGEST = 0.002  # added to an age before its logarithm is taken
WEAKEST = 0.15
HAD = 16  # the flag, beside those of `order_events`, of an event whose pair has a wanted one
# An edge's level is 8 × the step of its age + the step of its weight.
LEVEL_AGES = np.repeat(0.02 * (2 ** (np.arange(32) / 3) - 1), 8)
LEVEL_WEIGHTS = np.tile(2.0 ** np.arange(-3, 5), 32)


class Scales(NamedTuple):
    """What a whole log says about any event, a visitor's too.

    promises: for each type, the share of its events that a wanted event of the same pair follows.
    strengths: for each type, 1 if it is wanted, 0 if it is no liking, and otherwise √promise.
    """

    now: float
    usual_amount: float
    promises: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, graph: MultiplexGraph, goal: Goal, now: float | None = None) -> "Scales":
        events, bits = graph.events, goal.bits(graph)
        times, wanted = _times(graph, goal), (bits & WANTED > 0)[events.types]
        latest = np.full(graph.pairs.nnz, -np.inf)
        latest[graph.pair_of_event[wanted]] = times[wanted]  # a pair's events come in order of time
        latest = latest[graph.pair_of_event]
        followed = (latest > times) | ((latest == times) & ~wanted)
        counts, kept = (
            np.bincount(types, minlength=len(bits)) for types in (events.types, events.types[followed])
        )
        promises = (kept + 0.05) / (counts + 10)
        strengths = np.where(bits & WANTED, 1, np.sqrt(promises).clip(WEAKEST)) * (bits & LIKED)
        amounts = events.amounts[events.amounts > 0] if goal.amounts and events.amounts is not None else ()
        if now is None:
            now = extent(times)[1] if goal.timed and len(times) else 0.0
        return cls(
            now, float(np.median(amounts)) if len(amounts) else 1.0, promises, strengths.astype(np.float32)
        )


def _times(graph: MultiplexGraph, goal: Goal) -> np.ndarray:
    times = graph.events.times
    return times if goal.timed and times is not None else np.zeros(len(graph.events.users))


def grouped(order: np.ndarray, owners: np.ndarray, n_owners: int) -> tuple[np.ndarray, np.ndarray]:
    """(starts, entries): the entries of `order`, owner by owner, and in that order within each owner."""
    starts = np.zeros(n_owners + 1, np.int64)
    np.cumsum(np.bincount(owners, minlength=n_owners), out=starts[1:])
    entries = np.empty(len(order), np.int64)
    deal_out(order, owners, starts[:-1].copy(), entries)
    return starts, entries


def _scatter(nodes: np.ndarray) -> np.ndarray:
    """A number from 0 to 15 that has nothing to do with a node's id."""
    return np.asarray(nodes.view(np.uint32) * np.uint32(0x9E3779B1) >> 28, np.uint16)


class Profiles:
    """A pair that has an avoided type loses its other events, since none of them counts as liking.
    Events of a type that came after the fit stay only in pairs that have no other.

    For each event:
        traits (4, events): age; log(age); log(1 + later); log(amount / the usual one), within ±2.
        later, flags: see `order_events`.
    For each entry of `graph.pairs`:
        bits, had, avoided: its types' bits; whether one is wanted; whether one is avoided.
        last: its latest event.
        weights: Σ strength · amount^¼ over its events.
    """

    def __init__(self, graph: MultiplexGraph, goal: Goal, scales: Scales) -> None:
        self.avoided = self._having(graph, goal.avoided(graph))
        if self.avoided.any():
            graph = graph.with_events(
                goal.avoided(graph)[graph.events.types] | ~self.avoided[graph.pair_of_event]
            )
        if not (met := np.arange(len(graph.types)) < goal.n_types).all():  # or they would make a pair recent
            graph = graph.with_events(met[graph.events.types] | ~graph.pairs_with(met)[graph.pair_of_event])
        self.graph, self.goal, self.scales = graph, goal, scales
        self.had = self._having(graph, goal.wanted(graph))
        self.pair_starts = graph.pairs.indptr.astype(np.int64)

        events, times, n_pairs = graph.events, _times(graph, goal), graph.pairs.nnz
        self.traits = ages, log_ages, log_later, amounts = np.zeros((4, len(times)), np.float32)
        self.later = later = np.empty(len(times), np.int32)
        self.flags, self.bits = np.empty(len(times), np.uint8), np.zeros(n_pairs, np.uint8)
        self.last, bounds = np.full(n_pairs, -1, np.int32), row_blocks(graph.user_starts, 65_536)
        runs = Runs(graph.user_starts, times, graph.pair_of_event, goal.bits(graph)[events.types])
        order_events(len(bounds) - 1, bounds, runs, WANTED, Order(later, self.flags, self.bits, self.last))
        if goal.target is not None:
            self.flags += np.uint8(HAD) * self.had[graph.pair_of_event]
        if goal.horizon == NEXT:
            np.divide(later, EVENTS_PER_UNIT, out=ages)
        elif goal.timed:
            ages[:] = Clock(scales.now, goal.unit).ages(times).clip(0, 1e4)
        np.log(ages + YOUNGEST, out=log_ages)
        np.log1p(later, out=log_later, dtype=np.float32)
        strengths = scales.strengths[events.types]
        if goal.amounts and events.amounts is not None:
            np.log((events.amounts / scales.usual_amount).clip(np.exp(-2), np.exp(2)), out=amounts)
            strengths *= np.exp(amounts / 4)
        self.weights = np.bincount(graph.pair_of_event, strengths, n_pairs).astype(np.float32)

    @staticmethod
    def _having(graph: MultiplexGraph, types: np.ndarray) -> np.ndarray:
        having = np.full(graph.pairs.nnz, types.all())
        if types.any() and not types.all():
            having[graph.pair_of_event[types[graph.events.types]]] = True
        return having

    @lazy
    def pair_users(self) -> np.ndarray:
        return entry_rows(self.graph.pairs)

    @lazy
    def _labels_and_order(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's bits + 256 × its level; and the pairs by falling √weight / (age + 0.1)."""
        ages, doublings = self.traits[0][self.last], np.log2(self.weights + 1e-3)
        age_steps = (3 * np.log2(1 + ages / 0.02) + 0.5).clip(0, 31).astype(np.uint16)
        labels = self.bits + 256 * (8 * age_steps + (doublings + 3.5).clip(0, 7).astype(np.uint16))
        ranks = (256 * (16 + np.log2(ages + 0.1) - doublings / 2)).astype(np.uint16)
        ranks += _scatter(self.pair_users) + _scatter(self.graph.pairs.indices)
        return labels, np.argsort(ranks, kind="stable")

    def _edges(self, owners: np.ndarray, others: np.ndarray, n_owners: int) -> tuple[Edges, np.ndarray]:
        labels, order = self._labels_and_order
        starts, pairs = grouped(order, owners, n_owners)
        return Edges(starts, others[pairs], labels[pairs]), pairs.astype(np.int32)

    @lazy
    def by_user(self) -> tuple[Edges, np.ndarray]:
        """Each user's edges, latest and strongest first, so that a bound keeps those; and their pairs."""
        return self._edges(self.pair_users, self.graph.pairs.indices, self.graph.n_users)

    @lazy
    def by_item(self) -> Edges:
        return self._edges(self.graph.pairs.indices, self.pair_users, self.graph.n_items)[0]
