"""Products of matrices that are small enough to stay in the cache, for other kernels to call."""

from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types

from dualhgcn_np.kernels.compiling import inline, intrinsic
from dualhgcn_np.kernels.fetching import fetch_next
from dualhgcn_np.kernels.vectors import LANES, address, at, load, repeat, splat, store, vector_of

# Rows of the result that are held in registers. Only AVX-512 has room for eight.
_HEIGHT = LANES // 4
_RUN = 64  # rows of both factors that the first-level cache holds


class Hints(NamedTuple):
    """What makes a product quick, and changes no result."""

    dim: int  # columns from here on are zeros, and are skipped
    queue: np.ndarray  # memory to fetch meanwhile: see `fetching.py`


def _tile_product(transposed: bool) -> Any:
    """With (row, last, column, start, stop) = `tile`, and r the `_HEIGHT` rows from `row` on:

        out[r, column : column + lanes] (+)= Σₖ x[r, k] · y[k, column : column + lanes],  start ≤ k < stop

    Rows past `last` repeat that row. With `transposed`, x[k, r] stands for x[r, k].
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, x, y, queue = zip(signature.args[:4], values, strict=False)
        (row, last, column, start, stop), add = cgutils.unpack_tuple(builder, values[4]), values[5]
        vector = context.get_value_type(vector_of(signature.args[0]))

        def vector_at(matrix: Any, i: Any) -> Any:
            return builder.bitcast(
                address(context, builder, matrix[0], matrix[1], [i, column]), vector.as_pointer()
            )

        rows = [builder.add(row, row.type(i)) for i in range(_HEIGHT)]
        rows = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in rows]
        sums = {i: cgutils.alloca_once_value(builder, vector(None)) for i in rows}
        with builder.if_then(add):
            for i, total in sums.items():
                builder.store(builder.load(vector_at(out, i), align=4), total)
        fetch = fetch_next(context, builder, queue, builder.sub(stop, start))
        with cgutils.for_range(builder, stop, start=start) as loop:
            k = loop.index
            fetch(builder.sub(k, start))
            right = builder.load(vector_at(y, k), align=4)
            for i, total in sums.items():
                left = builder.load(address(context, builder, *x, [k, i] if transposed else [i, k]))
                term = builder.fmul(repeat(builder, left, vector.count), right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for i, total in sums.items():
            builder.store(builder.load(total), vector_at(out, i), align=4)

    def define(typing: Any, out: Any, x: Any, y: Any, queue: Any, tile: Any, add: Any) -> Any:
        return types.void(out, x, y, queue, types.UniTuple(types.intp, 5), types.boolean), generate

    return intrinsic(define)


_tile, _transposed_tile = _tile_product(False), _tile_product(True)


@inline
def product(out: np.ndarray, x: np.ndarray, y: np.ndarray, hints: Hints, add: bool) -> None:
    """out[: len(x)] = x · y, or += with `add`."""
    for row in range(0, len(x), _HEIGHT):
        for column in range(0, hints.dim, LANES):
            _tile(out, x, y, hints.queue, (row, len(x) - 1, column, 0, hints.dim), add)


@inline
def add_transposed(out: np.ndarray, x: np.ndarray, y: np.ndarray, hints: Hints) -> None:
    """out += xᵀ · y[: len(x)]"""
    for start in range(0, len(x), _RUN):
        for row in range(0, hints.dim, _HEIGHT):
            for column in range(0, hints.dim, LANES):
                tile = row, row + _HEIGHT, column, start, min(start + _RUN, len(x))
                _transposed_tile(out, x, y, hints.queue, tile, True)


@inline
def add_to(matrix: np.ndarray, row: int, column: int, vector: Any) -> None:
    store(matrix, row, column, load(matrix, row, column) + vector)


@inline
def clear(out: np.ndarray) -> None:
    """out[:] = 0"""
    for start in range(0, out.size, LANES):
        store(out, 0, start, splat(out, 0))


@inline
def take_rows(out: np.ndarray, x: np.ndarray, rows: np.ndarray) -> None:
    """out[: len(rows)] = x[rows]"""
    for column in range(0, x.shape[1], LANES):
        for i in range(len(rows)):
            store(out, i, column, load(x, at(rows, i), column))


@inline
def put_rows(out: np.ndarray, rows: np.ndarray, x: np.ndarray) -> None:
    """out[rows] = x[: len(rows)]"""
    for column in range(0, x.shape[1], LANES):
        for i in range(len(rows)):
            store(out, at(rows, i), column, load(x, i, column))
