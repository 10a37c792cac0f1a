"""Masking: each epoch hides some pairs from the network, and the loss asks for those."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.masking import Entries, select_entries, subtract_marked
from dualhgcn_np.kernels.sparse import csr_product, row_blocks
from dualhgcn_np.nn.pair_table import PairTable

ANSWERS_HIDDEN, ALL_HIDDEN = 1, 2  # what a pair can lose: the types that are asked for, or all of them


class Roles(NamedTuple):
    """A bool for each type."""

    wanted: np.ndarray  # hidden from the network in a masked pair
    linking: np.ndarray  # makes the pair part of the hypergraph; the loss asks for the wanted ones of these
    avoided: np.ndarray


class MeanOfSome:
    """A sparse matrix whose rows average over a changing selection of their pairs.

    `positions` holds each entry's place in the `PairTable`. `degrees` are the sums of the selected weights.
    """

    def __init__(self, positions: sp.csr_array, dtype: np.dtype) -> None:
        indptr, indices = positions.indptr.astype(np.int64), positions.indices.astype(np.int32, copy=False)
        self._whole = Entries(indptr[:-1], indptr[1:], indices, positions.data)
        self.entries = Entries(indptr[:-1], indptr[:-1].copy(), indices.copy(), np.empty(len(indices), dtype))
        self._bounds, self.degrees = row_blocks(indptr), np.zeros(len(indptr) - 1, dtype)

    def select(self, weights: np.ndarray) -> None:
        """`weights` is int16, and 0 for a pair that is left out."""
        select_entries(len(self._bounds) - 1, self._bounds, self._whole, weights, self.entries, self.degrees)

    def multiply(self, x: np.ndarray, out: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
        addend = out[:0] if addend is None else addend
        csr_product(len(self._bounds) - 1, self._bounds, *self.entries, x, addend, out)
        return out


def link_weights(table: PairTable, types: np.ndarray, base: str) -> np.ndarray:
    """The union has a hyperedge for each type, so there a pair counts once for each of its `types`."""
    counts = table.count(types)
    return counts if base == "union" else np.minimum(counts, 1)


class MaskedPairs:
    """The hypergraph over the pairs that are shown, from the users' side and from the items'.

    hidden (pairs,): 0, ANSWERS_HIDDEN or ALL_HIDDEN.
    log_degrees: CSR (items, 1 + types), log(1 + an item's shown pairs), then the same for each type's edges.
    """

    def __init__(self, table: PairTable, roles: Roles, base: str) -> None:
        self.table, self.roles = table, roles
        self._whole = link_weights(table, roles.linking, base)
        self._lost = self._whole - link_weights(table, roles.linking & ~roles.wanted, base)
        places = np.arange(table.size, dtype=np.int32)
        self.positions = sp.csr_array(
            (places, table.pairs.items, table.pairs.starts.astype(np.int32)), table.shape
        )
        self.users = MeanOfSome(self.positions, table.dtype)
        self.items = MeanOfSome(self.positions.T.tocsr(), table.dtype)
        self.hidden, self.liked, self._all_shown = np.zeros(table.size, np.uint8), self._whole > 0, False

        n_items, columns = table.shape[1], 1 + table.n_types
        keys = table.pairs.items[table.edges.pairs] * np.int64(columns) + table.edges.types + 1
        cells, cell_of_edge = _distinct(keys, np.arange(n_items) * columns, n_items * columns)
        indptr = np.searchsorted(cells, np.arange(n_items + 1) * columns)
        self.log_degrees = sp.csr_array(
            (np.zeros(len(cells), table.dtype), cells % columns, indptr), (n_items, columns)
        )
        self._counts = np.bincount(cell_of_edge, minlength=len(cells))
        losable = roles.wanted[table.edges.types]
        self._losable = table.edges.pairs[losable], cell_of_edge[losable]

    def show_all(self) -> None:
        if not self._all_shown:
            self.hide(np.zeros(self.table.size, bool))
            self._all_shown = True

    def hide(
        self, masked: np.ndarray, users: np.ndarray | None = None, items: np.ndarray | None = None
    ) -> None:
        """The `masked` pairs lose their wanted types, and the marked `users` and `items` all their pairs.

        Such an item keeps its `item_degrees`: it is to learn a direction without its pairs, and not a bias.
        """
        weights = self._whole - self._lost * masked
        self.hidden[:], self._all_shown = masked, False
        self.items.select(weights)
        self.item_degrees = self.items.degrees.copy()
        if users is not None or items is not None:
            alone = np.zeros(len(masked), bool) if items is None else items[self.table.pairs.items]
            if users is not None:
                alone |= np.repeat(users, np.diff(self.table.pairs.starts))
            self.hidden[alone], weights[alone] = ALL_HIDDEN, 0
            self.items.select(weights)
        self.users.select(weights)
        counts = self._counts.copy()
        subtract_marked(*self._losable, masked, counts)
        counts[self.log_degrees.indptr[:-1]] = self.item_degrees
        self.log_degrees.data[:] = np.log1p(counts)


def _distinct(keys: np.ndarray, more: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of `keys` and `more`, all below `bound`, and each key's place among them."""
    present = np.zeros(bound, bool)
    present[keys] = present[more] = True
    distinct, places = np.flatnonzero(present), np.empty(bound, np.int32)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]
