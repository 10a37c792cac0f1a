"""Trains the ranker on its lists."""

import math

import numpy as np

from dualhgcn_np.kernels.vectors import aligned_zeros, padded_copy
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.ranker import HIDDEN, Lists, Ranker
from dualhgcn_np.ranking.features import COLUMNS, N_FEATURES

BATCH = 128  # lists
PASSES = 12
FEWEST_STEPS = 200
LEARNING_RATE = 0.01
PRIOR = 20.0  # the pull towards the starting rule, which is divided by the number of lists
SMALLEST_SPREAD = 0.25  # so that an input that hardly varies is not blown up


def starting_weights() -> np.ndarray:
    """A rule that needs no training: walks, embeddings, and a lead for items that the user has touched."""
    weights = aligned_zeros((N_FEATURES + 2, HIDDEN), np.float32)
    weights[COLUMNS["walks"][0], 0] = weights[COLUMNS["score"], 0] = 0.5
    weights[COLUMNS["kinds"], 0] = 2.0
    return weights


def train_ranker(lists: Lists, rng: np.random.Generator) -> np.ndarray:
    """The weights, for features as they come. Overwrites `lists.x`, which it standardizes."""
    x, n = lists.x, len(lists.positives)
    sample = x[:: len(x) // 50_000 + 1].astype(float)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.maximum(spread, SMALLEST_SPREAD)
    x -= mean.astype(x.dtype)
    x /= scale.astype(x.dtype)

    ranker, rule = Ranker(lists), starting_weights()
    rule[:-2] *= scale[:, None]
    noise = rng.standard_normal((N_FEATURES, HIDDEN - 1)) / math.sqrt(N_FEATURES)
    ranker.weights[...] = rule
    ranker.weights[:-2, 1:] = noise * (spread > 1e-4)[:, None]
    ranker.weights[-2, 0] = -6  # about the log of one candidate's share
    optimizer, steps = Adam(ranker.parameters, LEARNING_RATE), max(PASSES * n // BATCH, FEWEST_STEPS)
    for step in range(steps):
        ranker.loss_and_gradient(rng.integers(n, size=BATCH))
        rule[-2] = ranker.weights[-2]  # the biases are free
        ranker.gradient += PRIOR / n * (ranker.weights - rule)
        optimizer.learning_rate = LEARNING_RATE * min(1, 2 * (1 - step / steps))
        optimizer.step()

    weights = ranker.weights.astype(float)
    weights[:-2] /= scale[:, None]
    weights[-2] -= mean @ weights[:-2]
    return padded_copy(weights, np.float32)
