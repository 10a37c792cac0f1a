"""All of a network's parameters in one flat buffer, with named views."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.vectors import aligned_zeros, padded


class Parameters:
    """`value[name]` and `gradient[name]` are aligned views of the given shapes, and start at zero.

    `state` (4, size) holds the values, the gradients and Adam's two moments.

    A pass that reaches only some rows of a table, whose width is padded, lists them in `touched[name]`
    (int32, each once). The gradients of its other rows then count for nothing, and need not be cleared.
    """

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], dtype: DTypeLike) -> None:
        starts = np.cumsum([0, *(padded(math.prod(shape)) for shape in shapes.values())])
        self.state = aligned_zeros((4, int(starts[-1])), dtype)
        self.starts = dict(zip(shapes, starts.tolist(), strict=False))
        self.touched: dict[str, np.ndarray] = {}
        self.value, self.gradient = (
            {
                name: flat[start : start + math.prod(shape)].reshape(shape)
                for (name, shape), start in zip(shapes.items(), starts, strict=False)
            }
            for flat in self.state[:2]
        )


def glorot(rng: np.random.Generator, fan_in: int, fan_out: int) -> np.ndarray:
    """A (fan_in, fan_out) matrix, uniform with variance 2 / (fan_in + fan_out)."""
    bound = math.sqrt(6 / (fan_in + fan_out))
    return rng.uniform(-bound, bound, (fan_in, fan_out))
