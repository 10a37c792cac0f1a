"""A softmax of each positive pair against negatives that a block of rows shares, fused with its gradient."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline, kernel
from dualhgcn_np.kernels.dense import add_outer_products, add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.sparse import AHEAD, dot, multiply_rows
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import exp, largest, maximum, total
from dualhgcn_np.kernels.vectors import LANES, at, load, prefetch, put, splat, store

CHUNK = 32  # rows whose logits are held at once
NEVER = -1e30  # the logit of something that is no negative


class Spans(NamedTuple):
    """Row r holds the items indices[starts[r] : stops[r]]. The bounds are int64, and the items int32."""

    starts: np.ndarray
    stops: np.ndarray
    indices: np.ndarray


class Questions(NamedTuple):
    """What each row should find, what is no negative for it, and the float64 weight of each of its answers.

    No two rows share an entry of `answers`. Rows in a run whose `known` spans only grow cost no more than
    the longest of them.
    """

    answers: Spans
    known: Spans
    weights: np.ndarray


class Sides(NamedTuple):
    """Padded vectors, or their gradients: one for each row of the questions, and one for each item."""

    users: np.ndarray
    items: np.ndarray


class Drawn(NamedTuple):
    items: np.ndarray  # (blocks, draws), ascending in each block
    log_weights: np.ndarray  # (items,)
    gradients: np.ndarray  # (blocks, m, width), where m is the padded number of draws


class Scratch(NamedTuple):
    """Each array has one more axis in front, for the workers."""

    logits: np.ndarray  # (CHUNK, m)
    negatives: np.ndarray  # (m, width)
    transposed: np.ndarray  # (width, m)
    offsets: np.ndarray  # (2, m + LANES): the draws' log weights, and the same with NEVER at known items
    slots: np.ndarray  # (items,) of zeros


@inline
def _gather(drawn: np.ndarray, log_weights: np.ndarray, y: np.ndarray, scratch: Scratch, worker: int) -> None:
    """Copies the rows `drawn` (ascending) of y, and sets slots[row] = 1 + its place. A repeat adds weight."""
    negatives, transposed = scratch.negatives[worker], scratch.transposed[worker]
    offsets, slots, repeats = scratch.offsets[worker], scratch.slots[worker], 1
    for n in range(len(negatives)):
        row = drawn[min(n, len(drawn) - 1)]
        for column in range(0, y.shape[1], LANES):
            store(negatives, n, column, load(y, row, column))
        offsets[0, n] = NEVER
        if n + 1 < len(drawn) and drawn[n + 1] == row:
            repeats += 1
        elif n < len(drawn):
            offsets[0, n], slots[row], repeats = log_weights[row] + math.log(repeats), n + 1, 1
    for first in range(0, len(negatives), LANES):
        for k in range(y.shape[1]):
            for n in range(first, first + LANES):
                transposed[np.uint64(k), np.uint64(n)] = negatives[np.uint64(n), np.uint64(k)]


@inline
def _rule_out(known: Spans, row: int, previous: int, slots: np.ndarray, offsets: np.ndarray) -> None:
    """Brings offsets[1] from the known items of row `previous`, or −1 for none, to those of `row`."""
    start, stop, m = at(known.starts, row), at(known.stops, row), offsets.shape[1] - LANES
    if previous >= 0 and at(known.starts, previous) == start and at(known.stops, previous) <= stop:
        start = at(known.stops, previous)
    else:
        for column in range(0, m, LANES):
            store(offsets, 1, column, load(offsets, 0, column))
    own = offsets[1]
    for entry in range(start, stop):
        slot = at(slots, at(known.indices, entry))
        put(own, slot - 1 if slot else m, NEVER)


@inline
def _exponentiate(logits: np.ndarray, row: int, offsets: np.ndarray) -> tuple[float, float]:
    """Turns logits[row] into exp(logit + offsets[1] − peak). Returns the peak and their sum."""
    top, mass = splat(logits, NEVER), splat(logits, 0)
    for column in range(0, logits.shape[1], LANES):
        logit = load(logits, row, column) + load(offsets, 1, column)
        store(logits, row, column, logit)
        top = maximum(top, logit)
    peak = largest(top)
    for column in range(0, logits.shape[1], LANES):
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
    questions: Questions,
    z: Sides,
    dim: int,
    drawn: Drawn,
    scratch: Scratch,
    slopes: np.ndarray,
    d_x: np.ndarray,
    losses: np.ndarray,
) -> None:
    """For each r of active[cuts[block] : cuts[block + 1]], with x, y = z and Z = Σₙ exp(x[r]·y[n]) · weightₙ:

        losses[block] = Σᵣ weights[r] · Σₚ log(1 + Z / exp(x[r]·y[p]))

    p runs over the answers of r, and n over the block's draws but for those that r knows. Sets
    slopes[entry] = ∂L/∂(x[r]·y[p]), d_x[r], and the draws' gradients. Columns from `dim` on are padding.
    """
    (x, y), (starts, stops, indices), weights = z, questions.answers, questions.weights
    logits, negatives, transposed = (
        scratch.logits[worker],
        scratch.negatives[worker],
        scratch.transposed[worker],
    )
    offsets, slots, sums = scratch.offsets[worker], scratch.slots[worker], drawn.gradients[block]
    _gather(drawn.items[block], drawn.log_weights, y, scratch, worker)
    zero, loss, in_order, m, previous = splat(x, 0), 0.0, np.arange(CHUNK), len(negatives), -1
    sums.fill(0)
    for first in range(cuts[block], cuts[block + 1], CHUNK):
        chunk = active[first : min(first + CHUNK, cuts[block + 1])]
        for column in range(0, m, LANES):
            for i in range(0, len(chunk), 4):
                places = four_rows(i, len(chunk))
                tile, rows = (zero, zero, zero, zero), look_up(chunk, places)
                store_tile(logits, places, column, add_product(tile, x, rows, transposed, 0, column, dim))
        for i, row in enumerate(chunk):
            for entry in range(at(starts, row), min(at(stops, row), at(starts, row) + AHEAD)):
                for column in range(0, x.shape[1], LANES):
                    prefetch(y, at(indices, entry), column)
            _rule_out(questions.known, row, previous, slots, offsets)
            peak, mass = _exponentiate(logits, i, offsets)
            log_z, pull, previous = peak + math.log(mass), 0.0, row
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
    for row in drawn.items[block]:
        slots[row] = 0
    losses[block] = loss


@kernel
def add_rows(targets: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out[targets[n]] += rows[n], in order, so the bits never vary."""
    for n, target in enumerate(targets):
        for column in range(0, out.shape[1], LANES):
            store(out, target, column, load(out, target, column) + load(rows, n, column))
