"""Edge types as bits of one byte for each pair, for the models that read all of a pair's types at once.

Each of the commonest types is a *kind* of its own, and the rare ones share the last kind. A pair's *code*
has bit k set if the pair has an edge of kind k.
"""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import union
from dualhgcn_np.graph.multiplex import MultiplexGraph

KINDS = 6
BITS = np.arange(1 << KINDS)[:, None] >> np.arange(KINDS) & 1  # (codes, kinds)


def wanted_bits(target: str | None) -> int:
    """The bits of the edges that lists should predict, and so leave out once they exist."""
    return len(BITS) - 1 if target is None else 1


def assign_kinds(graph: MultiplexGraph, target: str | None, earlier: np.ndarray | None = None) -> np.ndarray:
    """The kind of each type. The target is kind 0, and the first types keep their `earlier` kinds."""
    sizes = np.array([matrix.nnz for matrix in graph.matrices], float)
    if target is not None:
        sizes[graph.type_index(target)] = np.inf
    known = 0 if earlier is None else len(earlier)
    places = known + np.argsort(np.argsort(-sizes[known:], kind="stable"))
    kinds = places if earlier is None else np.concatenate([earlier, places])
    return np.asarray(kinds.clip(0, KINDS - 1), np.int32)


def coded_pairs(graph: MultiplexGraph, kinds: np.ndarray) -> sp.csr_array:
    """The (users, items) matrix of uint8 codes, with the entries of `graph.pairs`."""
    total = sp.csr_array(graph.pairs.shape, dtype=np.uint8)
    for kind in np.unique(kinds):
        edges = union(tuple(m for m, own in zip(graph.matrices, kinds, strict=True) if own == kind))
        bits = np.full(edges.nnz, 1 << kind, np.uint8)
        total = total + sp.csr_array((bits, edges.indices, edges.indptr), shape=edges.shape)
    return total
