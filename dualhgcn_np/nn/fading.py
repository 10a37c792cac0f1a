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
BRANCHES = 1  # of `dim` hidden units each
TEMPERATURE = 0.09
HD = 0.0
GAIN = 0


def network_shapes(n_types: int, width: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"types": (n_types,), "gates": (len(RATES), width), "gain": (width,)}
    for branch in range(BRANCHES):
        for layer, parts in (f"hidden{branch}", len(RATES)), (f"output{branch}", 1):
            shapes |= {f"{layer}.weights": (1, parts, width, width), f"{layer}.bias": (1, width)}
    return shapes


class FadingHyperedges:
    """For each rate λₖ, a hyperedge over a user's items so far, in which an item's weight fades with time:

        sₜᵏ = λₖ·sₜ₋₁ᵏ + Σ exp(types[type])·dropout(inputs[item])        over the events of moment t

    This is Hₖᵀ·inputs, where Hₖ[item, t] sums exp(types[type])·λₖ^(t − moment) over the item's events up to t.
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


class FadingNetwork:
    """From the hyperedges' sums sᵏ of up to `rows` users, or moments of users, to their embeddings z:

    mᵏ = √dim · unit(sᵏ)
    h = Σₖ gates[k] ⊙ mᵏ + Σ_branches (ReLU([m¹ … mᴷ]·W₁ + b₁)·W₂ + b₂) + attributes·W_users
    z = gain ⊙ unit(h) / τ,   but for its last coordinate, a 1 that meets the items' biases
    """

    def __init__(self, parameters: Parameters, rows: int, dim: int) -> None:
        self.parameters, self.dim = parameters, dim
        width, dtype, n_rates = padded(dim), parameters.state.dtype, len(RATES)
        self.hyperedges = FadingHyperedges(parameters, rows, width)
        self.unit_sums = UnitRows((rows * n_rates, width), math.sqrt(dim), dtype)
        self.unit_users = UnitRows((rows, width), 1 / TEMPERATURE, dtype)
        each, side_by_side = np.arange(rows), np.arange(rows * n_rates).reshape(rows, n_rates).T.copy()
        self.branches = [
            (
                GroupedDense(
                    parameters, f"hidden{n}", [Run(0, rows, 0, n_rates)], side_by_side, rectify=True
                ),
                GroupedDense(parameters, f"output{n}", [Run(0, rows, 0, 1)], each[None], extra_rows=each),
            )
            for n in range(BRANCHES)
        ]
        self._gated, self._d_hidden, self.out = aligned_zeros((3, rows, width), dtype)
        self._d_messages = aligned_zeros((BRANCHES, rows * n_rates, width), dtype)
        self._blocks = math.ceil(rows / ROWS_PER_BLOCK)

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
        gate_forward(self._blocks, value["gates"], messages, self._gated)
        h = self._gated
        for n, (hidden, output) in enumerate(self.branches):
            h = output.forward(hidden.forward(messages, dropout=HD * (dropout > 0), key=key + n + 1), extra=h)
        if attributes is not None:
            h[: len(attributes)] += attributes @ value["users.W"][: self.dim]
        np.multiply(self.unit_users.forward(h), value["gain"], out=self.out)
        self.out[:, self.dim - 1] = 1
        return self.out

    def backward(self, d_z: np.ndarray, d_inputs: np.ndarray) -> None:
        """Sets the gradients, adds to `d_inputs`, and overwrites `d_z`. Each term of h gets the whole ∂h."""
        value, gradient = self.parameters.value, self.parameters.gradient
        d_z[:, self.dim - 1] = 0
        gradient["gain"][:] = GAIN * np.einsum("ij,ij->j", d_z, self.unit_users.out)
        d_h = self.unit_users.backward(np.multiply(d_z, value["gain"], out=d_z))
        if self.attributes is not None:
            gradient["users.W"][: self.dim] = self.attributes.T @ d_h[: len(self.attributes)]
        for (hidden, output), d_messages in zip(self.branches, self._d_messages, strict=True):
            output.backward(d_h, self._d_hidden)
            hidden.backward(self._d_hidden, d_messages)
        d_gates = np.zeros((self._blocks, *value["gates"].shape), d_h.dtype)
        gate_backward(self._blocks, value["gates"], self.unit_sums.out, d_h, self._d_messages, d_gates)
        gradient["gates"][:] = d_gates.sum(axis=0)
        self.hyperedges.backward(self.unit_sums.backward(self._d_messages[0]), d_inputs)
