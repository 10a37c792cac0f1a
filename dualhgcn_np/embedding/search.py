"""The best targets for many queries, by dot product."""

import math
from typing import Any

import numpy as np

from dualhgcn_np.kernels.topk import QUERIES_PER_BLOCK, Best, Panels, Spans, top_dot_products
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, padded
from dualhgcn_np.lazy import lazy

_PRODUCTS_PER_CALL = 2**34  # multiply-adds; Ctrl-C is only noticed between calls


class DotProductIndex:
    """Holds `targets` (m, d) packed for the search, which meets those of `order`, in that order."""

    def __init__(self, targets: np.ndarray, order: np.ndarray | None = None) -> None:
        if order is None:  # long vectors tend to win, and meeting them first spares most updates of the heap
            order = np.argsort(-np.einsum("ij,ij->i", targets, targets), kind="stable")
        self._targets, self._order = targets, order
        labels = np.full(padded(len(order)), -1, np.int32)
        labels[: len(order)] = order
        values = aligned_zeros((len(labels) // LANES, targets.shape[1], LANES), targets.dtype)
        values[...] = targets[labels].reshape(-1, LANES, targets.shape[1]).swapaxes(1, 2)
        self._panels = Panels(values.reshape(-1, LANES), labels.reshape(-1, LANES), np.arange(len(values)))

    def top(
        self,
        queries: np.ndarray,
        k: int,
        excluded: Any = None,
        allowed: np.ndarray | None = None,
        reach: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Positions (int32) and scores, both (queries, min(k, m)) and best first.

        excluded: `Spans` or a CSR matrix, with ascending targets for each query.
        allowed: a bool for each target. reach: search only this many of those, the first in `order`.
        Where too few targets are left, the last places hold position −1 and score −∞.
        """
        panels = self._narrowed(allowed, reach, len(queries))
        queries = np.require(queries, panels.values.dtype, ["C", "W"])
        shape = len(queries), min(k, len(self._order))
        positions, scores = np.empty(shape, np.int32), np.empty(shape, queries.dtype)
        starts, stops, indices = _spans(excluded, len(queries))
        work = QUERIES_PER_BLOCK * len(panels.searched) * LANES * queries.shape[1]
        step = QUERIES_PER_BLOCK * max(_PRODUCTS_PER_CALL // (work + 1), 16)
        for start in range(0, len(queries) if positions.size else 0, step):
            part = slice(start, start + step)
            top_dot_products(
                math.ceil(len(queries[part]) / QUERIES_PER_BLOCK),
                queries[part],
                panels,
                Spans(starts[part], stops[part], indices),
                Best(scores[part], positions[part]),
            )
        return positions, scores

    @lazy
    def _places(self) -> np.ndarray:
        """Where each target stands in the order, or −1."""
        places = np.full(len(self._targets), -1)
        places[self._order] = np.arange(len(self._order))
        return places

    def _narrowed(self, allowed: np.ndarray | None, reach: int | None, n_queries: int) -> Panels:
        """Filters by label, or packs the allowed targets anew where they are so few that it pays."""
        values, labels, searched = self._panels
        reach = len(self._order) if reach is None else reach
        if allowed is None:
            return Panels(values, labels, searched[: math.ceil(reach / LANES)])
        count = int(np.count_nonzero(allowed))
        if count * (2 if n_queries >= QUERIES_PER_BLOCK else 4) < len(allowed):
            places = np.sort(self._places[np.flatnonzero(allowed)])
            return DotProductIndex(self._targets, self._order[places[places >= 0][:reach]])._panels
        labels = labels[: math.ceil(min(reach + len(allowed) - count, 4 * reach) / LANES)]
        kept = allowed[labels] & (labels >= 0)
        last = np.searchsorted(np.cumsum(kept.sum(axis=1)), reach)
        return Panels(values, np.where(kept, labels, np.int32(-1)), searched[: min(last + 1, len(labels))])


def _spans(excluded: Any, n: int) -> Spans:
    if excluded is None:
        return Spans(np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(0, np.int32))
    if isinstance(excluded, Spans):
        return excluded
    indptr = excluded.indptr.astype(np.int64)
    return Spans(indptr[:-1], indptr[1:], np.require(excluded.indices, np.int32, ["C", "W"]))
