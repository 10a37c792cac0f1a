"""A network with one hidden layer that scores lists of rows, and its softmax loss fused with the gradient.

`weights` is (features + 2, hidden): the matrix W, then the bias b, then the output weights v.

    score(x) = (x·W + b)₀ + Σₕ vₕ · ReLU(x·W + b)ₕ

Unit 0 thus doubles as a linear term.
"""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, store_tile
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import relu, total, where_positive
from dualhgcn_np.kernels.vectors import LANES, at, load, put, splat, store


class Inputs(NamedTuple):
    """Row r is blocks[0, r, : widths[0]], then blocks[1, r, : widths[1]], and so on."""

    blocks: np.ndarray
    widths: np.ndarray


class Lists(NamedTuple):
    """List n has the rows bounds[n] : bounds[n + 1] of x: positives[n] positives, then at least one negative.

    A row stands for exp(offset) items, and each positive of list n counts weights[n] times.
    """

    x: np.ndarray
    offsets: np.ndarray
    bounds: np.ndarray
    positives: np.ndarray
    weights: np.ndarray
    anchors: np.ndarray


ROWS_PER_BLOCK = 512


@inline
def _output(weights: np.ndarray, hidden: np.ndarray, row: int) -> float:
    terms = splat(weights, 0)
    for column in range(0, weights.shape[1], LANES):
        terms += load(weights, len(weights) - 1, column) * relu(load(hidden, row, column))
    return total(terms) + hidden[np.uint64(row), 0]


@threaded
def score_rows(block: int, worker: int, x: Inputs, weights: np.ndarray, out: np.ndarray) -> None:
    """out[r] = score(x[r])"""
    stop, hidden = min((block + 1) * ROWS_PER_BLOCK, len(out)), np.empty((4, weights.shape[1]), weights.dtype)
    for row in range(block * ROWS_PER_BLOCK, stop, 4):
        rows = four_rows(row, stop)
        for column in range(0, weights.shape[1], LANES):
            bias, top = load(weights, len(weights) - 2, column), 0
            tile = bias, bias, bias, bias
            for part in range(len(x.widths)):
                tile = add_product(tile, x.blocks[part], rows, weights, top, column, at(x.widths, part))
                top += at(x.widths, part)
            store_tile(hidden, (0, 1, 2, 3), column, tile)
        for i in range(min(4, stop - row)):
            put(out, row + i, _output(weights, hidden, i))


@threaded
def softmax_lists(
    block: int,
    worker: int,
    batches: np.ndarray,
    lists: Lists,
    weights: np.ndarray,
    losses: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """With Z = Σ exp(score + offset) over a list's negatives, the lists n of batches[block] give

        losses[block] = Σₙ weights[n] · Σₚ ( log(1 + Z / exp(score(p) + offset(p))) + anchors[n]·log²Z )

    over their positives p, and gradients[block], of the shape of `weights`.
    """
    x, offsets, bounds, positives, list_weights, anchors = lists
    depth, width, zero, loss = x.shape[1], weights.shape[1], splat(x, 0), 0.0
    sums = gradients[block]
    sums.fill(0)
    for n in batches[block]:
        rows, offset, weight = x[bounds[n] : bounds[n + 1]], offsets[bounds[n] :], list_weights[n]
        hidden, slopes = np.empty((len(rows), width), x.dtype), np.empty(len(rows), x.dtype)
        for column in range(0, width, LANES):
            bias = load(weights, depth, column)
            for row in range(0, len(rows), 4):
                four = four_rows(row, len(rows))
                store_tile(
                    hidden,
                    four,
                    column,
                    add_product((bias, bias, bias, bias), rows, four, weights, 0, column, depth),
                )
        for row in range(len(rows)):
            put(slopes, row, _output(weights, hidden, row))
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
            loss += weight * (max(gap, 0) + math.log(1 + small) + anchors[n] * log_z**2)
            slope = weight * (1 if gap > 0 else small) / (1 + small)
            put(slopes, row, -slope)
            pull += slope + weight * 2 * anchors[n] * log_z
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
