"""Initial features: from attributes, from a tied autoencoder, or from a truncated SVD."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.data.attributes import Attributes
from dualhgcn_np.data.graph import MultiplexGraph
from dualhgcn_np.embedding.settings import Settings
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


def incidence_features(matrix: sp.csr_array, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """A unit vector for each row of `matrix`, by the method that `settings.init` names."""
    if not matrix.nnz:
        return np.zeros((matrix.shape[0], settings.dim), settings.dtype)
    codes = svd_codes if settings.init == "svd" else autoencoder_codes
    return unit_rows(codes(matrix, settings.dim, settings.dtype, rng))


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
        operator.backward(_on_principal_axes(left, whiten=True), right)
        _on_principal_axes(right, whiten=True)
    return _on_principal_axes(operator.forward(right, left), whiten=False)[:, :dim]


def _on_principal_axes(matrix: np.ndarray, whiten: bool) -> np.ndarray:
    """Rotates the columns in place to be orthogonal, largest first; `whiten` also gives them length 1."""
    variances, axes = np.linalg.eigh((matrix.T @ matrix).astype(float))
    real = variances > variances[-1] * 10 * np.finfo(matrix.dtype).eps
    axes *= real / np.sqrt(np.where(real & whiten, variances, 1))
    matrix[...] = matrix @ axes[:, ::-1].astype(matrix.dtype)
    return matrix


class AttributeEncoder:
    """Standardizes attributes, and reduces them by PCA if there are more than `dim` columns.

    The rows that it was fitted on come out with a mean square length of 1, whatever their units.
    """

    def __init__(self, attributes: Attributes, dim: int) -> None:
        known = attributes.values[attributes.known]
        self.peak = np.maximum(np.abs(known).max(axis=0), np.finfo(float).tiny)  # so that squares stay finite
        known = known / self.peak
        self.mean, spread = known.mean(axis=0), known.std(axis=0)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12)
        standard = (known - self.mean) * scale
        axes = np.eye(min(len(scale), dim))
        if len(scale) > dim:
            from sklearn.utils.extmath import randomized_svd

            axes = randomized_svd(standard, dim, random_state=0)[2].T
        length = np.sqrt(np.square(standard @ axes).sum(axis=1).mean())
        self.projection = np.pad(scale[:, None] * axes / (length or 1), ((0, 0), (0, dim - axes.shape[1])))

    def encode(self, attributes: Attributes) -> np.ndarray:
        """(nodes, dim). A node without attributes gets zeros, which is the mean."""
        return (attributes.values / self.peak - self.mean) @ self.projection * attributes.known[:, None]


def attribute_features(
    graph: MultiplexGraph, fitted_on: MultiplexGraph, dim: int, dtype: DTypeLike
) -> list[np.ndarray | None]:
    """For each side, (nodes, dim) or None, on the scales of the graph that the weights were fitted on."""
    sides = (
        (graph.user_attributes, fitted_on.user_attributes),
        (graph.item_attributes, fitted_on.item_attributes),
    )
    return [now and AttributeEncoder(first or now, dim).encode(now).astype(dtype) for now, first in sides]
