"""Candidate items for each user, and the numbers that the ranker reads for each pair."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.kinds import BITS, KINDS
from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.kernels.candidates import walk_queries
from dualhgcn_np.kernels.pairs import describe_pairs
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.masked_network import taste_width
from dualhgcn_np.ranking import walks
from dualhgcn_np.ranking.walks import Rows

WALK_CANDIDATES = 128
OWN_CANDIDATES = 2048  # items that the user has touched, where those may be listed
COMPARED_ITEMS = 256  # of the user's items, for cosines with each candidate
SHARPNESS = 10.0
ITEM_PRUNING = 0.25
_COUNTED = np.column_stack([BITS.any(axis=1), BITS, BITS[:, :1] * BITS[:, 1:5]]).astype(np.float32)
_EVIDENCE = [0, 3, 4]  # the channels whose total weight says how much the walks can be trusted

_WIDTHS = {
    "walks": len(walks.CHANNELS),
    "score": 1,
    "cosines": 2 * (KINDS + 1),
    "kinds": KINDS,
    "item": _COUNTED.shape[1] + 1,
    "user": _COUNTED.shape[1] + 1 + len(_EVIDENCE),
}
N_FEATURES = sum(_WIDTHS.values())
COLUMNS = dict(zip(_WIDTHS, np.split(np.arange(N_FEATURES), np.cumsum(list(_WIDTHS.values()))), strict=False))


class Queries(NamedTuple):
    """Users as serving sees them: their edges, their positions in the graph or −1, and their embeddings."""

    rows: Rows
    positions: np.ndarray
    embeddings: np.ndarray

    @classmethod
    def of(cls, rows: Rows, embeddings: np.ndarray) -> "Queries":
        """All of a graph's users."""
        return cls(rows, np.arange(len(embeddings), dtype=np.int32), embeddings)

    def take(self, users: np.ndarray) -> "Queries":
        return Queries(self.rows.take(users), self.positions[users], self.embeddings[users])


class Described(NamedTuple):
    """Query n has the rows starts[n] : stops[n] of `items` and of `x` (rows, N_FEATURES)."""

    starts: np.ndarray
    stops: np.ndarray
    items: np.ndarray
    x: np.ndarray


def _node_facts(rows: Rows, other_log_degrees: np.ndarray) -> np.ndarray:
    """log(1 + n) for all pairs, each kind, and kind 0 with each other; the neighbours' mean log degree."""
    shape = len(rows.indptr) - 1, len(BITS)
    by_code = sp.csr_array((np.ones(len(rows.codes), np.float32), rows.codes, rows.indptr), shape=shape)
    counts = by_code @ _COUNTED
    by_code.data = other_log_degrees[rows.indices]
    return np.column_stack([np.log1p(counts), by_code @ _COUNTED[:, 0] / np.maximum(counts[:, 0], 1)])


class PairFeatures:
    """Describes pairs from one graph's `coded` pairs and one model's item embeddings."""

    def __init__(self, coded: sp.csr_array, item_embeddings: np.ndarray) -> None:
        self.users, self.items = Rows.of(coded), Rows.of(coded.T.tocsr())
        self._user_logs, self.item_logs = self.users.log_degrees(), self.items.log_degrees()
        self._user_scales = np.exp(-walks.CHANNELS[0].user_power * self._user_logs)
        self.item_scales = np.exp(-ITEM_PRUNING * self.item_logs)
        self._item_facts = _node_facts(self.items, self._user_logs)
        self._embeddings = padded_copy(item_embeddings, np.float32)
        self._directions = np.ascontiguousarray(
            unit_rows(item_embeddings[:, : taste_width(item_embeddings.shape[1])]), np.float32
        )

    def describe(
        self,
        queries: Queries,
        given: tuple[np.ndarray, np.ndarray],
        excluded_bits: int | None = None,
        item_scales: np.ndarray | None = None,
    ) -> Described:
        """The distinct items of each query's row of `given` (indptr, items), in which −1 is passed over.

        With `excluded_bits` there follow the user's own items whose code has none of those, and the best of
        the walks; both leave out the items to which `item_scales` gives 0.
        """
        n, rows = len(queries.positions), tuple(queries.rows)
        room, n_walked = np.diff(given[0]), 0
        if excluded_bits is not None:
            own = np.diff(queries.rows.indptr) - np.diff(queries.rows.having(excluded_bits).indptr)
            room, n_walked = room + np.minimum(own, OWN_CANDIDATES) + WALK_CANDIDATES, WALK_CANDIDATES
        starts, stops = np.concatenate([[0], np.cumsum(room)]), np.zeros(n, np.int64)
        items, x = np.full(starts[-1], -1, np.int32), np.empty((starts[-1], N_FEATURES), np.float32)
        marks = np.zeros((min(workers(), n), max(len(self._user_logs), len(self.item_logs))), np.float32)
        evidence = np.empty((n, len(walks.CHANNELS)), np.float32)
        walk_queries(
            n, rows, queries.positions, (tuple(self.users), self._user_logs, self._user_scales),
            (tuple(self.items), self.item_logs, self.item_scales if item_scales is None else item_scales),
            walks.GATES, walks.POWERS, (walks.ROW_LIMIT, walks.SECOND_STEP_LIMIT, walks.NEIGHBOURS, n_walked),
            excluded_bits or 0, given, starts, marks, stops, items, x, evidence,
        )  # fmt: skip
        facts = np.column_stack(
            [_node_facts(queries.rows, self.item_logs), np.maximum(evidence[:, _EVIDENCE], -12)]
        )
        describe_pairs(
            n, rows, starts, stops, items, np.ascontiguousarray(facts), self._item_facts,
            padded_copy(queries.embeddings, np.float32), self._embeddings, self._directions, KINDS,
            COMPARED_ITEMS, SHARPNESS, marks, len(walks.CHANNELS), x,
        )  # fmt: skip
        return Described(starts, stops, items, x)
