"""The default recipe: hide some pairs in each epoch, and learn to find them from the rest."""

import numpy as np

from dualhgcn_np.data.graph import MultiplexGraph
from dualhgcn_np.data.kinds import BITS, assign_kinds, coded_pairs
from dualhgcn_np.data.limits import require_memory
from dualhgcn_np.embedding.features import attribute_features, incidence_features
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn import masked_network
from dualhgcn_np.nn.masked_network import MaskedNetwork, parameter_shapes, taste_width
from dualhgcn_np.nn.masking import MaskedPairs
from dualhgcn_np.nn.softmax import SoftmaxLoss
from dataclasses import replace
PARTLY = 0.5
KNOWN_ALL = False
def start_matrix(m): return m


class MaskedLearner(Learner):
    epsilon = 1e-14  # the loss is a mean, so an item's gradient shrinks as the graph grows

    def __init__(
        self, graph: MultiplexGraph, settings: Settings, seed: int, start: Trained | None = None
    ) -> None:
        width, taste, dtype = padded(settings.dim), taste_width(settings.dim), np.dtype(settings.dtype)
        vectors = 3 * graph.n_users + 8 * graph.n_items + 70 * min(settings.negatives, graph.n_items)
        require_memory(vectors * width * dtype.itemsize + 50 * graph.pairs.nnz, "training")
        self._shapes = self.weight_shapes(graph, settings)
        earlier = None if start is None else start.weights["type_kinds"].astype(np.int32)
        self.kinds = assign_kinds(graph, settings.target, earlier)
        pair_weights = BITS.sum(axis=1) if settings.base == "union" else BITS.any(axis=1)
        self.pairs = MaskedPairs(coded_pairs(graph, self.kinds), pair_weights, dtype)
        users, items = attribute_features(graph, graph if start is None else start.graph, taste, dtype)
        self.network = MaskedNetwork(
            self.pairs,
            (users, items),
            dim=settings.dim,
            layers=settings.layers,
            conv=settings.conv,
            intra=settings.intra,
            inter=settings.inter,
        )
        self.parameters = self.network.parameters
        value = self.parameters.value
        if start is None:
            rng = np.random.default_rng(seed)
            value["X"][:, :taste] = incidence_features(start_matrix(graph.pairs.T.tocsr()), replace(settings, dim=taste), rng)
            value["popularity"][0] = masked_network.PRIOR / masked_network.GAIN
        else:
            for name in value.keys() & start.weights.keys():
                corner(value[name], start.weights[name].shape)[...] = start.weights[name]
        share = settings.dropout
        self.shares = share, share if settings.target is None else share + (1 - share) * PARTLY
        self.loss = SoftmaxLoss(
            self.pairs,
            graph.pairs if KNOWN_ALL else wanted_edges(graph, settings.target),
            settings.negatives,
            settings.negative_power,
            settings.positive_weight,
            width,
        )
        self._d_users, self._d_items = (aligned_zeros((n, width), dtype) for n in graph.pairs.shape)

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: Settings) -> dict[str, tuple[int, ...]]:
        given = graph.user_attributes is not None, graph.item_attributes is not None
        return parameter_shapes(graph.n_items, taste_width(settings.dim), given) | {
            "type_kinds": (len(graph.types),)
        }

    def weights(self) -> Weights:
        values = {name: array.copy() for name, array in self.named()[0].items()}
        return values | {"type_kinds": self.kinds.astype(self.network.dtype)}

    def named(self) -> tuple[Weights, Weights]:
        value, gradient = (
            {name: corner(array, self._shapes[name]) for name, array in arrays.items()}
            for arrays in (self.parameters.value, self.parameters.gradient)
        )
        return value, gradient

    def loss_and_gradient(self, key: int) -> float:
        self.pairs.hide(self.shares, key)
        loss = self.loss.value_and_gradient(*self.network.forward(), self._d_users, self._d_items, key)
        self.network.backward(self._d_users, self._d_items)
        return loss

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        self.pairs.hide((0.0, 0.0), 0)
        users, items = self.network.forward()
        return users[:, : self.network.dim].copy(), items[:, : self.network.dim].copy()
