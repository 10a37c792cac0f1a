"""Holding events out, and scoring embeddings on them."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.matrices import contains, entry_keys, entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph

LIST_LENGTH = 20
SCORES_PER_CHECK = 20_000_000  # users × items; beyond this, a sample of the users is scored
FEWEST_USERS = 1500  # in such a sample
FEWEST_PAIRS = 300  # with fewer to validate on, the score is mostly noise


def list_hits(lists: np.ndarray, hidden: sp.csr_array) -> np.ndarray:
    """Whether each item of `lists` (rows, k) is in the same row of `hidden`. −1 is an empty place."""
    keys = np.arange(len(lists))[:, None] * hidden.shape[1] + lists
    return np.asarray(contains(entry_keys(hidden), keys) & (lists >= 0))


def ndcg(hits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each row of `hits` (rows, k), which had `counts` items to find, at least one."""
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return np.asarray(hits @ discounts / np.cumsum(discounts)[np.minimum(counts, len(discounts)) - 1])


class ValidationScore:
    """NDCG of the `hidden` pairs in lists by dot product of the `allowed` items, without the `seen` pairs."""

    def __init__(self, seen: sp.csr_array, hidden: sp.csr_array, allowed: np.ndarray, seed: int) -> None:
        users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(hidden.indptr)))
        self.users = np.sort(users[: max(SCORES_PER_CHECK // int(allowed.sum()), FEWEST_USERS)])
        self.seen, self.hidden, self.allowed = seen[self.users], hidden[self.users], allowed

    def by_user(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """`users` has a row for each of `self.users`."""
        top, _ = DotProductIndex(items).top(users, LIST_LENGTH, self.seen, self.allowed)
        return ndcg(list_hits(top, self.hidden), np.diff(self.hidden.indptr))

    def __call__(self, users: np.ndarray, items: np.ndarray) -> float:
        return float(self.by_user(users[self.users], items).mean())


def validation_score(
    graph: MultiplexGraph, wanted: np.ndarray, hidden: sp.csr_array, seed: int
) -> ValidationScore | None:
    """On the `hidden` pairs that are new and whose ends have events in `graph`; None if they are too few."""
    seen, (users, items) = graph.pairs_of(wanted), graph.active
    findable = users[entry_rows(hidden)] & items[hidden.indices]
    hidden = keep_entries(hidden, findable & ~contains(entry_keys(seen), entry_keys(hidden)))
    if min(hidden.nnz, seen.nnz) < FEWEST_PAIRS:
        return None
    return ValidationScore(seen, hidden, items, seed)
