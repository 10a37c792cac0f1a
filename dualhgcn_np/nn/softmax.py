"""The default loss: a softmax of each hidden pair against negatives that all users share."""

import math

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.softmax import CHUNK, NEVER, shared_softmax
from dualhgcn_np.kernels.sparse import add_transposed_product
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, padded
from dualhgcn_np.nn.masking import MaskedPairs

MAX_BLOCKS = 64  # each block has its own sum for the negatives' gradient
USER_POWER = 0.5


class SoftmaxLoss:
    """L = Σᵤ wᵤ Σᵢ log(1 + (1 − λ)/λ · Zᵤ / exp(zᵤ·zᵢ)) over the hidden items i of each user u.

    Zᵤ estimates Σⱼ exp(zᵤ·zⱼ) over the items j that u has no `known` pair with, from one sample of items
    drawn in proportion to degree^power, each divided by its chance. With nᵤ hidden items, wᵤ ∝ 1/√nᵤ, so
    that busy users do not drown the others, and the weights of all pairs sum to 1.
    """

    def __init__(
        self,
        pairs: MaskedPairs,
        known: sp.csr_array,
        negatives: int,
        power: float,
        positive_weight: float,
        width: int,
    ) -> None:
        self.pairs, self.known = pairs, (known.indptr, known.indices)
        self.draws, self.power = negatives, power
        odds = np.clip(positive_weight, 1e-6, 1 - 1e-6)
        self._log_odds = math.log((1 - odds) / odds)
        n_items, dtype = known.shape[1], pairs.users.degrees.dtype
        m = padded(min(negatives, n_items))
        self._negatives, self._transposed = aligned_zeros((m, width), dtype), aligned_zeros((width, m), dtype)
        self._offsets = aligned_zeros((1, m), dtype)
        self._scratch = aligned_zeros((workers(), CHUNK, m + LANES), dtype)
        self._d_negatives = aligned_zeros((MAX_BLOCKS, width, m), dtype)
        self._slopes = np.zeros(len(pairs.users.indices), dtype)
        # Each worker adds to its own range of items, which hold about as many pairs each.
        cuts = np.searchsorted(pairs.items.indptr, np.linspace(0, len(self._slopes), workers() + 1)[1:-1])
        cuts = np.array([0, *cuts, n_items])
        self._tasks = np.column_stack([0 * cuts[1:], 0 * cuts[1:] + known.shape[0], cuts[:-1], cuts[1:]])

    def _draw(self, key: int) -> tuple[np.ndarray, np.ndarray]:
        """Distinct items and their log weights, by evenly spaced draws, which vary less than free ones."""
        degrees = self.pairs.items.degrees[0]
        chances = np.power(degrees, self.power, dtype=float) * (degrees > 0)
        cumulative = np.cumsum(chances)
        points = (np.arange(self.draws) + np.random.default_rng(key).random(self.draws)) / self.draws
        items, counts = np.unique(np.searchsorted(cumulative, points * cumulative[-1]), return_counts=True)
        return items, np.log(counts * cumulative[-1] / (self.draws * chances[items]))

    def value_and_gradient(
        self, users: np.ndarray, items: np.ndarray, d_users: np.ndarray, d_items: np.ndarray, key: int
    ) -> float:
        """With S the derivatives by each dot product, ∂users = S·items and ∂items = Sᵀ·users."""
        rows = self.pairs.users
        starts, (stops, hidden) = rows.indptr[:-1], rows.hidden
        counts = (stops - starts) * (rows.degrees[0] > 0)
        active = np.flatnonzero(counts)
        d_users.fill(0)
        d_items.fill(0)
        if not len(active):
            return 0.0
        weights = np.maximum(counts, 1.0) ** -USER_POWER
        weights /= weights @ counts

        drawn, log_weights = self._draw(key)
        m = len(drawn)
        self._negatives[:m] = items[drawn]
        self._negatives[m:] = 0
        self._transposed[...] = self._negatives.T
        self._offsets[0, :m], self._offsets[0, m:] = log_weights + self._log_odds, NEVER
        slots = np.full(len(items), len(self._negatives), np.int32)
        slots[drawn] = np.arange(m)

        size = CHUNK * max(4, math.ceil(len(active) / (CHUNK * MAX_BLOCKS)))
        cuts = np.append(np.arange(0, len(active), size), len(active))
        losses = np.zeros(len(cuts) - 1)
        shared_softmax(
            len(losses), cuts, active, weights, self.known, (starts, stops, hidden), users, items,
            self._negatives, self._transposed, self._offsets, slots, self._scratch, self._slopes, losses,
            d_users, self._d_negatives,
        )  # fmt: skip
        d_items[drawn] = self._d_negatives[: len(losses)].sum(axis=0).T[:m]
        add_transposed_product(
            len(self._tasks), self._tasks, starts, starts + counts, hidden, self._slopes, users, d_items
        )
        return float(losses.sum())
