"""A fit as the header and arrays of a model file."""

from dataclasses import replace
from typing import Any

import numpy as np

from dualhgcn_np.data.archive import Archive
from dualhgcn_np.data.graph_arrays import graph_arrays, read_graph
from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.recipes import keywords, recipe_of, resolve
from dualhgcn_np.embedding.settings import checked
from dualhgcn_np.embedding.training import history_arrays, read_history
from dualhgcn_np.graph.clock import NEXT, duration

FLOAT64 = "encoder", "horizon"  # the endings of the weights that are kept in full precision


def fit_header(fit: Fit) -> dict[str, Any]:
    return {"settings": keywords(fit.settings), "seed": fit.seed}


def fit_arrays(fit: Fit) -> dict[str, np.ndarray]:
    arrays = {f"weights.{name}": array for name, array in fit.weights.items()}
    arrays |= {"user_embeddings": fit.users, "item_embeddings": fit.items}
    return graph_arrays(fit.graph) | history_arrays(fit.history) | arrays


def read_fit(archive: Archive) -> Fit:
    """A setting that is newer than the file takes its default, and a newer weight is zero."""
    graph = read_graph(archive)
    with archive.checking():
        settings, seed = resolve(archive.header["settings"]), checked("random_state", archive.header["seed"])
        target, avoid = (tuple(n) if isinstance(n, list) else n for n in (settings.target, settings.avoid))
        settings = replace(settings, target=target, avoid=avoid)
        archive.require(settings.wanted(graph).any(), "it has no type to predict")
        if settings.horizon not in (None, NEXT):
            settings = replace(settings, horizon=duration(settings.horizon, dated=False))
    users = archive.array("user_embeddings", settings.dtype, (graph.n_users, settings.dim))
    items = archive.array("item_embeddings", settings.dtype, (graph.n_items, settings.dim))
    recipe, weights = recipe_of(settings), {}
    for name, shape in recipe.learner.weight_shapes(graph, settings).items():
        dtype, stored = "float64" if name.endswith(FLOAT64) else settings.dtype, f"weights.{name}"
        weights[name] = archive.array(stored, dtype, shape) if stored in archive else np.zeros(shape, dtype)
    return recipe.fit(graph, settings, seed, weights, read_history(archive), users, items)
