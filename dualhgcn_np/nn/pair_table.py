"""What the default network knows of each pair: its types, how often and how much, and how long ago."""

import numpy as np
from numpy.typing import DTypeLike

from dualhgcn_np.graph.clock import Clock
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.grouping import Edges, Pairs, group_events

MOST_AMOUNT = 3.0  # on the scale of asinh, so that one wild amount cannot drown a user's other pairs


class PairTable:
    """A pair that has an event of an `avoided` type keeps only such events.

    traits (edges, 2): the log of an edge's number of events, and how unusual their mean amount is.
    ages (pairs,): of each pair's latest event, in horizons. Without a clock they are zero.
    """

    def __init__(
        self,
        graph: MultiplexGraph,
        avoided: np.ndarray,
        clock: Clock | None,
        usual_amount: float,
        dtype: DTypeLike,
    ) -> None:
        self.shape, self.dtype, self.n_types = (graph.n_users, graph.n_items), np.dtype(dtype), len(avoided)
        if avoided.any() and (unwelcome := avoided[graph.events.types]).any():
            graph = graph.with_events(unwelcome | ~graph.pairs_with(avoided)[graph.pair_of_event])
        _, items, types, times, amounts = graph.events
        pairs = Pairs(np.zeros(graph.n_users + 1, np.int64), *np.empty((4, len(items)), np.int32))
        edges, edge_of_event = Edges(*np.empty((3, len(items)), np.int32)), np.empty(len(items), np.int32)
        moments, slots = np.zeros(0) if times is None else times, np.zeros(graph.n_items, np.int32)
        n_edges = group_events(graph.user_starts, items, types, moments, pairs, edges, edge_of_event, slots)
        self.size = int(pairs.starts[-1])
        self.pairs = Pairs(pairs.starts, *(column[: self.size] for column in pairs[1:]))
        self.edges = Edges(*(column[:n_edges] for column in edges))

        self.traits, repeats = np.zeros((n_edges, 2), dtype), np.bincount(edge_of_event).astype(dtype)
        self.traits[:, 0] = np.log(repeats)
        if amounts is not None and usual_amount:
            relative = np.arcsinh(np.bincount(edge_of_event, amounts) / repeats / usual_amount) - np.arcsinh(
                1
            )
            self.traits[:, 1] = np.minimum(np.maximum(relative, -MOST_AMOUNT), MOST_AMOUNT)
        self.ages = np.zeros(self.size, dtype)
        if clock and times is not None:
            self.ages[:] = np.minimum(np.maximum(clock.ages(times[self.pairs.last_event]), 0), 1e9)

    def count(self, types: np.ndarray) -> np.ndarray:
        """For each pair, how many of its edges have one of the marked `types`. int16."""
        return np.bincount(self.edges.pairs[types[self.edges.types]], minlength=self.size).astype(np.int16)

    def user_sums(self, values: np.ndarray) -> np.ndarray:
        """Of whole numbers, one for each pair."""
        totals = np.zeros(self.size + 1, np.int64)
        np.cumsum(values, out=totals[1:])
        return np.asarray(totals[self.pairs.starts[1:]] - totals[self.pairs.starts[:-1]])

    def fading(self, powers: np.ndarray) -> np.ndarray:
        """(1 + the user's later pairs)^−powers[0] · (1 + age)^−powers[1], for each pair."""
        later = np.log1p(self.pairs.later, dtype=self.dtype)
        return np.asarray(np.exp(-float(powers[0]) * later - float(powers[1]) * np.log1p(self.ages)))
