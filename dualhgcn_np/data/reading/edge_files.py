"""Edge files become a graph. Cells are numbered as they come, and only the distinct ones are then cleaned."""

import logging
import os
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.cells import read_cells
from dualhgcn_np.data.reading.layout import Column, Request, lay_out
from dualhgcn_np.data.reading.lines import source_name
from dualhgcn_np.data.reading.lookalikes import report_lookalike_ids, report_lookalike_types, report_odd_end
from dualhgcn_np.data.reading.table import Table, open_table
from dualhgcn_np.data.reading.text_column import TextColumn
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.edge_types import ONLY_TYPE, check_type_values, type_name, unify_types
from dualhgcn_np.graph.ids import Numbering, sorted_codes
from dualhgcn_np.graph.limits import MAX_NODES, MAX_TYPES, require_at_most, require_memory
from dualhgcn_np.graph.multiplex import Coded, MultiplexGraph, from_codes
from dualhgcn_np.graph.times import bad_time, from_numbers, is_number, parse_times

log = logging.getLogger("dualhgcn_np")

ROWS_PER_MEMORY_CHECK = 1 << 20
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
            edges.add(table, lay_out(table, request, header), name or ONLY_TYPE)
            if len(edges) == before and len(sources) > 1:
                log.warning(f"{table.name} has no edges")
    if not len(edges):
        cause = f": all {edges.skipped:,} rows have a blank id" if edges.skipped else ""
        raise InputError(f"there are no edges in {', '.join(source_name(p) for _, p in sources)}{cause}")
    return edges.graph()


def _sources(paths: Any) -> Sequence[tuple[str | None, FilePath]]:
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
    """The rows read so far."""

    def __init__(self) -> None:
        self.ids = {side: TextColumn() for side in SIDES}
        self.types, self.type_codes = Numbering(), array("i")
        self.times, self.times_are_numbers = array("d"), True
        self.skipped = 0

    def __len__(self) -> int:
        return len(self.type_codes)

    def add(self, table: Table, columns: dict[str, int], only_type: str) -> None:
        checked, last = 0, None
        for lines, cells in table.blocks(list(columns.values()), [columns[side] for side in SIDES]):
            if last is None and table.header:
                report_odd_end(table.name, lines, cells, columns, 0)
            last = lines, cells
            for side in SIDES:
                self.ids[side].extend(cells[columns[side]])
            if "type" not in columns:
                self.type_codes += array("i", [self.types[only_type]]) * len(lines)
            else:
                self.type_codes.frombytes(self.types.codes(cells[columns["type"]], len(lines)).tobytes())
                if len(self.types) > checked:
                    check_type_values(list(self.types), f"column {columns['type'] + 1} of {table.name}")
                    checked = max(len(self.types), MAX_TYPES)
            if "time" in columns:
                self._add_times(table, lines, cells[columns["time"]])
            if len(self) % ROWS_PER_MEMORY_CHECK < len(lines):
                text = sum(column.size for column in self.ids.values())
                require_memory(60.0 * len(self) + 4.0 * text, f"the first {len(self):,} rows")
        if last is not None:
            report_odd_end(table.name, *last, columns, -1)
        self.skipped += table.skipped

    def _add_times(self, table: Table, lines: Sequence[int], cells: Sequence[str]) -> None:
        if not self.times:
            self.times_are_numbers = is_number(cells[0])
        times = parse_times(cells, self.times_are_numbers)
        for row in np.flatnonzero(~np.isfinite(times))[:1]:
            raise bad_time(cells[row], f"{table.name}, line {lines[row]}")
        self.times.frombytes(times.tobytes())

    def _nodes(self, side: str) -> Coded:
        cells, codes = self.ids.pop(side).finish()
        require_at_most(len(cells), MAX_NODES, f"{side}s")
        ids, codes = sorted_codes(read_cells(cells), codes)
        report_lookalike_ids(ids.tolist(), side)
        return ids, codes

    def graph(self) -> MultiplexGraph:
        types = unify_types(read_cells(list(self.types)), np.frombuffer(self.type_codes, np.int32))
        report_lookalike_types(types[0])
        times = np.frombuffer(self.times) if self.times else None
        dated = times is not None
        if times is not None and self.times_are_numbers:
            times, dated = from_numbers(times)
        return from_codes(
            self._nodes("user"), self._nodes("item"), types, times, dated=dated, skipped=self.skipped
        )
