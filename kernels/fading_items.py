"""The items' vectors in the fading network. `nn/fading_items.py` has the equations."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, load, splat, store

ITEMS_PER_BLOCK = 256


class ItemTables(NamedTuple):
    """Values or gradients, each (items, width)."""

    x: np.ndarray
    own: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray


class ItemConstants(NamedTuple):
    freedom: np.ndarray  # (items,)
    popularity: np.ndarray  # (items,)
    last: int  # the coordinate of the bias


@inline
def _scale(factor: float, x: np.ndarray, row: int, out: np.ndarray) -> None:
    for column in range(0, out.shape[1], LANES):
        store(out, row, column, splat(x, factor) * load(x, row, column))


@inline
def _combine(x: np.ndarray, factor: float, y: np.ndarray, row: int, out: np.ndarray) -> None:
    """out[row] = x[row] + factor·y[row]"""
    for column in range(0, out.shape[1], LANES):
        store(out, row, column, load(x, row, column) + splat(y, factor) * load(y, row, column))


@inline
def _inverse_length(x: np.ndarray, row: int) -> float:
    square = dot(x, row, x, row)
    return 0.0 if square < 1e-30 else 1 / math.sqrt(square)


@inline
def _unit_backward(u: np.ndarray, scale: float, gradient: np.ndarray, row: int) -> None:
    """In place, through u = unit(v): ∂v = (∂u − u·(u·∂u)) / ‖v‖, where `scale` is 1/‖v‖."""
    _combine(gradient, -dot(u, row, gradient, row), u, row, gradient)
    _scale(scale, gradient, row, gradient)


@threaded
def items_forward(
    block: int, worker: int, items: np.ndarray, constants: ItemConstants, z: ItemTables, scales: np.ndarray
) -> None:
    """Sets z.inputs and z.outputs, and in scales (items, 2) the inverse lengths that made them units."""
    freedom, popularity, last = constants
    for j in items[block * ITEMS_PER_BLOCK : (block + 1) * ITEMS_PER_BLOCK]:
        scales[j, 0] = _inverse_length(z.x, j)
        _scale(scales[j, 0], z.x, j, z.inputs)
        _combine(z.inputs, freedom[j], z.own, j, z.outputs)
        z.outputs[j, last] = 0
        scales[j, 1] = _inverse_length(z.outputs, j)
        _scale(scales[j, 1], z.outputs, j, z.outputs)
        z.outputs[j, last] = popularity[j] + freedom[j] * z.own[j, last]


@threaded
def items_backward(
    block: int,
    worker: int,
    items: np.ndarray,
    constants: ItemConstants,
    z: ItemTables,
    scales: np.ndarray,
    d: ItemTables,
) -> None:
    """Sets d.x and d.own, and clears d.inputs and d.outputs for the next step."""
    freedom, last = constants.freedom, constants.last
    for j in items[block * ITEMS_PER_BLOCK : (block + 1) * ITEMS_PER_BLOCK]:
        d_bias, d.outputs[j, last] = d.outputs[j, last], 0
        _unit_backward(z.outputs, scales[j, 1], d.outputs, j)
        d.outputs[j, last] = 0
        _scale(freedom[j], d.outputs, j, d.own)
        d.own[j, last] = freedom[j] * d_bias
        for column in range(0, d.x.shape[1], LANES):
            store(d.x, j, column, load(d.inputs, j, column) + load(d.outputs, j, column))
            store(d.inputs, j, column, splat(d.x, 0))
            store(d.outputs, j, column, splat(d.x, 0))
        _unit_backward(z.inputs, scales[j, 0], d.x, j)
