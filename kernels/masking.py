"""Sparse rows of which some entries are hidden, and the learned weight of each entry that is shown."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import kernel
from dualhgcn_np.kernels.grouping import Edges, Pairs
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import at, put

USERS_PER_BLOCK = 256
MOST_EXPONENT = 30.0  # a pair with hundreds of types must not overflow


class Entries(NamedTuple):
    """Row r holds the entries starts[r] : stops[r] (int64) of `indices` (int32) and `values`."""

    starts: np.ndarray
    stops: np.ndarray
    indices: np.ndarray
    values: np.ndarray


@threaded
def select_entries(
    block: int,
    worker: int,
    bounds: np.ndarray,
    whole: Entries,
    weights: np.ndarray,
    kept: Entries,
    sums: np.ndarray,
) -> None:
    """Keeps each entry whose weights[whole.values] is above 0, with its share of the row's sum."""
    for row in range(bounds[block], bounds[block + 1]):
        start = stop = np.int64(at(whole.starts, row))
        total = 0
        for entry in range(start, at(whole.stops, row)):
            weight = at(weights, at(whole.values, entry))
            # Written even if it is dropped: a branch here could not be predicted.
            put(kept.indices, stop, at(whole.indices, entry))
            put(kept.values, stop, weight)
            stop += weight > 0
            total += weight
        share = 1 / max(total, 1)
        for entry in range(start, stop):
            put(kept.values, entry, at(kept.values, entry) * share)
        kept.stops[row], sums[row] = stop, total


@kernel
def subtract_marked(pairs: np.ndarray, cells: np.ndarray, marks: np.ndarray, counts: np.ndarray) -> None:
    """counts[cells[n]] −= marks[pairs[n]]"""
    for n in range(len(pairs)):
        put(counts, at(cells, n), at(counts, at(cells, n)) - marks[np.uint32(at(pairs, n))])


class Shown(NamedTuple):
    """An edge is shown if hidden[its pair] < levels[its type]. Both are uint8."""

    pairs: Pairs
    edges: Edges
    hidden: np.ndarray
    levels: np.ndarray
    traits: np.ndarray  # (edges, 2)
    fading: np.ndarray  # (pairs,)


class TypeWeights(NamedTuple):
    signs: np.ndarray  # (types,)
    strengths: np.ndarray  # (types,)
    traits: np.ndarray  # (2,)
    linking: np.ndarray  # (types,) of 0 and 1


class Weighed(NamedTuple):
    """The shown pairs of some users. `pairs` and `sizes` lie beside `entries.values`."""

    users: np.ndarray
    entries: Entries
    pairs: np.ndarray
    sizes: np.ndarray


@threaded
def weigh_pairs(block: int, worker: int, shown: Shown, weights: TypeWeights, out: Weighed) -> None:
    """With sums over a pair's shown edges, value = size · Σ signs, where

    size = fading · exp(Σ (strengths + weights.traits·traits)) / max(Σ linking, 1)
    """
    pairs, edges, entries = shown.pairs, shown.edges, out.entries
    per_repeat, per_amount = weights.traits[0], weights.traits[1]
    for row in range(block * USERS_PER_BLOCK, min((block + 1) * USERS_PER_BLOCK, len(out.users))):
        user = at(out.users, row)
        stop = entries.starts[row] = at(pairs.starts, user)
        for pair in range(stop, at(pairs.starts, user + 1)):
            edge, hidden, seen = at(pairs.first_edge, pair), at(shown.hidden, pair), False
            sign = exponent = count = 0.0
            while edge >= 0:
                edge_type, place = at(edges.types, edge), np.uint32(edge)
                visible = hidden < at(shown.levels, edge_type)
                traits = per_repeat * shown.traits[place, 0] + per_amount * shown.traits[place, 1]
                sign += visible * at(weights.signs, edge_type)
                exponent += visible * (at(weights.strengths, edge_type) + traits)
                count += visible * at(weights.linking, edge_type)
                edge, seen = at(edges.following, edge), seen | visible
            size = at(shown.fading, pair) * math.exp(min(exponent, MOST_EXPONENT)) / max(count, 1)
            put(entries.indices, stop, at(pairs.items, pair))
            put(entries.values, stop, size * sign)
            put(out.sizes, stop, size)
            put(out.pairs, stop, pair)
            stop += seen
        entries.stops[row] = stop


@threaded
def weigh_pairs_backward(
    block: int, worker: int, shown: Shown, out: Weighed, d_rows: np.ndarray, y: np.ndarray, sums: np.ndarray
) -> None:
    """For rows = entries·y, adds to sums[block] (2, types + 1): ∂signs and ∂strengths, then ∂traits."""
    edges, entries, by_sign, by_strength = shown.edges, out.entries, sums[block, 0], sums[block, 1]
    by_repeats = by_amount = 0.0
    for row in range(block * USERS_PER_BLOCK, min((block + 1) * USERS_PER_BLOCK, len(out.users))):
        for entry in range(at(entries.starts, row), at(entries.stops, row)):
            slope, pair = dot(d_rows, row, y, at(entries.indices, entry)), at(out.pairs, entry)
            d_sign, d_exponent = slope * at(out.sizes, entry), slope * at(entries.values, entry)
            edge, hidden = at(shown.pairs.first_edge, pair), at(shown.hidden, pair)
            while edge >= 0:
                edge_type, place = at(edges.types, edge), np.uint32(edge)
                visible = hidden < at(shown.levels, edge_type)
                put(by_sign, edge_type, at(by_sign, edge_type) + visible * d_sign)
                put(by_strength, edge_type, at(by_strength, edge_type) + visible * d_exponent)
                by_repeats += visible * d_exponent * shown.traits[place, 0]
                by_amount += visible * d_exponent * shown.traits[place, 1]
                edge = at(edges.following, edge)
    by_sign[-1], by_strength[-1] = by_repeats, by_amount
