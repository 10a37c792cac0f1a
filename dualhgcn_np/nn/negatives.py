"""Negative samples: for each node, nodes of the other side that it has no edge with."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.sampling import Chances, Pattern, sample_absent
from dualhgcn_np.kernels.sparse import row_blocks
from dualhgcn_np.kernels.threads import MOST_WORKERS


class NegativeSampler:
    """Draws `per_edge` non-neighbours for each edge of each node, with probability ∝ degree^power.

    `adjacency` is the symmetric (nodes, nodes) matrix, users first. The draws form a CSR pattern of the
    same shape: `indptr` is fixed, and `draw` refills `indices`. A node with no non-neighbour of positive
    weight gets none.
    """

    def __init__(self, adjacency: sp.csr_array, n_users: int, per_edge: int, power: float) -> None:
        degrees = np.diff(adjacency.indptr)
        weights, guide, shift = np.ones(len(degrees), np.int64), np.zeros(0, np.int32), 0
        if power:  # integer weights make "which column holds this point" exact
            for side in (slice(n_users), slice(n_users, None)):
                shares = (degrees[side] / max(degrees[side].max(), 1)) ** power
                weights[side] = np.ceil(shares / max(shares.sum(), 1) * 2**44)
        cumulative, held = _running_sum(weights), _running_sum(weights[:0])
        if power:
            shift = max(44 - len(degrees).bit_length(), 0)
            points = np.arange(0, cumulative[-1] + 1, 1 << shift)
            guide = (np.searchsorted(cumulative, points, side="right") - 1).astype(np.int32)
            held = _running_sum(weights[adjacency.indices])  # it may wrap round, which no difference notices
        self._chances = Chances(cumulative, guide, shift, held)

        possible = weights > 0
        on_offer = np.repeat(
            [possible[n_users:].sum(), possible[:n_users].sum()], [n_users, len(degrees) - n_users]
        )
        counts = np.where(degrees < on_offer, degrees.astype(np.int64) * per_edge, 0)
        self.indptr = _running_sum(counts)
        self.indices = np.zeros(self.indptr[-1], np.int32)
        self.bounds, self.n_users = np.union1d(row_blocks(self.indptr), n_users), n_users
        self._adjacency = Pattern(
            adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32, copy=False)
        )
        self._marks = np.full((MOST_WORKERS, len(degrees)), -1, np.int32)

    def draw(self, key: int) -> None:
        drawn = Pattern(self.indptr, self.indices)
        sample_absent(
            len(self.bounds) - 1,
            self.bounds,
            self._adjacency,
            self.n_users,
            self._chances,
            key,
            self._marks,
            drawn,
        )


def _running_sum(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(values)])
