"""Adam (Kingma and Ba, 2015), with weight decay as an L2 term in the gradient."""

import math

import numpy as np

from dualhgcn_np.errors import DivergenceError
from dualhgcn_np.kernels.adam import VALUES_PER_BLOCK, adam_step
from dualhgcn_np.nn.parameters import Parameters

BETAS = 0.9, 0.999


class Adam:
    """At step t, for each parameter θ with gradient g:

    g ← g + weight_decay·θ
    m ← β₁m + (1 − β₁)g          v ← β₂v + (1 − β₂)g²
    θ ← θ − learning_rate · m/(1 − β₁ᵗ) / (√(v/(1 − β₂ᵗ)) + ε)
    """

    def __init__(
        self, parameters: Parameters, learning_rate: float, weight_decay: float = 0.0, epsilon: float = 1e-8
    ) -> None:
        self.state = parameters.state
        self.learning_rate = learning_rate
        self.weight_decay = float(weight_decay)
        self.epsilon = epsilon
        self.steps = 0
        self._checks = np.zeros(math.ceil(self.state.shape[1] / VALUES_PER_BLOCK))

    def step(self) -> None:
        self.steps += 1
        # Both bias corrections are folded into two scalars.
        root = math.sqrt(1 - BETAS[1] ** self.steps)
        step_size = float(self.learning_rate) * root / (1 - BETAS[0] ** self.steps)
        adam_step(
            len(self._checks),
            self.state,
            BETAS,
            step_size,
            self.epsilon * root,
            self.weight_decay,
            self._checks,
        )
        if self._checks.any():
            raise DivergenceError.at_step(self.steps, self.learning_rate)
