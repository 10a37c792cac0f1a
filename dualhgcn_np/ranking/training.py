"""Trains the ranker on its lists."""

import math

import numpy as np

from dualhgcn_np.kernels.vectors import aligned_zeros, padded_copy
from dualhgcn_np.nn import ranker as R
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.ranker import Lists, Ranker
from dualhgcn_np.ranking.features import COLUMNS, N_FEATURES

BATCH = 128
LEARNING_RATE = 0.01
WEIGHT_DECAY = .05
DPOW=1
EPOCHS=10
MIN_STEPS=200
LINEAR=1
S0=.5
S1=.5
AVERAGING = 0.99
MAX_STEPS = 4000
CHECK_EVERY = 100
PATIENCE = 4
HELD_OUT = 0.1
LOG=[]

def starting_weights() -> np.ndarray:
    """A rule that needs no training: walks, embeddings, and a lead for items that the user has touched."""
    weights = aligned_zeros((N_FEATURES + 2, R.HIDDEN), np.float32)
    weights[COLUMNS["walks"][0], 0], weights[COLUMNS["score"], 0] = S0,S1
    weights[COLUMNS["kinds"][1:], 0] = 2.0
    return weights


def train_ranker(lists: Lists, rng: np.random.Generator) -> np.ndarray:
    """The weights, for features as they come. Overwrites `lists.x`."""
    x, start = lists.x, starting_weights()
    sample = x[:: len(x) // 50_000 + 1]
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), np.maximum(sample.std(axis=0, dtype=float), 0.25).astype(np.float32)
    x -= mean
    x /= spread
    ranker = Ranker(lists)
    ranker.weights[:-2, 1:] = rng.standard_normal((N_FEATURES, R.HIDDEN - 1)) / math.sqrt(N_FEATURES) * (sample.std(axis=0) > 1e-4)[:, None]
    ranker.weights[:-2, 0] = start[:-2, 0] * spread
    ranker.weights[-2, 0] = -6
    n = len(lists.positives)
    decay = WEIGHT_DECAY * (1000 / n) ** DPOW
    centre = np.zeros_like(start); centre[:-2,0] = ranker.weights[:-2,0]
    optimizer = Adam(ranker.parameters, LEARNING_RATE)
    best = padded_copy(ranker.weights)
    steps = int(np.clip(EPOCHS * n / BATCH, MIN_STEPS, MAX_STEPS))
    for step in range(1, steps + 1):
        ranker.loss_and_gradient(rng.integers(n, size=BATCH))
        pull = decay * (ranker.weights - centre); pull[-2] = 0; pull[:,0] *= LINEAR
        ranker.gradient += pull
        optimizer.learning_rate = LEARNING_RATE * min(1, 2*(1 - (step-1) / steps))
        optimizer.step()
    best = ranker.weights.copy()
    LOG[:]=n,steps
    best[:-2] /= spread[:, None]
    best[-2] -= mean @ best[:-2]
    return padded_copy(best)
