"""The paper's recipe: fixed initial features, its network, and its logistic loss."""

import numpy as np

from dualhgcn_np.embedding.attributes import encode, encoder_shapes, encoders
from dualhgcn_np.embedding.features import incidence_features, unit_rows
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.matrices import keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.logistic import LogisticLoss
from dualhgcn_np.nn.network import SIDES, Network, parameter_shapes


class PaperLearner(Learner):
    def __init__(
        self, graph: MultiplexGraph, settings: PaperSettings, seed: int, start: Trained | None = None
    ) -> None:
        self._shapes = self.weight_shapes(graph, settings)
        require_memory(_bytes_needed(graph, settings, self._shapes["features"][0]), "training")
        rng = np.random.default_rng(seed)
        self.hypergraphs = DualHypergraphs(graph.pairs, graph.matrices, settings.base)
        self._encoders = encoders(graph, settings.dim, start, every_column=True)
        if start is None:
            self.features = initial_features(graph, self.hypergraphs, settings, rng, self._encoders)
        else:
            attributes = [encode(graph, self._encoders, side, settings.dtype) for side in SIDES]
            self.features = _carried_features(attributes, self.hypergraphs, settings, start)
        self.network = Network(
            self.hypergraphs,
            self.features,
            layers=settings.layers,
            conv=settings.conv,
            intra=settings.intra,
            inter=settings.inter,
            dtype=settings.dtype,
        )
        self.parameters, self.dropout = self.network.parameters, settings.dropout
        self.network.initialize(rng)
        if start is not None:
            self.parameters.value["output.weights"].fill(0)  # a new type starts with no say in the output
            for name, value in self.parameters.value.items():
                corner(value, start.weights[name].shape)[...] = start.weights[name]
        liked = keep_entries(graph.pairs, ~graph.pairs_with(settings.avoided(graph)))
        if not liked.nnz:
            raise InputError("every pair has an event of an avoided type, so there is nothing to learn from")
        self.loss = LogisticLoss(
            liked,
            settings.negatives,
            settings.negative_power,
            settings.positive_weight,
            settings.dtype,
            settings.dim,
        )
        self.d_z = aligned_zeros(self.network.last.out.shape, settings.dtype)

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: PaperSettings) -> dict[str, tuple[int, ...]]:
        members = sum(
            np.count_nonzero(n) for m in graph.matrices for n in (np.diff(m.indptr), np.bincount(m.indices))
        )
        shapes = parameter_shapes(
            2 * len(graph.types) + 2, settings.dim, settings.layers, settings.intra, settings.inter
        )
        shapes |= encoder_shapes(graph, settings.dim)
        return shapes | {"features": (graph.n_users + graph.n_items + int(members), settings.dim)}

    def weights(self) -> Weights:
        arrays = self.parameters.value | self._encoders | {"features": self.features}
        return {name: corner(arrays[name], shape).copy() for name, shape in self._shapes.items()}

    def named(self) -> tuple[Weights, Weights]:
        return self.network.value, self.network.gradient

    def loss_and_gradient(self, key: int) -> float:
        loss = self.loss.value_and_gradient(self.network.forward(self.dropout, key), self.d_z, key)
        self.network.backward(self.d_z)
        return loss

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        z, n_users = self.network.forward()[:, : self.network.dim], self.hypergraphs.sizes[0]
        return z[:n_users].copy(), z[n_users:].copy()


def _bytes_needed(graph: MultiplexGraph, settings: PaperSettings, rows: int) -> int:
    """A lower bound: activations, weights with Adam's moments, and negatives."""
    width, hypergraphs = padded(settings.dim), len(graph.types) + 1
    vectors = 2 * settings.layers * rows + 3 * (graph.n_users + graph.n_items)
    vectors += 24 * settings.layers * hypergraphs * width
    return vectors * width * np.dtype(settings.dtype).itemsize + 24 * settings.negatives * graph.pairs.nnz


def initial_features(
    graph: MultiplexGraph,
    hypergraphs: DualHypergraphs,
    settings: PaperSettings,
    rng: np.random.Generator,
    maps: Weights | None = None,
) -> np.ndarray:
    """(stacked rows, dim): a side's attributes if it has any, or else codes of its incidence rows."""
    maps = maps or encoders(graph, settings.dim, None, every_column=True)
    attributes = [encode(graph, maps, side, settings.dtype) for side in SIDES]
    features = np.zeros((hypergraphs.n_rows, settings.dim), settings.dtype)
    for group, rows in enumerate(np.split(features, hypergraphs.bounds[1:-1])):
        if (given := attributes[group % 2]) is not None:
            rows[...] = given[hypergraphs.members[group]]
        else:
            rows[...] = incidence_features(
                hypergraphs.incidences[group], settings.init, settings.dim, settings.dtype, rng
            )
    return features


def _carried_features(
    attributes: list[np.ndarray | None], hypergraphs: DualHypergraphs, settings: PaperSettings, start: Trained
) -> np.ndarray:
    """Old rows keep their features. A new row averages those of the nodes that share its hyperedges."""
    old = DualHypergraphs(start.graph.pairs, start.graph.matrices)
    old_features = np.split(start.weights["features"], old.bounds[1:-1])
    groups: list[np.ndarray] = []
    for group, (members, incidence) in enumerate(
        zip(hypergraphs.members, hypergraphs.incidences, strict=True)
    ):
        if (given := attributes[group % 2]) is not None:
            groups.append(given[members])
            continue
        by_node = np.zeros((hypergraphs.sizes[group % 2], settings.dim), settings.dtype)
        if group < old.n_groups:
            by_node[old.members[group]] = old_features[group]
        else:  # a new type starts from the base's features
            by_node = groups[group % 2]
        rows = by_node[members]
        new = np.flatnonzero(~rows.any(axis=1))
        rows[new] = unit_rows(incidence[new] @ unit_rows(incidence.T @ rows))
        groups.append(rows)
    return np.concatenate(groups, dtype=settings.dtype)
