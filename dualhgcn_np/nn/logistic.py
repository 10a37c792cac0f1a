"""The paper's loss."""

import itertools

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.logistic import BATCH, Pairs, logistic_pairs
from dualhgcn_np.kernels.sparse import add_transposed_product, row_blocks
from dualhgcn_np.kernels.threads import MOST_WORKERS, for_dim, workers
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros
from dualhgcn_np.nn.negatives import NegativeSampler
from dualhgcn_np.nn.sparse import crossed_blocks


class LogisticLoss:
    """L = λ · mean(−log σ(z_u·z_v)) over the pairs + (1 − λ) · mean(−log σ(−z·z′)) over the negatives.

    If the sparse S holds ∂L/∂(z_r·z_c) at (r, c), then ∂L/∂Z = S·Z + Sᵀ·Z.
    `dim` may say how many of Z's columns are in use.
    """

    def __init__(
        self,
        pairs: sp.csr_array,
        negatives: int,
        negative_power: float,
        positive_weight: float,
        dtype: DTypeLike,
        dim: int = LANES,
    ) -> None:
        self._dim = dim
        adjacency = crossed_blocks([pairs, pairs.T.tocsr()])
        self.sampler = sampler = NegativeSampler(adjacency, pairs.shape[0], negatives, negative_power)
        # The adjacency lists each pair from both ends, so one product gives S·Z + Sᵀ·Z, and the loss twice.
        self.positives = _pairs(adjacency.indptr, adjacency.indices, -1.0, 2 * positive_weight, dtype)
        self.negatives = _pairs(sampler.indptr, sampler.indices, 1.0, 1 - positive_weight, dtype)
        self._bounds = row_blocks(self.positives.indptr + self.negatives.indptr)
        self._costs = np.zeros((len(self._bounds) - 1, 2))
        self._scratch = aligned_zeros((MOST_WORKERS, BATCH + LANES), dtype)
        # Each side's negatives land on the other side, which is cut so that every worker has a share.
        sides = (0, pairs.shape[0]), (pairs.shape[0], sum(pairs.shape))
        cuts = [np.linspace(a, b, max(workers() // 2, 1) + 1, dtype=np.int64) for a, b in sides]
        self._tasks = np.array([(*sides[s], *cut) for s in (0, 1) for cut in itertools.pairwise(cuts[1 - s])])

    def value_and_gradient(self, z: np.ndarray, d_z: np.ndarray, key: int) -> float:
        """Z and ∂L/∂Z are (users + items, width). The same `key` gives the same negatives."""
        self.sampler.draw(key)
        terms = self.positives, self.negatives
        for_dim(logistic_pairs, self._dim)(
            len(self._costs), self._bounds, terms, z, self._scratch, self._costs, d_z
        )
        indptr, _, columns, _, _, slopes = self.negatives
        for_dim(add_transposed_product, self._dim)(
            len(self._tasks), self._tasks, indptr, indptr[1:], columns, slopes, z, d_z
        )
        return float(self._costs.sum(axis=0) @ (0.5, 1))


def _pairs(indptr: np.ndarray, columns: np.ndarray, sign: float, share: float, dtype: DTypeLike) -> Pairs:
    """The entries of a CSR pattern, whose mean cost counts `share` times."""
    rows = np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))
    weight, slopes = share / max(len(rows), 1), np.zeros(len(rows), dtype)
    return Pairs(indptr.astype(np.int64), rows, columns.astype(np.int32, copy=False), sign, weight, slopes)
