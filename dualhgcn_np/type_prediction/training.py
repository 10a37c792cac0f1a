"""Chooses the lessons, and trains networks on them."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.type_network import TypeInputs, TypeNetwork
from dualhgcn_np.type_prediction.pairs import TypedPairs

MOST_LESSONS = 100_000
MOST_ROWS = 1_000_000  # pairs × types in memory at once
COLD_SHARE = 0.25
BATCH, BATCH_ROWS = 256, 8192
EPOCHS, LEAST_STEPS, MOST_STEPS = 20, 100, 2000
LEARNING_RATE = 0.01
PULL, LEAST_LOSS, MOST_LOSS = 50.0, 0.1, 1.5


class Lessons(NamedTuple):
    """places: positions of pairs. kept (2, lessons): False where that end does without its edges."""

    places: np.ndarray
    kept: np.ndarray


def choose_lessons(pairs: TypedPairs, rng: np.random.Generator) -> Lessons:
    """If a side has nodes without edges, some pairs are taught once more as though their end were one."""
    cold = np.array([not degrees.all() for degrees in pairs.degrees])
    count = min(pairs.n_pairs, MOST_LESSONS, MOST_ROWS // pairs.n_types)
    places = rng.choice(pairs.n_pairs, count, replace=False)
    lessons = [Lessons(places, np.ones((2, count), bool))]
    for hidden, share in ([1, 0], COLD_SHARE), ([0, 1], COLD_SHARE), ([1, 1], COLD_SHARE / 4):
        if (cold >= hidden).all():
            again = rng.choice(places, int(np.ceil(share * count)), replace=False)
            lessons.append(Lessons(again, np.equal(hidden, 0)[:, None].repeat(len(again), axis=1)))
    return Lessons(*map(np.hstack, zip(*lessons, strict=True)))


def starting_logits(pairs: TypedPairs) -> np.ndarray:
    """The overall shares. Where pairs seldom have a second type all are low, which makes a softmax."""
    further_types = (pairs.types.nnz - pairs.n_pairs + 0.5) / pairs.n_pairs
    return np.asarray(np.log(pairs.prior * min(further_types, 1)))


def train(inputs: TypeInputs, types: np.ndarray, start: np.ndarray, rng: np.random.Generator) -> TypeNetwork:
    """`types` (lessons, types) marks the answers. Over the second half, the rate falls to zero.

    The weight decay is PULL·loss / lessons: where lessons are few or noisy, the network stays near `start`.
    """
    network, (count, n_types) = TypeNetwork(inputs, start, rng), types.shape
    adam = Adam(network.parameters, LEARNING_RATE)
    batch = min(BATCH, BATCH_ROWS // n_types)
    steps = int(np.clip(EPOCHS * count // batch, LEAST_STEPS, MOST_STEPS))
    for step in range(steps):
        rows = rng.integers(count, size=batch)
        loss = network.loss_and_gradient(inputs.take(rows), types[rows])
        adam.weight_decay = PULL * min(max(loss, LEAST_LOSS), MOST_LOSS) / count
        adam.step(min(1, 2 * (1 - step / steps)))
    return network
