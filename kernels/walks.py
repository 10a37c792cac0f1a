"""One step of many weighted walks at once, pruned to the nodes that they reach most.

A walk's state is a list of nodes and, for each, a row of `CHANNELS` weights. `marks` has a float for every
node, and is all zeros between calls.
"""

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.randomness import random_bits
from dualhgcn_np.kernels.vectors import LANES, at, load, put, splat, store

CHANNELS = 32
BUCKETS = 256  # sixteen to a doubling

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # CSR: indptr, indices, codes


@inline
def window(indptr: np.ndarray, row: int, most: int, key: int) -> tuple[np.int64, np.int64]:
    """The entries of a row, or a run of `most` of them that `key` picks, so that no hub costs more."""
    start, stop = np.int64(at(indptr, row)), np.int64(at(indptr, row + 1))
    if stop - start <= most:
        return start, stop
    start += np.int64(random_bits(key, row) >> np.uint64(32)) * (stop - start - most + 1) >> 32
    return start, start + most


@inline
def gather_mass(
    rows: Rows,
    nodes: np.ndarray,
    weights: np.ndarray,
    most: int,
    key: int,
    marks: np.ndarray,
    reached: np.ndarray,
) -> int:
    """Adds channel 0 of each node to the `marks` of its neighbours. `reached` lists those that had none."""
    indptr, indices, _ = rows
    count = 0
    for i in range(len(nodes)):
        start, stop = window(indptr, at(nodes, i), most, key)
        weight = max(weights[i, 0], np.float32(1e-20))
        for entry in range(start, stop):
            node = at(indices, entry)
            mass = at(marks, node)
            put(reached, count, node)
            count += mass == 0
            put(marks, node, mass + weight)
    return count


@inline
def keep_heaviest(
    reached: np.ndarray,
    scales: np.ndarray,
    wanted: int,
    marks: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> int:
    """Lists in `out` the `wanted` nodes of highest marks·scales, to within 5%, and clears all their marks.

    A positive float's bits grow with its logarithm, so a histogram of them finds the cut without a sort.
    A node of scale 0 is never kept.
    """
    bits, histogram = scores.view(np.int32), np.zeros(BUCKETS, np.int32)
    top = 0
    for i in range(len(reached)):
        node = at(reached, i)
        put(scores, i, at(marks, node) * at(scales, node))
        put(marks, node, 0)
        top = max(top, at(bits, i))
    for i in range(len(reached)):
        bucket = min((top - at(bits, i)) >> 19, BUCKETS - 2) if at(bits, i) else BUCKETS - 1
        put(bits, i, bucket)
        put(histogram, bucket, at(histogram, bucket) + 1)
    cut, room = 0, wanted
    while cut < BUCKETS - 2 and histogram[cut] < room:
        room -= histogram[cut]
        cut += 1
    count = 0
    for i in range(len(reached)):
        tied = (at(bits, i) == cut) & (room > 0)
        put(out, count, at(reached, i))
        count += (at(bits, i) < cut) | tied
        room -= tied
    return count


@inline
def spread_weights(
    rows: Rows,
    nodes: np.ndarray,
    weights: np.ndarray,
    most: int,
    key: int,
    gates: np.ndarray,
    marks: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[t] = Σ weights[n] ⊙ gates[code] over the edges from `nodes` to each of the distinct `targets`."""
    indptr, indices, codes = rows
    places = marks.view(np.int32)
    for t in range(len(targets)):
        put(places, at(targets, t), t + 1)
        for column in range(0, CHANNELS, LANES):
            store(out, t, column, splat(out, 0))
    hits = np.empty(most + 1, np.int64)
    for i in range(len(nodes)):
        start, stop = window(indptr, at(nodes, i), most, key)
        count = 0
        for entry in range(start, stop):  # listed first, because a branch here could not be predicted
            put(hits, count, entry)
            count += at(places, at(indices, entry)) != 0
        for column in range(0, CHANNELS, LANES):
            weight = load(weights, i, column)
            for hit in range(count):
                entry = at(hits, hit)
                t = at(places, at(indices, entry)) - 1
                store(out, t, column, load(out, t, column) + weight * load(gates, at(codes, entry), column))
    for t in range(len(targets)):
        put(places, at(targets, t), 0)
