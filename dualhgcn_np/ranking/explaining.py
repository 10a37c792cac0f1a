"""Why an item scores as it does for a user: what the score loses without each edge, and each type."""

import numpy as np

from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.embedding.fitting import Fit
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph, from_codes
from dualhgcn_np.ranking.serving import DotProductServer

MOST_TRIED = 200  # of a user's edges: those whose items are nearest to the one explained


def explanation(fit: Fit, server: DotProductServer, user: int, item: int, k: int) -> dict[str, np.ndarray]:
    if fit.settings.preset == "paper":
        raise InputError("explain needs the default preset: the paper's network cannot embed one user alone")
    graph = fit.graph
    rows = [matrix.indices[matrix.indptr[user] : matrix.indptr[user + 1]] for matrix in graph.matrices]
    items, types = np.concatenate(rows), np.repeat(np.arange(len(rows)), list(map(len, rows)))
    tried = np.argsort(-unit_rows(fit.items[items]) @ fit.items[item], kind="stable")[:MOST_TRIED]
    used = np.unique(types)
    # One copy of the user with every edge, one without each type, and one without each edge.
    keep = np.vstack(
        [np.ones(len(items), bool), types != used[:, None], np.arange(len(items)) != tried[:, None]]
    )
    copies = _copies(graph, user, items, types, keep)
    queries = server.queries(copies, np.full(len(keep), user, np.int32), fit.embed_users(copies))
    scores = server.score(queries, np.arange(len(keep) + 1), np.full(len(keep), item, np.int32))
    by_type, by_edge = np.split(scores[0] - scores[1:], [len(used)])
    type_order, edge_order = np.argsort(-by_type, kind="stable"), np.argsort(-by_edge, kind="stable")[:k]
    edges = tried[edge_order]
    return {
        "cause": np.array(["type"] * len(used) + ["edge"] * len(edges), object),
        "type": np.array(graph.types, object)[np.concatenate([used[type_order], types[edges]])],
        "item": np.array([""] * len(used) + graph.item_ids[items[edges]].tolist(), object),
        "effect": np.concatenate([by_type[type_order], by_edge[edge_order]]),
    }


def _copies(
    graph: MultiplexGraph, user: int, items: np.ndarray, types: np.ndarray, keep: np.ndarray
) -> MultiplexGraph:
    """A graph with a user for each row of `keep`, which marks that user's edges."""
    copy, edge = np.nonzero(keep)
    same, attributes = np.full(len(keep), user), graph.user_attributes
    if attributes is not None:
        attributes = attributes.take(same)
    return from_codes(
        (np.arange(len(keep)), copy),
        (graph.item_ids, items[edge]),
        (graph.types, types[edge]),
        user_attributes=attributes,
    )
