"""How near each candidate is to the items that a query already has."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.dense import add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.marks import Marks, number_nodes
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vector_math import exp, largest, total
from dualhgcn_np.kernels.vectors import LANES, at, load, prefetch, put, splat, store
from dualhgcn_np.kernels.walks import AHEAD, CHANNELS, State

SHARPNESS = 10.0


class Compared(NamedTuple):
    """Padded embeddings of the queries and of all items, and the items' unit directions."""

    queries: np.ndarray
    items: np.ndarray
    directions: np.ndarray


@threaded
def compare_items(
    query: int, worker: int, own: State, groups: int, vectors: Compared, marks: Marks, out: State
) -> None:
    """Let c be a candidate's cosine to each other item of `own`, and w that item's weight in a group.

    Its row gets Σ w·exp(SHARPNESS·c) for each group, max(0, w·c) for each, and its product with the query.
    """
    first, last, items = at(out.nodes.starts, query), at(out.nodes.stops, query), out.nodes.values
    if first == last:
        return
    directions, places, depth = vectors.directions, marks.places[worker], vectors.directions.shape[1]
    work = np.empty((depth + groups + 4, LANES), np.float32)
    panel, weights, cosines = work[:depth], work[depth : depth + groups], work[depth + groups :]
    zero, start, stop = splat(work, 0), at(own.nodes.starts, query), at(own.nodes.stops, query)
    for row in range(first, last):
        for column in range(0, directions.shape[1], LANES):
            prefetch(vectors.items, at(items, min(row + AHEAD, last - 1)), column)
            prefetch(directions, at(items, min(row + AHEAD, last - 1)), column)
        for column in range(0, CHANNELS, LANES):
            store(out.weights, row, column, zero)
        put(out.weights[row], 2 * groups, dot(vectors.queries, query, vectors.items, at(items, row)))
    for top in range(start, stop, LANES):  # the query's items stand in the lanes
        number_nodes(places, own.nodes.values, top, min(top + LANES, stop), True)
        for k in range(depth + groups):
            store(work, k, 0, zero)
        for lane in range(min(LANES, stop - top)):
            direction = directions[at(own.nodes.values, top + lane)]
            for k in range(depth):
                put(panel[np.uint64(k)], lane, at(direction, k))
            for group in range(groups):
                put(weights[group], lane, at(own.weights[top + lane], group))
        for row in range(first, last, 4):
            rows = look_up(items, four_rows(row, last))
            tile = add_product((zero, zero, zero, zero), directions, rows, panel, 0, 0, depth)
            store_tile(cosines, (0, 1, 2, 3), 0, tile)
            for i in range(min(4, last - row)):
                if at(places, at(items, row + i)):
                    put(cosines[i], at(places, at(items, row + i)) - 1, -2)
                cosine, sums = load(cosines, i, 0), out.weights[row + i]
                term = exp(splat(work, SHARPNESS) * cosine)
                for group in range(groups):
                    weight = load(weights, group, 0)
                    put(sums, group, at(sums, group) + total(weight * term))
                    put(sums, groups + group, max(at(sums, groups + group), largest(weight * cosine)))
        number_nodes(places, own.nodes.values, top, min(top + LANES, stop), False)
