"""From a request's ids, events or attributes to queries, and from lists to a table."""

from typing import Any

import numpy as np

from dualhgcn_np.embedding import newcomers
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.graph.ids import IdIndex, as_column, as_ids, object_array
from dualhgcn_np.graph.multiplex import MultiplexGraph, edgeless
from dualhgcn_np.graph.spellings import canonical
from dualhgcn_np.kernels.topk import Best
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.table import Table


def listed(ids: Any, side: str) -> np.ndarray:
    return as_column([ids] if np.isscalar(ids) else ids, f"{side} ids")


def distinct_positions(lookup: IdIndex, ids: Any) -> np.ndarray:
    """In the order given, and a node that is named twice once. None is every node."""
    if ids is None:
        return np.arange(len(lookup.ids), dtype=np.int32)
    return np.fromiter(dict.fromkeys(lookup.positions(ids).tolist()), np.int32)


def _describes_users(users: Any) -> bool:
    """A graph, a table, or a pair (ids, attributes); anything else is ids."""
    if isinstance(users, tuple):
        return len(users) == 2 and not np.isscalar(users[0])
    return isinstance(users, MultiplexGraph | dict) or hasattr(users, "columns")


def queries_for(
    fit: Fit, history: History, users: Any, strangers_welcome: bool
) -> tuple[np.ndarray, Queries]:
    """The users' ids, and a query for each."""
    graph = fit.graph
    if _describes_users(users):
        visit = newcomers.as_events(users, graph, "user")
        ids = visit.user_ids
    elif (
        users is not None
        and strangers_welcome
        and (graph.user_index(users := listed(users, "user"), "ignore") < 0).any()
    ):
        first: dict[str | None, Any] = {}  # 7, 7.0 and "7" are one user
        for user in users.tolist():
            first.setdefault(canonical(str(user)), user)
        ids = object_array(list(first.values()))
        visit = edgeless(as_ids(list(map(str, ids)), "user"), graph.item_ids[:0], graph.types[0])
    else:
        positions = distinct_positions(graph.user_lookup, users)
        return graph.user_ids if users is None else graph.user_ids[positions], history.users(positions)
    rows, selves = graph.users_with_events(visit), graph.user_index(visit.user_ids, "ignore")
    embeddings = fit.embed_users(rows) if _describes_users(users) else fit.users[selves]
    return ids, history.visitors(rows, selves, embeddings)


def list_table(owner: str, owner_ids: np.ndarray, member: str, member_ids: np.ndarray, lists: Best) -> Table:
    """The columns `owner`, `member`, rank and score."""
    row, place = np.nonzero(lists.indices >= 0)
    members = member_ids[lists.indices[row, place]]
    return Table(
        {owner: owner_ids[row], member: members, "rank": place + 1, "score": lists.scores[row, place]}
    )
