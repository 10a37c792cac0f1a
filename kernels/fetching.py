"""A queue of memory that will be needed soon. The products of `matrices.py` fetch it while they multiply.

A processor cannot guess scattered rows, and a burst of prefetches gains little. One line at each step of
a product arrives while the multipliers are busy.

The queue is an int64 array of `QUEUE` numbers: the place of the next address, the end, and the addresses.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types

from dualhgcn_np.kernels.compiling import inline, intrinsic
from dualhgcn_np.kernels.vectors import LANES, address, at, fetch_line, lanes, put

QUEUE = 8192
_LINE = 64  # bytes


@intrinsic
def _start_of(typing: Any, matrix: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, row = values
        return builder.ptrtoint(address(context, builder, matrix, start, [row, row.type(0)]), row.type)

    return types.intp(matrix, types.intp), generate


def fetch_next(context: Any, builder: Any, queue: Any, steps: Any) -> Callable[[Any], None]:
    """For intrinsics: takes `steps` addresses off `queue` (type, value). The result fetches the nth."""
    head = address(context, builder, queue[0], queue[1], [steps.type(0)])
    first, last = builder.load(head), builder.load(builder.gep(head, [steps.type(1)]))
    builder.store(builder.add(first, steps), head)

    def fetch(step: Any) -> None:
        place = builder.add(first, step)
        place = builder.select(builder.icmp_signed("<", place, last), place, last)
        line = builder.load(builder.gep(head, [place]))
        fetch_line(builder, builder.inttoptr(line, cgutils.voidptr_t), level=2)

    return fetch


@inline
def forget(queue: np.ndarray) -> None:
    put(queue, 0, 2)
    put(queue, 1, 2)


@inline
def expect_range(queue: np.ndarray, x: np.ndarray, first: int, end: int) -> None:
    """x[first:end] will be needed. What the queue has no room for is left out."""
    start, place, step = _start_of(x, first), at(queue, 1), _LINE * LANES // lanes(x)
    count = min((_start_of(x, end) - start) // step, QUEUE - 1 - place)
    for line in range(count):
        put(queue, place + line, start + line * step)
    put(queue, 1, place + count)


@inline
def expect_rows(queue: np.ndarray, x: np.ndarray, rows: np.ndarray) -> None:
    """x[rows] will be needed."""
    lines, place = -(-x.strides[0] * lanes(x) // (LANES * _LINE)), at(queue, 1)
    count = min(len(rows), (QUEUE - 1 - place) // lines)
    for line in range(lines):
        for i in range(count):
            put(queue, place + i * lines + line, _start_of(x, at(rows, i)) + line * _LINE)
    put(queue, 1, place + count * lines)
