"""The validation split, and the score that early stopping follows."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.graph import MultiplexGraph
from dualhgcn_np.data.matrices import entry_keys
from dualhgcn_np.embedding.search import DotProductIndex

LIST_LENGTH = 20
SCORES_PER_CHECK = 40_000_000  # users × items; beyond this, a sample of the users is scored


def wanted_edges(graph: MultiplexGraph, target: str | None) -> sp.csr_array:
    """The edges that lists should predict, and so leave out once they exist."""
    return graph.pairs if target is None else graph.matrices[graph.type_index(target)]


class ValidationScore:
    """NDCG of the `hidden` pairs in lists by dot product, which leave out the `seen` pairs."""

    def __init__(self, seen: sp.csr_array, hidden: sp.csr_array, seed: int) -> None:
        users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(hidden.indptr)))
        self.users = np.sort(users[: max(SCORES_PER_CHECK // seen.shape[1], 1000)])
        self.seen, hidden = seen[self.users], hidden[self.users]
        self.hidden_keys = entry_keys(hidden)
        self.discounts = 1 / np.log2(np.arange(min(LIST_LENGTH, seen.shape[1])) + 2)
        self.ideal = np.cumsum(self.discounts)[np.minimum(np.diff(hidden.indptr), len(self.discounts)) - 1]

    def __call__(self, users: np.ndarray, items: np.ndarray) -> float:
        top, _ = DotProductIndex(items).top(users[self.users], LIST_LENGTH, self.seen)
        keys = np.arange(len(top))[:, None] * len(items) + top
        places = np.searchsorted(self.hidden_keys[:-1], keys)
        return float((((self.hidden_keys[places] == keys) & (top >= 0)) @ self.discounts / self.ideal).mean())
