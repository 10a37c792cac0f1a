"""Matrix products for narrow layers. Unlike BLAS's, their bits depend on no thread count or batch size."""

import numpy as np

from dualhgcn_np.kernels.compiling import kernel
from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, store_tile
from dualhgcn_np.kernels.vectors import LANES, splat


@kernel
def multiply(x: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = x·weights. Its width is a multiple of `LANES`."""
    zero = splat(x, 0)
    for row in range(0, len(x), 4):
        rows = four_rows(row, len(x))
        for column in range(0, out.shape[1], LANES):
            tile = add_product((zero, zero, zero, zero), x, rows, weights, 0, column, len(weights))
            store_tile(out, rows, column, tile)


@kernel
def add_transposed_product(x: np.ndarray, rows: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """out += x[rows]ᵀ·y. Its height is a multiple of 4, and its width of `LANES`."""
    for first in range(0, len(y), 64):  # so many rows stay in the first-level cache
        last = min(first + 64, len(y))
        add_outer_products(x, rows[first:last], y, range(first, last), out)
