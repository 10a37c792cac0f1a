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
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.network import SIDES, Network

# A pair with both types, an item that only one user has, nodes that lack a type, and an isolated user.
TYPES = {
    "type1": [[1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [0] * 5, [0] * 5],
    "type2": [[1, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0] * 5],
}
HYPERGRAPHS = "base", *TYPES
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
    vectors |= _activations(learner, settings)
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


def _activations(learner: PaperLearner, settings: PaperSettings) -> Weights:
    """The network stores no row for an idle node, and twins share theirs, so most are computed again."""
    hypergraphs, network = learner.hypergraphs, learner.network
    arrays = _named(learner, _by_node(learner, learner.features), 0, "X")
    arrays["Z"] = network.forward()[:, : settings.dim].copy()
    messages = Messages(hypergraphs, settings.conv, settings.inter, settings.dim, np.float64)
    for number, layer in enumerate(network.layers, 1):
        received = aligned_zeros((messages.parts, *layer.x.shape), np.float64)
        messages.forward(layer.x, received.reshape(-1, received.shape[2]))
        for name, rows in zip(("convolution", "inter"), received, strict=False):
            arrays |= _named(learner, _by_node(learner, rows), number, name)
        arrays |= _named(learner, _whole_output(learner, settings, number), number, "X")
    return arrays


def _whole_output(learner: PaperLearner, settings: PaperSettings, number: int) -> list[np.ndarray]:
    """A layer's output in each hypergraph: the Z of a network that ends there, and whose W picks it out."""
    options = {name: getattr(settings, name) for name in ("conv", "intra", "inter")}
    cut = Network(learner.hypergraphs, learner.features, layers=number, dtype=np.float64, **options)
    outputs = []
    for hypergraph in HYPERGRAPHS:
        for name, array in cut.value.items():
            picked = np.eye(settings.dim) if name.endswith(f".W.{hypergraph}") else 0
            array[...] = picked if name.startswith("output") else learner.network.value[name]
        outputs.append(cut.forward()[:, : settings.dim].copy())
    return outputs


def _activation_gradients(learner: PaperLearner) -> Weights:
    """What the backward pass handed from layer to layer. The last layer's, ∂Z·Wᵀ, is never stored."""
    network = learner.network
    arrays = {"Z": learner.d_z[:, : network.dim].copy()}
    for side, d_z in zip(SIDES, np.split(arrays["Z"], learner.hypergraphs.sizes[:1]), strict=True):
        for name in HYPERGRAPHS:
            arrays[f"layer{len(network.layers)}.{side}.{name}.X"] = (
                d_z @ network.value[f"output.{side}.W.{name}"].T
            )
    for number, layer in enumerate(network.inner, 1):
        arrays |= _named(learner, _by_node(learner, layer.d_out), number, "X")
    return arrays


def _by_node(learner: PaperLearner, rows: np.ndarray) -> list[np.ndarray]:
    """Stacked rows as a (nodes, dim) matrix for each hypergraph, with zeros for idle nodes."""
    hypergraphs, dim = learner.hypergraphs, learner.network.dim
    dense = np.zeros((len(HYPERGRAPHS), hypergraphs.n_nodes, dim))
    dense[hypergraphs.hypergraph_of_row, hypergraphs.node_of_row] = rows[:, :dim]
    return list(dense)


def _named(learner: PaperLearner, matrices: list[np.ndarray], layer: int, symbol: str) -> Weights:
    return {
        f"layer{layer}.{side}.{hypergraph}.{symbol}": matrix
        for hypergraph, nodes in zip(HYPERGRAPHS, matrices, strict=True)
        for side, matrix in zip(SIDES, np.split(nodes, learner.hypergraphs.sizes[:1]), strict=True)
    }
