"""A model's users or items as points on a plane."""

from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.splits import degrees
from dualhgcn_np.graph.attributes import match_ids
from dualhgcn_np.graph.attributes.cells import cell_text
from dualhgcn_np.graph.ids import as_column, as_ids, object_array, quote
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.table import Table

MAP_NODES = 1_500


def project(vectors: np.ndarray) -> np.ndarray:
    """(nodes, 2) by t-SNE. Only directions count, since lengths mostly follow degrees."""
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import normalize

    tsne = TSNE(perplexity=min(30, len(vectors) - 1), init="random", random_state=0)
    return np.asarray(tsne.fit_transform(normalize(vectors)))


def embedding_map(model: Any, side: str = "item", nodes: int = MAP_NODES, labels: Any = None) -> Table:
    """The columns item or user, x and y for the busiest `nodes` of a fitted model. Nothing is refitted.

    labels: a pair (ids, labels), or the name of an attribute. It adds the column label, which may be blank.
    """
    if side not in ("user", "item"):
        raise InputError(f"side must be 'user' or 'item', not {quote(side)}")
    fit = getattr(model, "embedding_", model).fitted()
    graph, is_item = fit.graph, side == "item"
    lookup, vectors = (
        getattr(graph, f"{side}_lookup"),
        fit.directions if is_item else fit.similar_users.directions,
    )
    if min(nodes, len(vectors)) < 3:
        raise InputError(f"a map needs at least 3 {side}s, not {min(nodes, len(vectors))}")
    shown = np.sort(np.argsort(-degrees(graph.pairs, is_item), kind="stable")[:nodes])
    table = Table({side: lookup.ids[shown]})
    if labels is not None:
        table["label"] = _label_texts(graph, side, labels)[shown]
    table["x"], table["y"] = project(vectors[shown]).T
    return table


def _label_texts(graph: MultiplexGraph, side: str, labels: Any) -> np.ndarray:
    lookup, attributes = getattr(graph, f"{side}_lookup"), getattr(graph, f"{side}_attributes")
    if not isinstance(labels, str):
        places, values = match_ids(lookup, as_ids(labels[0], side), "labels"), as_column(labels[1], "labels")
        column = np.full(len(lookup.ids), None)
        column[places[places >= 0]] = values[places >= 0]
    elif attributes is None:
        raise InputError(f"the model has no attributes of {side}s, so it has no column {quote(labels)}")
    else:
        column = attributes.column(labels)
    return object_array(list(map(cell_text, column.tolist())))
