"""A softmax of each positive pair against negatives that all rows share, fused with its gradient."""

import math

import numpy as np

from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.sparse import dot, multiply_rows
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, exp, largest, load, maximum, put, splat, store, total

CHUNK = 32  # rows whose logits are held at once
NEVER = -1e30  # the logit of something that is no negative


@threaded
def shared_softmax(
    block: int,
    worker: int,
    cuts: np.ndarray,
    active: np.ndarray,
    weights: np.ndarray,
    known: tuple[np.ndarray, np.ndarray],
    positives: tuple[np.ndarray, np.ndarray, np.ndarray],
    x: np.ndarray,
    y: np.ndarray,
    negatives: np.ndarray,
    transposed: np.ndarray,
    offsets: np.ndarray,
    slots: np.ndarray,
    scratch: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    d_x: np.ndarray,
    d_negatives: np.ndarray,
) -> None:
    """For each r of active[cuts[block] : cuts[block + 1]], with Z = Σₙ exp(x[r]·negatives[n] + offsets[n]):

        losses[block] = Σᵣ weights[r] · Σₚ log(1 + Z / exp(x[r]·y[p]))

    p runs over row r of `positives` (starts, stops, indices). Z leaves out the negatives slots[c] for
    the columns c in row r of `known` (indptr, indices); a column that is no negative has a spare slot.
    Sets slopes[entry] = ∂L/∂(x[r]·y[p]), d_x[r], and d_negatives[block], which is transposed.

    negatives (m, width); transposed (width, m); offsets (1, m); scratch (workers, CHUNK, m + LANES).
    """
    starts, stops, indices = positives
    logits, sums, m = scratch[worker], d_negatives[block], len(negatives)
    zero, loss = splat(x, 0), 0.0
    for row in range(len(sums)):
        for column in range(0, m, LANES):
            store(sums, row, column, zero)
    for first in range(cuts[block], cuts[block + 1], CHUNK):
        chunk = active[first : min(first + CHUNK, cuts[block + 1])]
        for column in range(0, m, LANES):
            offset = load(offsets, 0, column)
            for i in range(0, len(chunk), 4):
                places = four_rows(i, len(chunk))
                tile = add_product(
                    (offset, offset, offset, offset),
                    x,
                    look_up(chunk, places),
                    transposed,
                    0,
                    column,
                    x.shape[1],
                )
                store_tile(logits, places, column, tile)
        for i, row in enumerate(chunk):
            own = logits[i]
            for entry in range(at(known[0], row), at(known[0], row + 1)):
                put(own, at(slots, at(known[1], entry)), NEVER)
            top = load(logits, i, 0)
            for column in range(LANES, m, LANES):
                top = maximum(top, load(logits, i, column))
            peak, mass = largest(top), zero
            for column in range(0, m, LANES):
                term = exp(load(logits, i, column) - splat(x, peak))
                store(logits, i, column, term)
                mass += term
            log_z, pull = peak + math.log(total(mass)), 0.0
            for entry in range(at(starts, row), at(stops, row)):
                gap = log_z - dot(x, row, y, at(indices, entry))
                small = math.exp(-abs(gap))
                loss += weights[row] * (max(gap, 0) + math.log(1 + small))
                slope = weights[row] * (1 if gap > 0 else small) / (1 + small)
                put(slopes, entry, -slope)
                pull += slope
            share = splat(x, pull / total(mass))
            for column in range(0, m, LANES):
                store(logits, i, column, share * load(logits, i, column))
        for column in range(0, x.shape[1], LANES):
            for i in range(0, len(chunk), 4):
                places = four_rows(i, len(chunk))
                tile = add_product((zero, zero, zero, zero), logits, places, negatives, 0, column, m)
                store_tile(d_x, look_up(chunk, places), column, tile)
        for row in chunk:
            multiply_rows(row, row + 1, starts, stops, indices, slopes, y, d_x, d_x)
        add_outer_products(x, chunk, logits, 0, sums)
    losses[block] = loss
