"""Products of a CSR matrix with rows of dense matrices. Dense widths are multiples of `LANES`.

Row r has the entries starts[r] : stops[r], so a row can shrink without moving the others.
"""

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import total
from dualhgcn_np.kernels.vectors import LANES, at, load, prefetch, splat, store

AHEAD = 24  # entries; far enough for a row to arrive from memory in time


def row_blocks(indptr: np.ndarray, work: int = 4096) -> np.ndarray:
    """Bounds of runs of rows that hold about `work` entries each; a row itself counts as four."""
    n_rows = len(indptr) - 1
    cost = indptr + 4 * np.arange(n_rows + 1)
    return np.unique(np.append(np.searchsorted(cost, np.arange(0, cost[-1], work)), n_rows))


@inline
def multiply_rows(
    first: int,
    last: int,
    starts: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    addend: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[r] = Σₑ values[e]·x[indices[e]] + addend[r]. Rows that `addend` lacks count as zero."""
    end, ahead = len(indices) - 1, 12288 // x.strides[0] + 8  # a quarter of the first-level cache
    for row in range(first, last):
        start, stop = at(starts, row), at(stops, row)
        for column in range(0, out.shape[1], LANES):
            sums = load(addend, row, column) if row < len(addend) else splat(x, 0)
            for entry in range(start, stop):
                prefetch(x, at(indices, min(entry + ahead, end)), column)
                sums += splat(x, at(values, entry)) * load(x, at(indices, entry), column)
            store(out, row, column, sums)


@threaded
def csr_product(
    block: int,
    worker: int,
    bounds: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    addend: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = A·x + addend. `addend` may be `out`; `x` may not."""
    multiply_rows(bounds[block], bounds[block + 1], starts, stops, indices, values, x, addend, out)


@inline
def dot(x: np.ndarray, row: int, y: np.ndarray, other: int) -> float:
    """x[row]·y[other]"""
    products = load(x, row, 0) * load(y, other, 0)
    for column in range(LANES, x.shape[1], LANES):
        products += load(x, row, column) * load(y, other, column)
    return total(products)


@threaded
def add_transposed_product(
    block: int,
    worker: int,
    tasks: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += Aᵀ·x, for a matrix that changes too often to be worth transposing.

    A task (first row, last row, low, high) reads those rows of A and writes out[low:high] alone.
    Each output row thus gets its terms in the order of A's rows, however the tasks are cut.
    """
    first, last, low, high = tasks[block, 0], tasks[block, 1], tasks[block, 2], tasks[block, 3]
    for row in range(first, last):
        for column in range(0, out.shape[1], LANES):
            source = load(x, row, column)
            for entry in range(at(starts, row), at(stops, row)):
                target = at(indices, entry)
                prefetch(out, at(indices, min(entry + AHEAD, len(indices) - 1)), column)
                if np.uint64(target - low) < np.uint64(high - low):
                    store(
                        out, target, column, load(out, target, column) + splat(x, at(values, entry)) * source
                    )
