"""From a method's scores to its lists, and from lists to each user's recall and NDCG."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.validation import list_hits, ndcg
from dualhgcn_np.evaluation.questions import ANY, NEW, REPEATS, Answers, Questions
from dualhgcn_np.graph.matrices import contains, entry_rows
from dualhgcn_np.kernels.vectors import padded

BATCH = padded(32)  # users whose rows of scores are held at once
GROUP = 32  # columns, in `best_columns`

Scorer = Callable[[np.ndarray], np.ndarray]  # up to BATCH users → a new array of scores, (users, items)


def answers_by_scores(questions: Questions, scorer: Scorer, links: bool = False) -> Answers:
    """Lists of each scope. With `links`, a pair's score is also its one feature."""
    split, k, (users, items) = questions.split, questions.k, questions.pairs
    listed = questions.users if questions.hidden else questions.users[:0]
    asked = np.union1d(users, listed) if links else listed
    features = np.empty((len(users), 1)) if links else None
    parts: dict[str, list[np.ndarray]] = {scope: [] for scope in questions.scopes}
    for start in range(0, len(asked), BATCH):
        batch = asked[start : start + BATCH]
        rows = scorer(batch)
        if features is not None:
            part = slice(*np.searchsorted(users, [batch[0], batch[-1] + 1]))
            features[part, 0] = rows[np.searchsorted(batch, users[part]), items[part]]
            rows, batch = rows[contains(listed, batch)], batch[contains(listed, batch)]
        had = split.had[batch]
        rows[split.avoided[batch].nonzero()] = -np.inf
        if ANY in parts:
            parts[ANY].append(best_columns(rows, k))
        if REPEATS in parts:
            parts[REPEATS].append(best_entries(had, rows[entry_rows(had), had.indices], k))
        if NEW in parts:
            rows[entry_rows(had), had.indices] = -np.inf
            parts[NEW].append(best_columns(rows, k))
    return Answers({scope: np.concatenate(lists) for scope, lists in parts.items()}, features)


def best_columns(scores: np.ndarray, k: int) -> np.ndarray:
    """(rows, k), best first, with −1 in place of a column that scores −∞."""
    (n_rows, n), rows = scores.shape, np.arange(len(scores))[:, None]
    columns, groups = np.broadcast_to(np.arange(n), scores.shape), n // GROUP
    if groups > k:  # the best lie in the k groups of highest maximum, which is far quicker to find
        maxima = scores[:, : GROUP * groups].reshape(n_rows, GROUP, groups).max(axis=1)
        members = np.argpartition(maxima, -k)[:, -k:, None] + groups * np.arange(GROUP)
        columns = np.hstack([members.reshape(n_rows, k * GROUP), columns[:, GROUP * groups :]])
    best = columns[rows, np.argpartition(scores[rows, columns], -k)[:, -k:]]
    best = best[rows, np.argsort(-scores[rows, best], kind="stable")]
    return np.where(scores[rows, best] > -np.inf, best, -1)


def best_entries(matrix: sp.csr_array, scores: np.ndarray, k: int) -> np.ndarray:
    """As `best_columns`, among the entries of `matrix` alone. `scores` stand beside its indices."""
    rows = entry_rows(matrix)
    order, places = np.lexsort((-scores, rows)), np.arange(len(rows)) - matrix.indptr[rows]
    kept = (places < k) & (scores[order] > -np.inf)
    best = np.full((matrix.shape[0], k), -1)
    best[rows[kept], places[kept]] = matrix.indices[order[kept]]
    return best


def list_metrics(lists: np.ndarray, hidden: sp.csr_array) -> dict[str, np.ndarray]:
    """A value for each row that has a hidden pair. Recall is the share of them that its list holds."""
    counts = np.diff(hidden.indptr)
    hits, counts = list_hits(lists, hidden)[counts > 0], counts[counts > 0]
    return {"recall": hits.sum(axis=1) / counts, "ndcg": ndcg(hits, counts)}
