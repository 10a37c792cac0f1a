"""The paper's loss."""

import itertools

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.logistic import logistic_pairs
from dualhgcn_np.kernels.sparse import add_transposed_product, row_blocks
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros
from dualhgcn_np.nn.negatives import NegativeSampler
from dualhgcn_np.nn.sparse import crossed_blocks


class _Term:
    """weight · Σ softplus(sign · z_r·z_c) over the entries (r, c) of a CSR pattern."""

    def __init__(
        self, indptr: np.ndarray, indices: np.ndarray, sign: float, weight: float, dtype: DTypeLike
    ) -> None:
        self.indptr, self.indices = indptr.astype(np.int64, copy=False), indices
        self.sign, self.weight = sign, float(weight)
        self.slopes = np.zeros(len(indices), dtype)
        self._bounds = row_blocks(self.indptr, work=2048)
        self._losses = np.zeros(len(self._bounds) - 1)
        self._scratch = aligned_zeros((workers(), np.diff(self.indptr[self._bounds]).max() + LANES), dtype)

    def value_and_row_gradient(self, z: np.ndarray, d_z: np.ndarray, addend: np.ndarray) -> float:
        """Sets `slopes` S to the derivatives by each dot product, and d_z = S·Z + addend."""
        logistic_pairs(
            len(self._losses), self._bounds, self.indptr, self.indices, z, self.sign, self.weight,
            addend, self._scratch, self.slopes, self._losses, d_z,
        )  # fmt: skip
        return self.weight * float(self._losses.sum())


class LogisticLoss:
    """L = λ · mean(−log σ(z_u·z_v)) over the pairs + (1 − λ) · mean(−log σ(−z·z′)) over the negatives.

    If the sparse S holds ∂L/∂(z_r·z_c) at (r, c), then ∂L/∂Z = S·Z + Sᵀ·Z.
    """

    def __init__(
        self,
        pairs: sp.csr_array,
        negatives: int,
        negative_power: float,
        positive_weight: float,
        dtype: DTypeLike,
    ) -> None:
        adjacency = crossed_blocks([pairs, pairs.T.tocsr()])
        self.sampler = sampler = NegativeSampler(adjacency, pairs.shape[0], negatives, negative_power)
        negative_weight = (1 - positive_weight) / max(len(sampler.indices), 1)
        self._positive = _Term(adjacency.indptr, adjacency.indices, -1.0, positive_weight / pairs.nnz, dtype)
        self._negative = _Term(sampler.indptr, sampler.indices, 1.0, negative_weight, dtype)
        # Each side's negatives land on the other side, which is cut so that every worker has a share.
        sides = (0, pairs.shape[0]), (pairs.shape[0], sum(pairs.shape))
        cuts = [np.linspace(a, b, max(workers() // 2, 1) + 1, dtype=np.int64) for a, b in sides]
        self._tasks = np.array([(*sides[s], *cut) for s in (0, 1) for cut in itertools.pairwise(cuts[1 - s])])

    def value_and_gradient(self, z: np.ndarray, d_z: np.ndarray, key: int) -> float:
        """Z and ∂L/∂Z are (users + items, width). The same `key` gives the same negatives."""
        self.sampler.draw(key)
        # The adjacency lists each pair from both ends, so one product gives S·Z + Sᵀ·Z, and the loss twice.
        loss = self._positive.value_and_row_gradient(z, d_z, addend=d_z[:0]) / 2
        negative = self._negative
        loss += negative.value_and_row_gradient(z, d_z, addend=d_z)
        add_transposed_product(
            len(self._tasks), self._tasks, negative.indptr, negative.indptr[1:], negative.indices,
            negative.slopes, z, d_z,
        )  # fmt: skip
        return loss
