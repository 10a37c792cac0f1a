"""The nodes whose sparse rows have the largest dot products with a given node's, at a bounded cost."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import Best, clear_heap, offer


class Compressed(NamedTuple):
    """The arrays of a CSR matrix."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Search(NamedTuple):
    """terms (nodes, terms): each row's rarest terms first. holders (terms, nodes): the nodes to be found.

    budget: how many entries of `holders` one search reads.
    """

    terms: Compressed
    holders: Compressed
    budget: int


class Scratch(NamedTuple):
    """A row for each worker. sums (nodes) and query (terms) are zero between calls. reached (budget)."""

    sums: np.ndarray
    query: np.ndarray
    reached: np.ndarray


@threaded
def find_twins(
    block: int, worker: int, search: Search, nodes: np.ndarray, scratch: Scratch, best: Best
) -> None:
    """The twins of nodes[block], in no order. They are chosen by partial products, and given exact ones."""
    terms, holders, node = search.terms, search.holders, nodes[block]
    sums, query, reached = scratch.sums[worker], scratch.query[worker], scratch.reached[worker]
    scores, twins = best.scores[block], best.indices[block]
    first, last, count = terms.starts[node], terms.starts[node + 1], 0
    for entry in range(first, last):
        term, value = terms.columns[entry], terms.values[entry]
        query[term] = value
        share = (search.budget - count) // (last - entry)  # what a rare term leaves goes to the common ones
        for held in range(holders.starts[term], min(holders.starts[term + 1], holders.starts[term] + share)):
            reached[count] = holders.columns[held]
            sums[reached[count]] += value * holders.values[held]
            count += 1
    clear_heap(scores, twins)
    for place in range(count):
        twin = reached[place]
        if sums[twin] > 0 and twin != node:
            offer(scores, twins, sums[twin], twin)
        sums[twin] = 0
    for place in range(len(twins)):
        scores[place] = 0
        if twins[place] >= 0:
            for entry in range(terms.starts[twins[place]], terms.starts[twins[place] + 1]):
                scores[place] += query[terms.columns[entry]] * terms.values[entry]
    for entry in range(first, last):
        query[terms.columns[entry]] = 0
