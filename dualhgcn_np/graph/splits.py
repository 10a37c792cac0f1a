"""Hiding part of a graph, to learn from or to test on."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.sorting import begins_run


class Split(NamedTuple):
    """`hidden` has the held-out pairs whose two ends still have an event in `train`."""

    train: MultiplexGraph
    hidden: sp.csr_array


def hold_out(graph: MultiplexGraph, target_mask: np.ndarray, marks: np.ndarray) -> Split:
    """Hide the events of the target types in the marked pairs, which keep their other types.

    `marks` has a bool for each entry of `graph.pairs_of(target_mask)`.
    """
    marked = graph.pairs_with(target_mask)
    marked[marked.copy()] = marks
    train = graph.with_events(~(marked[graph.pair_of_event] & target_mask[graph.events.types]))
    users, items = train.active
    marked &= users[entry_rows(graph.pairs)] & items[graph.pairs.indices]
    return Split(train, keep_entries(graph.pairs, marked))


def hide_last(graph: MultiplexGraph, n: int = 1) -> np.ndarray:
    """A bool for each event: False for those at their user's last `n` moments, but never the user's first.

    Events at one time are simultaneous, so they are hidden together. Without times, all are kept.
    """
    events = graph.events
    if events.times is None:
        return np.ones(graph.n_events, bool)
    moment = np.cumsum(begins_run([events.users, events.times]), dtype=np.int32)
    first, last = moment[graph.user_starts[events.users]], moment[graph.user_starts[events.users + 1] - 1]
    return np.asarray((moment <= last - n) | (moment == first))
