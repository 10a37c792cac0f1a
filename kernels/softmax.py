"""A softmax of each positive pair against negatives that a block of rows shares, fused with its gradient."""

import math

import numpy as np

from dualhgcn_np.kernels.compiling import inline, kernel
from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.sparse import AHEAD, dot, multiply_rows
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import (
    LANES,
    at,
    exp,
    largest,
    load,
    maximum,
    prefetch,
    put,
    splat,
    store,
    total,
)

CHUNK = 32  # rows whose logits are held at once
NEVER = -1e30  # the logit of something that is no negative


@inline
def _gather(
    drawn: np.ndarray,
    y: np.ndarray,
    log_weights: np.ndarray,
    slots: np.ndarray,
    negatives: np.ndarray,
    transposed: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Copies the rows `drawn` (ascending) of y, and sets slots[row] = 1 + its place. A repeat adds weight."""
    repeats = 1
    for n in range(len(negatives)):
        row = drawn[min(n, len(drawn) - 1)]
        for k in range(y.shape[1]):
            negatives[np.uint64(n), np.uint64(k)] = y[np.uint32(row), np.uint64(k)]
            transposed[np.uint64(k), np.uint64(n)] = y[np.uint32(row), np.uint64(k)]
        offsets[0, n] = NEVER
        if n + 1 < len(drawn) and drawn[n + 1] == row:
            repeats += 1
        elif n < len(drawn):
            offsets[0, n], slots[row], repeats = log_weights[row] + math.log(repeats), n + 1, 1


@inline
def _exponentiate(logits: np.ndarray, row: int, m: int) -> tuple[float, float]:
    """Turns logits[row, :m] into exp(logit − peak). Returns the peak and their sum."""
    top, mass = load(logits, row, 0), splat(logits, 0)
    for column in range(LANES, m, LANES):
        top = maximum(top, load(logits, row, column))
    peak = largest(top)
    for column in range(0, m, LANES):
        term = exp(load(logits, row, column) - splat(logits, peak))
        store(logits, row, column, term)
        mass += term
    return peak, total(mass)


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
    dim: int,
    drawn: np.ndarray,
    log_weights: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    all_slots: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    d_x: np.ndarray,
    d_drawn: np.ndarray,
) -> None:
    """For each r of active[cuts[block] : cuts[block + 1]], with Z = Σₙ exp(x[r]·y[n] + log_weights[n]):

        losses[block] = Σᵣ weights[r] · Σₚ log(1 + Z / exp(x[r]·y[p]))

    p runs over row r of `positives` (starts, stops, indices), and n over drawn[block] but for the columns in
    row r of `known` (indptr, indices). Sets slopes[entry] = ∂L/∂(x[r]·y[p]), d_x[r], and d_drawn[block].

    Columns from `dim` on are padding.
    With m the padded number of draws, d_drawn is (blocks, m, width). `scratch` has, for each worker, arrays
    (CHUNK, m + LANES), (m, width), (width, m) and (1, m). `all_slots` (workers, len(y)) holds zeros.
    """
    (starts, stops, indices), slots = positives, all_slots[worker]
    logits, negatives, transposed = scratch[0][worker], scratch[1][worker], scratch[2][worker]
    offsets, sums, m = scratch[3][worker], d_drawn[block], len(negatives)
    _gather(drawn[block], y, log_weights, slots, negatives, transposed, offsets)
    zero, loss, in_order = splat(x, 0), 0.0, np.arange(CHUNK)
    sums.fill(0)
    for first in range(cuts[block], cuts[block + 1], CHUNK):
        chunk = active[first : min(first + CHUNK, cuts[block + 1])]
        for column in range(0, m, LANES):
            offset = load(offsets, 0, column)
            for i in range(0, len(chunk), 4):
                places = four_rows(i, len(chunk))
                tile, rows = (offset, offset, offset, offset), look_up(chunk, places)
                store_tile(logits, places, column, add_product(tile, x, rows, transposed, 0, column, dim))
        for i, row in enumerate(chunk):
            own = logits[i]
            for entry in range(at(starts, row), min(at(stops, row), at(starts, row) + AHEAD)):
                for column in range(0, x.shape[1], LANES):
                    prefetch(y, at(indices, entry), column)
            for entry in range(at(known[0], row), at(known[0], row + 1)):
                slot = at(slots, at(known[1], entry))
                put(own, slot - 1 if slot else m, NEVER)
            peak, mass = _exponentiate(logits, i, m)
            log_z, pull = peak + math.log(mass), 0.0
            for entry in range(at(starts, row), at(stops, row)):
                gap = log_z - dot(x, row, y, at(indices, entry))
                small = math.exp(-abs(gap))
                loss += weights[row] * (max(gap, 0) + math.log(1 + small))
                slope = weights[row] * (1 if gap > 0 else small) / (1 + small)
                put(slopes, entry, -slope)
                pull += slope
            for column in range(0, m, LANES):
                store(logits, i, column, splat(x, pull / mass) * load(logits, i, column))
        for column in range(0, x.shape[1], LANES):
            for i in range(0, len(chunk), 4):
                places = four_rows(i, len(chunk))
                tile = add_product((zero, zero, zero, zero), logits, places, negatives, 0, column, m)
                store_tile(d_x, look_up(chunk, places), column, tile)
        for row in chunk:
            multiply_rows(row, row + 1, starts, stops, indices, slopes, y, d_x, d_x)
        add_outer_products(logits, in_order[: len(chunk)], x, chunk, sums)
    for row in drawn[block]:
        slots[row] = 0
    losses[block] = loss


@kernel
def add_drawn_rows(drawn: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out[drawn[b, n]] += rows[b, n], in order, so the bits never vary."""
    for block in range(len(drawn)):
        source = rows[block]
        for n in range(drawn.shape[1]):
            target = drawn[block, n]
            for column in range(0, out.shape[1], LANES):
                store(out, target, column, load(out, target, column) + load(source, n, column))
