"""Adam (Kingma and Ba, 2015), with weight decay as an L2 term in the gradient."""

import math
from collections.abc import Iterator

import numpy as np

from dualhgcn_np.errors import DivergenceError
from dualhgcn_np.kernels.adam import VALUES_PER_BLOCK, Step, adam_step
from dualhgcn_np.kernels.vectors import LANES
from dualhgcn_np.nn.parameters import Parameters

BETAS = 0.9, 0.999


class Adam:
    """At step t, for each parameter θ with gradient g:

    g ← g + weight_decay·θ
    m ← β₁m + (1 − β₁)g          v ← β₂v + (1 − β₂)g²
    θ ← θ − learning_rate · m/(1 − β₁ᵗ) / (√(v/(1 − β₂ᵗ)) + ε)

    Of a table in `parameters.touched`, the other rows keep their values and moments, and cost nothing.
    """

    def __init__(
        self, parameters: Parameters, learning_rate: float, weight_decay: float = 0.0, epsilon: float = 1e-8
    ) -> None:
        self.parameters = parameters
        self.learning_rate = learning_rate
        self.weight_decay = float(weight_decay)
        self.epsilon = epsilon
        self.steps = 0
        self._all_rows = np.arange(parameters.state.shape[1] // LANES, dtype=np.int32)

    def step(self, share: float = 1.0) -> None:
        """A schedule gives the `share` of the learning rate that this step takes."""
        self.steps += 1
        # Both bias corrections are folded into two scalars.
        root = math.sqrt(1 - BETAS[1] ** self.steps)
        size = float(share * self.learning_rate) * root / (1 - BETAS[0] ** self.steps)
        step = Step(*BETAS, size, self.epsilon * root, self.weight_decay)
        for start, width, rows in self._regions():
            checks = np.zeros(math.ceil(len(rows) * width / VALUES_PER_BLOCK))
            adam_step(len(checks), self.parameters.state, start, width, rows, step, checks)
            if checks.any():
                raise DivergenceError.at_step(self.steps, self.learning_rate)

    def _regions(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """(start, width, rows) for each table's touched rows, and for all that lies between the tables."""
        parameters, done = self.parameters, 0
        for name, start in parameters.starts.items():
            if name in parameters.touched:
                yield done, LANES, self._all_rows[: (start - done) // LANES]
                yield start, parameters.value[name].shape[1], parameters.touched[name]
                done = start + parameters.value[name].size
        yield done, LANES, self._all_rows[: len(self._all_rows) - done // LANES]
