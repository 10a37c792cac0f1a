"""Initial features: from a tied autoencoder, or from a truncated SVD."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.vectors import aligned_zeros, padded, padded_copy
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.autoencoder import TiedAutoencoder
from dualhgcn_np.nn.sparse import SparseOperator

AUTOENCODER_EPOCHS = 50
AUTOENCODER_LEARNING_RATE = 0.001


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows of length 1. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.where(lengths > 0, lengths, 1)[:, None]


def incidence_features(
    matrix: sp.csr_array, init: str, dim: int, dtype: DTypeLike, rng: np.random.Generator
) -> np.ndarray:
    """A unit vector for each row of `matrix`, by the method that `init` names."""
    if not matrix.nnz:
        return np.zeros((matrix.shape[0], dim), dtype)
    if init == "svd":
        return unit_rows(svd_codes(matrix, dim, dtype, rng))
    return unit_rows(autoencoder_codes(matrix, dim, dtype, rng))


def autoencoder_codes(
    matrix: sp.csr_array, dim: int, dtype: DTypeLike, rng: np.random.Generator
) -> np.ndarray:
    autoencoder = TiedAutoencoder(matrix, dim, dtype, rng)
    optimizer = Adam(autoencoder.parameters, AUTOENCODER_LEARNING_RATE)
    for _ in range(AUTOENCODER_EPOCHS):
        autoencoder.loss_and_gradient()
        optimizer.step()
    return autoencoder.encode()[:, :dim]


def svd_codes(matrix: sp.csr_array, dim: int, dtype: DTypeLike, rng: np.random.Generator) -> np.ndarray:
    """A·V, for the `dim` leading right singular vectors V: the optimum of the linear tied autoencoder.

    Found by subspace iteration from a random start. Columns past the rank of A are zero.
    """
    width = padded(dim + 8)
    operator = SparseOperator(matrix, matrix.T.tocsr(), dtype)
    left = aligned_zeros((matrix.shape[0], width), dtype)
    right = padded_copy(rng.standard_normal((matrix.shape[1], width), np.float32), dtype)
    for _ in range(5):
        operator.forward(right, left)
        operator.backward(on_principal_axes(left, whiten=True), right)
        on_principal_axes(right, whiten=True)
    return on_principal_axes(operator.forward(right, left), whiten=False)[:, :dim]


def on_principal_axes(matrix: np.ndarray, whiten: bool) -> np.ndarray:
    """Rotates the columns in place to be orthogonal, largest first; `whiten` also gives them length 1."""
    variances, axes = np.linalg.eigh((matrix.T @ matrix).astype(float))
    real = variances > variances[-1] * 10 * np.finfo(matrix.dtype).eps
    axes *= real / np.sqrt(np.where(real & whiten, variances, 1))
    matrix[...] = matrix @ axes[:, ::-1].astype(matrix.dtype)
    return matrix
