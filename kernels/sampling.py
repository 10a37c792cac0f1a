"""Draws, for each row of a sorted CSR matrix, columns that the row does not hold."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.randomness import random_bits, random_unit
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import at, put


class Pattern(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray


class Chances(NamedTuple):
    """Column c has the integer weight cumulative[c + 1] − cumulative[c]. With no `guide` all are 1."""

    cumulative: np.ndarray
    guide: np.ndarray  # guide[j] is the column at mass j << shift
    shift: int
    held: np.ndarray  # the running sum of the weights of the matrix's entries, if there is a guide


@inline
def _column_at(chances: Chances, mass: int) -> np.int64:
    """The column c with cumulative[c] ≤ mass < cumulative[c + 1]."""
    if not len(chances.guide):
        return np.int64(mass)
    column = np.int64(at(chances.guide, mass >> chances.shift))
    while at(chances.cumulative, column + 1) <= mass:
        column += 1
    return column


@inline
def _held(chances: Chances, start: int, stop: int) -> int:
    """The weight of the matrix's entries start : stop."""
    return at(chances.held, stop) - at(chances.held, start) if len(chances.guide) else stop - start


@inline
def _free_column_at(chances: Chances, indices: np.ndarray, start: int, stop: int, mass: int) -> np.int64:
    """As `_column_at`, when the columns indices[start:stop] are left out."""
    passed, left = start, stop - start
    while left:  # a bisection for the first of them that lies beyond the mass
        middle = passed + (left >> 1)
        column = at(indices, middle)
        before = at(chances.cumulative, column) if len(chances.guide) else column
        passed += (left - (left >> 1)) * (before - _held(chances, start, middle) <= mass)
        left >>= 1
    return _column_at(chances, mass + _held(chances, start, passed))


@threaded
def sample_absent(
    block: int,
    worker: int,
    bounds: np.ndarray,
    matrix: Pattern,
    split: int,
    chances: Chances,
    key: int,
    all_marks: np.ndarray,
    out: Pattern,
) -> None:
    """Rows below `split` draw among the columns from `split` on, and the other rows among those below it.

    A draw that hits the row's own columns is replaced by one from the rest, by inverting their
    distribution: so it is exact, and takes bounded time however full the row is.
    No block holds rows on both sides of `split`. `all_marks` (workers, columns) starts at −1.
    """
    first, last, marks = at(bounds, block), at(bounds, block + 1), all_marks[worker]
    low, high = (split, len(marks)) if first < split else (0, split)
    base = at(chances.cumulative, low)
    mass, slots = at(chances.cumulative, high) - base, range(at(out.indptr, first), at(out.indptr, last))
    if len(chances.guide):
        for slot in slots:
            put(out.indices, slot, _column_at(chances, base + np.int64(random_unit(key, slot) * mass)))
    else:
        for slot in slots:
            put(out.indices, slot, low + (np.int64(random_bits(key, slot) >> np.uint64(32)) * mass >> 32))
    for row in range(first, last):
        start, stop = at(matrix.indptr, row), at(matrix.indptr, row + 1)
        for entry in range(start, stop):
            put(marks, at(matrix.indices, entry), row)
        for slot in range(at(out.indptr, row), at(out.indptr, row + 1)):
            if at(marks, at(out.indices, slot)) == row:
                point = base + np.int64(random_unit(~key, slot) * (mass - _held(chances, start, stop)))
                put(out.indices, slot, _free_column_at(chances, matrix.indices, start, stop, point))
