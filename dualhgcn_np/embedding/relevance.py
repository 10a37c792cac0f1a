"""Which columns of attributes have anything to do with the events."""

import numpy as np

from dualhgcn_np.graph.matrices import entry_rows
from dualhgcn_np.graph.multiplex import MultiplexGraph

COUPLES = 50_000  # of nodes that share a neighbour: the most that are drawn
FEWEST_COUPLES = 2_000  # with fewer, a column gets the benefit of the doubt
ENTRIES = 4_000_000  # of terms, read over all couples
SIGNIFICANCE = 3.0  # standard errors


def relevant_terms(graph: MultiplexGraph, side: str) -> np.ndarray:
    """A bool for each term of the "users" or the "items", False for a whole column of noise.

    Nodes i and j that share a neighbour agree on a column by k = (tᵢ − mean)·(tⱼ − mean). For noise, the k of
    distinct couples are uncorrelated with mean 0, so Σk / √Σk² is about standard normal.
    """
    attributes = graph.item_attributes if side == "items" else graph.user_attributes
    if attributes is None:
        return np.zeros(0, bool)
    pairs = graph.pairs if side == "items" else graph.pairs.T.tocsr()
    terms, rng, n = attributes.terms, np.random.default_rng(0), pairs.shape[1]
    count = int(np.clip(ENTRIES * n // max(terms.nnz, 1), 4 * FEWEST_COUPLES, COUPLES))
    first = rng.integers(max(pairs.nnz, 1), size=count * (pairs.nnz > 0))
    rows = entry_rows(pairs)[first]
    ends = np.sort(pairs.indices[[first, rng.integers(pairs.indptr[rows], pairs.indptr[rows + 1])]], axis=0)
    ends = ends[:, (ends[0] != ends[1]) & attributes.known[ends].all(axis=0)].astype(np.int64)
    one, other = (terms[nodes] for nodes in np.divmod(np.unique(ends[0] * n + ends[1]), n))
    if one.shape[0] < FEWEST_COUPLES or not attributes.width:
        return np.ones(attributes.width, bool)
    columns = np.repeat(np.arange(len(attributes.coders)), [coder.width for coder in attributes.coders])
    by_column, both = np.eye(len(attributes.coders))[columns], one + other
    mean = both.sum(axis=0) / (2 * one.shape[0])
    agreement = (one * other) @ by_column - both @ (mean[:, None] * by_column) + mean**2 @ by_column
    return np.asarray(agreement.sum(axis=0) > SIGNIFICANCE * np.linalg.norm(agreement, axis=0))[columns]
