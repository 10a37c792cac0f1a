"""The default recipe, and what its fitted model can do."""

import numpy as np

from dualhgcn_np.data.kinds import coded_pairs
from dualhgcn_np.embedding.attributes import encode
from dualhgcn_np.embedding.default.holding_out import validation_split
from dualhgcn_np.embedding.default.learner import MaskedLearner, fold_in
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Weights
from dualhgcn_np.embedding.recipe import Recipe
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.nn.masked_network import taste_width


class DefaultFit(Fit):
    settings: DefaultSettings

    @property
    def width(self) -> int:
        return taste_width(self.settings.dim)

    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        return MaskedLearner(graph, self.settings, self.seed, self.trained).embeddings()

    def embed_users(self, users: MultiplexGraph) -> np.ndarray:
        coded = coded_pairs(users, self.weights["type_kinds"].astype(int))
        inputs = encode(users, self.weights, "users", self.settings.dtype)
        return fold_in(self.weights, self.settings, coded, inputs)

    def restricted_weights(self, users: np.ndarray, items: np.ndarray) -> Weights:
        return self.weights | {name: self.weights[name][items] for name in ("X", "sent")}


RECIPE = Recipe(DefaultSettings, MaskedLearner, DefaultFit, validation_split)
