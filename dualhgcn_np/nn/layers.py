"""The paper's two kinds of layer."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.dense import GroupedDense, Run
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.sparse import SparseMatrix


class RowLayout:
    """Which node each output row of a layer belongs to.

    An idle node sends nothing, so only the output layer ever reads its row. The last layer alone is
    `complete`: it appends the idle rows, group by group, after the stacked ones.
    """

    def __init__(self, hypergraphs: DualHypergraphs, parts: int, complete: bool) -> None:
        groups = range(hypergraphs.n_groups)
        members = [(g, hypergraphs.members[g], parts) for g in groups]
        members += [(g, hypergraphs.idle(g), 0) for g in groups if complete]
        stops = np.cumsum([len(nodes) for _, nodes, _ in members])
        self.runs = [
            Run(stop - len(nodes), stop, g, n) for (g, nodes, n), stop in zip(members, stops, strict=True)
        ]
        self.node = np.concatenate([nodes + g % 2 * hypergraphs.sizes[0] for g, nodes, _ in members])
        self.hypergraph = np.concatenate([np.full(len(nodes), g // 2) for g, nodes, _ in members])


def _runs_by_side(hypergraphs: DualHypergraphs, parts: int) -> list[Run]:
    return [Run(hypergraphs.bounds[side], hypergraphs.bounds[side + 1], side, parts) for side in (0, 1)]


class HypergraphLayer:
    """For each side, with X_other the other side's rows of the same hypergraph:

        X'_base = ReLU(Θ_base·X_base·P + H_base·X_other·Q + b)
        X'_i    = ReLU(Θ_i·X_i·P       + H_i·X_other·Q    + X_base·R + b)
                       convolution       inter-message      intra-message

    Each group has its own P, Q (width, width) and b. Each side has one R for all its types.
    """

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        hypergraphs: DualHypergraphs,
        messages: Messages,
        layout: RowLayout,
    ) -> None:
        n_nodes, n_rows = hypergraphs.n_nodes, len(layout.node)
        self.messages = messages
        # Base rows take no intra-message: they are pointed at a spare row of zeros.
        intra_rows = np.where(layout.hypergraph > 0, layout.node, n_nodes)
        sources = np.arange(n_rows) + hypergraphs.n_rows * np.arange(messages.parts)[:, None]
        self.dense = GroupedDense(parameters, name, layout.runs, sources, rectify=True, extra_rows=intra_rows)
        width, dtype = self.dense.out.shape[1], self.dense.out.dtype
        self.received = aligned_zeros((messages.parts * hypergraphs.n_rows, width), dtype)
        self.intra = None
        if f"{name}.intra.weights" in parameters.value:
            runs, own_row = _runs_by_side(hypergraphs, 1), np.arange(n_nodes + 1)[None]
            self.intra = GroupedDense(parameters, f"{name}.intra", runs, own_row)
            typed = np.flatnonzero(layout.hypergraph)
            rows_of_node = sp.csr_array((np.ones(len(typed)), (layout.node[typed], typed)), (n_nodes, n_rows))
            self._sum_over_types = SparseMatrix(rows_of_node, dtype)

    def receive(self, x: np.ndarray) -> None:
        """The half of the forward pass that has no parameters: [Θ·X ; H·X_other]."""
        self.x = x
        self.messages.forward(x, self.received)

    def forward(self, dropout: float, key: int) -> np.ndarray:
        intra_message = self.intra.forward(self.x) if self.intra else None
        return self.dense.forward(self.received, intra_message, dropout, key)

    def backward(self, d_out: np.ndarray, d_x: np.ndarray | None) -> None:
        """With G = ∂X' ⊙ ReLU′, and Ḡ = Σᵢ Gᵢ the sum over a node's types:

            ∂P = (Θ·X)ᵀ·G      ∂Q = (H·X_other)ᵀ·G      ∂R = X_baseᵀ·Ḡ      ∂b = Σ rows of G
            ∂X = Θᵀ·G·Pᵀ + H·G_other·Q_otherᵀ, and for the base rows + Ḡ·Rᵀ

        `d_x` is None in the first layer, whose input is fixed. It may share memory with `d_out`.
        """
        d_received = None if d_x is None else self.received  # gradients replace values that are done with
        d_sum = self.dense.backward(d_out, d_received)
        d_base = None
        if self.intra:
            d_intra_message = self._sum_over_types.multiply(d_sum, self.intra.out[:-1])
            d_base = None if d_x is None else d_x[: len(d_intra_message)]
            self.intra.backward(d_intra_message, d_base)
        if d_x is not None:
            self.messages.backward(self.received, d_x, addend=d_base)


def output_layer(parameters: Parameters, hypergraphs: DualHypergraphs, layout: RowLayout) -> GroupedDense:
    """Z = [X_base X_1 … X_k]·W + b, of shape (users + items, width), with one W and b per side."""
    row_of_node = np.empty((hypergraphs.n_groups // 2, hypergraphs.n_nodes), np.int32)
    row_of_node[layout.hypergraph, layout.node] = np.arange(len(layout.node))
    return GroupedDense(parameters, "output", _runs_by_side(hypergraphs, len(row_of_node)), row_of_node)
