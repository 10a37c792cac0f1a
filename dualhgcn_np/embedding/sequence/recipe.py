"""The recipe for the very next item, and what its fitted model can do."""

import threading
from typing import cast

import numpy as np

from dualhgcn_np.embedding.attributes import encode
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Weights, corner
from dualhgcn_np.embedding.recipe import Recipe
from dualhgcn_np.embedding.sequence.histories import Histories, embed_histories
from dualhgcn_np.embedding.sequence.learner import MOST_ROWS, SequenceLearner, parameter_shapes
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.vectors import padded, padded_copy
from dualhgcn_np.lazy import lazy
from dualhgcn_np.nn.fading import FadingNetwork
from dualhgcn_np.nn.parameters import Parameters


class SequenceFit(Fit):
    settings: SequenceSettings

    @property
    def width(self) -> int:
        return self.settings.dim - 1

    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        return SequenceLearner(graph, self.settings, self.seed, self.trained).embeddings()

    def embed_users(self, users: MultiplexGraph) -> np.ndarray:
        histories = Histories(users, self.weights["counted"] > 0)
        attributes = encode(users, self.weights, "users", self.settings.dtype)
        return embed_histories(histories, self._network(users.n_users), self._inputs, attributes)

    def restricted_weights(self, users: np.ndarray, items: np.ndarray) -> Weights:
        return self.weights | {name: self.weights[name][items] for name in ("X", "own", "freedom", "inputs")}

    def _network(self, n_users: int) -> FadingNetwork:
        """Building one takes longer than a visitor's pass, so each thread keeps the smallest."""
        if n_users > 1:
            return FadingNetwork(self._parameters, min(n_users, MOST_ROWS), self.settings.dim)
        if not hasattr(self._per_thread, "network"):
            self._per_thread.network = FadingNetwork(self._parameters, 1, self.settings.dim)
        return cast(FadingNetwork, self._per_thread.network)

    @lazy
    def _per_thread(self) -> threading.local:
        return threading.local()

    @lazy
    def _parameters(self) -> Parameters:
        shapes = parameter_shapes(self.graph, padded(self.settings.dim))
        parameters = Parameters(shapes, self.settings.dtype)
        for name, array in parameters.value.items():
            corner(array, self.weights[name].shape)[...] = self.weights[name]
        return parameters

    @lazy
    def _inputs(self) -> np.ndarray:
        return padded_copy(self.weights["inputs"])


RECIPE = Recipe(SequenceSettings, SequenceLearner, SequenceFit)
