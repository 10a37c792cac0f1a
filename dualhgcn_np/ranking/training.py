"""Trains the ranker on its lists."""

import math

import numpy as np

from dualhgcn_np.kernels.vectors import aligned_zeros, padded_copy
from dualhgcn_np.nn import ranker as R
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.ranker import Lists, Ranker
from dualhgcn_np.ranking.features import COLUMNS, N_FEATURES

BATCH = 128
LEARNING_RATE = 0.003
WEIGHT_DECAY = 1e-4
AVERAGING = 0.99
MAX_STEPS = 4000
CHECK_EVERY = 100
PATIENCE = 4
HELD_OUT = 0.1
LOG=[]

def starting_weights() -> np.ndarray:
    """A rule that needs no training: walks, embeddings, and a lead for items that the user has touched."""
    weights = aligned_zeros((N_FEATURES + 2, R.HIDDEN), np.float32)
    weights[COLUMNS["walks"][0], 0] = weights[COLUMNS["score"], 0] = 0.5
    weights[COLUMNS["kinds"][1:], 0] = 2.0
    return weights


def train_ranker(lists: Lists, users: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The weights, for features as they come. Overwrites `lists.x`. `users` holds each list's user."""
    x, start = lists.x, starting_weights()
    sample = x[:: len(x) // 50_000 + 1]
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), np.maximum(sample.std(axis=0, dtype=float), 0.25).astype(np.float32)
    x -= mean
    x /= spread
    ranker = Ranker(lists)
    ranker.weights[:-2, 1:] = rng.standard_normal((N_FEATURES, R.HIDDEN - 1)) / math.sqrt(N_FEATURES) * (sample.std(axis=0) > 1e-4)[:, None]
    ranker.weights[:-2, 0] = start[:-2, 0] * spread
    ranker.weights[-2, 0] = -6
    held = rng.random(users.max() + 1)[users] < HELD_OUT
    training, validation = np.flatnonzero(~held), np.flatnonzero(held)
    optimizer = Adam(ranker.parameters, LEARNING_RATE, WEIGHT_DECAY)
    average = padded_copy(ranker.weights)
    best, best_loss, misses = average.copy(), ranker.loss(validation, average), 0
    for step in range(1, MAX_STEPS + 1):
        ranker.loss_and_gradient(training[rng.integers(len(training), size=BATCH)])
        optimizer.step()
        average += (1 - min(AVERAGING, step / (step + 9))) * (ranker.weights - average)
        if step % CHECK_EVERY == 0:
            loss, misses = ranker.loss(validation, average), misses + 1
            if loss < best_loss:
                best, best_loss, misses = average.copy(), loss, 0
            if misses >= PATIENCE:
                break
    LOG[:]=step,round(best_loss,3)
    best[:-2] /= spread[:, None]
    best[-2] -= mean @ best[:-2]
    return padded_copy(best)
