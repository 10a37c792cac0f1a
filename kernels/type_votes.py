"""Votes on a pair's types, from the nodes that resemble one of its ends and are joined to the other.

For the pair (node, end), a voter is a neighbour of `end`. It is compared with `node` over their other
common neighbours, so nothing here depends on the pair's own edges.
"""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import at

WEIGHTINGS, GRADES, SUMS = 7, 4, 8

# Sums over common neighbours. x and y are the node's and the voter's grade, less the neighbour's mean.
_SHARED, _AGREED, _RARE, _X, _Y, _XX, _XY, _YY = range(SUMS)


class Edges(NamedTuple):
    """One side's edges. Node n has those from starts[n] to starts[n + 1], which may be only some of its own.

    For each edge: the other end, the type, 1 / √(its pair's number of types), and its pair's grade.
    For each node: its number of pairs, and their mean grade.
    """

    starts: np.ndarray
    ends: np.ndarray
    types: np.ndarray
    roots: np.ndarray
    grades: np.ndarray
    degrees: np.ndarray
    mean_grades: np.ndarray


class Asked(NamedTuple):
    """Pair r is (nodes[r], ends[r]). The pairs rows[bounds[b] : bounds[b + 1]] have one node in common."""

    bounds: np.ndarray
    rows: np.ndarray
    nodes: np.ndarray
    ends: np.ndarray
    joined: np.ndarray


class Tally(NamedTuple):
    """Weights of the votes for each type and then of all votes, and grades that the voters expect.

    walks (pairs, types + 1, WEIGHTINGS): from the voters. grades (pairs, GRADES).
    around (pairs, types + 1): the type shares of the node's other neighbours, summed.
    """

    walks: np.ndarray
    grades: np.ndarray
    around: np.ndarray


@inline
def _compare(
    own: Edges, other: Edges, node: int, edge: int, sign: float, sums: np.ndarray, around: np.ndarray
) -> None:
    """Adds what the walks that begin with one edge of `node` find, or with sign −1 takes it back."""
    via, own_type, root = own.ends[edge], own.types[edge], np.float64(own.roots[edge])
    start, stop, mean = other.starts[via], other.starts[via + 1], other.mean_grades[via]
    x, rarity = np.float64(own.grades[edge] - mean), 1 / math.sqrt(other.degrees[via])
    each = 1 / (min(other.degrees[via], stop - start) - 0.5)
    total = 0.0
    for entry in range(start, stop):
        voter, its_type = np.uint32(at(other.ends, entry)), np.uint32(at(other.types, entry))
        if voter != node:
            overlap = root * at(other.roots, entry)
            both, y = sign * overlap * overlap, np.float64(at(other.grades, entry) - mean)
            agreed = sign * overlap * (its_type == own_type)
            sums[voter, _SHARED] += both
            sums[voter, _AGREED] += agreed
            sums[voter, _RARE] += agreed * rarity
            sums[voter, _X] += both * x
            sums[voter, _Y] += both * y
            sums[voter, _XX] += both * x * x
            sums[voter, _XY] += both * x * y
            sums[voter, _YY] += both * y * y
            around[its_type] += each * sign * root * root
            total += both
    around[-1] += each * total


@inline
def _correlation(sums: np.ndarray, voter: int) -> float:
    """Pearson's, of the two nodes' grades; pulled to 0 if they have few neighbours in common."""
    shared, x, y = sums[voter, _SHARED], sums[voter, _X], sums[voter, _Y]
    spreads = (sums[voter, _XX] - x * x / (shared + 1) + 2) * (sums[voter, _YY] - y * y / (shared + 1) + 2)
    return float((sums[voter, _XY] - x * y / (shared + 1)) / math.sqrt(spreads) * shared / (shared + 20))


@inline
def _vote(own: Edges, other: Edges, end: int, degree: float, sums: np.ndarray, row: int, out: Tally) -> None:
    unusual = adjusted = plain = plain_weight = 0.0
    for entry in range(other.starts[end], other.starts[end + 1]):
        voter, part, grade = other.ends[entry], other.roots[entry] ** 2, other.grades[entry]
        shared, agreed = sums[voter, _SHARED], sums[voter, _AGREED]
        if shared < 1e-6:  # what is taken back can leave a rounding error
            continue
        scale = 1 / math.sqrt(max(degree * (own.degrees[voter] - 1.0), 1.0))
        alike = max(_correlation(sums, voter), 0.0) ** 2
        weights = (
            (agreed * scale) ** 2,  # the cosine of their edges
            (agreed * scale) ** 6,  # the same, for near twins
            abs(agreed / 3) ** 3,
            (agreed / (shared + 1)) ** 6,  # how often they agree where both are joined
            (shared * scale) ** 2,  # the cosine of their pairs, whatever the types
            sums[voter, _RARE] ** 2,
            alike,
        )
        for k in range(WEIGHTINGS):
            out.walks[row, other.types[entry], k] += weights[k]
            out.walks[row, -1, k] += weights[k] * part
        shifted = grade + (sums[voter, _X] - sums[voter, _Y]) / (shared + 1)  # as if the node had graded it
        unusual += part * alike * (grade - own.mean_grades[voter])
        adjusted += part * alike * shifted
        plain += part * shared / (shared + 5) * shifted
        plain_weight += part * shared / (shared + 5)
    out.grades[row, 0] = unusual / (out.walks[row, -1, -1] + 0.02)
    out.grades[row, 1] = adjusted / (out.walks[row, -1, -1] + 0.02)
    out.grades[row, 2] = plain / (plain_weight + 1)
    out.grades[row, 3] = math.log1p(plain_weight) / 3


@inline
def _compare_through(
    own: Edges, other: Edges, node: int, via: int, sign: float, sums: np.ndarray, around: np.ndarray
) -> None:
    """`_compare` for the node's edges to `via`, or for all of them if that is −1."""
    for edge in range(own.starts[node], own.starts[node + 1]):
        if via < 0 or own.ends[edge] == via:
            _compare(own, other, node, edge, sign, sums, around)


@threaded
def cast_votes(
    block: int, worker: int, own: Edges, other: Edges, asked: Asked, scratch: np.ndarray, out: Tally
) -> None:
    """A block is one node. `out` starts at zero. `scratch` (workers, nodes, SUMS) is zero between calls."""
    sums, around = scratch[worker], np.zeros(out.around.shape[1])
    node = asked.nodes[asked.rows[asked.bounds[block]]]
    _compare_through(own, other, node, np.int32(-1), 1.0, sums, around)
    for place in range(asked.bounds[block], asked.bounds[block + 1]):
        row = asked.rows[place]
        end, joined = asked.ends[row], asked.joined[row]
        if joined:
            _compare_through(own, other, node, end, -1.0, sums, around)
        _vote(own, other, end, own.degrees[node] - joined, sums, row, out)
        for t in range(len(around)):
            out.around[row, t] = around[t] if around[t] > 1e-9 else 0.0
        if joined:
            _compare_through(own, other, node, end, 1.0, sums, around)
    for edge in range(own.starts[node], own.starts[node + 1]):
        for entry in range(other.starts[own.ends[edge]], other.starts[own.ends[edge] + 1]):
            for k in range(SUMS):
                sums[np.uint32(at(other.ends, entry)), k] = 0
