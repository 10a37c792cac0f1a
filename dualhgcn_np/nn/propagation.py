"""Summed hypergraph convolutions without weights, and rows of one length."""

import math

import numpy as np

from dualhgcn_np.kernels.rows import ROWS_PER_BLOCK, scale_rows, unit_backward, unit_forward
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.masking import MaskedPairs


def _blocks(matrix: np.ndarray) -> int:
    return math.ceil(len(matrix) / ROWS_PER_BLOCK)


class SummedConvolutions:
    """Y = (I + M + … + Mᴸ)·S·X for the items' X, where M = D⁻¹·Hᵀ·B⁻¹·H over the shown pairs.

    M is the items' asymmetric Θ, so asym has S = I. The symmetric Θ is D^½·M·D^-½, so sym has S = D^-½:
    that gives D^-½·(I + Θ + … + Θᴸ)·X, with each item already scaled as a normalized message needs it.
    """

    def __init__(self, pairs: MaskedPairs, layers: int, conv: str, width: int) -> None:
        self.pairs, self.layers, self.power = pairs, layers, -0.5 if conv == "sym" else 0.0
        (_, n_users), (_, n_items) = pairs.users.degrees.shape, pairs.items.degrees.shape
        dtype = pairs.users.degrees.dtype
        self.hyperedges = aligned_zeros((n_users, width), dtype)
        self.scaled, self.out = (aligned_zeros((n_items, width), dtype) for _ in range(2))

    def _series(self, x: np.ndarray, power: float) -> np.ndarray:
        """Horner's rule: Y ← D^power·X + M·Y, once for each layer."""
        scale_rows(_blocks(x), x, self._degrees**power, self.scaled)
        total = self.scaled
        for _ in range(self.layers):
            self.pairs.users.mean.multiply(total, self.hyperedges)
            total = self.pairs.items.mean.multiply(self.hyperedges, self.out, addend=self.scaled)
        return total

    def forward(self, x: np.ndarray) -> np.ndarray:
        self._degrees = np.maximum(self.pairs.items.degrees[0], 1)
        return self._series(x, self.power)

    def backward(self, d_out: np.ndarray, d_x: np.ndarray) -> None:
        """Mᵀ = D·M·D⁻¹, so ∂X = S·D·(I + M + … + Mᴸ)·D⁻¹·∂Y: the forward pass, between other scales."""
        scale_rows(_blocks(d_x), self._series(d_out, -1.0), self._degrees ** (1 + self.power), d_x)


class UnitRows:
    """z = length · x / ‖x‖ for each row x. A row of zeros stays zero."""

    def __init__(self, shape: tuple[int, int], length: float, dtype: np.dtype) -> None:
        self.length, self.out, self._scales = length, aligned_zeros(shape, dtype), np.zeros(shape[0], dtype)

    def forward(self, x: np.ndarray) -> np.ndarray:
        unit_forward(_blocks(x), x, self.length, self._scales, self.out)
        return self.out

    def backward(self, gradient: np.ndarray) -> np.ndarray:
        """In place, ∂x = length / ‖x‖ · (∂z − z·(z·∂z) / length²)."""
        unit_backward(_blocks(gradient), self.out, self.length, self._scales, gradient)
        return gradient
