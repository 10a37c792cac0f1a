"""The rows of several tables, joined into one graph."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence

import numpy as np

from dualhgcn_np.data.reading.choosing import CLOCK, Column
from dualhgcn_np.data.reading.table import Cells, Table
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.amounts import read_amounts, require_numbers, with_blanks_filled
from dualhgcn_np.graph.edge_types import check_type_values, distinct_values, split_types, unify_types
from dualhgcn_np.graph.ids import coded_ids, object_array
from dualhgcn_np.graph.multiplex import Coded, MultiplexGraph, from_codes
from dualhgcn_np.graph.times import TIME_OF_DAY, TimeColumn, Times

SIDES = ("user", "item")


class Collected:
    """Times are read only once all tables are in, since any of them may show which number is the day."""

    def __init__(self, time_format: str | None, remembered_format: str | None) -> None:
        self._times = {"time": TimeColumn(time_format, remembered_format), CLOCK: TimeColumn(TIME_OF_DAY)}
        self._parts: dict[str, list[Coded]] = {"user": [], "item": [], "type": []}
        self._amounts: list[np.ndarray] = []
        self._tables: list[Table] = []
        self._starts = [0]
        self._timed: list[str] | None = None

    def add(self, table: Table, columns: Mapping[str, int], only_type: str) -> None:
        self._tables.append(table)
        if not table.head:
            self._starts.append(self._starts[-1])
            return
        timed = [role for role in self._times if role in columns]
        if self._timed not in (None, timed):
            raise InputError(
                f"only one of {self._tables[0].name} and {table.name} has times; give both a column of them "
                "(--time), or leave them out (--no-time)"
            )
        self._timed, cells = timed, table.read(columns, {role: self._times[role] for role in timed})
        for side in SIDES:
            ids, codes = cells.pop(side).ids(side, table.name)
            self._parts[side].append((ids, codes))
        self._starts.append(self._starts[-1] + len(codes))
        values, rows = cells.get("type") or Cells(object_array([only_type]), np.zeros(len(codes), np.int32))
        names, types = distinct_values(values)
        self._parts["type"].append((names, types[rows]))
        if "type" in columns:
            check_type_values(names, f"column {columns['type'] + 1} of {table.name}")
        if "amount" in columns:
            values, rows = cells["amount"]
            self._amounts.append(read_amounts(values, table.delimiter == ";")[rows])
            require_numbers(self._amounts[-1], lambda row: values[rows][row], table.place)
        else:
            self._amounts.append(np.broadcast_to(np.float32(np.nan), len(codes)))

    def _place(self, row: int) -> str:
        n = bisect_right(self._starts, row) - 1
        return self._tables[n].place(row - self._starts[n])

    def graph(self, columns: Mapping[str, Column], type_separator: str | None) -> MultiplexGraph:
        names = ", ".join(table.name for table in self._tables)
        if not self._starts[-1]:
            raise InputError(f"there are no edges in {names}")
        users, items = (_joined_ids(self._parts.pop(side), side) for side in SIDES)
        types, amounts = _joined(self._parts.pop("type")), np.concatenate(self._amounts)
        keep = (users[1] >= 0) & (items[1] >= 0)
        if not keep.any():
            raise InputError(f"there are no edges in {names}: all {len(keep):,} rows have a blank id")
        if skipped := int(np.count_nonzero(~keep)):
            users, items, types = (_taken(coded, keep) for coded in (users, items, types))
            amounts = amounts[keep]
        named_date = bool(re.search("date|stamp", str(columns.get("time")).lower()))
        parts = [
            self._times[role].finish(self._place, keep if skipped else None, named_date)
            for role in self._timed or ()
        ]
        times, dated, time_format = parts[0] if parts else Times(None)
        if times is not None and parts[1:] and parts[1].values is not None:
            times += parts[1].values
        if type_separator:
            types, rows = split_types(*types, type_separator)
            users, items, amounts = _taken(users, rows), _taken(items, rows), amounts[rows]
            times = None if times is None else times[rows]
        types = unify_types(*types)
        filled = with_blanks_filled(amounts, types[1])
        del amounts, keep, self._amounts[:]
        details = {"columns": columns, "time_format": time_format, "type_separator": type_separator or None}
        return from_codes(users, items, types, times, filled, dated=dated, skipped=skipped, **details)


def _joined(parts: Sequence[Coded]) -> Coded:
    """The values of all parts one after another, with codes into them. -1 stays."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(values) for values, _ in parts)]).tolist()
    codes = [np.where(own < 0, own, own + start) for (_, own), start in zip(parts, starts, strict=False)]
    return object_array([value for values, _ in parts for value in values]), np.concatenate(codes)


def _joined_ids(parts: Sequence[Coded], side: str) -> Coded:
    if len(parts) == 1:
        return parts[0]
    values, codes = _joined(parts)
    if any(ids.dtype == object and len(ids) for ids, _ in parts):
        values = object_array(list(map(str, values)))
    ids, positions = coded_ids(values, side)
    return ids, np.append(positions, np.int32(-1))[codes]


def _taken(coded: Coded, rows: np.ndarray) -> Coded:
    """These rows, and only the values that they have."""
    values, codes = coded[0], coded[1][rows]
    used = np.bincount(codes, minlength=len(values)) > 0
    return values[used], (np.cumsum(used, dtype=np.int32) - 1)[codes]
