"""Scratch space with a number for every node, and the steps on it that several kernels share."""

import threading
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.threads import threaded, workers
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import at, put

BUCKETS = 256  # sixteen to a doubling
_scratch = threading.local()


class Marks(NamedTuple):
    """A row for each worker. `mass` and `places` are the same zeros, as floats and as integers.

    The others hold nothing between uses. `scores` and `bits` are the same memory too.
    """

    mass: np.ndarray
    places: np.ndarray
    reached: np.ndarray
    scores: np.ndarray
    bits: np.ndarray
    histogram: np.ndarray


def marks_for(n_nodes: int) -> Marks:
    """The calling thread's own. It is kept, since fresh zeros would cost more than one list does."""
    marks = getattr(_scratch, "marks", None)
    if marks is None or marks.mass.shape[1] <= n_nodes or len(marks.mass) < workers():
        size = max(n_nodes + 1, 4096, 0 if marks is None else marks.mass.shape[1])
        places, reached, bits = np.zeros((3, workers(), size), np.int32)
        histogram = np.zeros((workers(), BUCKETS), np.int32)
        marks = _scratch.marks = Marks(
            places.view(np.float32), places, reached, bits.view(np.float32), bits, histogram
        )
    return marks


@inline
def add_mass(mass: np.ndarray, reached: np.ndarray, count: int, node: int, weight: float) -> int:
    """Lists the node in `reached` if it had none, without a branch. `weight` is positive."""
    before = at(mass, node)
    put(reached, count, node)
    put(mass, node, before + weight)
    return count + (before == 0)


@inline
def keep_heaviest(marks: Marks, worker: int, count: int, scales: np.ndarray, out: np.ndarray) -> int:
    """Fills `out` with the reached nodes of highest mass·scale, to within 5%, then −1. Clears their mass.

    A positive float's bits grow with its logarithm, so a histogram of them finds the cut without a sort.
    A node whose product is 0 is never kept.
    """
    mass, reached, scores = marks.mass[worker], marks.reached[worker], marks.scores[worker]
    bits, histogram, top = marks.bits[worker], marks.histogram[worker], 0
    for i in range(BUCKETS):
        put(histogram, i, 0)
    for i in range(count):
        node = at(reached, i)
        put(scores, i, at(mass, node) * at(scales, node))
        put(mass, node, 0)
        top = max(top, at(bits, i))
    for i in range(count):
        bucket = min((top - at(bits, i)) >> 19, BUCKETS - 2) if at(bits, i) else BUCKETS - 1
        put(bits, i, bucket)
        put(histogram, bucket, at(histogram, bucket) + 1)
    cut, room, kept = 0, len(out), 0
    while cut < BUCKETS - 2 and at(histogram, cut) < room:
        room -= at(histogram, cut)
        cut += 1
    for i in range(count):
        tied = (at(bits, i) == cut) & (room > 0)
        put(reached, kept, at(reached, i))
        kept += (at(bits, i) < cut) | tied
        room -= tied
    for i in range(len(out)):
        put(out, i, at(reached, i) if i < kept else -1)
    return kept


@inline
def number_nodes(places: np.ndarray, nodes: np.ndarray, start: int, stop: int, on: bool) -> None:
    """places[nodes[r]] = 1 + r − start, or without `on` 0 again."""
    for row in range(start, stop):
        put(places, at(nodes, row), (1 + row - start) * on)


@threaded
def sift_lists(
    row: int, worker: int, lists: np.ndarray, banned: Spans, groups: Spans, limits: np.ndarray, marks: Marks
) -> None:
    """From left to right, sets to −1 each item that repeats, is `banned`, or would overfill a group.

    Item i is in the groups of its span, if there are `limits`. Group g takes limits[g] items, which are
    counted in the marks after the items' own.
    """
    places, items, first_group = marks.places[worker], lists[row], len(groups.starts)
    number_nodes(places, banned.values, at(banned.starts, row), at(banned.stops, row), True)
    for n in range(len(items)):
        item = at(items, n)
        if item < 0:
            continue
        start, stop = (at(groups.starts, item), at(groups.stops, item)) if len(limits) else (0, 0)
        fits = at(places, item) == 0
        for entry in range(start, stop):
            fits &= at(places, first_group + at(groups.values, entry)) < at(limits, at(groups.values, entry))
        put(items, n, item if fits else -1)
        if fits:
            put(places, item, 1)
            for entry in range(start, stop):
                group = first_group + at(groups.values, entry)
                put(places, group, at(places, group) + 1)
    number_nodes(places, banned.values, at(banned.starts, row), at(banned.stops, row), False)
    for n in range(len(items)):
        item = at(items, n)
        if item >= 0:
            put(places, item, 0)
            for entry in range(
                at(groups.starts, item) if len(limits) else 0, at(groups.stops, item) if len(limits) else 0
            ):
                put(places, first_group + at(groups.values, entry), 0)
