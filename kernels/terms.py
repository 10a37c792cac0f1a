"""Dot products of sparse rows of terms, under several weightings of the terms at once."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import Marks
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import at, put

GATES = 4


class TermRows(NamedTuple):
    """A CSR matrix of nodes by terms."""

    starts: np.ndarray
    terms: np.ndarray
    values: np.ndarray


class Mixes(NamedTuple):
    """Query q is Σ weights[r] · rows[nodes.values[r]], over the r of its span."""

    nodes: Spans
    weights: np.ndarray
    rows: TermRows


@threaded
def term_products(
    query: int,
    worker: int,
    mixes: Mixes,
    targets: Spans,
    rows: TermRows,
    gates: np.ndarray,
    marks: Marks,
    out: np.ndarray,
) -> None:
    """out[r, c] = Σₜ query[t] · rows[targets.values[r], t] · gates[t, c], for each of the `GATES` columns c.

    The last two take the signed root of query[t], so that several shared terms count for more than one.
    """
    mass, own = marks.mass[worker], mixes.rows
    for row in range(at(mixes.nodes.starts, query), at(mixes.nodes.stops, query)):
        node = at(mixes.nodes.values, row)
        for entry in range(at(own.starts, node), at(own.starts, node + 1)):
            term = at(own.terms, entry)
            put(mass, term, at(mass, term) + at(mixes.weights, row) * at(own.values, entry))
    for row in range(at(targets.starts, query), at(targets.stops, query)):
        node = at(targets.values, row)
        a = b = c = d = np.float32(0)
        for entry in range(at(rows.starts, node), at(rows.starts, node + 1)):
            place = np.uint64(at(rows.terms, entry))
            held, value = at(mass, place), at(rows.values, entry)
            shared, root = held * value, np.copysign(np.sqrt(abs(held)), held) * value
            a, b = a + shared * gates[place, 0], b + shared * gates[place, 1]
            c, d = c + root * gates[place, 2], d + root * gates[place, 3]
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = a, b, c, d
    for row in range(at(mixes.nodes.starts, query), at(mixes.nodes.stops, query)):
        node = at(mixes.nodes.values, row)
        for entry in range(at(own.starts, node), at(own.starts, node + 1)):
            put(mass, at(own.terms, entry), 0)
