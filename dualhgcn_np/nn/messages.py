"""What a node receives along edges: the hypergraph convolution Θ·X, and the inter-message."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.sparse import SparseOperator, inverse_power, scaled


def theta_factors(
    incidence: sp.csr_array, transpose: sp.csr_array, conv: str, dtype: DTypeLike
) -> tuple[SparseOperator, SparseOperator]:
    """Θ = scatter · gather, which is never formed: it can hold nodes² entries.

        sym:   Θ = (D^-½ H B⁻¹) · (Hᵀ D^-½)
        asym:  Θ = (D⁻¹  H B⁻¹) · Hᵀ

    H is (nodes, hyperedges), D holds node degrees, B hyperedge degrees, and the inverse of 0 is 0.
    """
    degrees, inverse_sizes = np.diff(incidence.indptr), inverse_power(np.diff(transpose.indptr), 1)
    left = inverse_power(degrees, 0.5 if conv == "sym" else 1)
    scatter = SparseOperator(
        scaled(incidence, left, inverse_sizes, dtype), scaled(transpose, inverse_sizes, left, dtype), dtype
    )
    if conv == "asym":
        return scatter, SparseOperator(transpose, incidence, dtype)
    ones = np.ones(incidence.shape[1])
    return scatter, SparseOperator(
        scaled(transpose, ones, left, dtype), scaled(incidence, left, ones, dtype), dtype
    )


class Messages:
    """messages = [Θ·X ; A·X] for X (rows, width), one half above the other.

    A links each row to its neighbours on the other side, so A·X holds H·X_items for the users and
    Hᵀ·X_users for the items. Without `inter` there is only the first half.
    """

    def __init__(
        self, hypergraphs: DualHypergraphs, conv: str, inter: bool, width: int, dtype: DTypeLike
    ) -> None:
        incidence = hypergraphs.stacked_incidence()
        transpose = incidence if hypergraphs.merged else incidence.T.tocsr()
        self.scatter, self.gather = theta_factors(incidence, transpose, conv, dtype)
        self.symbols = "PQ" if inter else "P"  # the weights that each part meets
        self.parts = len(self.symbols)
        # A hyperedge is a node of the other side, so asym's Hᵀ·X is the inter-message: one product, not two.
        self.gather_is_inter = inter and hypergraphs.merged and conv == "asym"
        if not self.gather_is_inter:
            self._hyperedges = aligned_zeros((incidence.shape[1], width), dtype)
            links = incidence if hypergraphs.merged else hypergraphs.stacked_links()
            self.links = SparseOperator(links, links, dtype)

    def forward(self, x: np.ndarray, messages: np.ndarray) -> None:
        convolution, inter = messages[: len(x)], messages[len(x) :]
        hyperedges = self.gather.forward(x, inter if self.gather_is_inter else self._hyperedges)
        self.scatter.forward(hyperedges, convolution)
        if len(inter) and not self.gather_is_inter:
            self.links.forward(x, inter)

    def backward(self, d_messages: np.ndarray, d_x: np.ndarray, addend: np.ndarray | None = None) -> None:
        """∂X = Θᵀ·∂convolution + Aᵀ·∂inter + addend. May overwrite `d_messages`."""
        d_convolution, d_inter = d_messages[: len(d_x)], d_messages[len(d_x) :]
        if self.gather_is_inter:
            d_hyperedges = self.scatter.backward(d_convolution, d_inter, addend=d_inter)
        else:
            d_hyperedges = self.scatter.backward(d_convolution, self._hyperedges)
            if len(d_inter):
                addend = self.links.backward(d_inter, d_x, addend)
        self.gather.backward(d_hyperedges, d_x, addend)
