"""Negative samples: for each node, nodes of the other side that it has no edge with."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.sampling import sample_absent
from dualhgcn_np.kernels.sparse import row_blocks
from dualhgcn_np.kernels.threads import workers


class NegativeSampler:
    """Draws `per_edge` non-neighbours for each edge of each node, with probability ∝ degree^power.

    `adjacency` is the symmetric (nodes, nodes) matrix, users first. The draws form a CSR pattern of the
    same shape: `indptr` is fixed, and `draw` refills `indices`. A node with no non-neighbour of positive
    weight gets none.
    """

    def __init__(self, adjacency: sp.csr_array, n_users: int, per_edge: int, power: float) -> None:
        degrees = np.diff(adjacency.indptr)
        weights, self._guide, self._shift = np.ones(len(degrees), np.int64), np.zeros(0, np.int32), 0
        if power:  # integer weights make "which column holds this point" exact
            for side in (slice(n_users), slice(n_users, None)):
                shares = (degrees[side] / max(degrees[side].max(), 1)) ** power
                weights[side] = np.ceil(shares / max(shares.sum(), 1) * 2**44)
        self._cumulative = np.concatenate([[0], np.cumsum(weights)])
        if power:
            self._shift = max(44 - len(degrees).bit_length(), 0)
            points = np.arange(0, self._cumulative[-1] + 1, 1 << self._shift)
            self._guide = (np.searchsorted(self._cumulative, points, side="right") - 1).astype(np.int32)

        possible = weights > 0
        on_offer = np.repeat(
            [possible[n_users:].sum(), possible[:n_users].sum()], [n_users, len(degrees) - n_users]
        )
        counts = np.where(degrees < on_offer, degrees.astype(np.int64) * per_edge, 0)
        self.indptr = np.concatenate([[0], np.cumsum(counts)])
        self.indices = np.zeros(self.indptr[-1], np.int32)
        self.bounds = row_blocks(self.indptr)
        self._adjacency, self.n_users = adjacency, n_users
        self._marks = np.zeros((workers(), len(degrees)), np.uint8)
        self._free_mass = np.zeros((workers(), degrees.max()), np.int64)

    def draw(self, key: int) -> None:
        sample_absent(
            len(self.bounds) - 1, self.bounds, self._adjacency.indptr, self._adjacency.indices, self.n_users,
            self._cumulative, self._guide, self._shift, key, self._marks, self._free_mass,
            self.indptr, self.indices,
        )  # fmt: skip
