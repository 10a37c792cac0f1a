"""What an epoch hides, and what each of its steps asks for."""

import math
from collections.abc import Iterator

import numpy as np

from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.softmax import Questions, Sides, Spans
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.masked_network import MaskedNetwork
from dualhgcn_np.nn.masking import MeanOfSome
from dualhgcn_np.nn.softmax import Negatives, SoftmaxLoss

ALONE = 0.1  # the share of the nodes with attributes that an epoch leaves with nothing else
RUN = 32  # users who stay together in a batch, so that their pairs lie together in memory


class Lessons:
    """`answers` holds each user's hidden items, of the latest mask."""

    def __init__(self, network: MaskedNetwork, settings: DefaultSettings) -> None:
        self.network, self.settings, pairs = network, settings, network.pairs
        table = pairs.table
        self._asked = table.count(pairs.roles.wanted & pairs.roles.linking) > 0
        self._known, self.answers = (MeanOfSome(pairs.positions, table.dtype) for _ in range(2))
        self._known.select(self._asked.astype(np.int16))
        self._described = [
            None if given is None else np.flatnonzero(given.any(axis=1) & (side.degrees > 0))
            for given, side in zip(network.attributes, (pairs.users, pairs.items), strict=True)
        ]
        self._loss = SoftmaxLoss(table.shape, settings.negatives, settings.dim, table.dtype)
        self._d_z = Sides(*(aligned_zeros((n, padded(settings.dim)), table.dtype) for n in table.shape))

    def steps(self, count: int, key: int) -> Iterator[float]:
        """Draws one mask, and yields the loss of each of `count` batches of users with its gradients set."""
        rng, network = np.random.default_rng(key), self.network
        users, negatives = self._hide(rng), self._negatives()
        batch_of = np.repeat(rng.permutation(math.ceil(len(users) / RUN)) % count, RUN)[: len(users)]
        for step in range(count):
            batch = users[batch_of == step]
            questions, d_z = self._questions(batch), Sides(self._d_z.users[: len(batch)], self._d_z.items)
            drawn = self._loss.draw(questions, negatives, draw_key(key, step))
            d_z.items.fill(0)
            loss = self._loss.value_and_gradient(questions, drawn, network.forward(batch), d_z)
            network.backward(d_z, last=step == count - 1)
            yield loss

    def _hide(self, rng: np.random.Generator) -> np.ndarray:
        """Returns the users who have something to find, and something to find it from."""
        pairs, share = self.network.pairs, self.settings.dropout
        masked = self._asked & (rng.random(len(self._asked), np.float32) < share)
        users, items = (
            None if nodes is None or not share else _some(nodes, size, rng)
            for nodes, size in zip(self._described, pairs.table.shape, strict=True)
        )
        pairs.hide(masked, users, items)
        self.network.convolve(items)
        # No list ever has to find an item that is left with no pair.
        findable = (pairs.item_degrees > 0)[pairs.table.pairs.items]
        self.answers.select(((masked if share else self._asked) & findable).astype(np.int16))
        informed = pairs.users.degrees > 0 if users is None else (pairs.users.degrees > 0) | users
        return np.flatnonzero((self.answers.degrees > 0) & informed)

    def _questions(self, users: np.ndarray) -> Questions:
        """Each of a user's n hidden items weighs 1/√n, so that busy users do not drown the others."""
        answers, known = (
            Spans(rows.starts[users], rows.stops[users], rows.indices)
            for rows in (self.answers.entries, self._known.entries)
        )
        counts = (answers.stops - answers.starts).astype(float)
        weights = counts**-0.5
        return Questions(answers, known, weights / max(weights @ counts, 1))

    def _negatives(self) -> Negatives:
        degrees = self.network.pairs.item_degrees
        chances = np.power(degrees, self.settings.negative_power, dtype=float) * (degrees > 0)
        share = min(max(self.settings.positive_weight, 1e-6), 1 - 1e-6)
        return Negatives(chances, self.settings.negatives, odds=(1 - share) / share)


def _some(nodes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    marks = np.zeros(size, bool)
    marks[nodes] = rng.random(len(nodes)) < ALONE
    return marks
