"""Adam's update, in one pass over memory."""

import math

import numpy as np

from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, load, splat, store, total, where_positive

VALUES_PER_BLOCK = 512 * LANES


@threaded
def adam_step(
    block: int,
    worker: int,
    state: np.ndarray,
    betas: tuple[float, float],
    step_size: float,
    epsilon: float,
    weight_decay: float,
    checks: np.ndarray,
) -> None:
    """`state` (4, n) holds values, gradients, and the two moments. checks[block] is 0 if all stay finite."""
    beta1, beta2, one = splat(state, betas[0]), splat(state, betas[1]), splat(state, 1)
    check = zero = splat(state, 0)
    tiny = splat(state, 1e-15 if state.itemsize == 4 else 0.0)
    for i in range(block * VALUES_PER_BLOCK, min((block + 1) * VALUES_PER_BLOCK, state.shape[1]), LANES):
        value = load(state, 0, i)
        gradient = load(state, 1, i) + splat(state, weight_decay) * value
        mean = beta1 * load(state, 2, i) + (one - beta1) * gradient
        square = beta2 * load(state, 3, i) + (one - beta2) * gradient * gradient
        value = value - splat(state, step_size) * mean / (math.sqrt(square) + splat(state, epsilon))
        check += value * zero + square * zero
        # Weight decay drives the weights of dead units towards denormal numbers, which are slow.
        store(state, 0, i, where_positive(tiny - abs(value), zero, value))
        store(state, 2, i, where_positive(tiny * tiny - abs(mean), zero, mean))
        store(state, 3, i, square)
    checks[block] = total(check)
