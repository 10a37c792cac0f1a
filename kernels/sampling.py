"""Draws, for each row of a sorted CSR matrix, columns that the row does not hold."""

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.randomness import random_bits, random_unit
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import count_below
from dualhgcn_np.kernels.vectors import at


@inline
def _column_at(mass: int, cumulative: np.ndarray, guide: np.ndarray, shift: int) -> np.int64:
    """The column c with cumulative[c] ≤ mass < cumulative[c + 1]. guide[j] is that of mass j << shift."""
    column = np.int64(at(guide, mass >> shift))
    while at(cumulative, column + 1) <= mass:
        column += 1
    return column


@threaded
def sample_absent(
    block: int,
    worker: int,
    bounds: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    split: int,
    cumulative: np.ndarray,
    guide: np.ndarray,
    shift: int,
    key: int,
    marks: np.ndarray,
    free_mass: np.ndarray,
    out_indptr: np.ndarray,
    out: np.ndarray,
) -> None:
    """Rows below `split` draw among the columns from `split` on, and the other rows among those below it.

    Column c has the integer weight cumulative[c + 1] − cumulative[c]; an empty `guide` says that all are 1.
    A draw that hits the row's own columns is replaced by one from the rest, by inverting their
    distribution: so it is exact, and takes bounded time however full the row is.
    Scratch per worker: `marks` (columns,) of zeros, and `free_mass` (longest row,).
    """
    held, free_before = marks[worker], free_mass[worker]
    for row in range(bounds[block], bounds[block + 1]):
        start, stop = at(indptr, row), at(indptr, row + 1)
        low, high = (split, len(held)) if row < split else (0, split)
        base, mass = at(cumulative, low), at(cumulative, high) - at(cumulative, low)
        for entry in range(start, stop):
            held[np.uint32(at(indices, entry))] = 1
        taken = -1
        for slot in range(at(out_indptr, row), at(out_indptr, row + 1)):
            if len(guide):
                column = _column_at(base + np.int64(random_unit(key, slot) * mass), cumulative, guide, shift)
            else:
                column = low + (np.int64(random_bits(key, slot) >> np.uint64(32)) * mass >> 32)
            if at(held, column):
                if taken < 0:
                    taken = 0
                    for entry in range(start, stop):
                        own = at(indices, entry)
                        free_before[entry - start] = at(cumulative, own) - base - taken
                        taken += at(cumulative, own + 1) - at(cumulative, own)
                point = np.int64(random_unit(~key, slot) * (mass - taken))
                passed = count_below(free_before, 0, stop - start, point + 1)
                if passed:  # resume just after the last own column below the point
                    point += at(cumulative, at(indices, start + passed - 1) + 1) - free_before[passed - 1]
                else:
                    point += base
                column = _column_at(point, cumulative, guide, shift) if len(guide) else point
            out[np.uint64(slot)] = column
        for entry in range(start, stop):
            held[np.uint32(at(indices, entry))] = 0
