"""A graph as arrays of a model file."""

import json

import numpy as np

from dualhgcn_np.data.archive import Archive, text_array
from dualhgcn_np.data.attribute_arrays import attribute_arrays, read_attribute_arrays
from dualhgcn_np.graph.events import Events
from dualhgcn_np.graph.ids import object_array
from dualhgcn_np.graph.limits import MAX_NODES, MAX_TYPES
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.sorting import is_sorted

SPELLINGS = ("time_format", "type_separator")


def graph_arrays(graph: MultiplexGraph) -> dict[str, np.ndarray]:
    arrays = {
        "graph.types": text_array(graph.types),
        "graph.dated": np.array(graph.dated),
        "graph.skipped": np.array(graph.skipped, np.int64),
    }
    if graph.columns:
        arrays["graph.columns"] = text_array([json.dumps(dict(graph.columns))])
    for name in SPELLINGS:
        if text := getattr(graph, name):
            arrays[f"graph.{name}"] = text_array([text])
    for side, ids, attributes in (
        ("user", graph.user_ids, graph.user_attributes),
        ("item", graph.item_ids, graph.item_attributes),
    ):
        if ids.dtype == object:
            arrays[f"graph.{side}_ids.text"] = text_array(ids.tolist())
        else:
            arrays[f"graph.{side}_ids.{ids.dtype}"] = ids
        arrays |= attribute_arrays(f"graph.{side}_attributes", attributes)
    events = graph.events._asdict().items()
    return arrays | {f"graph.events.{name}": column for name, column in events if column is not None}


def read_graph(archive: Archive) -> MultiplexGraph:
    """The inverse of `graph_arrays`."""
    users, items, types = _read_ids(archive, "user"), _read_ids(archive, "item"), archive.texts("graph.types")
    archive.require(len(set(map(str.casefold, types))) == len(types) <= MAX_TYPES, "its edge types repeat")
    return MultiplexGraph(
        users,
        items,
        tuple(types),
        _read_events(archive, len(users), len(items), len(types)),
        bool(archive.array("graph.dated", np.bool_, ())),
        read_attribute_arrays(archive, "graph.user_attributes", len(users)),
        read_attribute_arrays(archive, "graph.item_attributes", len(items)),
        int(archive.array("graph.skipped", np.int64, (), below=2**63)),
        _read_columns(archive),
        *(archive.texts(f"graph.{name}")[0] if f"graph.{name}" in archive else None for name in SPELLINGS),
    )


def _read_events(archive: Archive, n_users: int, n_items: int, n_types: int) -> Events:
    users = archive.array("graph.events.users", np.int32, (None,), below=n_users)

    def optional(name: str, dtype: type) -> np.ndarray | None:
        return archive.array(name, dtype, users.shape) if name in archive else None

    events = Events(
        users,
        archive.array("graph.events.items", np.int32, users.shape, below=n_items),
        archive.array("graph.events.types", np.int32, users.shape, below=n_types),
        optional("graph.events.times", np.float64),
        optional("graph.events.amounts", np.float32),
    )
    archive.require(is_sorted(events.sort_columns()), "its events are not sorted")
    return events


def _read_columns(archive: Archive) -> dict[str, str | int | None]:
    if "graph.columns" not in archive:
        return {}
    with archive.checking():
        columns = dict(json.loads(archive.texts("graph.columns")[0]).items())
    archive.require(
        all(
            name is None or type(name) is str or (type(name) is int and name > 0) for name in columns.values()
        ),
        "its columns have no names",
    )
    return columns


def _read_ids(archive: Archive, side: str) -> np.ndarray:
    name = f"graph.{side}_ids"
    if f"{name}.text" in archive:
        ids = object_array(archive.texts(f"{name}.text"))
    else:
        dtype = "uint64" if f"{name}.uint64" in archive else "int64"
        ids = archive.array(f"{name}.{dtype}", dtype, (None,))
    archive.require(0 < len(set(ids.tolist())) == len(ids) <= MAX_NODES, f"its {side} ids are none or repeat")
    return ids
