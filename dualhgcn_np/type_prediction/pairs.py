"""A graph as pairs with sets of types."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import entry_keys, entry_rows, from_keys, run_starts
from dualhgcn_np.graph.multiplex import MultiplexGraph


class TypedPairs:
    """A side is 0 for users and 1 for items. Times, amounts and repeats play no part.

    types (pairs, types): sparse, 1 where a pair has a type. prior (types,): the share of pairs that have it.
    For each side, ends (pairs,): each pair's node; degrees (nodes,): each node's number of pairs;
    counts (nodes, types): sparse, how many of them have each type.
    """

    def __init__(self, graph: MultiplexGraph) -> None:
        self.n_pairs, self.n_types, self._n_items = graph.pairs.nnz, len(graph.types), graph.n_items
        self._keys = np.append(entry_keys(graph.pairs), np.iinfo(np.int64).max)
        edges = np.sort(graph.pair_of_event.astype(np.int64) * self.n_types + graph.events.types)
        self.types = from_keys(edges[run_starts(edges)], (self.n_pairs, self.n_types))
        self.prior = (np.bincount(self.types.indices, minlength=self.n_types) + 0.5) / (self.n_pairs + 1)
        self.ends = entry_rows(graph.pairs), graph.pairs.indices
        self.degrees, self.counts = [], []
        for ends, n_nodes in zip(self.ends, graph.pairs.shape, strict=True):
            self.degrees.append(np.bincount(ends, minlength=n_nodes))
            places = ends[entry_rows(self.types)], self.types.indices
            self.counts.append(sp.csr_array((np.ones(self.types.nnz), places), (n_nodes, self.n_types)))

    def find(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Each pair's position, or −1 if it is not joined."""
        keys = users.astype(np.int64) * self._n_items + items
        places = np.searchsorted(self._keys, keys)
        return np.where(self._keys[places] == keys, places, -1)

    def types_of(self, places: np.ndarray) -> np.ndarray:
        """(places, types) bool. The place −1 has no type."""
        has = np.zeros((len(places), self.n_types), bool)
        has[places >= 0] = self.types[places[places >= 0]].toarray()
        return has

    def end_counts(self, side: int, nodes: np.ndarray, own: np.ndarray) -> np.ndarray:
        """(nodes, types + 1): how many pairs of each node have each type, and how many there are.

        The types in `own` (nodes, types) are those of the pair that is asked about, which does not count.
        """
        total = self.degrees[side][nodes] - own.any(axis=1)
        return np.column_stack([self.counts[side][nodes].toarray() - own, total])
