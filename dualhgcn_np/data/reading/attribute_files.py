"""Files of attributes."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from dualhgcn_np.data.reading.frames import is_table
from dualhgcn_np.data.reading.layout import count_titles
from dualhgcn_np.data.reading.rows import EARLY_LINES
from dualhgcn_np.data.reading.sources import open_table
from dualhgcn_np.data.reading.table import Row, Table, name_key
from dualhgcn_np.data.reading.text_table import TextTable
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import Catalogue, as_catalogue
from dualhgcn_np.graph.attributes.catalogue import id_columns, names_ids
from dualhgcn_np.graph.attributes.cells import as_texts, cells_of, column_key, id_texts
from dualhgcn_np.graph.attributes.coders import FEW_NUMBERS
from dualhgcn_np.graph.attributes.numbers import NO_NUMBER, decimal_mark

_DIGIT = re.compile(r"\d")
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")


def read_attributes(
    path: Any,
    *,
    read_as: Mapping[str, str] | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Catalogue:
    """A text file, Parquet or a data frame as what `with_attributes` takes.

    `read_as` overrules how columns are read, as in {"zip": "category"}.
    """
    if is_table(path):
        return as_catalogue(path, "node", read_as)
    with open_table(path, delimiter, encoding, lambda row: any(map(names_ids, row))) as table:
        if not isinstance(table, TextTable):
            columns = table.whole(range(len(table.first_row)))
            return as_catalogue(dict(zip(table.first_row, columns, strict=True)), "node", read_as)
        if table.head:
            _find_header(table, header)
        if not table.head:
            raise InputError(f"there are no attributes in {table.name}")
        names = [name.lstrip("\ufeff#").strip() for name in table.header or [""] * len(table.head[0])]
        cells = [column.tolist() for column in table.whole(range(len(names)))]
    # Spreadsheets leave empty columns. Without a header, one between others may be blank in this file only.
    filled = [n for n, name in enumerate(names) if name or any(cells[n])]
    kept = filled if table.header else range(filled[0], filled[-1] + 1)
    if len(kept) < 2:
        raise InputError(f"{table.name} needs a column of ids and then columns of attributes")
    names, cells = [names[n] for n in kept], [cells[n] for n in kept]
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    mark = decimal_mark(chain.from_iterable(table.head[:1000])) if table.delimiter == ";" else "."
    keys, chosen = id_columns(names, read_as or {}), {column_key(str(name)) for name in read_as or ()}
    is_wide = len(names) > 2 * FEW_NUMBERS and mark != ","

    def column(n: int) -> np.ndarray:
        if n in keys:
            return id_texts(cells[n])
        numbers = _plain_numbers(cells[n], mark) if is_wide and column_key(names[n]) not in chosen else None
        return as_texts(cells[n]) if numbers is None else numbers

    return Catalogue(cells_of(names, list(map(column, range(len(names))))), tuple(keys), read_as or {}, mark)


def _plain_numbers(texts: list[str], mark: str | None) -> np.ndarray | None:
    """A short cut for the thousands of columns of a fingerprint or an embedding."""
    if not all(_PLAIN.fullmatch(text) and (mark or "." not in text) for text in set(texts[:50])):
        return None
    try:
        numbers = np.fromiter(map(float, texts), float, len(texts))
    except ValueError:
        return None
    return np.where(np.isinf(numbers), np.nan, numbers)


def _find_header(table: TextTable, header: bool | None) -> None:
    """No name need mark this table's header, so a title is also any leading row of words that is short."""
    first, width = count_titles(table), int(np.median([len(row) for row in table.head[-EARLY_LINES:]]))
    early = table.head[first:EARLY_LINES]
    named = (n for n, row in enumerate(early[:10]) if any(map(names_ids, row[:3])) and len(row) >= width - 1)
    wide = (n for n, row in enumerate(early) if len(row) >= width - (width > 2) or _DIGIT.match(row[0]))
    table.start_at(first + next(named, next(wide, 0)), header=False)
    table.start_at(0, header=_is_header(table, table.head[0]) if header is None else header)
    if (
        table.header
        and table.head
        and all(len(row) == len(table.header) + 1 and row[-1] for row in table.head[:5])
    ):
        table.header.insert(0, "")  # R's write.table gives its row numbers no heading


def _is_header(table: Table, row: Row) -> bool:
    cells = list(map(name_key, row))
    if any(map(names_ids, cells)) or (not cells[0] and table.values(0, 1)):
        return True
    for column, cell in enumerate(cells[:50]):
        below = table.values(column, 1)
        if cell not in NO_NUMBER and not _DIGIT.search(cell) and below and all(map(_DIGIT.search, below)):
            return True
    if _PLAIN.fullmatch(cells[0]) or any(
        cell.strip() in table.values(n, 1) for n, cell in enumerate(row[:50])
    ):
        return False
    return not _DIGIT.search(cells[0]) and not any(_PLAIN.fullmatch(cell.replace(",", ".")) for cell in cells)
