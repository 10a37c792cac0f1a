"""A sparse matrix as a linear step of a network."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.sparse import csr_product, row_blocks
from dualhgcn_np.kernels.threads import for_dim
from dualhgcn_np.kernels.vectors import LANES


class SparseMatrix:
    """A CSR matrix as the product kernel takes it. `dim` may say how many dense columns are in use."""

    def __init__(self, matrix: sp.csr_array, dtype: DTypeLike, dim: int = LANES) -> None:
        self._product = for_dim(csr_product, dim)
        indptr = matrix.indptr.astype(np.int64)
        self.starts, self.stops = indptr[:-1], indptr[1:]
        self.indices = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data.astype(dtype, copy=False)
        self.bounds = row_blocks(indptr)

    def multiply(self, x: np.ndarray, out: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
        """out = A·x + addend. Rows that `addend` lacks count as zero."""
        addend = out[:0] if addend is None else addend
        self._product(
            len(self.bounds) - 1,
            self.bounds,
            self.starts,
            self.stops,
            self.indices,
            self.values,
            x,
            addend,
            out,
        )
        return out


class SparseOperator:
    """Y = A·X, so ∂L/∂X = Aᵀ·∂L/∂Y. The transpose is stored, so both are the same row-wise product."""

    def __init__(
        self, matrix: sp.csr_array, transpose: sp.csr_array, dtype: DTypeLike, dim: int = LANES
    ) -> None:
        self.shape = matrix.shape
        self._matrix = SparseMatrix(matrix, dtype, dim)
        self._transpose = self._matrix if transpose is matrix else SparseMatrix(transpose, dtype, dim)

    def forward(self, x: np.ndarray, out: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
        return self._matrix.multiply(x, out, addend)

    def backward(self, d_out: np.ndarray, d_x: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
        return self._transpose.multiply(d_out, d_x, addend)


def inverse_power(degrees: np.ndarray, power: float) -> np.ndarray:
    """degrees^−power, with 0 for a degree of 0."""
    return np.power(degrees, -power, out=np.zeros(len(degrees)), where=degrees > 0, dtype=float)


def scaled(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray, dtype: DTypeLike) -> sp.csr_array:
    """diag(rows) · matrix · diag(columns) for a binary matrix, sharing its indices."""
    values = columns.astype(dtype)[matrix.indices]
    values *= np.repeat(rows.astype(dtype), np.diff(matrix.indptr))
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def crossed_blocks(blocks: Sequence[sp.csr_array]) -> sp.csr_array:
    """The block-diagonal matrix of [[0, B₀], [B₁, 0]], [[0, B₂], [B₃, 0]], …"""
    starts = np.cumsum([0, *(blocks[i ^ 1].shape[1] for i in range(len(blocks)))])
    indices = np.concatenate([block.indices + np.int32(starts[i ^ 1]) for i, block in enumerate(blocks)])
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]), dtype=np.int32)
    values = np.concatenate([block.data for block in blocks])
    return sp.csr_array((values, indices, indptr), shape=(len(indptr) - 1, starts[-1]))
