"""The ranker's training lists: a user's hidden items beside a weighted sample of all the others."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.matrices import entry_keys, entry_rows
from dualhgcn_np.nn.ranker import Lists, score
from dualhgcn_np.ranking.candidates import CandidateSource
from dualhgcn_np.ranking.features import Queries
from dualhgcn_np.ranking.walks import Rows

POSITIVES = 16  # the most for one list
FROM_CATALOGUE = 4
NEGATIVES = 32
USERS_PER_BATCH = 256
FLATTEN = 0.5


def training_lists(
    source: CandidateSource,
    queries: Queries,
    hidden: sp.csr_array,
    excluded_bits: int,
    guide: np.ndarray,
    rng: np.random.Generator,
) -> Lists:
    """One list for each query, whose row of `hidden` holds its positives.

    A candidate is kept as a negative with a chance that grows with its score by the `guide` weights. A few
    items drawn evenly stand for those that are no candidate, so that the ranker can score any pair.
    """
    n, n_items = hidden.shape
    first = np.full((n, POSITIVES + FROM_CATALOGUE), -1, np.int32)
    owner = entry_rows(hidden)
    place = np.arange(hidden.nnz) - hidden.indptr[owner]
    shuffled = hidden.indices[np.lexsort((rng.random(hidden.nnz), owner))]
    first[owner[place < POSITIVES], place[place < POSITIVES]] = shuffled[place < POSITIVES]
    positives = np.minimum(np.diff(hidden.indptr), POSITIVES).astype(np.int64)

    described = source.describe(queries, excluded_bits)
    live = described.items >= 0
    owner = np.repeat(np.arange(n), np.diff(described.starts))
    keys = owner * n_items + described.items
    drawn = rng.integers(n_items, size=(n, FROM_CATALOGUE))
    excluded = queries.rows.having(excluded_bits)
    known = np.concatenate([entry_keys(hidden), np.repeat(np.arange(n), np.diff(excluded.indptr)) * n_items + excluded.indices])
    taken = np.isin(np.arange(n)[:, None] * n_items + drawn, np.concatenate([known, keys[live]]))
    first[:, POSITIVES:] = np.where(taken, -1, drawn)
    extra = source.features.describe(queries, (np.arange(n + 1) * first.shape[1], first.ravel()))

    scores = score(guide, described.x, described.starts, described.stops).astype(float)
    live &= ~np.isin(keys, known)
    appeal = np.exp(FLATTEN * np.clip(scores, -60, 60)) * live
    chances = np.minimum(1, NEGATIVES * appeal / np.maximum(np.bincount(owner, appeal, n), 1e-300)[owner])
    kept = np.flatnonzero(rng.random(len(chances)) < chances)

    extra_rows = np.flatnonzero(extra.items >= 0)
    owners = np.concatenate([extra_rows // first.shape[1], owner[kept]])
    sizes = np.bincount(owners, minlength=n)
    usable = sizes > positives
    order = np.argsort(owners, kind="stable")
    order = order[usable[owners[order]]]
    offsets = np.concatenate([np.full(len(extra_rows), np.log(n_items / FROM_CATALOGUE)), -np.log(chances[kept])])
    return Lists(
        np.concatenate([extra.x[extra_rows], described.x[kept]])[order],
        offsets[order].astype(np.float32),
        np.concatenate([[0], np.cumsum(sizes[usable])]),
        positives[usable],
    ), np.flatnonzero(usable)


def joined(parts: list[Lists]) -> Lists:
    """Empties `parts` as it goes, so that the rows are never held twice."""
    sizes = np.concatenate([np.diff(part.bounds) for part in parts])
    offsets, positives = (np.concatenate([part[field] for part in parts]) for field in (1, 3))
    x, stop = np.empty((len(offsets), parts[0].x.shape[1]), np.float32), len(offsets)
    while parts:
        rows = parts.pop().x
        x[stop - len(rows) : stop], stop = rows, stop - len(rows)
    return Lists(x, offsets, np.concatenate([[0], np.cumsum(sizes)]), positives)
