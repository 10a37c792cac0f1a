"""HGNN, HCHA and GCN on the base graph, with the inputs, loss and optimizer of `DualHGCN.paper`."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.evaluation.baselines import base_features
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.vectors import aligned_zeros, padded, padded_copy
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.dense import GroupedDense, Run
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.logistic import LogisticLoss
from dualhgcn_np.nn.network import Network
from dualhgcn_np.nn.parameters import Parameters, glorot
from dualhgcn_np.nn.sparse import SparseOperator, crossed_blocks, inverse_power, scaled

# Learning rate and weight decay: the best of four for each, on a seed that is not reported.
NETWORKS = {"HGNN": (0.02, 0.0), "HCHA": (0.02, 0.0), "GCN": (0.005, 5e-4)}


class GCN:
    """Z = Â·ReLU(Â·X·W₁ + b₁)·W₂ + b₂, with Â = D^-½ (A + I) D^-½ over users and items together."""

    def __init__(self, pairs: sp.csr_array, features: np.ndarray) -> None:
        (n_nodes, self.dim), dtype = features.shape, features.dtype
        width = padded(self.dim)
        adjacency = crossed_blocks([pairs, pairs.T.tocsr()]) + sp.eye_array(n_nodes, format="csr")
        scale = inverse_power(np.diff(adjacency.indptr), 0.5)
        adjacency = scaled(adjacency, scale, scale, dtype)
        self.spread = SparseOperator(adjacency, adjacency, dtype)
        shapes = {"weights": (1, 1, width, width), "bias": (1, width)}
        self.parameters = Parameters({f"{n}.{part}": shapes[part] for n in "12" for part in shapes}, dtype)
        runs, own_row = [Run(0, n_nodes, 0, 1)], np.arange(n_nodes)[None]
        self.first = GroupedDense(self.parameters, "1", runs, own_row, rectify=True)
        self.second = GroupedDense(self.parameters, "2", runs, own_row)
        self._inputs, self._hidden, self._d_first = (aligned_zeros((n_nodes, width), dtype) for _ in range(3))
        self.spread.forward(padded_copy(features, dtype), self._inputs)

    def initialize(self, rng: np.random.Generator) -> None:
        for layer in (self.first, self.second):
            layer.weights[0, 0, : self.dim, : self.dim] = glorot(rng, self.dim, self.dim)

    def forward(self, dropout: float = 0.0, key: int = 0) -> np.ndarray:
        hidden = self.first.forward(self._inputs, dropout=dropout, key=key)
        return self.second.forward(self.spread.forward(hidden, self._hidden))

    def backward(self, d_z: np.ndarray) -> None:
        self.second.backward(d_z, self._hidden)
        self.first.backward(self.spread.backward(self._hidden, self._d_first), None)


def embed(name: str, graph: MultiplexGraph, seed: int, epochs: int) -> list[np.ndarray]:
    """User and item embeddings. HGNN and HCHA (without attention) are sym and asym with no messages."""
    features = np.concatenate(base_features(graph, PAPER, seed))
    network: GCN | Network
    if name == "GCN":
        network = GCN(graph.pairs, features)
    else:
        base, conv = DualHypergraphs(graph.pairs, ()), {"HGNN": "sym", "HCHA": "asym"}[name]
        network = Network(base, features, layers=2, conv=conv, intra=False, inter=False, dtype=PAPER.dtype)
    network.initialize(np.random.default_rng(seed))
    loss = LogisticLoss(
        graph.pairs, PAPER.negatives, PAPER.negative_power, PAPER.positive_weight, PAPER.dtype
    )
    optimizer, d_z = (
        Adam(network.parameters, *NETWORKS[name]),
        aligned_zeros(network.forward().shape, PAPER.dtype),
    )
    for epoch in range(epochs):
        key = draw_key(seed, epoch)
        loss.value_and_gradient(network.forward(PAPER.dropout, key), d_z, key)
        network.backward(d_z)
        optimizer.step()
    return np.split(network.forward()[:, : PAPER.dim].copy(), [graph.n_users])
