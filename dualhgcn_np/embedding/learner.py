"""What the training loop and the estimator need from a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.validation import ValidationScore
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.nn.parameters import Parameters

Weights = dict[str, np.ndarray]


class Trained(NamedTuple):
    """The outcome of earlier training. A graph that starts from it keeps its nodes and types first."""

    graph: MultiplexGraph
    weights: Weights


class Learner(ABC):
    """A network with its inputs and its loss, on one graph."""

    parameters: Parameters
    epsilon = 1e-8  # Adam's
    averaging = 0.0  # the result is a running mean of the parameters, which keeps this share in each epoch
    steps_per_epoch = 1
    sampled: tuple[np.ndarray, ...] = ()  # inputs that an epoch reads only in part, for naming checkpoints
    pace = 1.0  # the share of the learning rate at its height
    warming = 0.0  # over this first share of the steps, the learning rate rises from zero
    cooling = 0.0  # over this last share of the steps, the learning rate falls to zero

    @abstractmethod
    def __init__(
        self, graph: MultiplexGraph, settings: Settings, seed: int, start: Trained | None = None
    ) -> None: ...

    @staticmethod
    @abstractmethod
    def weight_shapes(graph: MultiplexGraph, settings: Any) -> dict[str, tuple[int, ...]]:
        """What `weights` returns, so that a model file can be checked."""

    @abstractmethod
    def weights(self) -> Weights:
        """Copies of all that is needed to go on training, without padding, which depends on the processor."""

    @abstractmethod
    def named(self) -> tuple[Weights, Weights]:
        """Views of the values and of the gradients, named as in the equations and without padding."""

    @abstractmethod
    def loss_and_gradient(self, key: int) -> float:
        """One training pass, which sets `parameters.gradient`. The same key gives the same random choices."""

    def epoch(self, key: int) -> Iterator[float]:
        """`steps_per_epoch` passes. Each yields its loss with the gradients set, and Adam then steps."""
        yield self.loss_and_gradient(key)

    @abstractmethod
    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """New arrays (users, dim) and (items, dim), from all edges and without dropout."""

    def validated(self, score: ValidationScore) -> float:
        return score(*self.embeddings())

    def calibrate(self, score: ValidationScore) -> None:  # noqa: B027
        """After validated training: sets whatever is chosen on the held-out pairs, and not by the loss."""


def corner(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The leading entries along each axis: padding, new nodes and new types all come last."""
    return array[tuple(map(slice, shape))]
