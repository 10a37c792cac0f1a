"""The order in which a layer visits the nodes, and which of them share their messages."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.chunks import CHUNK, Chunks
from dualhgcn_np.nn.hypergraphs import DualHypergraphs

LEAST_SAVING = 0.05  # of the messages; less does not repay visiting the nodes out of order
TASKS = 32  # fixed by the graph alone, never by the threads, since it sets the order of sums


class Layout:
    """Cuts each side's nodes into chunks, and gives each stacked row its message.

    Nodes that have the same neighbours in a hypergraph are *twins* there, and receive the same Θ·X and
    H·X_other. In a long tail most nodes are twins, such as all the items that only one user has. With
    `merge_twins`, twins in one chunk share a message, which is gathered and multiplied by P and Q once.

    Attributes:
        message_of_row: the message that each stacked row receives.
        receivers: for each message, one of those rows.
    """

    def __init__(self, hypergraphs: DualHypergraphs, incidence: sp.csr_array, merge_twins: bool) -> None:
        self._hypergraphs = hypergraphs
        n_users, n_nodes, n_rows = hypergraphs.sizes[0], hypergraphs.n_nodes, hypergraphs.n_rows
        self._node_starts = np.r_[0:n_users:CHUNK, n_users:n_nodes:CHUNK, n_nodes]
        self.has_twins = False
        if merge_twins:
            neighbours = _fingerprints(incidence)
            first_neighbour = np.append(incidence.indices, 0)[incidence.indptr[:n_nodes]]
            nodes = np.lexsort((neighbours[:n_nodes], first_neighbour, np.arange(n_nodes) >= n_users))
            self._share(nodes, neighbours, np.diff(incidence.indptr))
            self.has_twins = len(self.receivers) <= (1 - LEAST_SAVING) * n_rows
        if not self.has_twins:
            self._share(np.arange(n_nodes), np.arange(n_rows), np.zeros(n_rows))
        self.chunks = self._for_kernels()

    def delivery(self) -> sp.csr_array:
        """The binary (stacked rows, messages) matrix that says which row receives which."""
        n_rows = len(self.message_of_row)
        return sp.csr_array((np.ones(n_rows, np.float32), self.message_of_row, np.arange(n_rows + 1)))

    def _share(self, nodes: np.ndarray, neighbours: np.ndarray, degrees: np.ndarray) -> None:
        """Visits `nodes` in order. Within a chunk and hypergraph, equal `neighbours` share a message."""
        self._nodes, position = nodes, np.argsort(nodes)[self._hypergraphs.node_of_row]
        self._chunk = np.searchsorted(self._node_starts, position, side="right") - 1
        self._place = position - self._node_starts[self._chunk]
        run = self._hypergraphs.hypergraph_of_row * len(self._node_starts) + self._chunk
        rows = np.lexsort((neighbours, degrees, run))  # a product is quicker over rows of equal length
        is_new = np.append(True, (np.diff(run[rows]) != 0) | (np.diff(neighbours[rows]) != 0))
        self.receivers, self.message_of_row = rows[is_new], np.empty(len(rows), np.int32)
        self.message_of_row[rows] = np.cumsum(is_new) - 1

    def _for_kernels(self) -> Chunks:
        shape = n_chunks, hypergraphs = len(self._node_starts) - 1, self._hypergraphs.n_groups // 2
        run = self._chunk * hypergraphs + self._hypergraphs.hypergraph_of_row
        counts = np.bincount(run[self.receivers], minlength=n_chunks * hypergraphs)
        stops = (
            np.cumsum(counts.reshape(shape).T).reshape(hypergraphs, n_chunks).T.ravel()
        )  # as rows are stacked
        messages = np.repeat(counts.astype(np.uint8), CHUNK).reshape(-1, CHUNK)
        messages[run, self._place] = self.message_of_row - (stops - counts)[run]
        entries = np.argsort(run, kind="stable")
        products = 3 * counts.reshape(shape).sum(axis=1) + (hypergraphs + 2) * np.diff(self._node_starts)
        user_chunks = int(np.searchsorted(self._node_starts, self._hypergraphs.sizes[0]))
        task_starts = _task_starts(products, user_chunks)
        return Chunks(
            hypergraphs=hypergraphs,
            task_starts=task_starts,
            sides=(task_starts[:-1] >= user_chunks).astype(np.int64),
            node_starts=self._node_starts,
            nodes=self._nodes.astype(np.int32),
            message_starts=stops - counts,
            message_stops=stops,
            messages=messages,
            entry_starts=np.searchsorted(run[entries], np.arange(len(counts) + 1)),
            places=self._place[entries].astype(np.uint8),
            rows=entries.astype(np.int32),
        )


def _task_starts(work: np.ndarray, user_chunks: int) -> np.ndarray:
    """Cuts the chunks into tasks of about equal `work`, none of which holds both sides."""
    n_tasks = max(min(TASKS, len(work) // 2), len(work) // 16, 1)
    cuts = np.searchsorted(np.cumsum(work), np.arange(n_tasks) * work.sum() / n_tasks)
    return np.union1d(cuts, [user_chunks, len(work)])


def _fingerprints(matrix: sp.csr_array) -> np.ndarray:
    """64 bits for each row. Two rows with different columns get the same with a chance of 2⁻⁶⁴."""
    numbers = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
    pattern = sp.csr_array((np.ones(matrix.nnz, np.uint64), matrix.indices, matrix.indptr), matrix.shape)
    return pattern @ numbers
