"""For each query, which is a sparse row of coded columns: candidate columns, and their walk scores."""

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import LANES, at, exp, load, log, put, splat, store
from dualhgcn_np.kernels.walks import CHANNELS, Rows, gather_mass, keep_heaviest, spread_weights, window

Side = tuple[Rows, np.ndarray, np.ndarray]  # the rows, log degrees, and scales for pruning


@inline
def _append_new(items: np.ndarray, marks: np.ndarray, out: np.ndarray, count: int, stop: int) -> int:
    for i in range(len(items)):
        item = at(items, i)
        if item >= 0 and count < stop and at(marks, item) == 0:
            put(marks, item, 1)
            put(out, count, item)
            count += 1
    return count


@threaded
def walk_queries(
    query: int,
    worker: int,
    queries: Rows,
    selves: np.ndarray,
    users: Side,
    items: Side,
    gates: np.ndarray,
    powers: np.ndarray,
    limits: tuple[int, int, int, int],
    excluded_bits: int,
    given: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    all_marks: np.ndarray,
    stops: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Walks query → item j → user v ≠ selves[query] → item i. In each channel, with powers (α, β, γ, floor):

        s(v) = (deg(v)^−β · Σⱼ gates[0, code(query, j)] · deg(j)^−α · gates[1, code(v, j)])^γ
        out[row of i] = log(floor + Σᵥ s(v) · gates[2, code(v, i)] / Σᵥ s(v))       evidence = log Σᵥ s(v)

    Rows starts[query] : stops[query] of `chosen` get distinct items: the query's row of `given`, and then,
    while there is room before starts[query + 1], its own items and the walks' best. Of those last two, items
    with `excluded_bits` or with a scale of 0 are left out.

    `limits`: the most entries read from one row, and in the second step; the users and the items kept.
    """
    most, budget, n_users, n_items = limits
    (user_rows, user_logs, user_scales), (item_rows, item_logs, item_scales) = users, items
    marks, own = all_marks[worker], queries[1][queries[0][query] : queries[0][query + 1]]
    own_codes = queries[2][queries[0][query] : queries[0][query + 1]]
    key = selves[query] + 1  # not the query's number, so that a batch gives what its rows give alone
    first, last = window(queries[0][query:], 0, most, key)
    nodes, per_item = queries[1][first:last], min(most, budget // max(last - first, 1))
    weights = np.empty((len(nodes), CHANNELS), np.float32)
    for column in range(0, CHANNELS, LANES):
        for i in range(len(nodes)):
            scale = exp(load(powers, 0, column) * splat(powers, -at(item_logs, at(nodes, i))))
            store(weights, i, column, scale * load(gates[0], at(queries[2], first + i), column))

    size = max(budget, n_users * most) + 1
    reached, scores = np.empty(size, np.int32), np.empty(size, np.float32)
    neighbours, similarity = np.empty(n_users + 1, np.int32), np.empty((n_users, CHANNELS), np.float32)
    count = gather_mass(item_rows, nodes, weights, per_item, key, marks, reached)
    if selves[query] >= 0:
        marks[selves[query]] = 0
    neighbours = neighbours[: keep_heaviest(reached[:count], user_scales, n_users, marks, scores, neighbours)]
    spread_weights(item_rows, nodes, weights, per_item, key, gates[1], marks, neighbours, similarity)
    for column in range(0, CHANNELS, LANES):
        mass = tiny = splat(powers, 1e-12)
        for i in range(len(neighbours)):
            logs = log(load(similarity, i, column) + tiny * tiny)
            logs = logs - load(powers, 1, column) * splat(powers, at(user_logs, at(neighbours, i)))
            store(similarity, i, column, exp(logs * load(powers, 2, column)))
            mass += load(similarity, i, column)
        store(evidence, query, column, log(mass))

    start, room = starts[query], starts[query + 1]
    stop = _append_new(given[1][given[0][query] : given[0][query + 1]], marks, chosen, start, room)
    if n_items:
        for i in range(len(own)):
            if at(item_scales, own[i]) and not own_codes[i] & excluded_bits:
                stop = _append_new(own[i : i + 1], marks, chosen, stop, room - n_items)
    for row in range(start, stop):
        put(marks, at(chosen, row), 0)
    if n_items:
        count = gather_mass(user_rows, neighbours, similarity, most, key, marks, reached)
        for i in range(len(own)):
            put(marks, at(own, i), 0)
        best = np.empty(n_items + 1, np.int32)
        best = best[: keep_heaviest(reached[:count], item_scales, n_items, marks, scores, best)]
        for row in range(start, stop):
            put(marks, at(chosen, row), 1)
        stop = _append_new(best, marks, chosen, stop, room)
        for row in range(start, stop):
            put(marks, at(chosen, row), 0)
    stops[query] = stop

    spread_weights(
        user_rows, neighbours, similarity, most, key, gates[2], marks, chosen[start:stop], out[start:]
    )
    for column in range(0, CHANNELS, LANES):
        scale = exp(-load(evidence, query, column))
        for row in range(start, stop):
            store(out, row, column, log(load(out, row, column) * scale + load(powers, 3, column)))
