"""Which row of a text file is the header."""

import logging
import re
from collections.abc import Container

from dualhgcn_np.data.reading.choosing import Request, choose_columns
from dualhgcn_np.data.reading.rows import EARLY_LINES
from dualhgcn_np.data.reading.table import Table, name_key
from dualhgcn_np.data.reading.text_table import TextTable
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote, quote_some
from dualhgcn_np.graph.spellings import NULLS, NULLS_AMONG_NUMBERS

log = logging.getLogger("dualhgcn_np")

NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_DIGIT = re.compile(r"\d")


def lay_out(table: Table, request: Request, header: bool | None) -> dict[str, int]:
    """Settle the header, and return each role's column from 0."""
    if not isinstance(table, TextTable):
        return choose_columns(table, request)
    named = next((n for n, row in enumerate(table.head[:EARLY_LINES]) if request.is_header(row)), None)
    if header is False and request.names:
        raise InputError(f"with --no-header, give the column {quote(request.names[0])} by its number from 1")
    if named is not None and header is not False:
        table.start_at(named, header=True)
        return choose_columns(table, request)
    table.start_at(count_titles(table), header=False)
    if header or request.names or (header is None and has_index_column(table)):
        table.start_at(0, header=True)
        return choose_columns(table, request)
    if header is None and _is_plainly_header(table):
        return _guess_header(table, request)
    columns = choose_columns(table, request)
    if header is False or _first_row_is_data(table, columns, request):
        return columns
    filled = all(table.head[0][n].strip() for n in columns.values())
    has_words = bool({"type", "label"} & set(columns)) and len(table.head) > 100  # a type would have recurred
    if not (filled and (has_words or _has_word_over_numbers(table))):
        alone = ", and no edges follow it" if "type" in request.given and len(table.head) == 1 else ""
        raise InputError(
            f"{table.name}: cannot tell whether line {table.head_lines[0]} ({_first_cells(table)}) names "
            f"the columns or is data{alone}; pass --header or --no-header"
        )
    return _guess_header(table, request)


def _first_cells(table: Table) -> str:
    return quote_some([cell.strip() for cell in table.head[0]], 5)


def _guess_header(table: TextTable, request: Request) -> dict[str, int]:
    first = _first_cells(table)
    table.start_at(0, header=True)
    table.header_is_guess = True
    columns = choose_columns(table, request)
    log.info(f"{table.name}: took {first} as the header; --no-header reads it as data")
    return columns


def count_titles(table: Table) -> int:
    """Leading rows that cannot be the table's: comments, and lone cells that no later row repeats."""
    for n, row in enumerate(table.head[:EARLY_LINES]):
        filled = [(column, cell.strip()) for column, cell in enumerate(row) if cell.strip()]
        column, value = filled[0]
        is_comment = table.delimiter == " " and value in ("#", "%")
        is_lone = (
            len(filled) == 1 and not NUMBER.fullmatch(value) and value not in table.values(column, n + 1)
        )
        if not (is_comment or is_lone):
            return n
    return 0


def has_index_column(table: Table) -> bool:
    """Whether the first row is a header over row numbers, as pandas writes them: a blank above 0, 1, 2..."""
    numbers, top = table.values(0), table.header or table.head[0]
    if (
        top[0].strip()
        or not numbers
        or not all(map(str.isdecimal, numbers))
        or len(set(numbers)) < len(numbers)
    ):
        return False
    recurs = any(cell.strip() in table.values(n, 1) for n, cell in enumerate(top))
    return not recurs or numbers == list(map(str, range(max(len(numbers), 2))))


def _first_row_is_data(table: Table, columns: dict[str, int], request: Request) -> bool:
    first = [cell.strip() for cell in table.head[0]]
    ids = [first[columns[role]] for role in request.needed if role != "label"]
    ids = [cell for cell in ids if cell and cell not in NULLS | NULLS_AMONG_NUMBERS]
    if ids and all(map(NUMBER.fullmatch, ids)):
        return True
    return _recurs(table, [columns["type"]] if "type" in columns else [])


def _recurs(table: Table, any_case: Container[int]) -> bool:
    """Whether a cell of the first row stands again in its column."""
    for column, cell in enumerate(map(str.strip, table.head[0])):
        same = str.casefold if column in any_case else str
        if cell and same(cell) in map(same, _below(table, column)):
            return True
    return False


def _below(table: Table, column: int) -> list[str]:
    """The values below the first row, in rows that are no copies of it."""
    top = list(map(name_key, table.head[0]))
    rows = (row for row in table.head if name_key(row[0]) != top[0] or list(map(name_key, row)) != top)
    return [value for row in rows if column < len(row) and (value := row[column].strip())]


def _has_word_over_numbers(table: Table) -> bool:
    """A cell without digits, and no null, that tops a column whose values all have some."""
    return any(
        cell
        and not _DIGIT.search(cell)
        and cell not in NULLS | NULLS_AMONG_NUMBERS
        and (below := [value for value in _below(table, column) if value not in NULLS])
        and all(map(_DIGIT.search, below))
        for column, cell in enumerate(map(str.strip, table.head[0]))
    )


def _is_plainly_header(table: Table) -> bool:
    """Words over numbers, and nothing that speaks for data, whichever columns are chosen."""
    first = [cell.strip() for cell in table.head[0]]
    if not all(first) or any(map(NUMBER.fullmatch, first)) or _recurs(table, range(len(first))):
        return False
    return _has_word_over_numbers(table)
