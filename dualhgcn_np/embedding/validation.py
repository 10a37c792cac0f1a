"""Holding edges out, and scoring embeddings on them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph import splits
from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph

LIST_LENGTH = 20
SCORES_PER_CHECK = 20_000_000  # users × items; beyond this, a sample of the users is scored


def wanted_edges(graph: MultiplexGraph, target: str | None) -> sp.csr_array:
    """The edges that lists should predict, and so leave out once they exist."""
    return graph.pairs if target is None else graph.matrices[graph.type_index(target)]


class Split(NamedTuple):
    """`hidden` has the held-out pairs whose two ends still have an edge in `train`."""

    train: MultiplexGraph
    hidden: sp.csr_array


def hold_out(graph: MultiplexGraph, target: str | None, marks: np.ndarray) -> Split:
    """`marks` has a bool for each wanted edge. With a target, a marked pair keeps its other types."""
    return Split(*splits.hold_out(graph, graph.type_mask(target), marks))


class ValidationScore:
    """NDCG of the `hidden` pairs in lists by dot product, which leave out the `seen` pairs."""

    def __init__(self, seen: sp.csr_array, hidden: sp.csr_array, seed: int) -> None:
        users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(hidden.indptr)))
        self.users = np.sort(users[: max(SCORES_PER_CHECK // seen.shape[1], 1500)])
        self.seen, hidden = seen[self.users], hidden[self.users]
        self.hidden_keys = entry_keys(hidden)
        self.discounts = 1 / np.log2(np.arange(min(LIST_LENGTH, seen.shape[1])) + 2)
        self.ideal = np.cumsum(self.discounts)[np.minimum(np.diff(hidden.indptr), len(self.discounts)) - 1]

    def by_user(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        top, _ = DotProductIndex(items).top(users[self.users], LIST_LENGTH, self.seen)
        keys = np.arange(len(top))[:, None] * len(items) + top
        return np.asarray((contains(self.hidden_keys, keys) & (top >= 0)) @ self.discounts / self.ideal)

    def __call__(self, users: np.ndarray, items: np.ndarray) -> float:
        return float(self.by_user(users, items).mean())
