"""The paper's network: hypergraph layers, then the output layer."""

import numpy as np
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.vectors import padded, padded_copy
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.layers import HypergraphLayer, InnerLayer, LastLayer
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.parameters import Parameters

SIDES = "users", "items"


def parameter_shapes(
    groups: int, width: int, layers: int, intra: bool, inter: bool
) -> dict[str, tuple[int, ...]]:
    """Weights are (groups, parts, width, width). The parts are P and Q, or R, or one W per hypergraph."""
    shapes: dict[str, tuple[int, ...]] = {}
    for number in range(1, layers + 1):
        shapes[f"layer{number}.weights"] = groups, 1 + inter, width, width
        shapes[f"layer{number}.bias"] = groups, width
        if intra:
            shapes[f"layer{number}.intra.weights"] = 2, 1, width, width
    return shapes | {"output.weights": (2, groups // 2, width, width), "output.bias": (2, width)}


class Network:
    """Maps fixed features (stacked rows, dim) to embeddings Z (users + items, padded dim).

    `value` and `gradient` name each matrix as the equations do, without its padding:
    `layer1.users.base.P`, `layer1.items.type2.Q`, `layer2.users.R`, `output.items.W.type1`, …
    Padding starts at zero and gets no gradient, so it stays zero.
    """

    def __init__(
        self,
        hypergraphs: DualHypergraphs,
        features: np.ndarray,
        *,
        layers: int,
        conv: str,
        intra: bool,
        inter: bool,
        dtype: DTypeLike,
    ) -> None:
        self.dim = features.shape[1]
        width = padded(self.dim)
        messages = Messages(hypergraphs, conv, inter, self.dim, dtype, merge_twins=True)
        names = [f"layer{number + 1}" for number in range(layers)]
        self.parameters = Parameters(
            parameter_shapes(hypergraphs.n_groups, width, layers, intra, inter), dtype
        )
        self.value = _named(self.parameters.value, self.dim, messages.symbols)
        self.gradient = _named(self.parameters.gradient, self.dim, messages.symbols)

        self.inner = [InnerLayer(self.parameters, name, self.dim, messages) for name in names[:-1]]
        self.last = LastLayer(self.parameters, names[-1], self.dim, messages)
        self.layers: list[HypergraphLayer] = [*self.inner, self.last]
        self.layers[0].receive(padded_copy(features, dtype))  # the same in every epoch

    def initialize(self, rng: np.random.Generator) -> None:
        """Small uniform weights and zero biases. The inter-message sums over hubs, so larger ones blow up."""
        for matrix in self.value.values():
            matrix[...] = rng.uniform(-0.5, 0.5, matrix.shape) / self.dim**0.5 if matrix.ndim == 2 else 0

    def forward(self, dropout: float = 0.0, key: int = 0) -> np.ndarray:
        """Dropout sits between layers. The same `key` gives the same masks."""
        for number, layer in enumerate(self.inner):
            self.layers[number + 1].receive(layer.forward(dropout, draw_key(key, number)))
        return self.last.forward()

    def backward(self, d_z: np.ndarray) -> None:
        """Sets `gradient` from ∂L/∂Z. Each call needs its own `forward` before it."""
        d_outs = [*(layer.d_out for layer in self.inner), d_z]
        for number in reversed(range(len(self.layers))):
            d_x = d_outs[number - 1] if number else None  # the features are fixed
            self.layers[number].backward(d_outs[number], d_x)


def _named(arrays: dict[str, np.ndarray], dim: int, symbols: str) -> dict[str, np.ndarray]:
    def hypergraph(number: int) -> str:
        return f"type{number}" if number else "base"

    views = {}
    for name, array in arrays.items():
        layer, _, role = name.partition(".")
        for group, block in enumerate(array):
            side = f"{layer}.{SIDES[group % 2]}"
            owner = side if layer == "output" else f"{side}.{hypergraph(group // 2)}"
            if role == "bias":
                views[f"{owner}.b"] = block[:dim]
            elif role == "intra.weights":
                views[f"{side}.R"] = block[0, :dim, :dim]
            elif role == "weights":
                for part, matrix in enumerate(block):
                    symbol = f"W.{hypergraph(part)}" if layer == "output" else symbols[part]
                    views[f"{owner}.{symbol}"] = matrix[:dim, :dim]
            else:
                raise NotImplementedError(f"give {name} a name here, or nothing starts or checks it")
    return views
