"""Summed hypergraph convolutions without weights, and rows of one length."""

import math

import numpy as np

from dualhgcn_np.kernels.rows import ROWS_PER_BLOCK, scale_rows, unit_backward, unit_forward
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.masking import MaskedPairs


def _blocks(matrix: np.ndarray) -> int:
    return math.ceil(len(matrix) / ROWS_PER_BLOCK)


def scale(x: np.ndarray, scales: np.ndarray, out: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
    """out = diag(scales)·x + addend"""
    scale_rows(_blocks(x), x, scales, out[:0] if addend is None else addend, out)
    return out


class SummedConvolutions:
    """C = (M + … + Mᴸ)·S·X for the items' X, where M = D⁻¹·Hᵀ·B⁻¹·H over the shown pairs.

    M is the items' asymmetric Θ, so asym has S = I. The symmetric Θ is D^½·M·D^-½, so sym has S = D^-½:
    then S·X + C = D^-½·(I + Θ + … + Θᴸ)·X, with each item already scaled as a normalized message needs it.
    """

    def __init__(self, pairs: MaskedPairs, layers: int, conv: str, hyperedges: np.ndarray) -> None:
        """`hyperedges` (users, padded width) is scratch, which each pass overwrites."""
        self.pairs, self.layers, self.power = pairs, layers, -0.5 if conv == "sym" else 0.0
        self.hyperedges, shape = hyperedges, (pairs.table.shape[1], hyperedges.shape[1])
        self.scaled, self.out = (aligned_zeros(shape, hyperedges.dtype) for _ in range(2))

    def _series(self, x: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Horner's rule: C ← M·(diag(scales)·X + C), once for each layer."""
        total = scale(x, scales, self.scaled)
        for left in reversed(range(self.layers)):
            self.pairs.users.multiply(total, self.hyperedges)
            total = self.pairs.items.multiply(self.hyperedges, self.out, self.scaled if left else None)
        return total

    def forward(self, x: np.ndarray) -> np.ndarray:
        """Also sets `scales`, the diagonal of S. The result is overwritten by the next pass, either way."""
        self._degrees = np.maximum(self.pairs.items.degrees, 1)
        self.scales = self._degrees**self.power
        return self._series(x, self.scales)

    def backward(self, d_out: np.ndarray, d_x: np.ndarray) -> None:
        """Mᵀ = D·M·D⁻¹, so this adds S·D·(M + … + Mᴸ)·D⁻¹·∂C to ∂X: the forward pass at other scales."""
        scale(self._series(d_out, 1 / self._degrees), self._degrees * self.scales, d_x, addend=d_x)


class UnitRows:
    """z = length · x / ‖x‖ for each row x. A row of zeros stays zero."""

    def __init__(self, shape: tuple[int, int], length: float, dtype: np.dtype) -> None:
        self.length, self.out, self._scales = length, aligned_zeros(shape, dtype), np.zeros(shape[0], dtype)

    def forward(self, x: np.ndarray) -> np.ndarray:
        """`x` may have fewer rows than the shape that was given."""
        unit_forward(_blocks(x), x, self.length, self._scales, self.out[: len(x)])
        return self.out[: len(x)]

    def backward(self, gradient: np.ndarray) -> np.ndarray:
        """In place, ∂x = length / ‖x‖ · (∂z − z·(z·∂z) / length²)."""
        unit_backward(_blocks(gradient), self.out[: len(gradient)], self.length, self._scales, gradient)
        return gradient
