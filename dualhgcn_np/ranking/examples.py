"""The ranker's training lists: a user's hidden items beside a weighted sample of the other candidates."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.nn.ranker import Lists, score
from dualhgcn_np.ranking.candidates import CandidateSource
from dualhgcn_np.ranking.features import Queries

POSITIVES = 16  # about the most for one list
NEGATIVES = 32
FLATTEN = 0.5
USER_POWER = 0.75


def training_lists(
    source: CandidateSource,
    queries: Queries,
    hidden: sp.csr_array,
    excluded_bits: int,
    guide: np.ndarray,
    rng: np.random.Generator,
) -> Lists:
    """A list for each query that has among its candidates both an item of its row of `hidden`, and another.

    A negative is kept with a chance that grows with its score by the `guide` weights. Every row's offset is
    −log of that chance, a positive's too, which keeps the sampled softmax unbiased. Lists are judged user by
    user, so a busy user's positives each weigh less.
    """
    n, n_items = hidden.shape
    described = source.describe(queries, excluded_bits)
    rows = np.flatnonzero(described.items >= 0)
    owner = np.repeat(np.arange(n), described.stops - described.starts[:-1])
    positive = contains(entry_keys(hidden), owner * n_items + described.items[rows])

    scores = score(guide, described.x, described.starts, described.stops)[rows]
    appeal = np.exp(FLATTEN * scores.clip(-60, 60), dtype=float)
    chances = np.minimum(1, NEGATIVES * appeal / np.bincount(owner, appeal, n)[owner])
    thinning = np.maximum(np.bincount(owner[positive], minlength=n) / POSITIVES, 1)
    kept = np.flatnonzero(rng.random(len(rows)) < np.where(positive, 1 / thinning[owner], chances))

    sizes, positives = (np.bincount(owner[part], minlength=n) for part in (kept, kept[positive[kept]]))
    usable = (positives > 0) & (positives < sizes)
    kept = kept[usable[owner[kept]]]
    kept = kept[np.argsort(2 * owner[kept] + ~positive[kept], kind="stable")]
    weights = thinning * (np.diff(queries.rows.having(excluded_bits).indptr) + 1.0) ** -USER_POWER
    return Lists(
        described.x[rows[kept]],
        -np.log(chances[kept]).astype(np.float32),
        np.concatenate([[0], np.cumsum(sizes[usable])]),
        positives[usable],
        weights[usable],
    )


def joined(parts: list[Lists]) -> Lists:
    """Empties `parts` as it goes, so that the rows are never held twice."""
    _, offsets, _, positives, weights = zip(*(part._replace(x=part.offsets) for part in parts), strict=True)
    bounds = np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)]))
    x, stop = np.empty((bounds[-1], parts[0].x.shape[1]), np.float32), bounds[-1]
    while parts:
        rows = parts.pop().x
        x[stop - len(rows) : stop], stop = rows, stop - len(rows)
    return Lists(x, np.concatenate(offsets), bounds, np.concatenate(positives), np.concatenate(weights))
