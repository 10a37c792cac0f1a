"""A network with one hidden layer that scores lists of rows, and its softmax loss fused with the gradient.

`weights` is (features + 2, hidden): the matrix W, then the bias b, then the output weights v.

    score(x) = (x·W + b)₀ + Σₕ vₕ · ReLU(x·W + b)ₕ

Unit 0 thus doubles as a linear term.
"""

import math

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, store_tile
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, load, put, relu, splat, store, total, where_positive


@inline
def _forward(x: np.ndarray, weights: np.ndarray, hidden: np.ndarray, scores: np.ndarray) -> None:
    depth, width = x.shape[1], weights.shape[1]
    for column in range(0, width, LANES):
        bias = load(weights, depth, column)
        for row in range(0, len(x), 4):
            rows = four_rows(row, len(x))
            store_tile(
                hidden,
                rows,
                column,
                add_product((bias, bias, bias, bias), x, rows, weights, 0, column, depth),
            )
    for row in range(len(x)):
        terms = splat(x, 0)
        for column in range(0, width, LANES):
            terms += load(weights, depth + 1, column) * relu(load(hidden, row, column))
        put(scores, row, total(terms) + hidden[np.uint64(row), 0])


@threaded
def score_lists(
    block: int,
    worker: int,
    starts: np.ndarray,
    stops: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[r] = score(x[r]), for the rows starts[block] : stops[block]."""
    hidden = np.empty((64, weights.shape[1]), x.dtype)
    for first in range(starts[block], stops[block], 64):
        _forward(x[first : min(first + 64, stops[block])], weights, hidden, out[first:])


@threaded
def softmax_lists(
    block: int,
    worker: int,
    cuts: np.ndarray,
    lists: np.ndarray,
    bounds: np.ndarray,
    positives: np.ndarray,
    list_weights: np.ndarray,
    x: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    anchor: float,
    losses: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """List n has the rows bounds[n] : bounds[n + 1]: first its positives[n] positives p, then negatives.

    With Z = Σ exp(score + offset) over its negatives, the lists n = lists[cuts[block] : cuts[block + 1]] give

        losses[block] = Σₙ list_weights[n] · Σₚ ( log(1 + Z / exp(score(p) + offset(p))) + anchor·log²Z )

    and gradients[block], of the shape of `weights`.
    """
    depth, width, zero, loss = x.shape[1], weights.shape[1], splat(x, 0), 0.0
    sums = gradients[block]
    sums.fill(0)
    for n in lists[cuts[block] : cuts[block + 1]]:
        rows, offset, weight = x[bounds[n] : bounds[n + 1]], offsets[bounds[n] :], list_weights[n]
        hidden, slopes = np.empty((len(rows), width), x.dtype), np.empty(len(rows), x.dtype)
        _forward(rows, weights, hidden, slopes)
        peak, mass = -np.inf, 0.0
        for row in range(positives[n], len(rows)):
            peak = max(peak, at(slopes, row) + at(offset, row))
        for row in range(positives[n], len(rows)):
            put(slopes, row, math.exp(at(slopes, row) + at(offset, row) - peak))
            mass += at(slopes, row)
        log_z, pull = peak + math.log(mass), 0.0
        for row in range(positives[n]):
            gap = log_z - at(slopes, row) - at(offset, row)
            small = math.exp(-abs(gap))
            loss += weight * (max(gap, 0) + math.log(1 + small) + anchor * log_z**2)
            slope = weight * (1 if gap > 0 else small) / (1 + small)
            put(slopes, row, -slope)
            pull += slope + weight * 2 * anchor * log_z
        for row in range(positives[n], len(rows)):
            put(slopes, row, at(slopes, row) * pull / mass if at(slopes, row) > 1e-12 else 0)

        for column in range(0, width, LANES):
            output, d_bias, d_output = (
                load(weights, depth + 1, column),
                load(sums, depth, column),
                load(sums, depth + 1, column),
            )
            for row in range(len(rows)):
                slope, unit = splat(x, at(slopes, row)), load(hidden, row, column)
                d_output += slope * relu(unit)
                d_unit = where_positive(unit, slope * output, zero)
                store(hidden, row, column, d_unit)
                d_bias += d_unit
            store(sums, depth, column, d_bias)
            store(sums, depth + 1, column, d_output)
        for row in range(len(rows)):
            hidden[row, 0] += at(slopes, row)
            sums[depth, 0] += at(slopes, row)
        add_outer_products(rows, np.arange(len(rows)), hidden, range(len(rows)), sums[:depth])
    losses[block] = loss
