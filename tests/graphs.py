"""Small graphs with the shapes that break things."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from dualhgcn_np import MultiplexGraph


def from_dense(matrices):
    return MultiplexGraph.from_matrices(
        {f"t{t}": sp.csr_array(m.astype(float)) for t, m in enumerate(matrices)}
    )


@st.composite
def graphs(draw, max_nodes=12, max_types=3):
    """Wide or tall, with isolated nodes, empty types, one-node hyperedges, repeated rows and full rows."""
    n_users, n_items = draw(st.integers(1, max_nodes)), draw(st.integers(1, max_nodes))
    n_types = draw(st.integers(1, max_types))
    edge = st.tuples(st.integers(0, n_users - 1), st.integers(0, n_items - 1), st.integers(0, n_types - 1))
    edges = draw(st.lists(edge, min_size=1, max_size=40))
    edges += edges[: draw(st.integers(0, 3))]
    if draw(st.booleans()):
        edges += [(0, item, 0) for item in range(n_items)]
    if draw(st.booleans()):
        edges += [(user, 0, n_types - 1) for user in range(n_users)]
    users, items, types = np.array(edges).T
    shape = n_users, n_items
    return MultiplexGraph.from_matrices(
        {
            f"t{t}": sp.coo_array(
                (np.ones((types == t).sum()), (users[types == t], items[types == t])), shape
            )
            for t in range(n_types)
        }
    )


def awkward_graph():
    """Nine users and seven items: user 8 is isolated, user 0 has every item, and the last type is empty."""
    matrices = np.random.default_rng(0).random((3, 9, 7)) < np.array([0.35, 0.15, 0])[:, None, None]
    matrices[:, 8] = False
    matrices[0, 0] = True
    return from_dense(matrices)


def events_of(graph, users, rename=""):
    """The edges of the users at these positions, as a graph of their own."""
    rows = [
        (f"{rename}{graph.user_ids[user]}", graph.item_ids[item], name)
        for name, matrix in zip(graph.types, graph.matrices, strict=True)
        for user in users
        for item in matrix[[user]].indices
    ]
    return MultiplexGraph.from_edges(*zip(*rows, strict=True))


def edge_table(graph):
    """The columns user, item and type."""
    users, items = np.hstack([matrix.nonzero() for matrix in graph.matrices])
    types = np.repeat(graph.types, [matrix.nnz for matrix in graph.matrices])
    return {"user": graph.user_ids[users], "item": graph.item_ids[items], "type": types}
