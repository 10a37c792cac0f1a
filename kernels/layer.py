"""One layer of the paper's network, a chunk of nodes at a time, so that what lies between stays in the cache.

For node n in hypergraph h, whose messages are row m of each part of `received`:

    weighted[m] = Σₚ received[p, m] · W[h, p]          intra[n] = x[n] · R
    S[n, h] = weighted[m] + intra[n] + b[h]            the base, h = 0, takes no intra[n]

An inner layer stores dropout(ReLU(S)). The last stores only Z[n] = Σₕ ReLU(S[n, h]) · W_out[h] + b_out.
Each task sums the weights' gradients over its own nodes.
"""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.chunks import CHUNK, Chunks, Run, chunks_of, nodes_of, run_of
from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.fetching import expect_range, expect_rows, forget
from dualhgcn_np.kernels.matrices import Hints, add_to, add_transposed, clear, product, put_rows, take_rows
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import drop, keep_lanes, positive_lanes, relu, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, put, splat, store

SCRATCH = 5, CHUNK + 1  # matrices, and their rows, for each worker


class Weights(NamedTuple):
    """Gradients have tasks in place of sides. Arrays that a layer lacks have no hypergraphs."""

    messages: np.ndarray  # (hypergraphs, sides, parts · width, width)
    bias: np.ndarray  # (hypergraphs, sides, 1, width)
    intra: np.ndarray  # (1, sides, width, width)
    output: np.ndarray  # (1, sides, hypergraphs · width, width)
    output_bias: np.ndarray  # (1, sides, 1, width)


class Inputs(NamedTuple):
    """A layer's inputs, or their gradients, which are empty if they are not needed."""

    x: np.ndarray  # (stacked rows, width); its first rows are the base's, one for each node
    received: np.ndarray  # (parts, messages, width)


class Terms(NamedTuple):
    """What the last layer keeps in place of its rows."""

    weighted: np.ndarray  # (messages + 1, width), ending in zeros
    intra: np.ndarray  # (nodes, width), ordered as `Chunks.nodes`


class Layer(NamedTuple):
    chunks: Chunks
    inputs: Inputs
    weights: Weights  # on the way back, each matrix is transposed
    dim: int
    scratch: np.ndarray  # (workers, *SCRATCH, width)
    queues: np.ndarray  # (workers, QUEUE)


class Gradients(NamedTuple):
    inputs: Inputs
    weights: Weights


class Dropout(NamedTuple):
    rate: float
    key: int
    masks: np.ndarray  # for each vector of the output, the lanes that ReLU and dropout let through


class Task(NamedTuple):
    number: int
    side: int
    chunks: Chunks
    inputs: Inputs
    weights: Weights
    scratch: np.ndarray
    hints: Hints


@inline
def _task(layer: Layer, number: int, worker: int) -> Task:
    side, hints = at(layer.chunks.sides, number), Hints(layer.dim, layer.queues[worker])
    return Task(number, side, layer.chunks, layer.inputs, layer.weights, layer.scratch[worker], hints)


@inline
def _expect(
    task: Task, chunk: int, stacked: np.ndarray, by_node: tuple[np.ndarray, ...], terms: Terms
) -> None:
    """Prefetching: queues the chunk's rows of the inputs, and of those arrays that are not empty."""
    chunks, queue = task.chunks, task.hints.queue
    forget(queue)
    if chunk + 1 == len(chunks.node_starts):
        return
    if len(task.weights.intra):
        expect_rows(queue, task.inputs.x, nodes_of(chunks, chunk))
    for array in by_node:
        if len(array):
            expect_rows(queue, array, nodes_of(chunks, chunk))
    if len(terms.intra):
        expect_range(queue, terms.intra, at(chunks.node_starts, chunk), at(chunks.node_starts, chunk + 1))
    for h in range(chunks.hypergraphs):
        run = run_of(chunks, chunk, h)
        for part in range(len(task.inputs.received)):
            expect_range(queue, task.inputs.received[part], run.first, run.end)
        if len(terms.weighted):
            expect_range(queue, terms.weighted, run.first, run.end)
        if len(stacked):
            expect_rows(queue, stacked, chunks.rows[run.start : run.stop])


@inline
def _weigh(task: Task, h: int, run: Run, weighted: np.ndarray) -> None:
    """weighted = Σₚ received[p] · W[h, p]"""
    weights, width = task.weights.messages[h, task.side], weighted.shape[1]
    for part in range(len(task.inputs.received)):
        received = task.inputs.received[part][run.first : run.end]
        product(weighted, received, weights[part * width :], task.hints, part > 0)


@inline
def _weigh_backward(task: Task, h: int, run: Run, d_weighted: np.ndarray, d: Gradients) -> None:
    """∂W[h, p] += received[p]ᵀ · ∂weighted          ∂received[p] = ∂weighted · W[h, p]ᵀ"""
    transposed, d_matrices = task.weights.messages[h, task.side], d.weights.messages[h, task.number]
    for part in range(len(task.inputs.received)):
        top, received = part * d_weighted.shape[1], task.inputs.received[part][run.first : run.end]
        add_transposed(d_matrices[top:], received, d_weighted, task.hints)
        if len(d.inputs.x):
            d_received = d.inputs.received[part][run.first :]
            product(d_received, d_weighted[: len(received)], transposed[top:], task.hints, False)


@inline
def _intra(task: Task, nodes: np.ndarray, base: np.ndarray, intra: np.ndarray) -> None:
    """intra = x[nodes] · R. `base` is scratch."""
    if len(task.weights.intra):
        take_rows(base, task.inputs.x, nodes)
        product(intra, base[: len(nodes)], task.weights.intra[0, task.side], task.hints, False)


@inline
def _intra_backward(
    task: Task, nodes: np.ndarray, base: np.ndarray, d_intra: np.ndarray, d: Gradients
) -> None:
    """∂R += x[nodes]ᵀ · ∂intra          ∂x[nodes] = ∂intra · Rᵀ"""
    if len(task.weights.intra):
        take_rows(base, task.inputs.x, nodes)
        add_transposed(d.weights.intra[0, task.number], base[: len(nodes)], d_intra, task.hints)
        if len(d.inputs.x):
            product(base, d_intra[: len(nodes)], task.weights.intra[0, task.side], task.hints, False)
            put_rows(d.inputs.x, nodes, base)


@inline
def _clear_gradients(d_weights: Weights, task: int) -> None:
    for array in d_weights:
        for h in range(len(array)):
            clear(array[h, task])


@threaded
def inner_forward(number: int, worker: int, layer: Layer, dropout: Dropout, out: np.ndarray) -> None:
    """out[row] = dropout(ReLU(S))"""
    task, chunks, width = _task(layer, number, worker), layer.chunks, out.shape[1]
    threshold, scale = np.uint32(dropout.rate * 2.0**32), splat(out, 1 / (1 - dropout.rate))
    weighted, intra = task.scratch[0], task.scratch[1]
    clear(intra)
    for chunk in chunks_of(chunks, number):
        _expect(task, chunk + 1, out, (out[:0],), Terms(out[:0], out[:0]))
        _intra(task, nodes_of(chunks, chunk), weighted, intra)
        for h in range(chunks.hypergraphs):
            run = run_of(chunks, chunk, h)
            _weigh(task, h, run, weighted)
            for column in range(0, width, LANES):
                bias, typed = load(task.weights.bias[h, task.side], 0, column), splat(out, h > 0)
                for entry in range(run.start, run.stop):
                    row, place = at(chunks.rows, entry), at(chunks.places, entry)
                    s = load(weighted, at(run.message_of, place), column) + typed * load(intra, place, column)
                    s = drop(relu(s + bias) * scale, dropout.key, row * width + column, threshold)
                    store(out, row, column, s)
                    put(dropout.masks, column // LANES * len(out) + entry, positive_lanes(s))


@threaded
def inner_backward(
    number: int, worker: int, layer: Layer, dropout: Dropout, d_out: np.ndarray, d: Gradients
) -> None:
    """G = ∂out / (1 − rate) where S got through. Each term of S gets the sum of G over its rows."""
    task, chunks = _task(layer, number, worker), layer.chunks
    zero, scale = splat(d_out, 0), splat(d_out, 1 / (1 - dropout.rate))
    d_weighted, d_intra = task.scratch[0], task.scratch[1]
    _clear_gradients(d.weights, number)
    for chunk in chunks_of(chunks, number):
        _expect(task, chunk + 1, d_out, (d.inputs.x,), Terms(d_out[:0], d_out[:0]))
        clear(d_intra)
        for h in range(chunks.hypergraphs):
            run = run_of(chunks, chunk, h)
            clear(d_weighted[: run.end - run.first])
            for column in range(0, d_out.shape[1], LANES):
                d_bias, typed = zero, splat(d_out, h > 0)
                for entry in range(run.start, run.stop):
                    row, place = at(chunks.rows, entry), at(chunks.places, entry)
                    mask = at(dropout.masks, column // LANES * len(d_out) + entry)
                    g = keep_lanes(load(d_out, row, column) * scale, mask)
                    add_to(d_weighted, at(run.message_of, place), column, g)
                    add_to(d_intra, place, column, typed * g)
                    d_bias += g
                add_to(d.weights.bias[h, number], 0, column, d_bias)
            _weigh_backward(task, h, run, d_weighted, d)
        _intra_backward(task, nodes_of(chunks, chunk), d_weighted, d_intra, d)


@inline
def _activate(task: Task, chunk: int, h: int, terms: Terms, out: np.ndarray) -> None:
    """out = ReLU(S[:, h]) for all the chunk's nodes, the idle ones too."""
    run, start = run_of(task.chunks, chunk, h), at(task.chunks.node_starts, chunk)
    for column in range(0, out.shape[1], LANES):
        bias, typed = load(task.weights.bias[h, task.side], 0, column), splat(out, h > 0)
        for place in range(len(out)):
            message = run.first + at(run.message_of, place)
            s = load(terms.weighted, message if message < run.end else len(terms.weighted) - 1, column)
            store(out, place, column, relu(s + typed * load(terms.intra, start + place, column) + bias))


@threaded
def last_forward(number: int, worker: int, layer: Layer, terms: Terms, z: np.ndarray) -> None:
    """Z = Σₕ ReLU(S[:, h]) · W_out[h] + b_out"""
    task, chunks, width = _task(layer, number, worker), layer.chunks, z.shape[1]
    for chunk in chunks_of(chunks, number):
        nodes = nodes_of(chunks, chunk)
        _expect(task, chunk + 1, z[:0], (z,), terms)
        rows, sums = task.scratch[0][: len(nodes)], task.scratch[1]
        _intra(task, nodes, rows, terms.intra[at(chunks.node_starts, chunk) :])
        for h in range(chunks.hypergraphs):
            run = run_of(chunks, chunk, h)
            _weigh(task, h, run, terms.weighted[run.first :])
            _activate(task, chunk, h, terms, rows)
            product(sums, rows, task.weights.output[0, task.side][h * width :], task.hints, h > 0)
        for column in range(0, width, LANES):
            bias = load(task.weights.output_bias[0, task.side], 0, column)
            for place in range(len(nodes)):
                store(z, at(nodes, place), column, load(sums, place, column) + bias)


@threaded
def last_backward(
    number: int, worker: int, layer: Layer, terms: Terms, d_z: np.ndarray, d: Gradients
) -> None:
    """∂W_out[h] = ReLU(S[:, h])ᵀ · ∂Z,  ∂b_out = Σ ∂Z,  and G = ∂Z · W_out[h]ᵀ where S > 0.

    Each term of S gets the sum of G over the nodes that use it.
    """
    task, chunks, width = _task(layer, number, worker), layer.chunks, d_z.shape[1]
    zero, d_weighted, d_intra = splat(d_z, 0), task.scratch[0], task.scratch[1]
    _clear_gradients(d.weights, number)
    for chunk in chunks_of(chunks, number):
        nodes = nodes_of(chunks, chunk)
        _expect(task, chunk + 1, d_z[:0], (d_z, d.inputs.x), terms)
        d_sums, rows = task.scratch[2][: len(nodes)], task.scratch[3][: len(nodes)]
        d_rows = task.scratch[4]
        for column in range(0, width, LANES):
            d_bias = zero
            for place in range(len(nodes)):
                store(d_sums, place, column, load(d_z, at(nodes, place), column))
                d_bias += load(d_sums, place, column)
            add_to(d.weights.output_bias[0, number], 0, column, d_bias)
        clear(d_intra)
        for h in range(chunks.hypergraphs):
            _activate(task, chunk, h, terms, rows)
            add_transposed(d.weights.output[0, number][h * width :], rows, d_sums, task.hints)
            product(d_rows, d_sums, task.weights.output[0, task.side][h * width :], task.hints, False)
            run = run_of(chunks, chunk, h)
            clear(d_weighted[: run.end - run.first + 1])  # one more row takes the idle nodes' share
            for column in range(0, width, LANES):
                d_bias, typed = zero, splat(d_z, h > 0)
                for place in range(len(nodes)):
                    g = where_positive(load(rows, place, column), load(d_rows, place, column), zero)
                    add_to(d_weighted, at(run.message_of, place), column, g)
                    add_to(d_intra, place, column, typed * g)
                    d_bias += g
                add_to(d.weights.bias[h, number], 0, column, d_bias)
            _weigh_backward(task, h, run, d_weighted, d)
        _intra_backward(task, nodes, d_weighted, d_intra, d)
