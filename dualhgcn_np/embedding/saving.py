"""A fit as the header and arrays of a model file."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from dualhgcn_np.data.archive import Archive
from dualhgcn_np.data.graph_arrays import graph_arrays, read_graph
from dualhgcn_np.data.kinds import KINDS
from dualhgcn_np.embedding.fitting import LEARNERS, Fit
from dualhgcn_np.embedding.settings import Settings, checked, resolve
from dualhgcn_np.embedding.training import history_arrays, read_history


def fit_header(fit: Fit) -> dict[str, Any]:
    return {"settings": asdict(fit.settings), "seed": fit.seed}


def fit_arrays(fit: Fit) -> dict[str, np.ndarray]:
    arrays = {f"weights.{name}": array for name, array in fit.weights.items()}
    arrays |= {"user_embeddings": fit.users, "item_embeddings": fit.items}
    return graph_arrays(fit.graph) | history_arrays(fit.history) | arrays


def read_fit(archive: Archive) -> Fit:
    graph = read_graph(archive)
    with archive.checking():
        settings = resolve({field.name: archive.header["settings"][field.name] for field in fields(Settings)})
        seed = checked("random_state", archive.header["seed"])
        archive.require(settings.target is None or settings.target in graph.types, "its target is no type")
    weights = {
        name: archive.array(
            f"weights.{name}", "float64" if name.endswith("encoder") else settings.dtype, shape
        )
        for name, shape in LEARNERS[settings.preset].weight_shapes(graph, settings).items()
    }
    archive.require(
        np.isin(weights.get("type_kinds", 0), range(KINDS)).all(), "a type's kind is out of range"
    )
    users = archive.array("user_embeddings", settings.dtype, (graph.n_users, settings.dim))
    items = archive.array("item_embeddings", settings.dtype, (graph.n_items, settings.dim))
    return Fit(graph, settings, seed, weights, read_history(archive), users, items)
