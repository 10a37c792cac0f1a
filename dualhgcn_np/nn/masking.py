"""Edge masking: each epoch hides some pairs from the network, and the loss asks for those."""

import copy

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.data.kinds import BITS
from dualhgcn_np.kernels.masking import dots_by_code, hide_entries, look_up_values
from dualhgcn_np.kernels.sparse import row_blocks
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.sparse import SparseMatrix


class MaskedRows:
    """One side's view of the pairs: a row for each of its nodes, split into shown and hidden entries.

    With W the weights of the shown pairs, `hide` sets:
        degrees (1 + kinds, rows): the row sums D of W, then the shown edges of each kind.
        mean: D⁻¹·W, which averages over a node's neighbours.
        hidden: (stops, indices) of the hidden entries, whose rows start at `indptr`.
    """

    def __init__(
        self, coded: sp.csr_array, strides: tuple[int, int], pair_weights: np.ndarray, dtype: DTypeLike
    ) -> None:
        """`coded` holds each pair's code, and `pair_weights` (codes,) gives each code its weight."""
        self.indptr, self.indices, self._codes = coded.indptr.astype(np.int64), coded.indices, coded.data
        self._strides, self._pair_weights = strides, pair_weights.astype(dtype)
        self._lanes = padded_copy(np.column_stack([pair_weights, BITS]), dtype)
        self.bounds = row_blocks(self.indptr, work=8192)
        self.shown = self.indptr[1:].copy(), coded.indices.copy(), coded.data.copy()
        self.hidden = self.indptr[1:].copy(), coded.indices.copy()
        self.degrees = np.zeros((1 + BITS.shape[1], coded.shape[0]), dtype)
        self.mean = SparseMatrix(coded, dtype)
        self.mean.stops, self.mean.indices = self.shown[:2]
        self._typed = copy.copy(self.mean)
        self._typed.values, self._ones = self.mean.values.copy(), np.ones(coded.shape[0], dtype)

    def hide(self, share: float, bits: int, key: int, askable: np.ndarray) -> None:
        hide_entries(
            len(self.bounds) - 1, self.bounds, self.indptr, self.indices, self._codes, self._strides, key,
            float(share), bits, self._lanes, askable, self.shown, self.hidden, self.degrees,
        )  # fmt: skip
        self._fill(self.mean, self._pair_weights, 1 / np.maximum(self.degrees[0], 1))

    def weighted(self, table: np.ndarray) -> SparseMatrix:
        """The shown entries with the values table[code]."""
        return self._fill(self._typed, table, self._ones)

    def table_gradient(self, d_out: np.ndarray, x: np.ndarray) -> np.ndarray:
        """∂L/∂table, for out = weighted(table)·x."""
        sums = np.empty((len(self.bounds) - 1, len(BITS)), x.dtype)
        dots_by_code(len(sums), self.bounds, self.indptr, *self.shown, d_out, x, sums)
        return np.asarray(sums.sum(axis=0))

    def _fill(self, matrix: SparseMatrix, table: np.ndarray, row_scales: np.ndarray) -> SparseMatrix:
        look_up_values(
            len(self.bounds) - 1, self.bounds, self.indptr, self.shown[0], self.shown[2], table, row_scales,
            matrix.values,
        )  # fmt: skip
        return matrix


class MaskedPairs:
    """The users' view of the pairs and the items', which always hide the same ones."""

    def __init__(self, coded: sp.csr_array, pair_weights: np.ndarray, dtype: DTypeLike) -> None:
        self.users = MaskedRows(coded, (coded.shape[1], 1), pair_weights, dtype)
        self.items = MaskedRows(coded.T.tocsr(), (1, coded.shape[1]), pair_weights, dtype)
        self._no_users = np.zeros(coded.shape[0], bool)

    def hide(self, share: float, bits: int, key: int) -> None:
        """From a random `share` of the pairs, hide the kinds that are among `bits`.

        `users.hidden` leaves out the items that are left with no edge: no list ever has to find those.
        """
        self.items.hide(share, bits, key, self._no_users)
        self.users.hide(share, bits, key, self.items.degrees[0] > 0)
