"""The default recipe, and what its fitted model can do."""

import numpy as np

from dualhgcn_np.embedding.attributes import encode
from dualhgcn_np.embedding.default.holding_out import validation_split
from dualhgcn_np.embedding.default.learner import MaskedLearner
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Weights
from dualhgcn_np.embedding.recipe import Recipe
from dualhgcn_np.graph.clock import Clock
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.lazy import lazy
from dualhgcn_np.nn.masked_network import direction_width, user_rows
from dualhgcn_np.nn.masking import Roles, link_weights
from dualhgcn_np.nn.pair_table import PairTable
from dualhgcn_np.nn.propagation import UnitRows
from dualhgcn_np.nn.user_messages import UserMessages


class DefaultFit(Fit):
    settings: DefaultSettings

    @property
    def width(self) -> int:
        return direction_width(self.settings.dim)

    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        return MaskedLearner(graph, self.settings, self.seed, self.trained, training=False).embeddings()

    def embed_users(self, users: MultiplexGraph) -> np.ndarray:
        """The users' message alone, while every item stays as it is."""
        weights, settings, roles = self.weights, self.settings, self._roles
        table = PairTable(users, roles.avoided, self._clock, float(weights["usual_amount"]), settings.dtype)
        messages = UserMessages(
            table, roles, np.zeros(table.size, np.uint8), table.fading(weights["fading"]), settings.intra
        )
        unit = UnitRows(
            (users.n_users, self._outgoing.shape[1]), float(weights["temperature"]) ** -0.5, table.dtype
        )
        message = messages.forward(np.arange(users.n_users), weights, self._outgoing, unit.out)
        if (inputs := encode(users, weights, "users", settings.dtype)) is not None:
            message[:, : self.width] += inputs @ weights["users.W"]
        degrees = table.user_sums(link_weights(table, roles.linking, settings.base))
        return user_rows(message, degrees.astype(table.dtype), settings.dim, unit)[:, : settings.dim].copy()

    @lazy
    def _roles(self) -> Roles:
        return Roles(
            self.settings.wanted(self.graph), self.weights["linking"] > 0, self.settings.avoided(self.graph)
        )

    @lazy
    def _clock(self) -> Clock | None:
        return self.settings.clock(self.graph)

    @lazy
    def _outgoing(self) -> np.ndarray:
        return padded_copy(np.pad(self.weights["outgoing"], ((0, 0), (0, self.settings.dim - self.width))))

    def restricted_weights(self, users: np.ndarray, items: np.ndarray) -> Weights:
        return self.weights | {name: self.weights[name][items] for name in ("X", "outgoing")}


RECIPE = Recipe(DefaultSettings, MaskedLearner, DefaultFit, validation_split)
