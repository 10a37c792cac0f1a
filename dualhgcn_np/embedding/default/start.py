"""The weights that training starts from: fresh ones, or those of an earlier fit."""

import numpy as np

from dualhgcn_np.embedding.default.lessons import Lessons
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.features import incidence_features, on_principal_axes, unit_rows
from dualhgcn_np.embedding.learner import Weights
from dualhgcn_np.graph.matrices import keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.nn.masked_network import MaskedNetwork
from dualhgcn_np.nn.masking import Roles

PAIRS_PER_USER, TEMPERATURES = (8, 80), (0.18, 0.26)  # a long history is vaguer about the next item
POPULARITY = 0.5
AVOIDED_STRENGTH = -1.0
FADING = 0.5, 0.5
TREND = 0.5
EARNED = 0.5  # of the usual type's weight; above it, a type that came later joins the hypergraph
SVD_PASSES = 3


def fresh_constants(graph: MultiplexGraph, settings: DefaultSettings) -> Weights:
    """The weights that the loss does not train."""
    amounts, timed = graph.events.amounts, graph.events.times is not None
    sizes = np.zeros(0) if amounts is None else np.abs(amounts[amounts != 0])
    per_user = max(graph.pairs_of(settings.wanted(graph)).nnz, 1) / graph.active[0].sum()
    return {
        "temperature": np.interp(np.log(per_user), np.log(PAIRS_PER_USER), TEMPERATURES),
        "linking": ~settings.avoided(graph),
        "usual_amount": np.array(np.median(sizes) if len(sizes) else 0),
        "fading": np.array(FADING) * timed,
        "biases": np.array([1.0, TREND * timed]),
    }


def type_roles(graph: MultiplexGraph, settings: DefaultSettings, linking: np.ndarray) -> Roles:
    """Types that `linking` lacks came after the first fit."""
    links = np.zeros(len(graph.types), bool)
    links[: len(linking)] = linking > 0
    return Roles(settings.wanted(graph), links, settings.avoided(graph))


def earned_links(graph: MultiplexGraph, settings: DefaultSettings, weights: Weights) -> np.ndarray:
    """A type that counts against its items leaves the hypergraph, and one that counts for them joins it."""
    counts, linking = weights["signs"] * np.exp(weights["strengths"]), weights["linking"] > 0
    stays = linking & (settings.wanted(graph)[: len(counts)] | (counts > 0))
    joins = counts > EARNED * np.abs(counts[linking]).sum() / max(linking.sum(), 1)
    return np.asarray((stays | joins) & ~settings.avoided(graph)[: len(counts)])


def initialize(network: MaskedNetwork, settings: DefaultSettings, rng: np.random.Generator) -> None:
    """X starts from the items' incidence rows, among the nodes that have any."""
    value, pairs = network.parameters.value, network.pairs
    value["signs"][:] = pairs.roles.linking & pairs.roles.wanted
    value["strengths"][:] = AVOIDED_STRENGTH * pairs.roles.avoided
    value["popularity"][0] = POPULARITY
    items = np.flatnonzero(pairs.items.degrees)
    if settings.init == "svd":
        x = unit_rows(_leading_vectors(network, items, rng))
    else:
        incidence = keep_entries(pairs.positions, pairs.liked)[np.flatnonzero(pairs.users.degrees)]
        x = incidence_features(incidence.T.tocsr()[items], settings.init, network.width, settings.dtype, rng)
    value["X"][items, : network.width] = x


def audition_types(lessons: Lessons, steps: int, key: int) -> None:
    """A type that is no target starts with no say, unless a first batch shows that it helps."""
    parameters, roles = lessons.network.parameters, lessons.network.pairs.roles
    if (others := roles.linking & ~roles.wanted).any():
        next(lessons.steps(steps, key))
        parameters.value["signs"][others & (parameters.gradient["signs"] < 0)] = 1


def _leading_vectors(network: MaskedNetwork, items: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random vectors for `items`, after a few rounds of subspace iteration on Θ = D^-½·Hᵀ·B⁻¹·H·D^-½.

    More rounds do not help: the exact eigenvectors describe only the largest groups of items.
    """
    pairs, convolutions, width = network.pairs, network.convolutions, network.width
    roots, rows = np.sqrt(pairs.items.degrees[items, None]), convolutions.scaled
    x = rng.standard_normal((len(items), width), np.float32).astype(rows.dtype, copy=False)
    for done in range(SVD_PASSES):
        rows[items, :width] = (on_principal_axes(x, whiten=True) if done else x) / roots
        pairs.items.multiply(pairs.users.multiply(rows, convolutions.hyperedges), rows)
        x = rows[items, :width] * roots
    return np.asarray(x)


def wake_unreached(network: MaskedNetwork, rng: np.random.Generator) -> None:
    """New items start from what their neighbours send. If that is nothing, no gradient would come either."""
    x, linked = network.parameters.value["X"], network.pairs.items.degrees > 0
    if (linked & ~x.any(axis=1)).any():
        network.convolve()
        unreached = linked & ~network.forward(np.zeros(0, np.int64)).items[:, : network.width].any(axis=1)
        x[unreached, : network.width] = (
            rng.standard_normal((unreached.sum(), network.width)) / network.width**0.5
        )
