"""Files of attributes."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.cells import read_cells
from dualhgcn_np.data.reading.layout import count_titles, has_index_column
from dualhgcn_np.data.reading.node_files import _report_skipped, _require
from dualhgcn_np.data.reading.rows import EARLY_LINES, Row
from dualhgcn_np.data.reading.table import Columns, Table, name_key, open_table
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import NamedRows
from dualhgcn_np.graph.ids import object_array, quote
from dualhgcn_np.graph.limits import MAX_WIDTH, require_at_most
from dualhgcn_np.graph.times import is_number

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"})
_NAMES_IDS = re.compile(r"user|item|(user|item|movie|product|visitor|.*[ _.-])?id")


def read_attributes(
    path: FilePath, *, delimiter: str | None = None, header: bool | None = None, encoding: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Ids from the first column and a float64 matrix from the others: what `with_attributes` takes."""
    with open_table(path, delimiter, encoding, lambda row: False) as table:
        _require(table.head, table, "attributes")
        _skip_titles(table)
        table.start_at(0, header=_names_attributes(table.head[0]) if header is None else header)
        key, *columns = _attribute_columns(table)
        require_at_most(len(columns), MAX_WIDTH, "columns of attributes")
        cells: list[str] = []
        parts = []
        for lines, block in table.blocks([key], [key]):
            cells += block[key]
            parts.append(_numbers(table, lines, block, columns))
        _require(cells, table, "attributes")
        _report_skipped(table)
    ids, values = object_array(read_cells(cells)), np.concatenate(parts)
    absent = np.isnan(values)
    described, filled = ~absent.all(axis=1), ~absent.all(axis=0)
    for row, column in np.argwhere(~np.isfinite(values) & described[:, None] & filled)[:1]:
        raise InputError(
            f"{table.name}: {quote(ids[row])} has a blank, NaN or infinity in column {columns[column] + 1}; "
            "fill in the value, or leave that row out"
        )
    _require(ids[described].tolist(), table, "attributes")
    rows = NamedRows((ids[described], values[np.ix_(described, filled)]))
    rows.columns = tuple(table.header[column] for column in np.array(columns)[filled]) if table.header else ()
    return rows


def _skip_titles(table: Table) -> None:
    """No name marks this table's header, so a title is also any leading row of words that is too short."""
    width = len(table.head[-1])
    for n, row in enumerate(table.head[count_titles(table) : EARLY_LINES], count_titles(table)):
        if len(row) >= width or not _names_attributes(row):
            table.start_at(n, header=False)
            return


def _names_attributes(row: Row) -> bool:
    """Words where numbers belong, or 0, 1, 2... as pandas names the columns of a matrix."""
    first, *cells = map(name_key, row)
    if (not first or _NAMES_IDS.fullmatch(first)) and cells == list(map(str, range(len(cells)))):
        return True
    return any(cell not in MISSING and not is_number(cell.replace(",", ".")) for cell in cells)


def _attribute_columns(table: Table) -> list[int]:
    names = list(map(name_key, table.header or ()))
    columns = list(range(table.filled_columns()[0], len(names or table.head[0])))
    if len(names) > 2 and has_index_column(table) and _NAMES_IDS.fullmatch(names[1]):
        columns = columns[1:]
    if len(columns) < 2:
        raise InputError(f"{table.name} needs a column of ids and then columns of numbers")
    return columns


def _numbers(table: Table, lines: Sequence[int], block: Columns, columns: list[int]) -> np.ndarray:
    """A blank gives NaN. A written NaN gives infinity, so that a row of them never passes for a blank one."""
    cells = list(chain.from_iterable(block[columns[0] :]))
    if table.delimiter == ";":  # spreadsheets separate with semicolons where the comma is the decimal mark
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells)).reshape(-1, len(lines)).T
        return np.where(np.isnan(values), np.inf, values)
    except ValueError:
        values = np.full((len(lines), len(columns)), np.nan)
    for n, cell in enumerate(cells):
        column, row = divmod(n, len(lines))
        if cell.strip().casefold() == "nan":
            values[row, column] = np.inf
        elif is_number(cell):
            values[row, column] = float(cell)
        elif cell.strip().casefold() not in MISSING:
            raise InputError(
                f"{table.name}, line {lines[row]}, column {columns[column] + 1}: {quote(cell)} is not a "
                "number; attributes are numbers such as 1234.5, so give each category a column of 0 and 1"
            )
    return values
