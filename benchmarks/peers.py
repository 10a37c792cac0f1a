"""Other recommenders. Each yields, for every setting of a small grid, a function from users to all scores."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Task
from benchmarks.tables import timed
from dualhgcn_np import MultiplexGraph

EASE_MAX_ITEMS = 13_000
ALS_GRID = (32, 30, 30), (128, 30, 10), (128, 100, 30), (128, 30, 3)  # width, ridge, alpha
SAME_WIDTH_GRID = tuple(product([64], [10, 30, 100], [3, 10, 30]))

Scorer = Callable[[np.ndarray], np.ndarray]


def popularity(task: Task) -> Iterator[Scorer]:
    counts = task.seen.sum(axis=0)
    yield lambda users: np.tile(counts, (len(users), 1))


def funnel(task: Task) -> Iterator[Scorer]:
    """With a target: what the user has touched, the strongest type first, then by the item's conversion."""
    if task.target is None:
        return
    done = task.seen
    others = [m for name, m in zip(task.train.types, task.train.matrices, strict=True) if name != task.target]
    others.sort(key=lambda m: (m * done).sum() / m.sum())
    strength = sum(2**place * touched for place, touched in enumerate(others))
    for prior in (1, 20):
        conversion = done.sum(axis=0) / (task.train.pairs.sum(axis=0) + prior)
        yield lambda users, conversion=conversion: strength[users].toarray() + conversion


def diffusion(task: Task) -> Iterator[Scorer]:
    """Decayed walks over the normalized graph, times a power of the item's degree."""
    rows, columns = (np.maximum(task.train.pairs.sum(axis=axis), 1) for axis in (1, 0))
    walk = (sp.diags_array(rows**-0.5) @ task.train.pairs @ sp.diags_array(columns**-0.5)).tocsr()
    back = walk.T.tocsr()
    for steps, power in ((1, 0.0), (1, 0.25), (6, 0.25)):

        def scorer(users: np.ndarray, steps: int = steps, power: float = power) -> np.ndarray:
            total = state = walk[users].T.toarray()
            for _ in range(steps):
                state = 0.8 * (back @ (walk @ state))
                total = total + state
            return total.T * columns**power + 1e-9 * columns

        yield scorer


def ease_weights(pairs: Any, ridge: float) -> np.ndarray:
    """Steck, 2019. It inverts an items × items matrix, so it is left out for large catalogues."""
    gram = (pairs.T @ pairs + ridge * sp.eye_array(pairs.shape[1], dtype=np.float32)).toarray()
    weights = scipy.linalg.inv(gram, overwrite_a=True)
    weights = np.ascontiguousarray(weights / -np.diag(weights))
    np.fill_diagonal(weights, 0)
    return weights


def ease(task: Task) -> Iterator[Scorer]:
    pairs = task.train.pairs
    for ridge in (30, 300) if pairs.shape[1] <= EASE_MAX_ITEMS else ():
        weights = ease_weights(pairs, ridge)
        yield lambda users, weights=weights: pairs[users] @ weights


def event_counts(graph: MultiplexGraph, weights: np.ndarray | None = None) -> sp.csr_matrix:
    """(users, items): the number of each pair's events, or the sum of their weights."""
    weights = np.ones(graph.n_events) if weights is None else weights
    where = graph.events.users, graph.events.items
    return sp.csr_matrix((weights, where), (graph.n_users, graph.n_items), np.float32)


def fit_als(
    counts: sp.csr_matrix, width: int = 64, ridge: float = 30, alpha: float = 10, iterations: int = 15
):
    from implicit.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(width, ridge, alpha, iterations=iterations, random_state=0)
        model.fit(counts, show_progress=False)
    return model


def als_lists(model: Any, counts: sp.csr_matrix, users: np.ndarray, k: int = 10) -> tuple[np.ndarray, float]:
    """implicit's own batch lists and their seconds, with BLAS on one thread or all, whichever is quicker."""

    def run(threads: int | None, users: np.ndarray) -> tuple[np.ndarray, float]:
        with threadpool_limits(threads, "blas"):
            return timed(lambda: model.recommend(users, counts[users], N=k)[0])

    return run(min((None, 1), key=lambda threads: run(threads, users[:1000])[1]), users)


def als(task: Task, grid: Iterable[tuple[int, int, int]] = ALS_GRID) -> Iterator[Scorer]:
    for settings in grid:
        model = fit_als(event_counts(task.train), *settings)
        yield lambda users, model=model: model.user_factors[users] @ model.item_factors.T


PEERS = popularity, funnel, diffusion, ease, als


def top_items(task: Task, scorer: Scorer) -> np.ndarray:
    """Ties go to the lower item."""
    seen = task.seen
    top = np.full((seen.shape[0], task.k), -1)
    for users in np.array_split(np.arange(len(top)), len(top) // 256 + 1):
        scores = np.array(scorer(users), np.float32, order="C")
        scores[seen[users].nonzero()] = -np.inf
        for user, row in zip(users, scores, strict=True):
            best = np.flatnonzero((row >= np.partition(row, -task.k)[-task.k]) & (row > -np.inf))
            best = best[np.argsort(-row[best], kind="stable")[: task.k]]
            top[user, : len(best)] = best
    return top


def best_of(task: Task, grid: Iterator[Scorer]) -> tuple[float, float, float] | None:
    """Recall, NDCG and seconds of the setting that is best on the test pairs, which favours the peer."""
    results, start = [], time.perf_counter()
    for scorer in grid:
        top = top_items(task, scorer)
        seconds = time.perf_counter() - start
        results.append((*task.scores(top), seconds))
        start = time.perf_counter()
    return max(results, key=lambda result: result[1], default=None)
