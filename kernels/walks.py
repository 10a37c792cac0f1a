"""One step of many weighted walks at once, pruned to the nodes that they reach most.

A walk's state is a list of nodes for each query and, for each of those, a row of `CHANNELS` weights.
"""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.marks import Marks, add_mass, keep_heaviest, number_nodes
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vector_math import exp, log, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, prefetch, put, splat, store

CHANNELS = 32
AHEAD = 6  # rows
HITS = 1024  # edges that are listed before they are followed; the marks hold twice as many


class Edges(NamedTuple):
    """A CSR matrix whose entries carry a 16-bit label."""

    starts: np.ndarray
    nodes: np.ndarray
    labels: np.ndarray


class Step(NamedTuple):
    """Along the first most[query] `edges` of a node. An edge weighs low[label % 256] ⊙ high[label // 256]."""

    edges: Edges
    most: np.ndarray
    low: np.ndarray
    high: np.ndarray


class State(NamedTuple):
    """Query q stands on the nodes of its span, with the same rows of `weights` (rows, CHANNELS)."""

    nodes: Spans
    weights: np.ndarray


@inline
def _entries(nodes: np.ndarray, row: int, last: int, edges: Edges, most: int) -> tuple[int, int]:
    """The first `most` entries of nodes[row]. Rows lie far apart in memory, so later ones are sent for."""
    prefetch(edges.starts, at(nodes, min(row + 2 * AHEAD, last - 1)), 0)
    coming = at(edges.starts, at(nodes, min(row + AHEAD, last - 1)))
    prefetch(edges.nodes, coming, 0)
    prefetch(edges.labels, coming, 0)
    start = at(edges.starts, at(nodes, row))
    return start, min(at(edges.starts, at(nodes, row) + 1), start + most)


@threaded
def reach_nodes(
    query: int,
    worker: int,
    state: State,
    step: Step,
    skipped: Spans,
    scales: np.ndarray,
    marks: Marks,
    out: np.ndarray,
) -> None:
    """out[query] = the nodes with the most weight × scale after the step in channel 0, then −1."""
    mass, reached, edges, count = marks.mass[worker], marks.reached[worker], step.edges, 0
    last, most = at(state.nodes.stops, query), at(step.most, query)
    for row in range(at(state.nodes.starts, query), last):
        weight = state.weights[np.uint64(row), 0]
        start, stop = _entries(state.nodes.values, row, last, edges, most)
        for entry in range(start, stop):
            label = np.uint64(at(edges.labels, entry))
            gate = step.low[label & np.uint64(255), 0] * step.high[label >> np.uint64(8), 0]
            count = add_mass(mass, reached, count, at(edges.nodes, entry), weight * gate + np.float32(1e-30))
    number_nodes(
        marks.places[worker], skipped.values, at(skipped.starts, query), at(skipped.stops, query), False
    )
    keep_heaviest(marks, worker, count, scales, out[query])


@threaded
def spread_weights(query: int, worker: int, state: State, step: Step, marks: Marks, out: State) -> None:
    """The weights after the step, on the distinct nodes that `out` names. `most` is at most `HITS`."""
    places, hits, sources, edges = marks.places[worker], marks.reached[worker], marks.bits[worker], step.edges
    first, last = at(out.nodes.starts, query), at(out.nodes.stops, query)
    if first == last:
        return
    number_nodes(places, out.nodes.values, first, last, True)
    for row in range(first, last):
        for column in range(0, CHANNELS, LANES):
            store(out.weights, row, column, splat(out.weights, 0))
    end, most, count = at(state.nodes.stops, query), at(step.most, query), 0
    for row in range(at(state.nodes.starts, query), end):
        start, stop = _entries(state.nodes.values, row, end, edges, most)
        for entry in range(start, stop):  # listed first, because a branch here could not be predicted
            put(hits, count, entry)
            put(sources, count, row)
            count += at(places, at(edges.nodes, entry)) != 0
        if count < HITS and row < end - 1:
            continue
        for hit in range(count):
            label = at(edges.labels, at(hits, hit))
            target = first - 1 + at(places, at(edges.nodes, at(hits, hit)))
            for column in range(0, CHANNELS, LANES):
                gate = load(step.low, label & 255, column) * load(step.high, label >> 8, column)
                weight = load(state.weights, at(sources, hit), column)
                store(out.weights, target, column, load(out.weights, target, column) + weight * gate)
        count = 0
    number_nodes(places, out.nodes.values, first, last, False)


@threaded
def sharpen_weights(
    query: int, worker: int, state: State, log_degrees: np.ndarray, powers: np.ndarray, evidence: np.ndarray
) -> None:
    """In place, s = (weight · degree^−powers[0])^powers[1], and weight = s / Σs. evidence[query] = log Σs."""
    first, last, weights = at(state.nodes.starts, query), at(state.nodes.stops, query), state.weights
    for column in range(0, CHANNELS, LANES):
        total = tiny = splat(powers, 1e-12)
        for row in range(first, last):
            damping = load(powers, 0, column) * splat(powers, at(log_degrees, at(state.nodes.values, row)))
            weight = exp((log(load(weights, row, column) + tiny * tiny) - damping) * load(powers, 1, column))
            store(weights, row, column, weight)
            total += weight
        store(evidence, query, column, log(total))
        scale = splat(powers, 1) / total
        for row in range(first, last):
            store(weights, row, column, load(weights, row, column) * scale)


@threaded
def take_logs(query: int, worker: int, state: State, floors: np.ndarray) -> None:
    """In place, weight = log(1 + weight / floors[0]), so that 0 stays 0. A floor of 0 leaves it as it is."""
    for column in range(0, CHANNELS, LANES):
        one, floor = splat(floors, 1), load(floors, 0, column)
        scale = where_positive(floor, one / floor, splat(floors, 0))
        for row in range(at(state.nodes.starts, query), at(state.nodes.stops, query)):
            weight = load(state.weights, row, column)
            store(state.weights, row, column, where_positive(floor, log(one + weight * scale), weight))
