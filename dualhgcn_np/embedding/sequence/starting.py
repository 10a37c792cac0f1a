"""Where the fading network's weights start, in a first fit and in an update."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.features import incidence_features, unit_rows
from dualhgcn_np.embedding.learner import Weights, corner
from dualhgcn_np.nn.fading import CORRECTIONS
from dualhgcn_np.nn.parameters import glorot
from dualhgcn_np.nn.sparse import inverse_power, scaled

LENGTH = 0.4  # of a row of X. Only its direction counts, so a shorter row turns faster under Adam
NEW_SHARE = 0.25  # of that length, for an item that has only an update's few, small steps to find its place


def start_afresh(value: Weights, pairs: sp.csr_array, rng: np.random.Generator) -> None:
    """A user is at first the mean of the messages, and X holds the leading eigenvectors of the items' Θ."""
    x, incidence = value["X"], pairs.T.tocsr()
    rows, columns = (inverse_power(incidence.sum(axis=axis), 0.5) for axis in (1, 0))
    codes = incidence_features(scaled(incidence, rows, columns, x.dtype), "svd", x.shape[1], x.dtype, rng)
    x[rows > 0] = _rows_near(codes[rows > 0], rng)
    value["gates"][:] = 1 / len(value["gates"])
    for name, parts in CORRECTIONS.items():
        weights = value[f"{name}.hidden.weights"]
        weights[:] = glorot(rng, parts * x.shape[1], x.shape[1]).reshape(weights.shape)


def start_from(
    old: Weights, value: Weights, freedom: np.ndarray, pairs: sp.csr_array, rng: np.random.Generator
) -> None:
    """Old items keep their vectors. An item with its first events starts among its users' other items."""
    for name, array in value.items():
        corner(array, old[name].shape)[...] = old[name]
    x, n_old = value["X"], len(old["X"])
    value["own"][:n_old] *= (old["freedom"] / freedom[:n_old])[:, None]
    new = np.flatnonzero((np.bincount(pairs.indices, minlength=len(x)) > 0) & ~x.any(axis=1))
    if len(new):
        x[new] = NEW_SHARE * _rows_near(pairs[:, new].T @ unit_rows(pairs @ unit_rows(x)), rng)


def _rows_near(directions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row of zeros would get no gradient, so a little noise gives it a direction."""
    return LENGTH * unit_rows(directions + 1e-3 * rng.standard_normal(directions.shape, np.float32))
