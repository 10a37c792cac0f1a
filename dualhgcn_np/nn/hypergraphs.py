"""The dual hypergraphs of a multiplex graph, stacked so that one product serves them all."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.nn.sparse import crossed_blocks


class DualHypergraphs:
    """For the users each item is a hyperedge, with incidence Hᵢ; for the items it is Hᵢᵀ.

    Hypergraph 0 is the base, and 1…k are the edge types. Group g = 2·hypergraph + side, where side 0 is
    the users. A feature matrix holds the groups' rows one below the other:

        base users | base items | type 1 users | type 1 items | …

    The base has a row for every node, so its rows are the nodes' own numbers: users, then items. A type
    has rows only for the nodes that it touches. The others are *idle* in it: they neither send nor
    receive along its edges.

    Attributes:
        members: per group, the numbers of its nodes within their side.
        bounds: group g has rows bounds[g] : bounds[g + 1].
        node_of_row, hypergraph_of_row: what each row stands for. Items are numbered after the users.
        incidences: per group, the binary (members, hyperedges) matrix.
        links: per group, the (members, members of the other side) matrix of the inter-message.
    """

    def __init__(self, pairs: sp.csr_array, matrices: Sequence[sp.csr_array], base: str = "merged") -> None:
        """`matrices` are the types' (users, items) matrices, and `pairs` is their OR."""
        self.sizes: tuple[int, int] = pairs.shape
        self.n_nodes = sum(self.sizes)
        self.merged = base == "merged"
        self.members = [np.arange(size) for size in self.sizes]
        self.links = _both_ways(pairs if self.merged else sum(matrices[1:], matrices[0]))
        for matrix in matrices:
            users, items = np.flatnonzero(np.diff(matrix.indptr)), np.flatnonzero(np.bincount(matrix.indices))
            self.members += [users, items]
            self.links += _both_ways(matrix[users][:, items])
        self.incidences = list(self.links)
        if not self.merged:  # every type's hyperedges, side by side
            self.incidences[0] = sp.hstack(matrices, format="csr")
            self.incidences[1] = sp.hstack([matrix.T for matrix in matrices], format="csr")
        self.bounds = np.cumsum([0, *map(len, self.members)])
        self.n_groups, self.n_rows = len(self.members), int(self.bounds[-1])
        self.node_of_row = np.concatenate([own + g % 2 * self.sizes[0] for g, own in enumerate(self.members)])
        self.hypergraph_of_row = np.repeat(np.arange(self.n_groups) // 2, np.diff(self.bounds))

    def stacked_incidence(self) -> sp.csr_array:
        """H, of shape (rows, hyperedges). With the merged base it equals `stacked_links()`."""
        return crossed_blocks(self.incidences)

    def stacked_links(self) -> sp.csr_array:
        """The symmetric (rows, rows) matrix with [[0, Hᵢ], [Hᵢᵀ, 0]] along its diagonal."""
        return crossed_blocks(self.links)


def _both_ways(matrix: sp.csr_array) -> list[sp.csr_array]:
    return [matrix, matrix.T.tocsr()]
