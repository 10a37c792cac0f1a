"""Embeddings for users and items that arrive after training."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from dualhgcn_np.data.kinds import coded_pairs
from dualhgcn_np.embedding.attributes import encode
from dualhgcn_np.embedding.default.learner import fold_in
from dualhgcn_np.embedding.fitting import Fit
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import as_attribute_rows
from dualhgcn_np.graph.edge_types import ONLY_TYPE
from dualhgcn_np.graph.ids import distinct_ids, quote_some
from dualhgcn_np.graph.multiplex import MultiplexGraph, edgeless

log = logging.getLogger("dualhgcn_np")


def as_events(given: Any, known: MultiplexGraph, side: str) -> MultiplexGraph:
    """A graph as it is, or for a pair (ids, attributes) of `side`, a graph of those nodes with no edges."""
    if isinstance(given, MultiplexGraph):
        return with_known_type_names(given, known)
    if not isinstance(given, tuple):
        raise InputError(
            f"expected a MultiplexGraph or a pair (ids, attributes), not a {type(given).__name__}"
        )
    if getattr(known, f"{side}_attributes") is None:
        raise InputError(f"the model was fitted without attributes of {side}s; give their edges instead")
    ids = {"user": known.user_ids[:0], "item": known.item_ids[:0]}
    ids[side] = distinct_ids(as_attribute_rows(given, side)[0], side)
    return edgeless(ids["user"], ids["item"], known.types[0]).with_attributes(**{f"{side}s": given})


def with_known_type_names(events: MultiplexGraph, known: MultiplexGraph) -> MultiplexGraph:
    """Edges without a type belong to a model's only type. With several, they are a mistake."""
    if events.types != (ONLY_TYPE,) or ONLY_TYPE in map(str.casefold, known.types):
        return events
    if len(known.types) > 1:
        raise InputError(f"the new edges have no types, but the model's do: {quote_some(known.types, 20)}")
    return replace(events, types=known.types)


def users_with_events(known: MultiplexGraph, events: MultiplexGraph) -> MultiplexGraph:
    """The users of `events`, over the known items and types, with their old edges as well as the new.

    It costs time in proportion to those users' edges, and not to the known graph.
    """
    return known.users_with_events(events)


def embed_users(fit: Fit, users: MultiplexGraph) -> np.ndarray:
    """`users` has the fitted items and types, and each of its users' whole rows."""
    if fit.settings.preset == "default":
        coded = coded_pairs(users, fit.weights["type_kinds"].astype(int))
        return fold_in(
            fit.weights, fit.settings, coded, encode(users, fit.weights, "users", fit.settings.dtype)
        )
    graph = fit.graph.merged_with(users)  # the paper's network has no shortcut
    return np.asarray(fit.embed(graph)[0][graph.user_index(users.user_ids)])


def embed_items(fit: Fit, events: MultiplexGraph) -> np.ndarray:
    """An item gathers from the other items of its users, so this is a pass over the whole graph."""
    for name in events.types:
        fit.graph.type_index(name)
    graph = fit.graph.merged_with(events)
    return np.asarray(fit.embed(graph)[1][graph.item_index(events.item_ids)])
