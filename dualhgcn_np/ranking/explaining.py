"""Why an item scores as it does for a user: what the score loses without each edge, and each type."""

from dataclasses import replace

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.events import Events
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.batches import slices
from dualhgcn_np.ranking.serving import Server
from dualhgcn_np.table import Table

MOST_TRIED = 200  # of a user's edges: those whose items are nearest to the one explained, and the latest
EVENTS_TRIED = 3_000_000  # over all those trials, so that a very busy user gets fewer
EVENTS_PER_BATCH = 100_000


def explanation(fit: Fit, server: Server, user: int, item: int, k: int) -> Table:
    if not fit.linear:
        raise InputError("explain needs the default preset: the paper's network cannot embed one user alone")
    graph = fit.graph
    events = graph.events.take(np.arange(*graph.user_starts[user : user + 2]))
    edges, edge_of_event = np.unique(
        events.types.astype(np.int64) * graph.n_items + events.items, return_inverse=True
    )
    (types, items), later = np.divmod(edges, graph.n_items), np.zeros(len(edges))
    later[edge_of_event] = np.arange(len(edge_of_event), 0, -1) if server.history.goal.timed else 1
    promise = fit.directions[items] @ fit.directions[item] + (items == item) + 1 / np.sqrt(later)
    most = np.clip(EVENTS_TRIED // max(len(edge_of_event), 1), min(k, MOST_TRIED), MOST_TRIED)
    tried, used = np.argsort(-promise, kind="stable")[:most], np.unique(types)

    # One copy of the user with every event, one without each type, and one without each edge.
    without_type = np.concatenate([[-1], used, np.full(len(tried), -1)])
    without_edge = np.concatenate([np.full(1 + len(used), -1), tried])
    scores = np.empty(len(without_type), fit.items.dtype)
    for part in slices(len(scores), EVENTS_PER_BATCH // max(len(edge_of_event), 1) or 1):
        keep = (events.types != without_type[part, None]) & (edge_of_event != without_edge[part, None])
        copies = _copies(graph, user, events, keep)
        queries = server.history.visitors(copies, np.full(len(keep), user), fit.embed_users(copies))
        scores[part] = server.score(queries, np.arange(len(keep) + 1), np.full(len(keep), item, np.int32))

    by_type, by_edge = np.split(scores[0] - scores[1:], [len(used)])
    type_order, edge_order = np.argsort(-by_type, kind="stable"), np.argsort(-by_edge, kind="stable")[:k]
    named = tried[edge_order]
    return Table(
        cause=np.array(["type"] * len(used) + ["edge"] * len(named), object),
        type=np.array(graph.types, object)[np.concatenate([used[type_order], types[named]])],
        item=np.array([""] * len(used) + graph.item_ids[items[named]].tolist(), object),
        effect=np.concatenate([by_type[type_order], by_edge[edge_order]]),
    )


def _copies(graph: MultiplexGraph, user: int, events: Events, keep: np.ndarray) -> MultiplexGraph:
    """A graph with a user for each row of `keep`, which marks the events of that copy."""
    copy, event = np.nonzero(keep)
    return replace(
        graph,
        user_ids=np.arange(len(keep)),
        events=events.take(event)._replace(users=copy.astype(np.int32)),
        user_attributes=graph.user_attributes and graph.user_attributes.take(np.full(len(keep), user)),
    )
