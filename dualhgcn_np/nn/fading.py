"""The network for the very next item: a user is a few hyperedges that fade at different rates."""

import math

import numpy as np

from dualhgcn_np.kernels.fading import (
    ROWS_PER_BLOCK,
    Chains,
    Fading,
    fade_backward,
    fade_forward,
    gate_backward,
    gate_forward,
)
from dualhgcn_np.kernels.softmax import add_rows
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.dense import GroupedDense, Run
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.propagation import UnitRows

RATES = 0.0, 0.6, 0.85, 0.96, 1.0
TEMPERATURE = 0.09  # fixed: a learned one falls until a sparse log is known by heart
CORRECTIONS = {"first": len(RATES), "second": 1}  # and how many vectors each reads


def network_shapes(n_types: int, width: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"types": (n_types,), "gates": (len(RATES), width)}
    for name, parts in CORRECTIONS.items():
        shapes |= {f"{name}.hidden.weights": (1, parts, width, width), f"{name}.hidden.bias": (1, width)}
        shapes |= {f"{name}.output.weights": (1, 1, width, width), f"{name}.output.bias": (1, width)}
    return shapes


class FadingHyperedges:
    """For each rate λₖ, a hyperedge over a user's items so far, in which an item's weight fades with time:

        sₜᵏ = λₖ·sₜ₋₁ᵏ + Σ exp(types[type])·dropout(inputs[item])        over the events of moment t

    This is Hₖᵀ·inputs, where Hₖ[item, t] sums exp(types[type])·λₖ^age over the item's events up to t.
    The recurrence gives every t in one pass. Row r·K + k of the result is sᵏ of row r of the chains.
    """

    def __init__(self, parameters: Parameters, rows: int, width: int) -> None:
        self.parameters, dtype = parameters, parameters.state.dtype
        self.sums, self._rates = aligned_zeros((rows * len(RATES), width), dtype), np.array(RATES, dtype)
        self._d_events = self.sums[:0]

    def forward(self, chains: Chains, inputs: np.ndarray, dropout: float, key: int) -> np.ndarray:
        weights = np.exp(self.parameters.value["types"]) / (1 - dropout)
        self.chains, self.fading = chains, Fading(self._rates, weights, inputs, key, int(dropout * 2**32))
        fade_forward(len(chains.rows) - 1, chains, self.fading, self.sums)
        self.sums[chains.rows[-1] * len(RATES) :] = 0
        return self.sums

    def backward(self, d_sums: np.ndarray, d_inputs: np.ndarray) -> None:
        """Adds to `d_inputs`. With aₜᵏ = ∂sₜᵏ + λₖ·aₜ₊₁ᵏ, an event of moment t passes Σₖ aₜᵏ to its term."""
        chains, weights = self.chains, self.fading.type_weights
        if len(self._d_events) < len(chains.items):
            self._d_events = aligned_zeros((2 * len(chains.items), d_sums.shape[1]), d_sums.dtype)
        d_weights = np.empty(len(chains.items))
        fade_backward(len(chains.rows) - 1, chains, self.fading, d_sums, self._d_events, d_weights)
        add_rows(chains.items, self._d_events, d_inputs)
        self.parameters.gradient["types"][:] = weights * np.bincount(chains.types, d_weights, len(weights))


class Correction:
    """out[r] = base[r] + ReLU([x¹ … xᴾ]·W₁ + b₁)·W₂ + b₂, where xᵖ is row r·P + p of x."""

    def __init__(self, parameters: Parameters, name: str, rows: int) -> None:
        parts, each = CORRECTIONS[name], np.arange(rows)
        sources = each * parts + np.arange(parts)[:, None]
        self.hidden = GroupedDense(
            parameters, f"{name}.hidden", [Run(0, rows, 0, parts)], sources, rectify=True
        )
        self.output = GroupedDense(
            parameters, f"{name}.output", [Run(0, rows, 0, 1)], each[None], extra_rows=each
        )

    def forward(self, x: np.ndarray, base: np.ndarray) -> np.ndarray:
        return self.output.forward(self.hidden.forward(x), extra=base)

    def backward(self, d_out: np.ndarray, d_hidden: np.ndarray, d_x: np.ndarray) -> np.ndarray:
        """Sets `d_hidden` and `d_x`. ∂base is `d_out` itself."""
        self.output.backward(d_out, d_hidden)
        self.hidden.backward(d_hidden, d_x)
        return d_x


class FadingNetwork:
    """Embeds up to `rows` users, or moments of users, from the sums sᵏ of their `FadingHyperedges`.

    messages    mᵏ = √dim · unit(sᵏ)
    mixture     g = Σₖ gates[k] ⊙ mᵏ + attributes·W_users
    corrections h = g + first([m¹ … mᴷ]),   h′ = h + second(h)
    embedding   z = unit(h′) / τ,   but for its last coordinate, a 1 that meets the items' biases
    """

    def __init__(self, parameters: Parameters, rows: int, dim: int) -> None:
        self.parameters, self.rows, self.dim = parameters, rows, dim
        self._blocks = math.ceil(rows / ROWS_PER_BLOCK)
        width, dtype = padded(dim), parameters.state.dtype
        self.hyperedges = FadingHyperedges(parameters, rows, width)
        self.unit_sums = UnitRows(self.hyperedges.sums.shape, math.sqrt(dim), dtype)
        self.first, self.second = (Correction(parameters, name, rows) for name in CORRECTIONS)
        self.unit_users = UnitRows((rows, width), 1 / TEMPERATURE, dtype)
        self._mixture, self._z, self._d_hidden, self._d_h = aligned_zeros((4, rows, width), dtype)
        self._d_messages = aligned_zeros(self.hyperedges.sums.shape, dtype)

    def forward(
        self,
        chains: Chains,
        inputs: np.ndarray,
        attributes: np.ndarray | None,
        dropout: float = 0.0,
        key: int = 0,
    ) -> np.ndarray:
        """(rows, width). `attributes` has a row for each row of `chains`."""
        value, self.attributes = self.parameters.value, attributes
        messages = self.unit_sums.forward(self.hyperedges.forward(chains, inputs, dropout, key))
        gate_forward(self._blocks, value["gates"], messages, self._mixture)
        if attributes is not None:
            self._mixture[: len(attributes)] += attributes @ value["users.W"][: self.dim]
        h = self.first.forward(messages, self._mixture)
        self._z[:] = self.unit_users.forward(self.second.forward(h, h))
        self._z[:, self.dim - 1] = 1
        return self._z

    def backward(self, d_z: np.ndarray, d_inputs: np.ndarray) -> None:
        """Sets the gradients, adds to `d_inputs`, and overwrites `d_z`.

        ∂h = ∂h′ + second′(∂h′)       ∂g = ∂h       ∂mᵏ = first′(∂h)ᵏ + gates[k] ⊙ ∂g
        """
        value, gradient = self.parameters.value, self.parameters.gradient
        d_z[:, self.dim - 1] = 0
        d_h = self.unit_users.backward(d_z)
        d_h += self.second.backward(d_h, self._d_hidden, self._d_h)
        d_messages = self.first.backward(d_h, self._d_hidden, self._d_messages)
        if self.attributes is not None:
            gradient["users.W"][: self.dim] = self.attributes.T @ d_h[: len(self.attributes)]
        d_gates = np.zeros((self._blocks, *value["gates"].shape), d_h.dtype)
        gate_backward(self._blocks, value["gates"], self.unit_sums.out, d_h, d_messages, d_gates)
        gradient["gates"][:] = d_gates.sum(axis=0)
        self.hyperedges.backward(self.unit_sums.backward(d_messages), d_inputs)
