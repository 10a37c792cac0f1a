"""Evidence from a node's twins: the nodes with edges whose attributes are most like its own."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import entry_rows
from dualhgcn_np.graph.sorting import sort_order
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.topk import Best
from dualhgcn_np.kernels.type_twins import Compressed, Scratch, Search, find_twins
from dualhgcn_np.type_prediction.pairs import TypedPairs

TWINS = 64
READS = 2**29  # entries that the searches of all nodes with edges may read, within these bounds for each:
LEAST_READS, MOST_READS = 2**12, 2**20


def _compressed(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, ranks: np.ndarray, height: int
) -> Compressed:
    """Each row's entries in the order of `ranks`, which has one for each column."""
    order = sort_order([rows, ranks[columns], columns])
    starts = np.append(0, np.cumsum(np.bincount(rows, minlength=height)))
    return Compressed(starts, columns[order].astype(np.int32), values[order].astype(np.float32))


class Twins:
    """Likeness is the cosine of two rows of `terms` (nodes, terms)."""

    def __init__(self, pairs: TypedPairs, side: int, terms: sp.csr_array) -> None:
        self.pairs, self.side, (n_nodes, self.width) = pairs, side, terms.shape
        degrees, nodes, columns = pairs.degrees[side], entry_rows(terms), terms.indices
        values = terms.data / np.sqrt(np.bincount(nodes, terms.data**2, n_nodes) + 1e-30)[nodes]
        held = degrees[nodes] > 0
        holders = _compressed(columns[held], nodes[held], values[held], -degrees, self.width)
        budget = int(np.clip(READS // int(np.count_nonzero(degrees)), LEAST_READS, MOST_READS))
        self.search = Search(
            _compressed(nodes, columns, values, np.diff(holders.starts), n_nodes), holders, budget
        )
        self.shares = sp.diags_array(1 / (degrees + 1)) @ sp.hstack(
            [pairs.counts[side], sp.csr_array(degrees[:, None])], format="csr"
        )

    def find(self, nodes: np.ndarray) -> sp.csr_array:
        """(nodes, all nodes): the likeness of each node's twins."""
        n_nodes = self.shares.shape[0]
        best = Best(np.empty((len(nodes), TWINS), np.float32), np.empty((len(nodes), TWINS), np.int32))
        sums, query = (np.zeros((workers(), size), np.float32) for size in (n_nodes, self.width))
        scratch = Scratch(sums, query, np.empty((workers(), self.search.budget), np.int32))
        find_twins(len(nodes), self.search, nodes, scratch, best)
        found = best.scores > 0
        return sp.csr_array(
            (best.scores[found], (found.nonzero()[0], best.indices[found])), (len(nodes), n_nodes)
        )

    def votes(self, nodes: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Votes on the pairs (nodes[n], ends[n]): the twins' type shares, and their own pairs with the end.

        Both are (pairs, types + 1, powers), as in `Evidence`. A twin's weight is a power of its likeness.
        """
        distinct, place = np.unique(nodes, return_inverse=True)
        twins = self.find(distinct)
        shares = np.stack(
            [(twins.power(p) @ self.shares).toarray() for p in (2, 12)], axis=2, dtype=np.float32
        )
        twins = twins[place]
        rows = entry_rows(twins)
        places = self.pairs.find(*((ends[rows], twins.indices) if self.side else (twins.indices, ends[rows])))
        joined = places >= 0
        voters = sp.csr_array(
            (twins.data[joined], (rows[joined], places[joined])), (len(nodes), self.pairs.n_pairs)
        )
        weighted = voters.power(2), voters.power(12)
        votes = [np.column_stack([(w @ self.pairs.types).toarray(), w.sum(axis=1)]) for w in weighted]
        return shares[place], np.stack(votes, axis=2)
