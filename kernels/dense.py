"""Fused dense layers, forward and backward, for many small weight matrices in one call.

For output row r, in a block of group g that reads `parts` inputs:

    out[r] = activate( Σₚ x[sources[p, r]] · W[g, p] + bias[g] + extra[extra_rows[r]] )

`blocks` has rows (start, stop, group, parts). All widths are one multiple of `LANES`, and the weights
come stacked as (groups · max parts · width, width). An empty `extra` is left out. Columns from
`depth` on are padding, which the products skip.
"""

from typing import Any

import numpy as np

from dualhgcn_np.kernels.compiling import inline, kernel
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import drop, relu, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, prefetch, splat, spread, store

_CHUNK = 32  # rows that the backward pass keeps in the first-level cache

Tile = tuple[Any, Any, Any, Any]  # four vectors: four rows of a result, held in registers
Rows = tuple[int, int, int, int]


@inline
def four_rows(row: int, stop: int) -> Rows:
    """Past the end the last row is repeated, which computes it again to the same value."""
    return row, min(row + 1, stop - 1), min(row + 2, stop - 1), min(row + 3, stop - 1)


@inline
def look_up(table: np.ndarray, rows: Rows) -> Rows:
    return at(table, rows[0]), at(table, rows[1]), at(table, rows[2]), at(table, rows[3])


@inline
def load_tile(matrix: np.ndarray, rows: Rows, column: int) -> Tile:
    a, b, c, d = rows
    return load(matrix, a, column), load(matrix, b, column), load(matrix, c, column), load(matrix, d, column)


@inline
def store_tile(matrix: np.ndarray, rows: Rows, column: int, tile: Tile) -> None:
    store(matrix, rows[0], column, tile[0])
    store(matrix, rows[1], column, tile[1])
    store(matrix, rows[2], column, tile[2])
    store(matrix, rows[3], column, tile[3])


@inline
def add_product(
    tile: Tile, x: np.ndarray, rows: Rows, weights: np.ndarray, top: int, column: int, depth: int
) -> Tile:
    """tile + x[rows, :depth] · weights[top : top + depth, column : column + LANES]"""
    a, b, c, d = tile
    for k in range(depth):
        weight = load(weights, top + k, column)
        a += spread(x, rows[0], k) * weight
        b += spread(x, rows[1], k) * weight
        c += spread(x, rows[2], k) * weight
        d += spread(x, rows[3], k) * weight
    return a, b, c, d


@inline
def _add_outer_rows(
    x: np.ndarray, x_rows: np.ndarray, y: np.ndarray, y_rows: Any, out: np.ndarray, k: int
) -> None:
    """Rows k to k + 3 of `add_outer_products`."""
    rows = k, k + 1, k + 2, k + 3
    for column in range(0, out.shape[1], LANES):
        a, b, c, d = load_tile(out, rows, column)
        for i, y_row in enumerate(y_rows):
            source, vector = at(x_rows, i), load(y, y_row, column)
            a += spread(x, source, k) * vector
            b += spread(x, source, k + 1) * vector
            c += spread(x, source, k + 2) * vector
            d += spread(x, source, k + 3) * vector
        store_tile(out, rows, column, (a, b, c, d))


@inline
def add_outer_products(
    x: np.ndarray, x_rows: np.ndarray, y: np.ndarray, y_rows: Any, out: np.ndarray
) -> None:
    """out += x[x_rows]ᵀ · y[y_rows], as far as `out` reaches. `y_rows` is an array or a range."""
    for k in range(0, len(out), 4):
        _add_outer_rows(x, x_rows, y, y_rows, out, k)


@threaded
def dense_forward(
    block: int,
    worker: int,
    blocks: np.ndarray,
    x: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    extra: np.ndarray,
    extra_rows: np.ndarray,
    depth: int,
    rectify: bool,
    dropout: float,
    key: int,
    out: np.ndarray,
) -> None:
    """With `rectify`, activate is ReLU and then dropout, whose mask follows from `key`."""
    start, stop, group, parts = blocks[block, 0], blocks[block, 1], blocks[block, 2], blocks[block, 3]
    width = out.shape[1]
    threshold, scale = np.uint32(dropout * 2.0**32), splat(x, 1 / (1 - dropout))
    for row in range(start, stop, 4):
        rows = four_rows(row, stop)
        for column in range(0, width, LANES):
            a = b = c = d = load(bias, group, column)
            if len(extra):
                more = load_tile(extra, look_up(extra_rows, rows), column)
                a, b, c, d = a + more[0], b + more[1], c + more[2], d + more[3]
            for part in range(parts):
                top = (group * len(sources) + part) * width
                a, b, c, d = add_product(
                    (a, b, c, d), x, look_up(sources[part], rows), weights, top, column, depth
                )
            if rectify:
                a, b, c, d = relu(a), relu(b), relu(c), relu(d)
                if threshold:
                    a = drop(a * scale, key, rows[0] * width + column, threshold)
                    b = drop(b * scale, key, rows[1] * width + column, threshold)
                    c = drop(c * scale, key, rows[2] * width + column, threshold)
                    d = drop(d * scale, key, rows[3] * width + column, threshold)
            store_tile(out, rows, column, (a, b, c, d))


@threaded
def dense_backward(
    block: int,
    worker: int,
    blocks: np.ndarray,
    x: np.ndarray,
    sources: np.ndarray,
    transposed_weights: np.ndarray,
    depth: int,
    rectify: bool,
    dropout: float,
    out: np.ndarray,
    d_out: np.ndarray,
    d_x: np.ndarray,
    partial_sums: np.ndarray,
) -> None:
    """Turns `d_out`, in place, into the gradient G before the activation. Then

        d_x[sources[p, r]] = G[r] · W[g, p]ᵀ       unless `d_x` is empty
        partial_sums[block] = [x[sources[p]]ᵀ · G for each p, then Σᵣ G[r]]

    An output is positive just where both ReLU and dropout let it through, so no mask is kept.
    """
    start, stop, group, parts = blocks[block, 0], blocks[block, 1], blocks[block, 2], blocks[block, 3]
    width, sums = out.shape[1], partial_sums[block]
    zero, scale = splat(x, 0), splat(x, 1 / (1 - dropout))
    for column in range(0, width, LANES):
        store(sums, len(sums) - 1, column, zero)
        for row in range(parts * width):
            store(sums, row, column, zero)
    for first in range(start, stop, _CHUNK):
        last = min(first + _CHUNK, stop)
        for column in range(0, width, LANES):
            d_bias = load(sums, len(sums) - 1, column)
            for row in range(first, last):
                gradient = load(d_out, row, column)
                if rectify:
                    gradient = where_positive(load(out, row, column), gradient * scale, zero)
                    store(d_out, row, column, gradient)
                d_bias += gradient
            store(sums, len(sums) - 1, column, d_bias)
        for part in range(parts):
            for k in range(0, depth, 4):
                # The next chunk is fetched a little at a time, while the multipliers are busy.
                for row in range(last + k * _CHUNK // depth, min(last + (k + 4) * _CHUNK // depth, stop)):
                    for column in range(0, width, LANES):
                        prefetch(x, at(sources[part], row), column)
                        if part == 0:
                            prefetch(d_out, row, column)
                        if rectify and part == parts - 1:
                            prefetch(out, row, column)
                        if len(d_x):
                            prefetch(d_x, at(sources[part], row), column)
                _add_outer_rows(
                    x, sources[part, first:last], d_out, range(first, last), sums[part * width :], k
                )
            top = (group * len(sources) + part) * width
            for row in range(first, last if len(d_x) else first, 4):
                rows = four_rows(row, last)
                for column in range(0, width, LANES):
                    tile = add_product(
                        (zero, zero, zero, zero), d_out, rows, transposed_weights, top, column, depth
                    )
                    store_tile(d_x, look_up(sources[part], rows), column, tile)


@kernel
def sum_partials(
    blocks: np.ndarray, partial_sums: np.ndarray, d_weights: np.ndarray, d_bias: np.ndarray
) -> None:
    """Adds each block's sums to its group's gradients, in block order, so the bits never vary."""
    height, width = partial_sums.shape[1] - 1, partial_sums.shape[2]
    for block in range(len(blocks)):
        group, sums = blocks[block, 2], partial_sums[block]
        for column in range(0, width, LANES):
            store(d_bias, group, column, load(d_bias, group, column) + load(sums, height, column))
            for row in range(blocks[block, 3] * width):
                target = group * height + row
                store(d_weights, target, column, load(d_weights, target, column) + load(sums, row, column))
