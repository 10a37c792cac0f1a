"""Embeddings for users and items that arrive after training."""

from typing import Any

import numpy as np

from dualhgcn_np.data.reading import as_graph, holds_events, is_table
from dualhgcn_np.data.reading.frames import frame_table
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import as_catalogue
from dualhgcn_np.graph.ids import INTEGER, as_ids, distinct_ids
from dualhgcn_np.graph.multiplex import MultiplexGraph, edgeless


def as_events(given: Any, known: MultiplexGraph, side: str) -> MultiplexGraph:
    """The graph of some events; or for attributes of `side`, those nodes in their order, with none."""
    if isinstance(given, MultiplexGraph) or holds_events(given, known):
        return as_graph(given, known)
    catalogue = as_catalogue(given, side)
    if getattr(known, f"{side}_attributes") is None:
        raise InputError(f"the model was fitted without attributes of {side}s; give their events instead")
    ids = {"user": known.user_ids[:0], "item": known.item_ids[:0]}
    own = catalogue.split(side)[0]
    if ids[side].dtype != object and all(map(INTEGER.fullmatch, own)):
        own = as_ids(list(map(int, own)), side)
    ids[side] = distinct_ids(own, side)
    return edgeless(ids["user"], ids["item"], known.types[0]).with_attributes(**{f"{side}s": catalogue})


def described_side(given: Any, known: MultiplexGraph) -> str | None:
    """The side whose catalogue this is: a table with ids, and otherwise only columns of its attributes."""
    if is_table(given) and not holds_events(given, known):
        names = frame_table(given).first_row
        for side, attributes in (("item", known.item_attributes), ("user", known.user_attributes)):
            if attributes and sum(attributes.cells.find(name) is None for name in names) == 1 < len(names):
                return side
    return None


def embed_items(fit: Fit, events: MultiplexGraph) -> np.ndarray:
    """An item gathers from the other items of its users, so this is a pass over the whole graph."""
    graph = fit.graph.merged_with(events)
    for name in graph.types:
        fit.graph.type_index(name)
    return np.asarray(fit.embed(graph)[1][graph.item_index(events.item_ids)])
