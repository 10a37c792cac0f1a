"""The k best of many scores, kept in a heap whose root is the worst. Ties go to the lower index.

An empty place has score −∞ and index −1.
"""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.dense import add_product, four_rows, store_tile
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import any_above
from dualhgcn_np.kernels.vectors import LANES, at, put, splat, spread

QUERIES_PER_BLOCK = 64


class Panels(NamedTuple):
    """values (panels · d, LANES): the targets, `LANES` at a time and transposed.

    labels (panels, LANES): their indices, or −1 for one to pass over. searched: the panels to read.
    """

    values: np.ndarray
    labels: np.ndarray
    searched: np.ndarray


class Spans(NamedTuple):
    """Row n is values[starts[n] : stops[n]]."""

    starts: np.ndarray
    stops: np.ndarray
    values: np.ndarray


class Best(NamedTuple):
    """Both (rows, k), best first."""

    scores: np.ndarray
    indices: np.ndarray


@inline
def _is_worse(score: float, index: int, other_score: float, other_index: int) -> bool:
    return (score < other_score) | ((score == other_score) & (index > other_index))


@inline
def _replace_root(scores: np.ndarray, indices: np.ndarray, size: int, score: float, index: int) -> None:
    place, child = 0, 1
    while child < size:
        right = min(child + 1, size - 1)
        child += _is_worse(at(scores, right), at(indices, right), at(scores, child), at(indices, child))
        if not _is_worse(at(scores, child), at(indices, child), score, index):
            break
        put(scores, place, at(scores, child))
        put(indices, place, at(indices, child))
        place, child = child, 2 * child + 1
    put(scores, place, score)
    put(indices, place, index)


@inline
def clear_heap(scores: np.ndarray, indices: np.ndarray) -> None:
    for place in range(len(scores)):
        scores[place], indices[place] = -np.inf, -1


@inline
def offer(scores: np.ndarray, indices: np.ndarray, score: float, index: int) -> None:
    """Keep (score, index) if it beats the worst in the heap."""
    if _is_worse(at(scores, 0), at(indices, 0), score, index):
        _replace_root(scores, indices, len(scores), score, index)


@inline
def sort_heap(scores: np.ndarray, indices: np.ndarray) -> None:
    """Best first, empty places last."""
    for size in range(len(scores) - 1, 0, -1):
        score, index = scores[size], indices[size]
        scores[size], indices[size] = scores[0], indices[0]
        _replace_root(scores, indices, size, score, index)


@inline
def count_below(ascending: np.ndarray, start: int, stop: int, value: int) -> np.int64:
    """The first position in [start, stop) whose entry is at least `value`, or `stop`."""
    low, high = np.int64(start), np.int64(stop)
    while low < high:
        middle = (low + high) >> 1
        below = at(ascending, middle) < value
        low, high = middle + 1 if below else low, high if below else middle
    return low


@threaded
def top_dot_products(
    block: int, worker: int, queries: np.ndarray, targets: Panels, excluded: Spans, best: Best
) -> None:
    """Each query's best targets by dot product, but for those in its ascending span of `excluded`."""
    start, (scores, indices), depth = block * QUERIES_PER_BLOCK, best, queries.shape[1]
    stop = min(start + QUERIES_PER_BLOCK, len(queries))
    zero, products = splat(queries, 0), np.empty((4, LANES), queries.dtype)
    rising = np.empty(LANES, np.int64)
    for row in range(start, stop):
        clear_heap(scores[row], indices[row])
    for panel in targets.searched:
        for row in range(start, stop, 4):
            rows = four_rows(row, stop)
            tile = add_product(
                (zero, zero, zero, zero), queries, rows, targets.values, panel * depth, 0, depth
            )
            for i in range(min(4, stop - row)):
                if not any_above(tile[i], spread(scores, row + i, 0)):
                    continue
                store_tile(products, (0, 1, 2, 3), 0, tile)
                query, end, count = row + i, at(excluded.stops, row + i), 0
                values, labels, heap = products[i], targets.labels[panel], scores[query]
                for lane in range(LANES):  # listed first, because a branch here could not be predicted
                    put(rising, count, lane)
                    count += (at(values, lane) > at(heap, 0)) & (at(labels, lane) >= 0)
                for n in range(count):
                    label = at(labels, at(rising, n))
                    place = count_below(excluded.values, at(excluded.starts, query), end, label)
                    if place == end or at(excluded.values, place) != label:
                        offer(heap, indices[query], at(values, at(rising, n)), label)
    for row in range(start, stop):
        sort_heap(scores[row], indices[row])


@threaded
def top_of_lists(row: int, worker: int, lists: Spans, values: np.ndarray, best: Best) -> None:
    """The members of each span whose `values`, which stand beside them, are highest."""
    scores, indices = best.scores[row], best.indices[row]
    clear_heap(scores, indices)
    for entry in range(lists.starts[row], lists.stops[row]):
        offer(scores, indices, values[entry], lists.values[entry])
    sort_heap(scores, indices)
