"""A dense layer with separate weights for each group of rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.dense import dense_backward, dense_forward, sum_partials
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.parameters import Parameters

_NO_ROWS = np.zeros(0, np.int32)


class Run(NamedTuple):
    """Output rows start : stop use the weights of `group`, and its first `parts` inputs."""

    start: int
    stop: int
    group: int
    parts: int


class GroupedDense:
    """For output row r of group g:

        out[r] = activate( Σₚ x[sources[p, r]] · W[g, p] + b[g] + extra[extra_rows[r]] )

    This is [x₀ x₁ …]·[W₀; W₁; …] without joining the parts. W is the parameter `name.weights`, of shape
    (groups, parts, width, width), and b is `name.bias`, if there is one. No row of x is a source twice.
    activate is ReLU and dropout with `rectify`, and otherwise nothing.
    """

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        runs: Iterable[Run],
        sources: np.ndarray,
        rectify: bool = False,
        extra_rows: np.ndarray = _NO_ROWS,
    ) -> None:
        self.weights, self.d_weights = (
            parameters.value[f"{name}.weights"],
            parameters.gradient[f"{name}.weights"],
        )
        groups, parts, _, width = self.weights.shape
        dtype = self.weights.dtype
        self.bias = parameters.value.get(f"{name}.bias", aligned_zeros((groups, width), dtype))
        self.d_bias = parameters.gradient.get(f"{name}.bias", aligned_zeros((groups, width), dtype))
        self.sources, self.extra_rows = sources.astype(np.int32), extra_rows.astype(np.int32)
        self.rectify, self.depth = rectify, width  # a network lowers `depth` to skip its padding
        # Fixed by the shapes alone, never by the thread count, since it sets the order of sums.
        size = max(8 * width, sources.shape[1] // 4096 * 32)
        blocks = [
            (i, min(i + size, stop), *rest) for start, stop, *rest in runs for i in range(start, stop, size)
        ]
        self.blocks = np.array(blocks, np.int64).reshape(-1, 4)
        self.out = aligned_zeros((sources.shape[1], width), dtype)
        self._partial_sums = aligned_zeros((len(blocks), parts * width + 1, width), dtype)
        self._transposed = aligned_zeros(self.weights.shape, dtype)

    def forward(
        self, x: np.ndarray, extra: np.ndarray | None = None, dropout: float = 0.0, key: int = 0
    ) -> np.ndarray:
        self.x, self.dropout = x, float(dropout)
        extra = x[:0] if extra is None else extra
        dense_forward(
            len(self.blocks), self.blocks, x, self.sources, _stacked(self.weights), self.bias,
            extra, self.extra_rows, self.depth, self.rectify, self.dropout, key, self.out,
        )  # fmt: skip
        return self.out

    def backward(self, d_out: np.ndarray, d_x: np.ndarray | None) -> np.ndarray:
        """Returns G = ∂out ⊙ activate′, which overwrites `d_out`, and sets

            ∂W[g, p] = Σᵣ x[sources[p, r]]ᵀ · G[r]       ∂b[g] = Σᵣ G[r]
            ∂x[sources[p, r]] = G[r] · W[g, p]ᵀ

        `d_x` may be the forward pass's x, or None if it is not needed.
        """
        if d_x is None:
            d_x = d_out[:0]
        else:
            self._transposed[...] = self.weights.swapaxes(2, 3)
        dense_backward(
            len(self.blocks), self.blocks, self.x, self.sources, _stacked(self._transposed),
            self.depth, self.rectify, self.dropout, self.out, d_out, d_x, self._partial_sums,
        )  # fmt: skip
        self.d_weights.fill(0)
        self.d_bias.fill(0)
        sum_partials(self.blocks, self._partial_sums, _stacked(self.d_weights), self.d_bias)
        return d_out


def _stacked(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(-1, weights.shape[-1])
