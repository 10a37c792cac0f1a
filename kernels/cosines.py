"""How near each candidate is to the items that a query already has."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.dense import add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.marks import Marks, number_nodes
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, exp, load, log, maximum, splat, spread, store
from dualhgcn_np.kernels.walks import State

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
    """A candidate's row gets its dot product with the query. With c its cosine to each other item of `own`,
    and w that item's weight in each of the `groups`, there follow

        log(1 + Σ w·exp(SHARPNESS·c)) for each group, and then max(0, w·c) for each group.
    """
    first, last = at(out.nodes.starts, query), at(out.nodes.stops, query)
    directions, places, depth = vectors.directions, marks.places[worker], vectors.directions.shape[1]
    work = np.empty((depth + 4 + 2 * groups, LANES), np.float32)
    panel, cosines, sums = work[:depth], work[depth : depth + 4], work[depth + 4 :]
    zero, start, stop = splat(work, 0), at(own.nodes.starts, query), at(own.nodes.stops, query)
    number_nodes(places, out.nodes.values, first, last, True)
    for top in range(first, last, LANES):
        for lane in range(LANES):
            item = np.uint32(at(out.nodes.values, min(top + lane, last - 1)))
            for k in range(depth):
                panel[np.uint64(k), np.uint64(lane)] = directions[item, np.uint64(k)]
        for row in range(2 * groups):
            store(sums, row, 0, zero)
        for entry in range(start, stop, 4):
            rows = look_up(own.nodes.values, four_rows(entry, stop))
            store_tile(
                cosines,
                (0, 1, 2, 3),
                0,
                add_product((zero, zero, zero, zero), directions, rows, panel, 0, 0, depth),
            )
            for i in range(min(4, stop - entry)):
                lane = first - 1 + at(places, at(own.nodes.values, entry + i)) - top
                if 0 <= lane < LANES:
                    cosines[i, lane] = -2
                cosine = load(cosines, i, 0)
                term = exp(splat(work, SHARPNESS) * cosine)
                for group in range(groups):
                    weight = spread(own.weights, entry + i, group)
                    store(sums, group, 0, load(sums, group, 0) + weight * term)
                    store(sums, groups + group, 0, maximum(load(sums, groups + group, 0), weight * cosine))
        for group in range(groups):
            store(sums, group, 0, log(load(sums, group, 0) + splat(work, 1)))
        for row in range(top, min(top + LANES, last)):
            out.weights[np.uint64(row), 0] = dot(
                vectors.queries, query, vectors.items, at(out.nodes.values, row)
            )
            for k in range(2 * groups):
                out.weights[np.uint64(row), np.uint64(1 + k)] = sums[np.uint64(k), np.uint64(row - top)]
    number_nodes(places, out.nodes.values, first, last, False)
