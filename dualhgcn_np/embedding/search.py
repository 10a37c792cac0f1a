"""The best targets for many queries, by dot product."""

import math
from typing import Any

import numpy as np

from dualhgcn_np.kernels.topk import QUERIES_PER_BLOCK, top_dot_products
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, padded

_PRODUCTS_PER_CALL = 2**34  # multiply-adds; Ctrl-C is only noticed between calls


class DotProductIndex:
    """Holds `targets` (m, d), or only those whose positions are `allowed`, packed for the search."""

    def __init__(self, targets: np.ndarray, allowed: np.ndarray | None = None) -> None:
        labels = np.arange(len(targets)) if allowed is None else np.unique(allowed)
        # Long vectors tend to win, and meeting them first spares most updates of the heap.
        order = np.argsort(-np.einsum("ij,ij->i", targets, targets)[labels], kind="stable")
        self._labels = labels[order].astype(np.int32)
        rows = np.zeros((padded(len(labels)), targets.shape[1]), targets.dtype)
        rows[: len(labels)] = targets[self._labels]
        self._panels = aligned_zeros((rows.size // LANES, LANES), targets.dtype)
        self._panels[...] = rows.reshape(-1, LANES, rows.shape[1]).swapaxes(1, 2).reshape(-1, LANES)

    def top(self, queries: np.ndarray, k: int, excluded: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Positions (int32) and scores, both (queries, min(k, m)) and best first.

        `excluded` has the `indptr` and sorted `indices` of a (queries, m) CSR matrix. Where it leaves too
        few targets, the last places hold position −1 and score −∞.
        """
        queries = np.require(queries, self._panels.dtype, ["C", "W"])
        shape = len(queries), min(k, len(self._labels))
        positions, scores = np.empty(shape, np.int32), np.empty(shape, queries.dtype)
        indptr, indices = np.zeros(len(queries) + 1, np.int32), np.zeros(0, np.int32)
        if excluded is not None:
            indptr, indices = (
                np.require(part, np.int32, ["C", "W"]) for part in (excluded.indptr, excluded.indices)
            )
        step = QUERIES_PER_BLOCK * max(_PRODUCTS_PER_CALL // (QUERIES_PER_BLOCK * self._panels.size + 1), 16)
        for start in range(0, len(queries) if positions.size else 0, step):
            part = slice(start, start + step)
            top_dot_products(
                math.ceil(len(queries[part]) / QUERIES_PER_BLOCK), queries[part], self._panels, self._labels,
                indptr[start:], indices, scores[part], positions[part],
            )  # fmt: skip
        return positions, scores


def nearest(embeddings: np.ndarray, node: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and cosines of the k other rows closest to row `node`. Ties go to the lower position."""
    lengths = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))
    lengths[lengths == 0] = 1
    cosines = (np.einsum("ij,j->i", embeddings, embeddings[node] / lengths[node]) / lengths).clip(-1, 1)
    cosines[node] = -np.inf
    k = min(k, len(cosines) - 1)
    best = np.flatnonzero(cosines >= np.partition(cosines, -k)[-k])
    best = best[np.argsort(-cosines[best], kind="stable")[:k]]
    return best, cosines[best]
