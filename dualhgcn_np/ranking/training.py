"""Trains the ranker on its lists."""

import math

import numpy as np

from dualhgcn_np.kernels.listwise import Lists
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.ranker import Ranker

BATCH = 128  # lists
PASSES = 4
STEPS_PER_PASS, MOST_STEPS = 40, 2000  # the fewest, and the most in all
LEARNING_RATE = 0.01
PRIOR = 40.0  # the pull towards the starting rule, which is divided by the number of lists
SMALLEST_SPREAD = 0.25  # so that an input that hardly varies is not blown up


def train_ranker(
    lists: Lists, start: np.ndarray, rng: np.random.Generator, prior: float = PRIOR, passes: int = PASSES
) -> np.ndarray:
    """Weights shaped like `start`, for inputs as they come. Overwrites `lists.x`, which it standardizes."""
    x, n, width = lists.x, len(lists.positives), len(start) - 2
    sample = x[:: len(x) // 50_000 + 1].astype(float)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.maximum(spread, SMALLEST_SPREAD)
    x -= mean.astype(x.dtype)
    x /= scale.astype(x.dtype)

    ranker = Ranker(lists, start.shape[1])
    rule = np.zeros_like(ranker.weights)
    rule[:width] = start[:width] * scale[:width, None]
    noise = rng.standard_normal((x.shape[1], start.shape[1] - 1)) / math.sqrt(width)
    ranker.weights[...] = rule
    ranker.weights[:-2, 1:] = noise * (spread > 1e-4)[:, None]
    ranker.weights[-2, 0] = -6  # about the log of one candidate's share
    optimizer, steps = (
        Adam(ranker.parameters, LEARNING_RATE),
        min(passes * max(n // BATCH, STEPS_PER_PASS), MOST_STEPS),
    )
    for step in range(steps):
        ranker.loss_and_gradient(rng.integers(n, size=BATCH))
        rule[-2] = ranker.weights[-2]  # the biases are free
        ranker.gradient += prior / n * (ranker.weights - rule)
        optimizer.learning_rate = LEARNING_RATE * min(1, 2 * (1 - step / steps))
        optimizer.step()

    weights = ranker.weights.astype(float)
    weights[:-2] /= scale[:, None]
    weights[-2] -= mean @ weights[:-2]
    return np.vstack([weights[:width], weights[-2:]], dtype=np.float32)
