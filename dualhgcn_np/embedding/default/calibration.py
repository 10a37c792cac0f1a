"""The few numbers that held-out pairs choose better than the loss does."""

from itertools import product

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.embedding.validation import LIST_LENGTH, ValidationScore, list_hits, ndcg

DAMPINGS = 1.0, 0.8, 0.6, 0.4, 0.2, 0.0, 1.25, 1.5
TRENDS = 0.0, 0.25, 0.5, 1.0, 2.0
FADINGS = (0.0, 0.0), (0.5, 0.5), (1.0, 1.0)
SHORTLIST = 100
MARGIN = 1.0  # standard errors


def clearly_best(scores: list[np.ndarray]) -> int:
    """Each array has a score for each user. The first stands unless another is ahead by more than noise."""
    gains = np.array(scores) - scores[0]
    return int((gains.mean(axis=1) - MARGIN * gains.std(axis=1) / np.sqrt(gains.shape[1])).argmax())


def best_biases(
    score: ValidationScore, users: np.ndarray, items: np.ndarray, terms: np.ndarray, current: np.ndarray
) -> np.ndarray:
    """The weights of the items' two bias `terms` (2, items), of which `items` holds the `current` mix.

    One search gives each of the `users`, those of `score`, a shortlist, which each choice only reorders.
    """
    choices = np.array([current, *product(DAMPINGS, TRENDS if terms[1].any() else [current[1]])])
    top, scores = DotProductIndex(items).top(users, SHORTLIST, score.seen, score.allowed)
    hits, counts = list_hits(top, score.hidden), np.diff(score.hidden.indptr)
    useful = hits.any(axis=1)
    hits, scores, listed = hits[useful], scores[useful], terms[:, top[useful]]
    results = []
    for change in (choices - current).astype(scores.dtype):
        order = np.argsort(-(scores + change[0] * listed[0] + change[1] * listed[1]), axis=1)[:, :LIST_LENGTH]
        results.append(np.zeros(len(top)))
        results[-1][useful] = ndcg(np.take_along_axis(hits, order, axis=1), counts[useful])
    return np.asarray(choices[clearly_best(results)])
