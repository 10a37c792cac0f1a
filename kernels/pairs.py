"""What is known of each pair of a query and a candidate, beyond the walks."""

import numpy as np

from dualhgcn_np.kernels.dense import add_product, four_rows, look_up, store_tile
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, exp, load, log, maximum, put, splat, store
from dualhgcn_np.kernels.walks import Rows, window


@threaded
def describe_pairs(
    query: int,
    worker: int,
    queries: Rows,
    starts: np.ndarray,
    stops: np.ndarray,
    chosen: np.ndarray,
    query_facts: np.ndarray,
    item_facts: np.ndarray,
    query_vectors: np.ndarray,
    item_vectors: np.ndarray,
    directions: np.ndarray,
    bits: int,
    most: int,
    sharpness: float,
    all_marks: np.ndarray,
    first_column: int,
    out: np.ndarray,
) -> None:
    """For the rows starts[query] : stops[query], whose items are `chosen`, writes from `first_column` on:

    1. query_vectors[query]·item_vectors[item]
    2. For the query's other items j, and then for those with each of `bits` bits in their code, with
       c = directions[item]·directions[j]:  log Σⱼ exp(sharpness·(c − 1)), and the largest c.
    3. The `bits` bits of the pair's own code.
    4. item_facts[item], then query_facts[query].
    """
    start, count = starts[query], stops[query] - starts[query]
    width, depth, groups = -(-count // LANES) * LANES, directions.shape[1], bits + 1
    places, (indptr, indices, codes) = all_marks[worker].view(np.int32), queries
    panel, cosines = np.zeros((depth, width), np.float32), np.empty((4, width), np.float32)
    sums = np.zeros((2 * groups, width), np.float32)
    for i in range(count):
        item = at(chosen, start + i)
        put(places, item, i + 1)
        direction = directions[item]
        for k in range(depth):
            panel[np.uint64(k), np.uint64(i)] = at(direction, k)
    zero, one, sharp = splat(out, 0), splat(out, 1), splat(out, sharpness)
    first, last = window(indptr[query:], 0, most, 0)
    for entry in range(first, last, 4):
        rows = look_up(indices, four_rows(entry, last))
        for column in range(0, width, LANES):
            tile = add_product((zero, zero, zero, zero), directions, rows, panel, 0, column, depth)
            store_tile(cosines, (0, 1, 2, 3), column, tile)
        for i in range(min(4, last - entry)):
            place = at(places, at(indices, entry + i))
            if place:
                cosines[i, place - 1] = -1
            members = 2 * at(codes, entry + i) + 1
            for column in range(0, width, LANES):
                cosine = load(cosines, i, column)
                term = exp(sharp * (cosine - one))
                for group in range(groups):
                    if members >> group & 1:
                        store(sums, group, column, load(sums, group, column) + term)
                        store(
                            sums, groups + group, column, maximum(load(sums, groups + group, column), cosine)
                        )
    floor = exp(-sharp)
    for group in range(groups):
        for column in range(0, width, LANES):
            store(sums, group, column, log(load(sums, group, column) + floor))

    own_codes = np.zeros(count + 1, np.uint8)
    for entry in range(indptr[query], indptr[query + 1]):
        put(own_codes, at(places, at(indices, entry)), at(codes, entry))
    facts = query_facts[query]
    for i in range(count):
        item, row, column = at(chosen, start + i), out[start + i], first_column + 1
        put(places, item, 0)
        put(row, first_column, dot(query_vectors, query, item_vectors, item))
        for k in range(2 * groups):
            put(row, column + k, sums[np.uint64(k), np.uint64(i)])
        column += 2 * groups
        for k in range(bits):
            put(row, column + k, at(own_codes, i + 1) >> k & 1)
        column += bits
        for k in range(item_facts.shape[1]):
            put(row, column + k, item_facts[np.uint32(item), np.uint64(k)])
        column += item_facts.shape[1]
        for k in range(len(facts)):
            put(row, column + k, at(facts, k))
