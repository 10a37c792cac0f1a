"""The loops of the fading network, each backward beside its forward. `nn/fading.py` has the equations."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import drop, total
from dualhgcn_np.kernels.vectors import LANES, at, load, splat, store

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
    """d_messages += gates ⊙ d_out, and d_gates[block] += the block's Σ messages ⊙ d_out."""
    sums = d_gates[block]
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(d_out))):
        for k in range(len(gates)):
            place = row * len(gates) + k
            for column in range(0, d_out.shape[1], LANES):
                d_row, d_message = load(d_out, row, column), load(d_messages, place, column)
                store(sums, k, column, load(sums, k, column) + d_row * load(messages, place, column))
                store(d_messages, place, column, d_message + d_row * load(gates, k, column))
