"""The message from a user's items, each with a weight that its types, repeats, amounts and age decide."""

import math

import numpy as np

from dualhgcn_np.kernels.masking import (
    USERS_PER_BLOCK,
    Entries,
    Shown,
    TypeWeights,
    Weighed,
    weigh_pairs,
    weigh_pairs_backward,
)
from dualhgcn_np.kernels.sparse import add_transposed_product, csr_product
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.nn.masking import ALL_HIDDEN, ANSWERS_HIDDEN, Roles
from dualhgcn_np.nn.pair_table import PairTable


class UserMessages:
    """mᵤ = Σᵢ wᵤᵢ·Yᵢ over the items i of user u, where with the shown edges e of the pair and their types t:

        wᵤᵢ = fadingᵤᵢ · mean(signsₜ) · exp(Σₑ strengthsₜ + traits·traitsₑ)

    A negative sign makes a type count against items like Yᵢ. That of an avoided type is always −1.
    The mean is over the linking types, so another with a sign and a strength of 0 changes nothing.
    Without `intra`, each linking type has the sign 1, and no type a strength.
    """

    def __init__(
        self, table: PairTable, roles: Roles, hidden: np.ndarray, fading: np.ndarray, intra: bool
    ) -> None:
        self._linking = roles.linking.astype(table.dtype)
        self._intra, self._learned = intra, intra & ~roles.avoided
        self._fixed_signs = self._linking - roles.avoided
        levels = np.where(roles.wanted, ANSWERS_HIDDEN, ALL_HIDDEN).astype(np.uint8)
        self.shown = Shown(table.pairs, table.edges, hidden, levels, table.traits, fading)
        self._items, self._pairs = np.zeros((2, table.size), np.int32)
        self._values, self._sizes = np.empty((2, table.size), table.dtype)

    def forward(
        self, users: np.ndarray, value: dict[str, np.ndarray], y: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        """A row of `out` for each of `users` (int64). `value` holds signs, strengths and traits."""
        signs = np.where(self._learned, value["signs"], self._fixed_signs)
        entries = Entries(np.empty_like(users), np.empty_like(users), self._items, self._values)
        self.weighed, self._y = Weighed(users, entries, self._pairs, self._sizes), y
        blocks = math.ceil(len(users) / USERS_PER_BLOCK)
        weights = TypeWeights(signs, value["strengths"] * self._intra, value["traits"], self._linking)
        weigh_pairs(blocks, self.shown, weights, self.weighed)
        bounds = np.minimum(np.arange(blocks + 1) * USERS_PER_BLOCK, len(users))
        csr_product(blocks, bounds, *entries, y, out[:0], out)
        return out

    def backward(self, d_out: np.ndarray, gradient: dict[str, np.ndarray], d_y: np.ndarray) -> None:
        """Sets the three gradients from ∂wᵤᵢ = ∂mᵤ·Yᵢ, and adds wᵀ·∂m to ∂Y."""
        sums = np.zeros((math.ceil(len(d_out) / USERS_PER_BLOCK), 2, len(self._linking) + 1))
        weigh_pairs_backward(len(sums), self.shown, self.weighed, d_out, self._y, sums)
        sums = sums.sum(axis=0)
        gradient["signs"][:], gradient["strengths"][:] = (
            sums[0, :-1] * self._learned,
            sums[1, :-1] * self._intra,
        )
        gradient["traits"][:] = sums[:, -1]
        cuts = np.arange(workers() + 1) * len(d_y) // workers()  # each worker adds to its own range of items
        tasks = np.column_stack([0 * cuts[1:], 0 * cuts[1:] + len(d_out), cuts[:-1], cuts[1:]])
        add_transposed_product(len(tasks), tasks, *self.weighed.entries, d_out, d_y)
