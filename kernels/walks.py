"""One step of many weighted walks at once, pruned to the nodes that they reach most.

A walk's state is a list of nodes for each query and, for each of those, a row of `CHANNELS` weights.
"""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import Marks, add_mass, keep_heaviest, number_nodes
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import LANES, at, exp, load, log, put, splat, store

CHANNELS = 32


class Edges(NamedTuple):
    """A CSR matrix whose entries carry a 16-bit label."""

    starts: np.ndarray
    nodes: np.ndarray
    labels: np.ndarray


class Step(NamedTuple):
    """Along the first `most[query]` of each node's `edges`, each weighed by low[label % 256] ⊙ high[label // 256]."""

    edges: Edges
    most: np.ndarray
    low: np.ndarray
    high: np.ndarray


class State(NamedTuple):
    """Query q stands on the nodes of its span, with the same rows of `weights` (rows, CHANNELS)."""

    nodes: Spans
    weights: np.ndarray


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
    for row in range(at(state.nodes.starts, query), at(state.nodes.stops, query)):
        node, weight = at(state.nodes.values, row), state.weights[row, 0]
        start = at(edges.starts, node)
        for entry in range(start, min(at(edges.starts, node + 1), start + at(step.most, query))):
            label = np.uint64(at(edges.labels, entry))
            gate = step.low[label & np.uint64(255), 0] * step.high[label >> np.uint64(8), 0]
            count = add_mass(mass, reached, count, at(edges.nodes, entry), weight * gate + np.float32(1e-30))
    number_nodes(
        marks.places[worker], skipped.values, at(skipped.starts, query), at(skipped.stops, query), False
    )
    keep_heaviest(marks, worker, count, scales, out[query])


@threaded
def spread_weights(query: int, worker: int, state: State, step: Step, marks: Marks, out: State) -> None:
    """The weights after the step, on the distinct nodes that `out` names."""
    places, hits, edges = marks.places[worker], marks.reached[worker], step.edges
    first, last = at(out.nodes.starts, query), at(out.nodes.stops, query)
    number_nodes(places, out.nodes.values, first, last, True)
    for row in range(first, last):
        for column in range(0, CHANNELS, LANES):
            store(out.weights, row, column, splat(out.weights, 0))
    for row in range(at(state.nodes.starts, query), at(state.nodes.stops, query)):
        node, count = at(state.nodes.values, row), 0
        start = at(edges.starts, node)
        for entry in range(start, min(at(edges.starts, node + 1), start + at(step.most, query))):
            put(hits, count, entry)  # listed first, because a branch here could not be predicted
            count += at(places, at(edges.nodes, entry)) != 0
        for column in range(0, CHANNELS, LANES):
            weight = load(state.weights, row, column)
            for hit in range(count):
                label, target = at(edges.labels, at(hits, hit)), at(places, at(edges.nodes, at(hits, hit)))
                gate = load(step.low, label & 255, column) * load(step.high, label >> 8, column)
                target += first - 1
                store(out.weights, target, column, load(out.weights, target, column) + weight * gate)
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
    """In place, weight = log(1 + weight / floors[0]), so that 0 stays 0."""
    for column in range(0, CHANNELS, LANES):
        one = splat(floors, 1)
        scale = one / load(floors, 0, column)
        for row in range(at(state.nodes.starts, query), at(state.nodes.stops, query)):
            store(state.weights, row, column, log(one + load(state.weights, row, column) * scale))
