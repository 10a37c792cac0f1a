"""Files about nodes: labels, pairs and lists of ids."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from dualhgcn_np.data.reading.choosing import Column, Request, account
from dualhgcn_np.data.reading.layout import lay_out
from dualhgcn_np.data.reading.roles import named_role, role_of, word
from dualhgcn_np.data.reading.sources import open_table
from dualhgcn_np.data.reading.table import Row, Table
from dualhgcn_np.data.reading.text_table import TextTable
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import object_array, quote_some, sort_text
from dualhgcn_np.graph.multiplex import MultiplexGraph

log = logging.getLogger("dualhgcn_np")


def read_pairs(
    path: Any,
    user: Column = None,
    item: Column = None,
    *,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    known: MultiplexGraph | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The user and the item of each row, in the file's order and with its repeats."""
    request = Request(("user", "item"), {"user": user, "item": item}, known.columns if known else {})
    return _read_two(path, request, "pairs", delimiter, header, encoding)


def read_labels(
    path: Any,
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
    request = Request((side, "label"), {side: id, "label": label})
    columns = _read_two(path, request, "labels", delimiter, header, encoding)
    rows = Counter(zip(*(map(str, column.tolist()) for column in columns), strict=True))
    best = dict(sorted(sorted(rows, reverse=True), key=rows.__getitem__))  # the last one wins
    if len(best) < len(rows):
        several = sort_text({node for node, name in rows if best[node] != name})
        log.warning(
            f"{len(several):,} {side}s have several labels ({quote_some(several)}); kept the commonest"
        )
    ids = sort_text(best)
    return object_array(ids), object_array([best[node] for node in ids])


def read_ids(
    path: Any,
    side: str = "user",
    *,
    delimiter: str | None = None,
    encoding: str | None = None,
    known: MultiplexGraph | None = None,
) -> np.ndarray:
    """Ids in the file's order: one on each line, or in the column that is named like `side` or "id"."""
    return _read_list(path, (side,), delimiter, encoding, known)[side]


def read_forbidden(
    path: Any,
    *,
    delimiter: str | None = None,
    encoding: str | None = None,
    known: MultiplexGraph | None = None,
) -> tuple[np.ndarray | None, np.ndarray]:
    """A list of items as (None, items), or a table with columns named for both as (users, items)."""
    found = _read_list(path, ("item", "user"), delimiter, encoding, known)
    return found.get("user"), found["item"]


def _read_two(
    path: Any, request: Request, what: str, delimiter: str | None, header: bool | None, encoding: str | None
) -> tuple[np.ndarray, np.ndarray]:
    with open_table(path, delimiter, encoding, request.is_header) as table:
        columns = lay_out(table, request, header) if table.head else {}
        found = _filled_rows(table, columns) if table.head else {}
    if not found or not len(found[request.needed[0]]):
        raise InputError(f"there are no {what} in {table.name}")
    log.info(f"{table.name}: {account(table, columns)}")
    return found[request.needed[0]], found[request.needed[1]]


def _read_list(
    path: Any,
    sides: tuple[str, ...],
    delimiter: str | None,
    encoding: str | None,
    known: MultiplexGraph | None,
) -> dict[str, np.ndarray]:
    """The ids of the first side, and those of the others that have a named column."""
    remembered = {
        word(name): role for role, name in (known.columns if known else {}).items() if isinstance(name, str)
    }

    def names(row: Row) -> dict[str, int]:
        ranked = [(named_role(cell) or ("", ()), n) for n, cell in enumerate(row)]
        words = list(map(word, row))
        found = {sides[0]: words.index("id")} if "id" in words else {}
        found |= {role: n for (role, _), n in sorted(ranked, reverse=True) if role in sides}
        return found | {remembered[name]: n for n, name in enumerate(words) if remembered.get(name) in sides}

    with open_table(path, delimiter, encoding, lambda row: bool(names(row)), spaces=False) as table:
        if not table.head:
            return {sides[0]: object_array([])}
        columns = names(table.first_row)
        if isinstance(table, TextTable):
            table.start_at(0, header=bool(columns) or role_of(table.first_row[0]) in ("user", "item"))
        if sides[0] not in columns:
            filled = table.filled_columns()
            if len(filled) > 1 or role_of(table.first_row[filled[0]]) in ("user", "item"):
                raise InputError(
                    f"{table.name} has {len(filled)} column{'s' * (len(filled) > 1)} and none is named "
                    f"{sides[0]}; give one {sides[0]} id on each line, in quotes if it holds a comma"
                )
            columns = {sides[0]: filled[0]}
        return _filled_rows(table, columns)


def _filled_rows(table: Table, columns: Mapping[str, int]) -> dict[str, np.ndarray]:
    coded = {role: cells.ids(role, table.name) for role, cells in table.read(columns, {}).items()}
    keep = np.all([codes >= 0 for _, codes in coded.values()], axis=0)
    if not keep.all():
        log.warning(f"{table.name}: skipped {np.count_nonzero(~keep):,} rows with a blank cell")
    return {role: ids[codes[keep]] for role, (ids, codes) in coded.items()}
