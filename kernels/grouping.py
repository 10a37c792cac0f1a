"""From a table of events to pairs and their edges, in one pass and without a sort."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import kernel
from dualhgcn_np.kernels.vectors import at, put


class Pairs(NamedTuple):
    """User u has the pairs starts[u] : starts[u + 1] (int64), the latest first. The others are int32."""

    starts: np.ndarray
    items: np.ndarray
    first_edge: np.ndarray
    last_event: np.ndarray
    later: np.ndarray  # how many of the user's pairs have a later event


class Edges(NamedTuple):
    """A pair's edges, one for each of its types, form a chain that ends with −1. All are int32."""

    pairs: np.ndarray
    types: np.ndarray
    following: np.ndarray


@kernel
def group_events(
    user_starts: np.ndarray,
    items: np.ndarray,
    types: np.ndarray,
    times: np.ndarray,
    pairs: Pairs,
    edges: Edges,
    edge_of_event: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Returns the number of edges. Events are sorted by user and time; `times` may be empty.

    `slots` holds a zero for each item, and ends with 1 + the last pair made for it.
    """
    n_pairs = n_edges = 0
    for user in range(len(user_starts) - 1):
        first, later, stop = n_pairs, 0, user_starts[user + 1]
        for event in range(stop - 1, user_starts[user] - 1, -1):
            if event + 1 < min(stop, len(times)) and at(times, event) < at(times, event + 1):
                later = n_pairs - first
            item, edge_type = at(items, event), at(types, event)
            pair = at(slots, item) - 1
            if pair < first:
                pair, n_pairs = n_pairs, n_pairs + 1
                put(slots, item, n_pairs)
                put(pairs.items, pair, item)
                put(pairs.first_edge, pair, -1)
                put(pairs.last_event, pair, event)
                put(pairs.later, pair, later)
            edge = at(pairs.first_edge, pair)
            while edge >= 0 and at(edges.types, edge) != edge_type:
                edge = at(edges.following, edge)
            if edge < 0:
                edge, n_edges = n_edges, n_edges + 1
                put(edges.pairs, edge, pair)
                put(edges.types, edge, edge_type)
                put(edges.following, edge, at(pairs.first_edge, pair))
                put(pairs.first_edge, pair, edge)
            put(edge_of_event, event, edge)
        pairs.starts[user + 1] = n_pairs
    return n_edges
