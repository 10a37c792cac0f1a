"""Node attributes as the dense inputs of a network."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.learner import Trained, Weights
from dualhgcn_np.embedding.relevance import relevant_terms
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.ids import quote_some
from dualhgcn_np.graph.multiplex import MultiplexGraph

MOST_ROWS = 20_000  # enough to find the principal axes


def _sides(graph: MultiplexGraph) -> dict[str, Attributes]:
    sides = {"users": graph.user_attributes, "items": graph.item_attributes}
    return {side: attributes for side, attributes in sides.items() if attributes is not None}


def ready_to_fit(graph: MultiplexGraph) -> MultiplexGraph:
    """With vocabularies and scales of all the rows that the graph now has. Refuses attributes of no use."""
    for side, ids, active in zip(
        ("user", "item"), (graph.user_ids, graph.item_ids), graph.active, strict=True
    ):
        if (given := getattr(graph, name := f"{side}_attributes")) is None:
            continue
        if not (given.known & active).any():
            raise InputError(
                f"no id of the {side} attributes has an event: they describe "
                f"{quote_some(ids[given.known]) or 'nothing'}, and the events are of "
                f"{quote_some(ids[active])}; name the column of ids with --read-as COLUMN=id"
            )
        if given.merged:
            graph = replace(graph, **{name: given.refitted()})
    return graph


def encoder_shapes(graph: MultiplexGraph, dim: int) -> dict[str, tuple[int, ...]]:
    return {f"{side}.encoder": (given.width + 1, dim) for side, given in _sides(graph).items()}


def encoders(graph: MultiplexGraph, dim: int, start: Trained | None, every_column: bool = False) -> Weights:
    """An affine map for each side that has attributes. Training on keeps the old ones.

    A network would learn a column of noise by heart, so unless `every_column`, the maps leave those out.
    """
    if start is None:
        maps = {}
        for side, given in _sides(graph).items():
            used = np.ones(given.width, bool) if every_column else relevant_terms(graph, side)
            maps[f"{side}.encoder"] = np.zeros((given.width + 1, dim))
            maps[f"{side}.encoder"][np.append(used, True)] = fit_encoder(
                given.terms[:, used], given.known, dim
            )
        return maps
    for side in _sides(graph).keys() - _sides(start.graph).keys():
        raise InputError(f"the model was fitted without attributes of {side}; fit a new one to use them")
    return {name: start.weights[name] for name in encoder_shapes(graph, dim)}


def fit_encoder(terms: sp.csr_array, known: np.ndarray, dim: int) -> np.ndarray:
    """(terms + 1, dim) in float64: centres the terms, and reduces them by PCA if there are more than `dim`.

    The last row is the offset. The fitted rows come out with a mean square length of 1.
    """
    rng, rows = np.random.default_rng(0), np.flatnonzero(known)
    terms = terms[np.sort(rng.permutation(rows)[:MOST_ROWS])]
    mean = terms.sum(axis=0) / max(terms.shape[0], 1)
    axes = np.eye(len(mean), dim) if len(mean) <= dim else _principal_axes(terms, mean, dim, rng)
    length = np.sqrt(np.square(terms @ axes - mean @ axes).sum() / max(terms.shape[0], 1))
    return np.vstack([axes, -mean @ axes]) / (length if length > 1e-9 else 1)


def _principal_axes(terms: sp.csr_array, mean: np.ndarray, dim: int, rng: np.random.Generator) -> np.ndarray:
    """By subspace iteration on C = (T − mean)ᵀ·(T − mean). Axes past its rank are zero."""
    matrix = terms.toarray() if 4 * terms.nnz > np.prod(terms.shape) else terms
    axes = rng.standard_normal((len(mean), dim + 8))
    for _ in range(4):
        axes = matrix.T @ (matrix @ axes - mean @ axes)
        squares, turn = np.linalg.eigh(axes.T @ axes)
        real = squares > 1e-13 * squares[-1]
        axes = axes @ (turn * real / np.sqrt(np.where(real, squares, 1)))[:, ::-1]
    return axes[:, :dim]


def encode(graph: MultiplexGraph, maps: Weights, side: str, dtype: np.dtype | str) -> np.ndarray | None:
    """(nodes, dim), or None if `side` has no attributes. A node without any gets zeros, which is the mean."""
    given, encoder = _sides(graph).get(side), maps.get(f"{side}.encoder")
    if given is None or encoder is None:
        return None
    inputs = np.asarray(given.terms @ encoder[:-1], dtype)
    inputs[given.known] += encoder[-1].astype(dtype)
    return inputs
