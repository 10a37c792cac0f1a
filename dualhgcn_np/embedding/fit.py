"""All that a fitted model holds, and what it can do without more training."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.embedding.learner import Trained, Weights
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.similar import Similar
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.lazy import lazy


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """`history` is (epochs, HISTORY_COLUMNS), and `users` and `items` are (nodes, dim)."""

    linear: ClassVar[bool] = True  # a user's embedding comes from that user's events alone

    graph: MultiplexGraph
    settings: Settings
    seed: int
    weights: Weights
    history: np.ndarray
    users: np.ndarray
    items: np.ndarray

    @abstractmethod
    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        """Both embeddings from these weights over other events. `graph` begins with the same nodes."""

    @abstractmethod
    def embed_users(self, users: MultiplexGraph) -> np.ndarray:
        """Fold-in. `users` has the fitted items and types, and all the events of each of its users."""

    @abstractmethod
    def restricted_weights(self, users: np.ndarray, items: np.ndarray) -> Weights:
        """The weights for `graph.restricted(users, items)`."""

    def restricted(self, users: np.ndarray, items: np.ndarray) -> Self:
        """Only the nodes marked True. The others' events no longer reach any embedding."""
        graph = self.graph.restricted(users, items)
        smaller = replace(self, graph=graph, weights=self.restricted_weights(users, items))
        user_rows, item_rows = smaller.embed(graph)
        return replace(smaller, users=user_rows, items=item_rows)

    @property
    def width(self) -> int:
        """How many of the leading coordinates are not biases."""
        return self.settings.dim

    @lazy
    def directions(self) -> np.ndarray:
        """The items' vectors without the biases, of length 1."""
        return unit_rows(self.items[:, : self.width])

    @lazy
    def similar_items(self) -> Similar:
        return Similar(self.graph.item_lookup, self.directions)

    @lazy
    def similar_users(self) -> Similar:
        return Similar(self.graph.user_lookup, unit_rows(self.users[:, : self.width]))

    @property
    def trained(self) -> Trained:
        return Trained(self.graph, self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the caches
