"""The tied autoencoder that gives nodes their initial features."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.parameters import Parameters, glorot
from dualhgcn_np.nn.sparse import SparseOperator


class TiedAutoencoder:
    """h = tanh(A·W + b) and Â = h·Wᵀ + c, for a binary A (n, m) and W (m, dim). L = ‖A − Â‖² / nnz(A).

    Â is dense, so it is never formed. Expanding the square leaves small and sparse products:

        ‖A − Â‖² = nnz(A) − 2⟨h, A·W⟩ − 2·(Aᵀ1)·c + ⟨hᵀh, WᵀW⟩ + 2·(hᵀ1)·(Wᵀc) + n·c·c
    """

    def __init__(self, matrix: sp.csr_array, dim: int, dtype: DTypeLike, rng: np.random.Generator) -> None:
        (n, m), width, transpose = matrix.shape, padded(dim), matrix.T.tocsr()
        self.parameters = Parameters({"W": (m, width), "b": (width,), "c": (m,)}, dtype)
        self.parameters.value["W"][:, :dim] = glorot(rng, m, dim)
        self._matrix, self._edges = SparseOperator(matrix, transpose, dtype), matrix.nnz
        self._column_sums = np.diff(transpose.indptr).astype(dtype)
        self._ones = np.ones(n, dtype)  # sums over rows are far faster as products
        self._aw, self._h, self._d_h = (aligned_zeros((n, width), dtype) for _ in range(3))

    def encode(self) -> np.ndarray:
        self._matrix.forward(self.parameters.value["W"], self._aw)
        return np.tanh(np.add(self._aw, self.parameters.value["b"], out=self._h), out=self._h)

    def loss_and_gradient(self) -> float:
        """With the residual E = (2 / nnz)·(Â − A), and G = E·W ⊙ (1 − h²):

        ∂W = Eᵀ·h + Aᵀ·G        ∂b = Gᵀ1        ∂c = Eᵀ1
        """
        value, gradient = self.parameters.value, self.parameters.gradient
        w, c, h, aw, n = value["W"], value["c"], self.encode(), self._aw, len(self._h)
        hh, ww, h_sum, wc = h.T @ h, w.T @ w, self._ones @ h, c @ w
        error = self._edges - 2 * np.vdot(h, aw) - 2 * self._column_sums @ c
        error += np.vdot(hh, ww) + 2 * h_sum @ wc + n * c @ c

        d_h = np.matmul(h, ww, out=self._d_h)  # (Â − A)·W = h·WᵀW + 1·cᵀW − A·W
        d_h += wc
        d_h -= aw
        d_h *= np.subtract(1, np.square(h, out=aw), out=aw)
        gradient["b"][:] = self._ones @ d_h
        gradient["c"][:] = w @ h_sum + n * c - self._column_sums
        d_w = np.matmul(w, hh, out=gradient["W"])  # Âᵀ·h = W·hᵀh + c·1ᵀh
        d_w += c[:, None] * h_sum
        d_h -= h  # the encoder's Aᵀ·G and the decoder's −Aᵀ·h share one product
        self._matrix.backward(d_h, d_w, addend=d_w)
        self.parameters.state[1] *= 2 / self._edges
        return float(error) / self._edges
