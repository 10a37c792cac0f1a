"""The type network's loss in float64, as `check_gradients` takes it."""

import numpy as np

from dualhgcn_np.gradcheck import in_place
from dualhgcn_np.gradcheck.objective import Problem
from dualhgcn_np.nn.type_network import TypeInputs, TypeNetwork


def type_problem(seed: int) -> Problem:
    """On nine pairs of random inputs, which have one or more of five types."""
    rng = np.random.default_rng(seed)
    inputs = TypeInputs(*(rng.normal(size=shape) for shape in [(9, 5, 8), (9, 12)]))
    types = (rng.random((9, 5)) < 0.2) | np.eye(5, dtype=bool)[rng.integers(5, size=9)]
    network = TypeNetwork(inputs, rng.normal(size=5), rng)
    value, gradient = network.parameters.value, network.parameters.gradient
    for array in value.values():  # a parameter that starts at zero would hide every term that it multiplies
        array += rng.normal(0, 0.05, array.shape)
    return in_place(value, gradient, lambda: network.loss_and_gradient(inputs, types))
