"""Files about nodes: labels, pairs and lists of ids."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.cells import read_cells
from dualhgcn_np.data.reading.layout import Column, Request, lay_out
from dualhgcn_np.data.reading.rows import Row
from dualhgcn_np.data.reading.table import Table, name_key, open_table
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import object_array, quote_some, sort_text

log = logging.getLogger("dualhgcn_np")


def read_pairs(
    path: FilePath,
    user: Column = None,
    item: Column = None,
    *,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The user and the item of each row, in the file's order and with its repeats."""
    request = Request(("user", "item"), {"user": user, "item": item}, ("user", "item"))
    return _read_two(path, request, "pairs", delimiter, header, encoding)


def read_labels(
    path: FilePath,
    id: Column = None,
    label: Column = None,
    *,
    side: str = "item",
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct ids and the label of each, as text, from a label file or from two columns of an edge file.

    Without `id`, the column named like `side` holds the ids. An id with several labels keeps its commonest.
    """
    request = Request((side, "label"), {side: id, "label": label}, ("label",))
    rows = Counter(zip(*_read_two(path, request, "labels", delimiter, header, encoding), strict=True))
    best = dict(sorted(sorted(rows, reverse=True), key=rows.__getitem__))  # the last one wins
    if len(best) < len(rows):
        several = sort_text({node for node, name in rows if best[node] != name})
        log.warning(
            f"{len(several):,} {side}s have several labels ({quote_some(several)}); kept the commonest"
        )
    ids = sort_text(best)
    return object_array(ids), object_array([best[node] for node in ids])


def _read_two(
    path: FilePath,
    request: Request,
    what: str,
    delimiter: str | None,
    header: bool | None,
    encoding: str | None,
) -> tuple[np.ndarray, np.ndarray]:
    with open_table(path, delimiter, encoding, request.is_header) as table:
        _require(table.head, table, what)
        columns = lay_out(table, request, header)
        first, second = _text_columns(table, [columns[role] for role in request.needed], what)
        return first, second


def _text_columns(table: Table, columns: list[int], what: str) -> list[np.ndarray]:
    cells: list[list[str]] = [[] for _ in columns]
    for _, block in table.blocks(columns, columns):
        for column, collected in zip(columns, cells, strict=True):
            collected.extend(block[column])
    _require(cells[0], table, what)
    _report_skipped(table)
    return [object_array(read_cells(collected)) for collected in cells]


def _require(rows: Sequence[object], table: Table, what: str) -> None:
    if not rows:
        raise InputError(f"there are no {what} in {table.name}")


def _report_skipped(table: Table) -> None:
    if table.skipped:
        log.warning(f"{table.name}: skipped {table.skipped:,} rows with a blank cell")


def read_ids(
    path: FilePath, side: str = "user", *, delimiter: str | None = None, encoding: str | None = None
) -> np.ndarray:
    """Ids in the file's order: one on each line, or in the column that is named like `side` or "id"."""

    def names(row: Row) -> list[int]:
        return [n for name in (side, "id") for n, cell in enumerate(row) if name_key(cell) == name]

    with open_table(path, delimiter, encoding, lambda row: bool(names(row)), spaces=False) as table:
        if not table.head:
            return object_array([])
        columns = names(table.head[0])
        table.start_at(0, header=bool(columns))
        if not columns and len(columns := table.filled_columns()) > 1:
            raise InputError(
                f"{table.name} has {len(columns)} columns and none is named {side}; give one id on each "
                f"line, in quotes if it holds {table.delimiter!r}"
            )
        return _text_columns(table, columns[:1], "ids")[0]
