"""Edge files become a graph. Cells are numbered as they come, and only the distinct ones are then cleaned."""

import logging
import os
import unicodedata
from array import array
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.cells import read_cells
from dualhgcn_np.data.edge_types import ONLY_TYPE, check_type_values, type_name, unify_types
from dualhgcn_np.data.graph import MultiplexGraph, from_codes
from dualhgcn_np.data.ids import Numbering, quote, sorted_codes
from dualhgcn_np.data.layout import Column, Request, lay_out
from dualhgcn_np.data.limits import MAX_NODES, MAX_TYPES, require_at_most, require_memory
from dualhgcn_np.data.lines import source_name
from dualhgcn_np.data.rows import Row
from dualhgcn_np.data.table import Table, open_table
from dualhgcn_np.data.times import bad_time, is_number, parse_times
from dualhgcn_np.errors import InputError

log = logging.getLogger("dualhgcn_np")

SIDES = ("user", "item")
Sources = FilePath | Iterable[FilePath | tuple[Any, FilePath]] | Mapping[Any, FilePath]


def read_edges(
    paths: Sources,
    user: Column = None,
    item: Column = None,
    type: Column = None,
    time: Column = None,
    *,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> MultiplexGraph:
    """Read a graph from a path, a list of paths, or {type: path}. Ids stay text.

    `user`, `item`, `type` and `time` are a column's name or its number from 1. "-" is standard input, and
    a list may also hold pairs (type, path). docs/inputs.md has the rules for what is not given.
    """
    sources, edges = _sources(paths), _Edges()
    if type is not None and all(name is not None for name, _ in sources):
        raise InputError("each file is given its type, so there is no use for a type column (--type)")
    for name, path in sources:
        given = {"user": user, "item": item, "time": time} | ({"type": type} if name is None else {})
        request = Request(SIDES, given, SIDES, typed=name is None)
        with open_table(path, delimiter, encoding, request.is_header) as table:
            if not table.head:
                raise InputError(f"there are no edges in {table.name}: it is empty")
            before = len(edges)
            edges.add(table, *lay_out(table, request, header), name or ONLY_TYPE)
            if len(edges) == before and len(sources) > 1:
                log.warning(f"{table.name} has no edges")
    if not len(edges):
        cause = f": all {edges.skipped:,} rows have a blank id" if edges.skipped else ""
        raise InputError(f"there are no edges in {', '.join(source_name(p) for _, p in sources)}{cause}")
    return edges.graph()


def _sources(paths: Any) -> list[tuple[str | None, FilePath]]:
    if hasattr(paths, "shape") or hasattr(paths, "read") or not isinstance(paths, Iterable | os.PathLike):
        raise InputError("read_edges takes paths; for columns in memory, use MultiplexGraph.from_edges")
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    sources = [
        (type_name(entry[0]), entry[1]) if isinstance(entry, tuple) and len(entry) == 2 else (None, entry)
        for entry in (paths.items() if isinstance(paths, Mapping) else paths)
    ]
    if not sources:
        raise InputError("there are no edges: no file is given")
    return sources


class _Edges:
    """The rows read so far, as numbers."""

    def __init__(self) -> None:
        self.cells = {role: Numbering() for role in (*SIDES, "type")}
        self.codes = {role: array("i") for role in self.cells}
        self.times = array("d")
        self.times_are_numbers = True
        self.skipped = 0

    def __len__(self) -> int:
        return len(self.codes["user"])

    def add(self, table: Table, columns: dict[str, int], guessed: bool, only_type: str) -> None:
        types, before, checked = self.cells["type"], len(self), 0
        numbered = [(self.cells[r], self.codes[r], itemgetter(c)) for r, c in columns.items() if r != "time"]
        for lines, rows in table.blocks(list(columns.values()), [columns[side] for side in SIDES]):
            for cells, codes, cell_of in numbered:
                codes.frombytes(cells.codes(map(cell_of, rows), len(rows)).tobytes())
            if "type" in columns and len(types) > checked:
                check_type_values(
                    list(types), f"the type column of {table.name} (column {columns['type'] + 1})"
                )
                checked = max(len(types), MAX_TYPES)
            if "time" in columns:
                self._add_times(table, lines, rows, columns["time"])
            if len(self) >> 22 != (len(self) - len(rows)) >> 22:
                self._check_size()
        if "type" not in columns:
            self.codes["type"].extend(array("i", [types[only_type]]) * (len(self) - before))
        self.skipped += table.skipped
        if guessed and table.header and not before:
            for role, cells in self.cells.items():
                if role in columns and table.header[columns[role]] in cells:
                    raise InputError(
                        f"{table.name}: {quote(table.header[columns[role]])} of the first row comes again "
                        "far below, so that row may be data; pass --header or --no-header"
                    )

    def _add_times(self, table: Table, lines: Sequence[int], rows: list[Row], column: int) -> None:
        cells = list(map(itemgetter(column), rows))
        if not self.times:
            self.times_are_numbers = is_number(cells[0])
        times = parse_times(cells, self.times_are_numbers)
        for row in np.flatnonzero(~np.isfinite(times))[:1]:
            raise bad_time(cells[row], f"{table.name}, line {lines[row]}")
        self.times.frombytes(times.tobytes())

    def _check_size(self) -> None:
        for side in SIDES:
            require_at_most(len(self.cells[side]), MAX_NODES, f"{side}s")
        nodes = sum(map(len, self.cells.values()))
        require_memory(60.0 * len(self) + 200.0 * nodes, f"the first {len(self):,} rows")

    def graph(self) -> MultiplexGraph:
        self._check_size()
        codes = {role: np.frombuffer(numbers, np.int32) for role, numbers in self.codes.items()}
        users, items = (sorted_codes(read_cells(list(self.cells[side])), codes[side]) for side in SIDES)
        for side, (ids, _) in zip(SIDES, (users, items), strict=True):
            _report_lookalikes(ids.tolist(), side)
        types = unify_types(read_cells(list(self.cells["type"])), codes["type"])
        return from_codes(
            users, items, types, np.frombuffer(self.times) if self.times else None, self.skipped
        )


def _report_lookalikes(ids: list[str], side: str) -> None:
    """Ids are never changed, but two that no eye can tell apart deserve a word."""
    joined = "\n".join(ids)
    if joined.isascii() or (
        unicodedata.is_normalized("NFC", joined) and not {*"\xa0\ufeff\u200b"} & {*joined}
    ):
        return
    seen: dict[str, str] = {}
    for text in ids:
        look = unicodedata.normalize("NFC", text).translate({0xA0: " ", 0xFEFF: None, 0x200B: None})
        if seen.setdefault(look, text) != text:
            log.warning(
                f"the {side} ids {seen[look][:60]!a} and {text[:60]!a} look alike but differ in their Unicode "
                f"form, so they are two {side}s"
            )
            return
