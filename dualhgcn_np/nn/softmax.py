"""The default loss: a softmax of each hidden pair against negatives that a block of users shares."""

import math

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.softmax import CHUNK, add_drawn_rows, shared_softmax
from dualhgcn_np.kernels.sparse import add_transposed_product
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, padded
from dualhgcn_np.nn.masking import MaskedPairs

USERS_PER_BLOCK = 128  # or more, to keep within the next
MOST_DRAWN = 262_144  # over all blocks; each draw has a row for its gradient
USER_POWER = 0.5


class SoftmaxLoss:
    """L = Σᵤ wᵤ Σᵢ log(1 + (1 − λ)/λ · Zᵤ / exp(zᵤ·zᵢ)) over the hidden items i of each user u.

    Zᵤ estimates Σⱼ exp(zᵤ·zⱼ) over the items j that u has no `known` pair with, from its block's sample of
    items, drawn in proportion to degree^power, each divided by its chance. With nᵤ hidden items,
    wᵤ ∝ 1/√nᵤ, so that busy users do not drown the others, and the weights of all pairs sum to 1.
    """

    def __init__(
        self,
        pairs: MaskedPairs,
        known: sp.csr_array,
        negatives: int,
        power: float,
        positive_weight: float,
        dim: int,
    ) -> None:
        self.pairs, self.known = pairs, (known.indptr, known.indices)
        self.draws, self.power = negatives, power
        odds = np.clip(positive_weight, 1e-6, 1 - 1e-6)
        self._log_odds = math.log((1 - odds) / odds)
        n_items, dtype = known.shape[1], pairs.users.degrees.dtype
        self.dim, width, m = dim, padded(dim), padded(negatives)
        shapes = (CHUNK, m + LANES), (m, width), (width, m), (1, m)
        self._scratch = tuple(aligned_zeros((workers(), *shape), dtype) for shape in shapes)
        self._slots = np.zeros((workers(), n_items), np.int32)
        most_blocks = min(math.ceil(known.shape[0] / USERS_PER_BLOCK), MOST_DRAWN // negatives + 1)
        self._d_drawn = aligned_zeros((most_blocks, m, width), dtype)
        self._slopes = np.zeros(len(pairs.users.indices), dtype)
        # Each worker adds to its own range of items, which hold about as many pairs each.
        cuts = np.searchsorted(pairs.items.indptr, np.linspace(0, len(self._slopes), workers() + 1)[1:-1])
        cuts = np.array([0, *cuts, n_items])
        self._tasks = np.column_stack([0 * cuts[1:], 0 * cuts[1:] + known.shape[0], cuts[:-1], cuts[1:]])

    def _draw(self, blocks: int, key: int) -> tuple[np.ndarray, np.ndarray]:
        """(blocks, draws) ascending items, and every item's log weight. Evenly spaced draws vary least."""
        degrees, rng = self.pairs.items.degrees[0], np.random.default_rng(key)
        chances = np.power(np.maximum(degrees, 1), self.power, dtype=float)
        cumulative = np.cumsum(chances * (degrees > 0))
        step = cumulative[-1] / (blocks * self.draws)
        counts = np.diff(np.ceil(cumulative / step - rng.random()).clip(0, blocks * self.draws), prepend=0)
        drawn = np.resize(
            np.repeat(np.arange(len(counts), dtype=np.int32), counts.astype(int)), (self.draws, blocks)
        )
        return rng.permuted(drawn, axis=1).T.copy(), self._log_odds + np.log(step * blocks / chances)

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

        blocks = min(math.ceil(len(active) / USERS_PER_BLOCK), len(self._d_drawn))
        cuts, losses = np.arange(blocks + 1) * len(active) // blocks, np.zeros(blocks)
        drawn, log_weights = self._draw(blocks, key)
        shared_softmax(
            blocks, cuts, active, weights, self.known, (starts, stops, hidden), users, items, self.dim,
            drawn, log_weights, self._scratch, self._slots, self._slopes, losses, d_users, self._d_drawn,
        )  # fmt: skip
        add_drawn_rows(drawn, self._d_drawn, d_items)
        add_transposed_product(
            len(self._tasks), self._tasks, starts, starts + counts, hidden, self._slopes, users, d_items
        )
        return float(losses.sum())
