"""The paper's recipe, and what its fitted model can do."""

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Weights
from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.embedding.recipe import Recipe
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.nn.hypergraphs import DualHypergraphs


class PaperFit(Fit):
    linear = False
    settings: PaperSettings

    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        return PaperLearner(graph, self.settings, self.seed, self.trained).embeddings()

    def embed_users(self, users: MultiplexGraph) -> np.ndarray:
        """A pass over the whole graph: this network has no shortcut."""
        graph = self.graph.merged_with(users)
        return np.asarray(self.embed(graph)[0][graph.user_index(users.user_ids)])

    def restricted_weights(self, users: np.ndarray, items: np.ndarray) -> Weights:
        """Only the features have a row for each node, in each hypergraph that the node still belongs to."""
        old, new = (
            DualHypergraphs(graph.pairs, graph.matrices)
            for graph in (self.graph, self.graph.restricted(users, items))
        )
        kept = np.flatnonzero(users), np.flatnonzero(items)
        rows = [
            old.bounds[group] + np.searchsorted(old.members[group], kept[group % 2][members])
            for group, members in enumerate(new.members)
        ]
        return self.weights | {"features": self.weights["features"][np.concatenate(rows)]}


RECIPE = Recipe(PaperSettings, PaperLearner, PaperFit)
