"""Business rules for lists: which items may appear, for whom, and how many of a sort."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.reading import holds_events, read_forbidden
from dualhgcn_np.embedding.filters import permitted
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import IdIndex, as_column, object_array, quote
from dualhgcn_np.graph.matrices import from_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.marks import marks_for, sift_lists
from dualhgcn_np.kernels.topk import Spans


class Caps(NamedTuple):
    """Each item's groups, and how many items of each group a list may hold."""

    groups: Spans
    limits: np.ndarray


class Rules(NamedTuple):
    """allowed: a bool for each item, or None for all."""

    allowed: np.ndarray | None = None
    caps: Caps | None = None
    keep_seen: bool = False

    @classmethod
    def of(
        cls, graph: MultiplexGraph, allowed: Any, forbidden: Any, at_most: Any, keep_seen: bool = False
    ) -> "Rules":
        return cls(permitted(graph, allowed, forbidden), _caps(graph, at_most), bool(keep_seen))


def _caps(graph: MultiplexGraph, at_most: Any) -> Caps | None:
    if at_most is not None and not isinstance(at_most, Mapping):
        raise InputError(
            f'at_most must give a number for each column, as {{"brand": 2}} does, not {quote(at_most)}'
        )
    if not at_most:
        return None
    if graph.item_attributes is None:
        raise InputError("at_most needs a catalogue, and the model was fitted without attributes of items")
    for column, limit in at_most.items():
        if not isinstance(limit, int | np.integer) or isinstance(limit, bool) or limit < 1:
            raise InputError(
                f"at_most must be a whole number of 1 or more for {quote(column)}, not {quote(limit)}"
            )
    parts = [graph.item_attributes.groups(column) for column in at_most]
    groups = parts[0] if len(parts) == 1 else sp.hstack(parts, format="csr")
    limits = np.repeat(
        [min(limit, graph.n_items) for limit in at_most.values()], [part.shape[1] for part in parts]
    )
    bounds = groups.indptr.astype(np.int64)
    return Caps(
        Spans(bounds[:-1], bounds[1:], groups.indices.astype(np.int32, copy=False)), limits.astype(np.int64)
    )


def _is_table_of_pairs(forbidden: Any, graph: MultiplexGraph) -> bool:
    """In a dict, the keys may be the names of columns or the ids of users."""
    if isinstance(forbidden, Mapping):
        if len(forbidden) < 2 or not all(isinstance(key, str) for key in forbidden):
            return False
        if (graph.user_index(list(forbidden), "ignore") >= 0).any():
            return False
        forbidden = dict.fromkeys(forbidden, ())
    return holds_events(forbidden, graph)


def is_for_each_user(forbidden: Any, graph: MultiplexGraph) -> bool:
    """A dict or a pandas Series from users to lists of items, or a table with columns for both."""
    if hasattr(forbidden, "iloc") and forbidden.ndim == 1:
        return len(forbidden) > 0 and isinstance(forbidden.iloc[0], list | set | np.ndarray)
    return isinstance(forbidden, Mapping) or _is_table_of_pairs(forbidden, graph)


def forbidden_pairs(graph: MultiplexGraph, user_ids: np.ndarray, forbidden: Any) -> sp.csr_array:
    """(users asked for, items). Users who are not asked for, and unknown items, are passed over."""
    if _is_table_of_pairs(forbidden, graph):
        users, items = read_forbidden(forbidden, known=graph)
        users = items if users is None else users  # an empty table
    else:
        owners = dict(forbidden.items())
        lists = [
            [own] if np.isscalar(own) else as_column(own, "forbidden items").tolist()
            for own in owners.values()
        ]
        users = np.repeat(as_column(list(owners), "users"), list(map(len, lists)))
        items = as_column([item for own in lists for item in own], "forbidden items")
    if user_ids is graph.user_ids:
        lookup = graph.user_lookup
    else:  # beside a stranger, the ids are as the request spelled them
        lookup = IdIndex(object_array(list(map(str, user_ids.tolist()))), "user")
    rows, columns = lookup.positions(users, "ignore").astype(np.int64), graph.item_index(items, "ignore")
    keys = (rows * graph.n_items + columns)[(rows >= 0) & (columns >= 0)]
    return from_keys(np.unique(keys), (len(user_ids), graph.n_items))


def sift(
    lists: np.ndarray, n_items: int, banned: Spans | None = None, caps: Caps | None = None
) -> np.ndarray:
    """In place and from left to right, puts −1 for each item that repeats, is banned, or exceeds a cap."""
    nothing = np.zeros(len(lists), np.int64)
    empty = Spans(nothing, nothing, np.zeros(0, np.int32))
    groups, limits = caps or Caps(empty, nothing[:0])
    sift_lists(len(lists), lists, banned or empty, groups, limits, marks_for(n_items + len(limits)))
    return lists
