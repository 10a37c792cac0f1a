"""Which items a list may hold, and the best of them by embedding."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.ranking.features import Described, PairFeatures, Queries

EMBEDDING_CANDIDATES = 64
SEARCHED_ITEMS = 16_384  # so that no step grows as users × items; only walks reach the less popular ones


class CandidateSource:
    """Proposes, among the `allowed` items: the best by embedding, the user's own, and the walks' best."""

    def __init__(
        self,
        features: PairFeatures,
        item_embeddings: np.ndarray,
        allowed: np.ndarray | None = None,
        k: int = 0,
        bounded: bool = True,
    ) -> None:
        """`allowed` has a bool for each item. Lists can be filled to `k`, if that many are left."""
        self.features, self.count = features, max(k, EMBEDDING_CANDIDATES)
        self._scales = features.item_scales if allowed is None else features.item_scales * allowed
        items = np.flatnonzero(self._scales)
        popular = items[np.argsort(-features.item_logs[items], kind="stable")]
        self.searches_all = not bounded or len(items) <= SEARCHED_ITEMS
        self._index = DotProductIndex(item_embeddings, popular[: SEARCHED_ITEMS if bounded else None])

    def describe(self, queries: Queries, excluded_bits: int) -> Described:
        best, _ = self._index.top(queries.embeddings, self.count, queries.rows.having(excluded_bits))
        given = np.arange(len(best) + 1) * best.shape[1], best.ravel()
        return self.features.describe(queries, given, excluded_bits, self._scales)
