"""The logistic loss on pairs of rows of one matrix, fused with its gradient."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.dense import four_rows, load_tile, look_up
from dualhgcn_np.kernels.matrices import add_to, clear
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import exp, log, relu, total, totals, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, lanes, load, prefetch, put, put_lanes, splat, store

BATCH = 128  # pairs whose rows stay in the first-level cache from their scores to their gradient


class Pairs(NamedTuple):
    """They cost weight · Σ softplus(sign · z[row]·z[column])."""

    indptr: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    sign: float
    weight: float
    slopes: np.ndarray  # ∂cost/∂(z[row]·z[column]), which the kernel sets


@inline
def _score(pairs: Pairs, first: int, end: int, z: np.ndarray, scores: np.ndarray) -> None:
    """scores[pair − first] = z[row]·z[column]. The last vector is filled with scores that cost nothing."""
    for pair in range(first, end, 4):
        four = four_rows(pair, end)
        rows, others = look_up(pairs.rows, four), look_up(pairs.columns, four)
        a = b = c = d = splat(z, 0)
        for column in range(0, z.shape[1], LANES):
            x, y = load_tile(z, rows, column), load_tile(z, others, column)
            a, b, c, d = a + x[0] * y[0], b + x[1] * y[1], c + x[2] * y[2], d + x[3] * y[3]
        put_lanes(scores, 0, pair - first, totals((a, b, c, d)))
    store(scores, 0, end - first, splat(z, -pairs.sign * np.inf))


@inline
def _cost_and_slopes(pairs: Pairs, count: int, slopes: np.ndarray) -> float:
    """With t = sign · score: softplus(t) = max(t, 0) + log(1 + e^−|t|), and its slope is σ(t)."""
    linear, factors, one = splat(slopes, 0), splat(slopes, 1), splat(slopes, 1)
    for i in range(0, count, lanes(slopes)):
        t = splat(slopes, pairs.sign) * load(slopes, 0, i)
        small = exp(-abs(t))
        linear, factors = linear + relu(t), factors * (one + small)
        sigma = where_positive(t, one, small) / (one + small)
        store(slopes, 0, i, splat(slopes, pairs.weight * pairs.sign) * sigma)
    return pairs.weight * total(linear + log(factors))


@inline
def _add_to_rows(pairs: Pairs, first: int, count: int, z: np.ndarray, d_z: np.ndarray) -> None:
    """d_z[row] += slope · z[column]"""
    for column in range(0, z.shape[1], LANES):
        row, sums = at(pairs.rows, first), splat(z, 0)
        for pair in range(first, first + count):
            prefetch(z, at(pairs.columns, min(pair + BATCH, len(pairs.columns) - 1)), column)
            if at(pairs.rows, pair) != row:
                add_to(d_z, row, column, sums)
                row, sums = at(pairs.rows, pair), splat(z, 0)
            sums += splat(z, at(pairs.slopes, pair)) * load(z, at(pairs.columns, pair), column)
        add_to(d_z, row, column, sums)


@threaded
def logistic_pairs(
    block: int,
    worker: int,
    bounds: np.ndarray,
    terms: tuple[Pairs, ...],
    z: np.ndarray,
    scratch: np.ndarray,
    costs: np.ndarray,
    d_z: np.ndarray,
) -> None:
    """For the rows bounds[block] : bounds[block + 1], sets costs[block, term], the slopes S, and d_z = S·Z.

    `scratch` is (workers, BATCH + LANES).
    """
    slopes = scratch[worker:]
    clear(d_z[at(bounds, block) : at(bounds, block + 1)])
    for term, pairs in enumerate(terms):
        cost, end = 0.0, at(pairs.indptr, at(bounds, block + 1))
        for first in range(at(pairs.indptr, at(bounds, block)), end, BATCH):
            count = min(BATCH, end - first)
            _score(pairs, first, first + count, z, slopes)
            cost += _cost_and_slopes(pairs, count, slopes)
            for i in range(count):
                put(pairs.slopes, first + i, slopes[0, np.uint64(i)])
            _add_to_rows(pairs, first, count, z, d_z)
        costs[block, term] = cost
