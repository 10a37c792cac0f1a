"""Which items a list may hold, and the best of them by embedding."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.ranking.features import Described, PairFeatures, Queries

EMBEDDING_CANDIDATES = 64
SEARCHED_ITEMS = 16_384  # so that no step grows as users × items; only walks reach the less popular ones


class CandidateSource:
    """Proposes, among the `allowed` items: the best by embedding, the user's own, and the walks' best."""

    def __init__(
        self, features: PairFeatures, item_embeddings: np.ndarray, allowed: np.ndarray | None = None, k: int = 0
    ) -> None:
        """`allowed` has a bool for each item. Lists can be filled to `k` wherever that many items are left."""
        self.features, self.count = features, max(k, EMBEDDING_CANDIDATES)
        self._scales = features.item_scales if allowed is None else features.item_scales * allowed
        items = np.flatnonzero(self._scales)
        popular = items[np.argsort(-features.item_logs[items], kind="stable")]
        self._index = DotProductIndex(item_embeddings, popular[: max(SEARCHED_ITEMS, 4 * k)])

    def by_embedding(self, queries: Queries, excluded_bits: int) -> np.ndarray:
        return self._index.top(queries.embeddings, self.count, queries.rows.having(excluded_bits))[0]

    def describe(self, queries: Queries, excluded_bits: int, first: np.ndarray | None = None) -> Described:
        """Each query's candidates, after the distinct items of its row of `first` (queries, any)."""
        given = self.by_embedding(queries, excluded_bits)
        if first is not None:
            given = np.hstack([first, given])
        indptr = np.arange(len(given) + 1) * given.shape[1]
        return self.features.describe(queries, (indptr, given.ravel()), excluded_bits, self._scales)
