"""Files and tables of events become a graph."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dualhgcn_np.data.reading.choosing import Column, Request, account, named
from dualhgcn_np.data.reading.collecting import SIDES, Collected
from dualhgcn_np.data.reading.frames import frame_table, is_table
from dualhgcn_np.data.reading.layout import lay_out
from dualhgcn_np.data.reading.roles import column_name, role_of, word
from dualhgcn_np.data.reading.sources import open_table
from dualhgcn_np.data.reading.table import Table
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.edge_types import ONLY_TYPE, type_name
from dualhgcn_np.graph.multiplex import MultiplexGraph

log = logging.getLogger("dualhgcn_np")


def read_edges(
    paths: Any,
    user: Column = None,
    item: Column = None,
    type: Column = None,
    time: Column = None,
    amount: Column = None,
    *,
    time_format: str | None = None,
    type_separator: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    known: MultiplexGraph | None = None,
) -> MultiplexGraph:
    """Read a graph from a path or a table, a list of them, or {type: path or table}.

    A table is a pandas, Polars or Arrow table, or a dict of columns. "-" is standard input, and a list may
    also hold pairs (type, path). Each role's column is a name or a number from 1, and False leaves it out.
    `known` is a model's graph, whose columns are looked for first. docs/inputs.md has the rules.
    """
    sources = _sources(paths)
    if type and all(name is not None for name, _ in sources):
        raise InputError("each file is given its type, so there is no use for a type column (--type)")
    if type_separator is None and known is not None:
        type_separator = known.type_separator
    given = {"user": user, "item": item, "type": type, "time": time, "amount": amount}
    events = Collected(time_format, known.time_format if known else None)
    memory = (known.columns, known.types != (ONLY_TYPE,)) if known else ({}, False)
    accounts: dict[str, list[str]] = {}
    remembered: dict[str, Column] = {}
    for name, source in sources:
        request = Request(SIDES, given if name is None else given | {"type": False}, *memory)
        with open_table(source, delimiter, encoding, request.is_header) as table:
            if not table.head:
                raise InputError(f"there are no edges in {table.name}: it is empty")
            columns = lay_out(table, request, header)
            if known is not None:
                columns = _used_by(known, table, columns, chosen_type=bool(type))
            accounts.setdefault(account(table, columns), []).append(table.name)
            remembered = remembered or named(table, columns)
            events.add(table, columns, name or ONLY_TYPE)
    remembered |= {role: None for role, column in given.items() if column is False}
    graph = events.graph(remembered, type_separator)
    for text, names in accounts.items():
        log.info(f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {text}")
    return graph


def as_graph(given: Any, known: MultiplexGraph | None = None) -> MultiplexGraph:
    """A graph as it is, or that of a table or a file."""
    if isinstance(given, MultiplexGraph):
        return given
    if not (is_table(given) or isinstance(given, str | os.PathLike)):
        raise InputError(
            f"expected a MultiplexGraph or a table of events, not a {type(given).__name__}; "
            "build one with read_edges, MultiplexGraph.from_edges or MultiplexGraph.from_matrices"
        )
    return read_edges(given, known=known)


def holds_events(given: Any, known: MultiplexGraph) -> bool:
    """Whether this is a table with a column for users and one for items, and so no catalogue."""
    if not is_table(given):
        return False
    remembered = {word(name): role for role, name in known.columns.items() if isinstance(name, str)}
    return {remembered.get(word(name)) or role_of(name) for name in frame_table(given).first_row} >= set(
        SIDES
    )


def _used_by(
    known: MultiplexGraph, table: Table, columns: dict[str, int], chosen_type: bool
) -> dict[str, int]:
    """Columns that the model has no use for are not read, so they cannot be refused."""
    name = word(column_name(table, columns["type"])) if "type" in columns else "type"
    if known.types == (ONLY_TYPE,) and name != "type" and role_of(name) and not chosen_type:
        log.warning("the model was fitted without types, so it does not use those of the new events (--type)")
        columns = {role: n for role, n in columns.items() if role != "type"}
    for role, own in (("time", known.events.times), ("amount", known.events.amounts)):
        if own is None and role in columns:
            log.warning(f"the model was fitted without {role}s, so it does not use those of the new events")
            columns = {other: n for other, n in columns.items() if not other.startswith(role)}
    return columns


def _sources(paths: Any) -> Sequence[tuple[str | None, Any]]:
    if is_table(paths) or isinstance(paths, str | os.PathLike):
        return [(None, paths)]
    if hasattr(paths, "shape") or hasattr(paths, "read") or not isinstance(paths, Iterable):
        raise InputError("read_edges takes paths and tables; for arrays, use MultiplexGraph.from_edges")
    sources = [
        (type_name(entry[0]), entry[1]) if isinstance(entry, tuple) and len(entry) == 2 else (None, entry)
        for entry in (paths.items() if isinstance(paths, Mapping) else paths)
    ]
    if not sources:
        raise InputError("there are no edges: no file is given")
    return sources
