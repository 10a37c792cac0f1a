"""Reference vectors: one pass of the paper's network, step by step, for testing a port."""

from dataclasses import asdict, replace
from typing import cast

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.checking import generic_learner
from dualhgcn_np.embedding.learner import Weights
from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.layers import RowLayout
from dualhgcn_np.nn.network import SIDES

# A pair with both types, an item that only one user has, nodes that lack a type, and an isolated user.
TYPES = {
    "type1": [[1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [0] * 5, [0] * 5],
    "type2": [[1, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0] * 5],
}
ADAM_STEPS = 3
_UNUSED_SETTINGS = {"preset", "init", "dropout", "epochs", "dtype", "target", "avoid", "horizon"}


def reference_vectors(settings: PaperSettings, seed: int) -> Weights:
    """Named arrays with a row for every node, in float64 and without dropout; see docs/gradcheck.md."""
    graph = MultiplexGraph.from_matrices({name: sp.csr_array(np.array(h)) for name, h in TYPES.items()})
    settings, key = replace(settings, dropout=0.0), draw_key(seed)
    learner = cast(PaperLearner, generic_learner(graph, settings, seed))
    values, gradients = learner.named()

    vectors = {f"settings.{n}": np.array(x) for n, x in asdict(settings).items() if n not in _UNUSED_SETTINGS}
    vectors |= {f"H.{name}": np.array(h) for name, h in TYPES.items()}
    vectors |= {name: array.copy() for name, array in values.items()}
    vectors |= _activations(learner, graph, settings)
    vectors["loss"] = np.array(learner.loss_and_gradient(key))
    sampler, (users, items) = learner.loss.sampler, graph.pairs.nonzero()
    anchors = np.repeat(np.arange(len(learner.d_z)), np.diff(sampler.indptr))
    vectors["positives"] = np.column_stack([users, graph.n_users + items]).astype(np.int64)
    vectors["negatives"] = np.column_stack([anchors, sampler.indices])
    vectors |= {f"gradient.{name}": array.copy() for name, array in gradients.items()}
    vectors |= {f"gradient.{name}": array for name, array in _activation_gradients(learner).items()}

    optimizer = Adam(learner.parameters, settings.learning_rate, settings.weight_decay)
    for _ in range(ADAM_STEPS):
        learner.loss_and_gradient(key)
        optimizer.step()
    return vectors | {f"adam.{name}": array.copy() for name, array in values.items()}


def _activations(learner: PaperLearner, graph: MultiplexGraph, settings: PaperSettings) -> Weights:
    arrays = _by_node(learner, learner.features, 0, "X")
    arrays["Z"] = learner.network.forward()[:, : settings.dim].copy()
    for number, layer in enumerate(learner.network.layers, 1):
        messages = np.split(layer.received, layer.messages.parts)
        for name, rows in zip(("convolution", "inter"), messages, strict=False):
            arrays |= _by_node(learner, rows, number, name)
        # Only a last layer computes the rows of idle nodes, so cut the network after this one.
        cut = PaperLearner(graph, replace(settings, layers=number, dtype="float64"), 0)
        cut.network.layers[0].receive(padded_copy(learner.features))
        for name, array in cut.network.value.items():
            array[...] = learner.network.value[name]
        cut.network.forward()
        arrays |= _by_node(learner, cut.network.layers[-1].dense.out, number, "X")
    return arrays


def _activation_gradients(learner: PaperLearner) -> Weights:
    """The steps of `Network.backward`, keeping what passes between the layers."""
    network = learner.network
    network.forward()
    arrays = {"Z": learner.d_z[:, : network.dim].copy()}
    d_out = padded_copy(network.layers[-1].dense.out)
    network.output.backward(learner.d_z, d_out)
    for number in range(len(network.layers), 0, -1):
        arrays |= _by_node(learner, d_out, number, "X")
        d_x = d_out[: learner.hypergraphs.n_rows]
        network.layers[number - 1].backward(d_out, d_x if number > 1 else None)
        d_out = d_x
    return arrays


def _by_node(learner: PaperLearner, rows: np.ndarray, layer: int, symbol: str) -> Weights:
    """Stacked rows as one (nodes, dim) matrix per side and hypergraph, with zeros for absent rows."""
    hypergraphs, dim = learner.hypergraphs, learner.network.dim
    layout = RowLayout(hypergraphs, parts=1, complete=True)
    dense = np.zeros((1 + len(TYPES), hypergraphs.n_nodes, dim))
    dense[layout.hypergraph[: len(rows)], layout.node[: len(rows)]] = rows[:, :dim]
    return {
        f"layer{layer}.{side}.{hypergraph}.{symbol}": matrix
        for hypergraph, nodes in zip(("base", *TYPES), dense, strict=True)
        for side, matrix in zip(SIDES, np.split(nodes, hypergraphs.sizes[:1]), strict=True)
    }
