"""Node attributes as inputs of a network."""

import numpy as np

from dualhgcn_np.embedding.learner import Trained, Weights
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.multiplex import MultiplexGraph


def _sides(graph: MultiplexGraph) -> dict[str, Attributes]:
    sides = {"users": graph.user_attributes, "items": graph.item_attributes}
    return {side: attributes for side, attributes in sides.items() if attributes is not None}


def encoder_shapes(graph: MultiplexGraph, dim: int) -> dict[str, tuple[int, ...]]:
    return {f"{side}.encoder": (given.values.shape[1] + 1, dim) for side, given in _sides(graph).items()}


def encoders(graph: MultiplexGraph, dim: int, start: Trained | None) -> Weights:
    """An affine map for each side that has attributes. Training on keeps the old ones."""
    if start is None:
        return {f"{side}.encoder": fit_encoder(given, dim) for side, given in _sides(graph).items()}
    for side in _sides(graph).keys() - _sides(start.graph).keys():
        raise InputError(f"the model was fitted without attributes of {side}; fit a new one to use them")
    return {name: start.weights[name] for name in encoder_shapes(graph, dim)}


def fit_encoder(attributes: Attributes, dim: int) -> np.ndarray:
    """(columns + 1, dim) in float64: standardizes, and reduces by PCA if there are more than `dim` columns.

    The last row is the offset. The fitted rows come out with a mean square length of 1, whatever their units.
    """
    known = attributes.values[attributes.known]
    peak = np.maximum(np.abs(known).max(axis=0), 1e-280)  # so that squares stay finite
    known = known / peak
    mean, spread = known.mean(axis=0), known.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12)
    standard = (known - mean) * scale
    axes = np.eye(min(len(scale), dim))
    if len(scale) > dim:
        from sklearn.utils.extmath import randomized_svd

        axes = randomized_svd(standard, dim, random_state=0)[2].T
    length = np.sqrt(np.square(standard @ axes).sum(axis=1).mean())
    projection = np.pad(scale[:, None] * axes / (length or 1), ((0, 0), (0, dim - axes.shape[1])))
    return np.vstack([projection / peak[:, None], -mean @ projection])


def encode(graph: MultiplexGraph, maps: Weights, side: str, dtype: np.dtype | str) -> np.ndarray | None:
    """(nodes, dim), or None if `side` has no attributes. A node without any gets zeros, which is the mean."""
    given, encoder = _sides(graph).get(side), maps.get(f"{side}.encoder")
    if given is None or encoder is None:
        return None
    if given.values.shape[1] != len(encoder) - 1:
        raise InputError(
            f"the new attributes of {side} have {given.values.shape[1]} columns, not {len(encoder) - 1}"
        )
    return np.asarray((given.values @ encoder[:-1] + encoder[-1]) * given.known[:, None], dtype)
