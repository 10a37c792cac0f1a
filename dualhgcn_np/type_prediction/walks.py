"""Evidence from walks of three steps between a pair's ends."""

import numpy as np

from dualhgcn_np.graph.matrices import entry_rows, run_starts
from dualhgcn_np.graph.sorting import sort_order
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.type_votes import GRADES, SUMS, WEIGHTINGS, Asked, Edges, Tally, cast_votes
from dualhgcn_np.type_prediction.pairs import TypedPairs

LIMITS = 2048, 1024, 512, 256, 128
MOST_STEPS = 300_000_000


def edge_limit(pairs: TypedPairs) -> int:
    """How many of a node's edges walks may take: the highest limit that all nodes' walks can afford."""
    edges = np.concatenate([counts.sum(axis=1) for counts in pairs.counts])
    return next((n for n in LIMITS if (edges * np.minimum(edges, n)).sum() <= MOST_STEPS), LIMITS[-1])


def walked_edges(pairs: TypedPairs, side: int, grades: np.ndarray, limit: int) -> Edges:
    """A hub keeps its edges to the nodes of highest degree, which have the most in common with others."""
    pair_of_edge, sizes, degrees = entry_rows(pairs.types), np.diff(pairs.types.indptr), pairs.degrees[side]
    nodes, ends = pairs.ends[side][pair_of_edge], pairs.ends[1 - side][pair_of_edge]
    order = sort_order([nodes, -pairs.degrees[1 - side][ends], ends, pairs.types.indices])
    counts = np.bincount(nodes, minlength=len(degrees))
    kept = order[np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts) < limit]
    pair_grades = pairs.types @ grades / sizes
    return Edges(
        starts=np.append(0, np.cumsum(np.minimum(counts, limit))),
        ends=ends[kept],
        types=pairs.types.indices[kept],
        roots=(sizes[pair_of_edge[kept]] ** -0.5).astype(np.float32),
        grades=pair_grades[pair_of_edge[kept]].astype(np.float32),
        degrees=degrees.astype(np.float32),
        mean_grades=(np.bincount(pairs.ends[side], pair_grades, len(degrees)) / (degrees + 3)).astype(
            np.float32
        ),
    )


def walk(own: Edges, other: Edges, nodes: np.ndarray, ends: np.ndarray, types: np.ndarray) -> Tally:
    """The votes on the pairs (nodes[n], ends[n]). `types` (pairs, types) marks the edges that they have."""
    rows, (n_pairs, n_types) = np.argsort(nodes, kind="stable"), types.shape
    asked = Asked(
        np.append(run_starts(nodes[rows]), n_pairs), rows, nodes, ends, np.count_nonzero(types, axis=1) > 0
    )
    shapes = (n_types + 1, WEIGHTINGS), (GRADES,), (n_types + 1,)
    tally = Tally(*(np.zeros((n_pairs, *shape), np.float32) for shape in shapes))
    cast_votes(len(asked.bounds) - 1, own, other, asked, np.zeros((workers(), len(own.degrees), SUMS)), tally)
    return tally
