"""Embeddings for users and items that arrive after training."""

from typing import Any

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import as_attribute_rows
from dualhgcn_np.graph.ids import distinct_ids
from dualhgcn_np.graph.multiplex import MultiplexGraph, edgeless


def as_events(given: Any, known: MultiplexGraph, side: str) -> MultiplexGraph:
    """A graph as it is, or for a pair (ids, attributes) of `side`, a graph of those nodes with no edges."""
    if isinstance(given, MultiplexGraph):
        return given
    if not isinstance(given, tuple):
        raise InputError(
            f"expected a MultiplexGraph or a pair (ids, attributes), not a {type(given).__name__}"
        )
    if getattr(known, f"{side}_attributes") is None:
        raise InputError(f"the model was fitted without attributes of {side}s; give their edges instead")
    ids = {"user": known.user_ids[:0], "item": known.item_ids[:0]}
    ids[side] = distinct_ids(as_attribute_rows(given, side)[0], side)
    return edgeless(ids["user"], ids["item"], known.types[0]).with_attributes(**{f"{side}s": given})


def embed_items(fit: Fit, events: MultiplexGraph) -> np.ndarray:
    """An item gathers from the other items of its users, so this is a pass over the whole graph."""
    graph = fit.graph.merged_with(events)
    for name in graph.types:
        fit.graph.type_index(name)
    return np.asarray(fit.embed(graph)[1][graph.item_index(events.item_ids)])
