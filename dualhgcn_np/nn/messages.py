"""What a node receives along edges: the hypergraph convolution Θ·X, and the inter-message."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.layout import Layout
from dualhgcn_np.nn.sparse import SparseOperator, inverse_power, scaled

Factor = tuple[sp.csr_array, sp.csr_array]  # a matrix and its transpose


def theta_factors(
    incidence: sp.csr_array, transpose: sp.csr_array, conv: str, dtype: DTypeLike
) -> tuple[SparseOperator, SparseOperator]:
    """Θ = scatter · gather, which is never formed: it can hold nodes² entries.

        sym:   Θ = (D^-½ H B⁻¹) · (Hᵀ D^-½)
        asym:  Θ = (D⁻¹  H B⁻¹) · Hᵀ

    H is (nodes, hyperedges), D holds node degrees, B hyperedge degrees, and the inverse of 0 is 0.
    """
    scatter, gather = _factors(incidence, transpose, conv, dtype)
    return SparseOperator(*scatter, dtype), SparseOperator(*gather, dtype)


def _factors(
    incidence: sp.csr_array, transpose: sp.csr_array, conv: str, dtype: DTypeLike
) -> tuple[Factor, Factor]:
    degrees, inverse_sizes = np.diff(incidence.indptr), inverse_power(np.diff(transpose.indptr), 1)
    left = inverse_power(degrees, 0.5 if conv == "sym" else 1)
    scatter = scaled(incidence, left, inverse_sizes, dtype), scaled(transpose, inverse_sizes, left, dtype)
    if conv == "asym":
        return scatter, (transpose, incidence)
    ones = np.ones(incidence.shape[1])
    return scatter, (scaled(transpose, ones, left, dtype), scaled(incidence, left, ones, dtype))


class Messages:
    """messages = [Θ·X ; A·X] for X (rows, width), one half above the other.

    A links each row to its neighbours on the other side, so A·X holds H·X_items for the users and
    Hᵀ·X_users for the items. Without `inter` there is only the first half.

    Each half has a row for each row of X. With `merge_twins`, nodes that have the same neighbours may share
    one instead: see `Layout`. That is right only while a message depends on nothing but the neighbours.
    """

    def __init__(
        self,
        hypergraphs: DualHypergraphs,
        conv: str,
        inter: bool,
        dim: int,
        dtype: DTypeLike,
        merge_twins: bool = False,
    ) -> None:
        self.symbols = "PQ" if inter else "P"  # the weights that each part meets
        self.parts = len(self.symbols)
        incidence = hypergraphs.stacked_incidence()
        self.layout = layout = Layout(hypergraphs, incidence, merge_twins)
        transpose = incidence if hypergraphs.merged else incidence.T.tocsr()
        scatter, gather = _factors(incidence, transpose, conv, dtype)

        def for_receivers(factor: Factor, columns: sp.csr_array | None = None) -> SparseOperator:
            if not layout.has_twins:
                return SparseOperator(*factor, dtype, dim)
            matrix = factor[0][layout.receivers]
            matrix = matrix if columns is None else matrix @ columns
            return SparseOperator(matrix, matrix.T.tocsr(), dtype, dim)

        # A hyperedge is a node of the other side, so asym's Hᵀ·X is the inter-message: one product, not two.
        self.gather_is_inter = inter and hypergraphs.merged and conv == "asym"
        if self.gather_is_inter:
            self.gather, self.scatter = for_receivers(gather), for_receivers(scatter, layout.delivery())
        else:
            self.gather, self.scatter = SparseOperator(*gather, dtype, dim), for_receivers(scatter)
            links = incidence if hypergraphs.merged else hypergraphs.stacked_links()
            self.links = for_receivers((links, links))
        self._hyperedges = aligned_zeros((self.gather.shape[0], padded(dim)), dtype)

    def forward(self, x: np.ndarray, messages: np.ndarray) -> None:
        convolution, inter = self._halves(messages)
        hyperedges = self.gather.forward(x, inter if self.gather_is_inter else self._hyperedges)
        self.scatter.forward(hyperedges, convolution)
        if len(inter) and not self.gather_is_inter:
            self.links.forward(x, inter)

    def backward(self, d_messages: np.ndarray, d_x: np.ndarray, addend: np.ndarray | None = None) -> None:
        """∂X = Θᵀ·∂convolution + Aᵀ·∂inter + addend."""
        d_convolution, d_inter = self._halves(d_messages)
        shared = d_inter if self.gather_is_inter else None
        d_hyperedges = self.scatter.backward(d_convolution, self._hyperedges, addend=shared)
        if len(d_inter) and not self.gather_is_inter:
            addend = self.links.backward(d_inter, d_x, addend)
        self.gather.backward(d_hyperedges, d_x, addend)

    def _halves(self, messages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.layout.receivers)
        return messages[:count], messages[count : count * (1 + ("Q" in self.symbols))]
