"""The loops of the fading network, each backward beside its forward. `nn/fading.py` has the equations."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, drop, load, splat, store, total

ROWS_PER_BLOCK = 256


class Chains(NamedTuple):
    """Rows that each add some events to the row before. The first row of a chain starts from nothing."""

    rows: np.ndarray  # (chains + 1,): chain c has the rows rows[c] : rows[c + 1]
    events: np.ndarray  # (rows + 1,): row r adds the events events[r] : events[r + 1]
    items: np.ndarray  # (events,)
    types: np.ndarray  # (events,)
    later: np.ndarray  # (events,) bool: whether time has passed since the event before


class Fading(NamedTuple):
    rates: np.ndarray  # (K,)
    type_weights: np.ndarray  # (types,), divided by the share that dropout keeps
    inputs: np.ndarray  # (items, width)
    key: int  # of the dropout mask
    threshold: int  # the share that dropout removes, times 2³²


@threaded
def fade_forward(chain: int, worker: int, chains: Chains, fading: Fading, sums: np.ndarray) -> None:
    """sums[r·K + k] = rates[k]·(the sum so far) + weight·input, for each event in turn."""
    n_rates, width, first = len(fading.rates), sums.shape[1], chains.rows[chain]
    for row in range(first, chains.rows[chain + 1]):
        top = row * n_rates
        for k in range(top, top + n_rates):
            for column in range(0, width, LANES):
                store(sums, k, column, load(sums, k - n_rates, column) if row > first else splat(sums, 0))
        for event in range(at(chains.events, row), at(chains.events, row + 1)):
            weight = splat(sums, at(fading.type_weights, at(chains.types, event)))
            for column in range(0, width, LANES):
                x = weight * load(fading.inputs, at(chains.items, event), column)
                x = drop(x, fading.key, event * width + column, fading.threshold)
                for k in range(n_rates):
                    rate = splat(sums, at(fading.rates, k) if chains.later[event] else 1)
                    store(sums, top + k, column, rate * load(sums, top + k, column) + x)


@threaded
def fade_backward(
    chain: int,
    worker: int,
    chains: Chains,
    fading: Fading,
    d_sums: np.ndarray,
    d_inputs: np.ndarray,
    d_weights: np.ndarray,
) -> None:
    """The same recurrence from the last event to the first, which uses up `d_sums`.

    Sets, for each event, the gradients of its input and of its weight.
    """
    n_rates, width, first = len(fading.rates), d_sums.shape[1], chains.rows[chain]
    for row in range(chains.rows[chain + 1] - 1, first - 1, -1):
        top = row * n_rates
        for event in range(at(chains.events, row + 1) - 1, at(chains.events, row) - 1, -1):
            weight = splat(d_sums, at(fading.type_weights, at(chains.types, event)))
            d_weight = splat(d_sums, 0)
            for column in range(0, width, LANES):
                d_x = splat(d_sums, 0)
                for k in range(n_rates):
                    rate = splat(d_sums, at(fading.rates, k) if chains.later[event] else 1)
                    d_x += load(d_sums, top + k, column)
                    store(d_sums, top + k, column, rate * load(d_sums, top + k, column))
                d_x = drop(d_x, fading.key, event * width + column, fading.threshold)
                store(d_inputs, event, column, weight * d_x)
                d_weight += d_x * load(fading.inputs, at(chains.items, event), column)
            d_weights[event] = total(d_weight)
        if row > first:
            for k in range(top - n_rates, top):
                for column in range(0, width, LANES):
                    store(d_sums, k, column, load(d_sums, k, column) + load(d_sums, k + n_rates, column))


@threaded
def gate_forward(block: int, worker: int, gates: np.ndarray, messages: np.ndarray, out: np.ndarray) -> None:
    """out[r] = Σₖ gates[k] ⊙ messages[r·K + k]"""
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(out))):
        for column in range(0, out.shape[1], LANES):
            mixed = splat(out, 0)
            for k in range(len(gates)):
                mixed += load(gates, k, column) * load(messages, row * len(gates) + k, column)
            store(out, row, column, mixed)


@threaded
def gate_backward(
    block: int,
    worker: int,
    gates: np.ndarray,
    messages: np.ndarray,
    d_out: np.ndarray,
    d_messages: np.ndarray,
    d_gates: np.ndarray,
) -> None:
    """d_messages[0] = gates ⊙ d_out + Σ d_messages, and d_gates[block] += the block's Σ messages ⊙ d_out."""
    sums, first = d_gates[block], d_messages[0]
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(d_out))):
        for k in range(len(gates)):
            place = row * len(gates) + k
            for column in range(0, d_out.shape[1], LANES):
                d_row = load(d_out, row, column)
                store(sums, k, column, load(sums, k, column) + d_row * load(messages, place, column))
                d_message = d_row * load(gates, k, column)
                for branch in range(len(d_messages)):
                    d_message += load(d_messages[branch], place, column)
                store(first, place, column, d_message)


class ItemTables(NamedTuple):
    """Values or gradients, each (items, width)."""

    x: np.ndarray
    own: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray


@inline
def _combine(a: float, x: np.ndarray, b: float, y: np.ndarray, row: int, out: np.ndarray) -> None:
    """out[row] = a·x[row] + b·y[row]"""
    for column in range(0, out.shape[1], LANES):
        store(out, row, column, splat(x, a) * load(x, row, column) + splat(y, b) * load(y, row, column))


@inline
def _inverse_length(x: np.ndarray, row: int) -> float:
    square = dot(x, row, x, row)
    return 0.0 if square < 1e-30 else 1 / math.sqrt(square)


@threaded
def items_forward(
    block: int,
    worker: int,
    items: np.ndarray,
    last: int,
    freedom: np.ndarray,
    z: ItemTables,
    scales: np.ndarray,
) -> None:
    """inputs = unit(x) and outputs = unit(inputs + freedom·own), but with a bias at the `last` coordinate."""
    for j in items[block * ROWS_PER_BLOCK : (block + 1) * ROWS_PER_BLOCK]:
        scales[j, 0] = _inverse_length(z.x, j)
        _combine(scales[j, 0], z.x, 0, z.x, j, z.inputs)
        _combine(1, z.inputs, freedom[j], z.own, j, z.outputs)
        z.outputs[j, last] = 0
        scales[j, 1] = _inverse_length(z.outputs, j)
        _combine(scales[j, 1], z.outputs, 0, z.outputs, j, z.outputs)
        z.outputs[j, last] = freedom[j] * z.own[j, last]


@threaded
def items_backward(
    block: int,
    worker: int,
    items: np.ndarray,
    last: int,
    freedom: np.ndarray,
    z: ItemTables,
    scales: np.ndarray,
    d: ItemTables,
) -> None:
    """Sets d.x and d.own, and clears d.inputs and d.outputs for the next step.

    Through u = unit(v), ∂v = (∂u − u·(u·∂u)) / ‖v‖.
    """
    for j in items[block * ROWS_PER_BLOCK : (block + 1) * ROWS_PER_BLOCK]:
        d_bias, d.outputs[j, last] = d.outputs[j, last], 0
        along = dot(z.outputs, j, d.outputs, j)
        _combine(scales[j, 1], d.outputs, -scales[j, 1] * along, z.outputs, j, d.outputs)
        d.outputs[j, last] = 0
        _combine(freedom[j], d.outputs, 0, d.outputs, j, d.own)
        d.own[j, last] = freedom[j] * d_bias
        _combine(1, d.inputs, 1, d.outputs, j, d.inputs)
        along = dot(z.inputs, j, d.inputs, j)
        _combine(scales[j, 0], d.inputs, -scales[j, 0] * along, z.inputs, j, d.x)
        for column in range(0, d.x.shape[1], LANES):
            store(d.inputs, j, column, splat(d.x, 0))
            store(d.outputs, j, column, splat(d.x, 0))
