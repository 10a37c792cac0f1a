"""How much an epoch has to do, counted from the equations and at the width that was asked for."""

from typing import NamedTuple

from dualhgcn_np import MultiplexGraph
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.layout import Layout

FETCH_COST = 4  # a number fetched through a sparse index costs about this many multiply-adds
EXP_COST = 24  # and so does an exponential, with the passes around it


class Work(NamedTuple):
    multiply_adds: float  # in dense products
    fetched: float  # numbers that sparse products read

    @property
    def units(self) -> float:
        return self.multiply_adds + FETCH_COST * self.fetched


def paper_work(graph: MultiplexGraph, settings: PaperSettings, twins: bool = False) -> Work:
    """A dense product runs three times, or twice in the first layer, whose input needs no gradient.

    With `twins`, nodes that share their messages count once in the products with P and Q.
    """
    nodes, pairs, layers = sum(graph.pairs.shape), graph.pairs.nnz, settings.layers
    hypergraphs = DualHypergraphs(graph.pairs, graph.matrices)
    members = hypergraphs.n_rows
    messages = len(Layout(hypergraphs, hypergraphs.stacked_incidence(), twins).receivers)
    output_rows = nodes * (len(graph.types) + 1)
    products = (2 * messages + nodes) * (3 * layers - 1) + 3 * output_rows
    propagated = 4 * (layers - 1) * 2 * (pairs + graph.n_edges) + (layers - 1) * members + output_rows
    scored = 2 * pairs * (1 + 2 * settings.negatives)
    return Work(products * settings.dim**2, (propagated + scored) * settings.dim)


def default_work(graph: MultiplexGraph, settings: DefaultSettings) -> Work:
    shown, hidden = (share * graph.pairs.nnz for share in (1 - settings.dropout, settings.dropout))
    fetched = (4 * settings.layers + 3) * shown + 3 * hidden + 12 * sum(graph.pairs.shape)
    return Work(graph.n_users * settings.negatives * (3 * settings.dim + EXP_COST), fetched * settings.dim)
