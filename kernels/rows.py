"""Operations on each row of a dense matrix, whose width is a multiple of `LANES`."""

import math

import numpy as np

from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, load, splat, store

ROWS_PER_BLOCK = 512


@threaded
def scale_rows(
    block: int, worker: int, x: np.ndarray, scales: np.ndarray, addend: np.ndarray, out: np.ndarray
) -> None:
    """out[r] = scales[r] · x[r] + addend[r]. Rows that `addend` lacks count as zero."""
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(x))):
        for column in range(0, x.shape[1], LANES):
            start = load(addend, row, column) if row < len(addend) else splat(x, 0)
            store(out, row, column, start + splat(x, scales[row]) * load(x, row, column))


@threaded
def unit_forward(
    block: int, worker: int, x: np.ndarray, length: float, scales: np.ndarray, out: np.ndarray
) -> None:
    """out[r] = scales[r] · x[r], where scales[r] = length / ‖x[r]‖, or 0 for a row of zeros."""
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(x))):
        square = dot(x, row, x, row)
        scales[row] = 0 if square < 1e-30 else length / math.sqrt(square)
        for column in range(0, x.shape[1], LANES):
            store(out, row, column, splat(x, scales[row]) * load(x, row, column))


@threaded
def unit_backward(
    block: int, worker: int, out: np.ndarray, length: float, scales: np.ndarray, gradient: np.ndarray
) -> None:
    """In place, g ← scales[r] · (g − out[r]·(out[r]·g) / length²)."""
    for row in range(block * ROWS_PER_BLOCK, min((block + 1) * ROWS_PER_BLOCK, len(out))):
        along, scale = splat(out, dot(out, row, gradient, row) / length**2), splat(out, scales[row])
        for column in range(0, out.shape[1], LANES):
            store(
                gradient, row, column, scale * (load(gradient, row, column) - along * load(out, row, column))
            )
