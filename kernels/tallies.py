"""Many weighted counts of events at once."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import Marks, number_nodes
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import exp, maximum, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, splat, spread, store
from dualhgcn_np.kernels.walks import CHANNELS, State


class Counted(NamedTuple):
    """Task t counts the events starts[t] : stops[t]. Event e belongs to nodes[e], and has traits[:, e]."""

    starts: np.ndarray
    stops: np.ndarray
    nodes: np.ndarray
    types: np.ndarray
    flags: np.ndarray
    traits: np.ndarray


class Formulas(NamedTuple):
    """In each channel, an event is worth by_type[type] · by_flags[flags] · exp(Σₖ rates[k] · traits[k]).

    A channel keeps the largest worth where largest[0] is positive, and otherwise their sum.
    """

    by_type: np.ndarray
    by_flags: np.ndarray
    rates: np.ndarray
    largest: np.ndarray


@threaded
def tally_events(
    task: int, worker: int, events: Counted, formulas: Formulas, marks: Marks, out: State
) -> None:
    """Counts the task's events into the rows of the distinct nodes that `out` names."""
    places, first, last = marks.places[worker], at(out.nodes.starts, task), at(out.nodes.stops, task)
    number_nodes(places, out.nodes.values, first, last, True)
    for column in range(0, CHANNELS, LANES):
        for row in range(first, last):
            store(out.weights, row, column, splat(out.weights, 0))
        for event in range(at(events.starts, task), at(events.stops, task)):
            row = first - 1 + at(places, at(events.nodes, event))
            if row < first:
                continue
            power = splat(out.weights, 0)
            for k in range(4):
                power += load(formulas.rates, k, column) * spread(events.traits, k, event)
            worth = exp(power) * load(formulas.by_type, at(events.types, event), column)
            worth = worth * load(formulas.by_flags, at(events.flags, event), column)
            old = load(out.weights, row, column)
            new = where_positive(load(formulas.largest, 0, column), maximum(old, worth), old + worth)
            store(out.weights, row, column, new)
    number_nodes(places, out.nodes.values, first, last, False)
