"""Adam's update, in one pass over memory."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import total, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, splat, store

VALUES_PER_BLOCK = 512 * LANES


class Step(NamedTuple):
    beta1: float
    beta2: float
    size: float
    epsilon: float
    weight_decay: float


@threaded
def adam_step(
    block: int,
    worker: int,
    state: np.ndarray,
    start: int,
    width: int,
    rows: np.ndarray,
    step: Step,
    checks: np.ndarray,
) -> None:
    """Updates some rows of the table that begins at state[:, start]. checks[block] is 0 if all stay finite.

    `state` (4, n) holds values, gradients, and the two moments.
    """
    beta1, beta2, one = splat(state, step.beta1), splat(state, step.beta2), splat(state, 1)
    size, epsilon, decay = (
        splat(state, step.size),
        splat(state, step.epsilon),
        splat(state, step.weight_decay),
    )
    check = zero = splat(state, 0)
    tiny = splat(state, 1e-15 if state.itemsize == 4 else 0.0)
    for n in range(block * len(rows) // len(checks), (block + 1) * len(rows) // len(checks)):
        first = start + at(rows, n) * width
        for i in range(first, first + width, LANES):
            value = load(state, 0, i)
            gradient = load(state, 1, i) + decay * value
            mean = beta1 * load(state, 2, i) + (one - beta1) * gradient
            square = beta2 * load(state, 3, i) + (one - beta2) * gradient * gradient
            value = value - size * mean / (math.sqrt(square) + epsilon)
            check += value * zero + square * zero
            # Weight decay drives the weights of dead units towards denormal numbers, which are slow.
            store(state, 0, i, where_positive(tiny - abs(value), zero, value))
            store(state, 2, i, where_positive(tiny * tiny - abs(mean), zero, mean))
            store(state, 3, i, square)
    checks[block] = total(check)
