"""Which row of a table is the header, and which column plays which role."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

from dualhgcn_np.data.reading.rows import EARLY_LINES, Row
from dualhgcn_np.data.reading.table import Table, name_key
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote, quote_some
from dualhgcn_np.graph.times import looks_like_time

log = logging.getLogger("dualhgcn_np")

Column = str | int | None  # a name, or a number from 1
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_DIGIT = re.compile(r"\d")


def _number(column: Column) -> int | None:
    is_number = isinstance(column, Integral) or (isinstance(column, str) and column.isdecimal())
    return int(str(column)) if is_number and not isinstance(column, bool) else None


@dataclass(frozen=True)
class Request:
    """needed: the two roles that every row must fill, such as user and item.
    given: for each role, the column that the caller chose, or None.
    marks: the names that show the header when no column is chosen by name.
    typed: whether to look for a type column that was not chosen.
    """

    needed: tuple[str, str]
    given: Mapping[str, Column]
    marks: tuple[str, ...]
    typed: bool = False

    @property
    def chosen(self) -> dict[str, Column]:
        return {role: column for role, column in self.given.items() if column is not None}

    @property
    def names(self) -> list[str]:
        return [str(column) for column in self.chosen.values() if _number(column) is None]

    def is_header(self, row: Row) -> bool:
        return set(map(name_key, self.names or self.marks)) <= set(map(name_key, row))


def lay_out(table: Table, request: Request, header: bool | None) -> dict[str, int]:
    """Settle the header, and return each role's column from 0."""
    named = next((n for n, row in enumerate(table.head[:EARLY_LINES]) if request.is_header(row)), None)
    if header is False and request.names:
        raise InputError(f"with --no-header, give the column {quote(request.names[0])} by its number from 1")
    if named is not None and header is not False:
        table.start_at(named, header=True)
        return _choose_columns(table, request)
    table.start_at(count_titles(table), header=False)
    if header or request.names or (header is None and has_index_column(table)):
        table.start_at(0, header=True)
        return _choose_columns(table, request)
    columns = _choose_columns(table, request)
    if header is False or _first_row_is_data(table, columns, request):
        return columns
    first = quote_some([cell.strip() for cell in table.head[0]], 5)
    if not _first_row_is_header(table, columns):
        alone = ", and no edges follow it" if request.typed and len(table.head) == 1 else ""
        raise InputError(
            f"{table.name}: cannot tell whether line {table.head_lines[0]} ({first}) names the columns "
            f"or is data{alone}; pass --header or --no-header"
        )
    log.info(f"{table.name}: took {first} as the header; --no-header reads it as data")
    table.start_at(0, header=True)
    table.header_is_guess = True
    return _choose_columns(table, request)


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
    if any(ids) and all(map(NUMBER.fullmatch, filter(None, ids))):
        return True
    for column, cell in enumerate(first):
        same = str.casefold if column == columns.get("type") else str
        if cell and same(cell) in map(same, _below(table, column)):
            return True
    return False


def _below(table: Table, column: int) -> list[str]:
    """The values below the first row, in rows that are no copies of it."""
    top = list(map(name_key, table.head[0]))
    rows = (row for row in table.head if name_key(row[0]) != top[0] or list(map(name_key, row)) != top)
    return [value for row in rows if column < len(row) and (value := row[column].strip())]


def _first_row_is_header(table: Table, columns: dict[str, int]) -> bool:
    first = [cell.strip() for cell in table.head[0]]
    if not all(first[column] for column in columns.values()):
        return False
    for column, cell in enumerate(first):
        if (
            cell
            and not _DIGIT.search(cell)
            and (below := _below(table, column))
            and all(map(_DIGIT.search, below))
        ):
            return True
    return bool({"type", "label"} & set(columns)) and len(table.head) > 100


def _choose_columns(table: Table, request: Request) -> dict[str, int]:
    columns = {role: _find(table, column) for role, column in request.chosen.items()}
    wants_type = request.typed and "type" not in columns and not set(request.needed) <= set(columns)
    keys = list(map(name_key, table.header or ()))
    for role in (*request.needed, *["type"] * wants_type):
        if role not in columns and role in keys and keys.index(role) not in columns.values():
            columns[role] = _find(table, role)
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{table.name}: one column is chosen twice among --{', --'.join(columns)}")
    index = [0] if table.header and has_index_column(table) else []
    free = [column for column in table.filled_columns() if column not in (*columns.values(), *index)]
    missing = [role for role in request.needed if role not in columns]
    spare = "label" not in request.needed and "type" not in columns
    if missing and not len(missing) <= len(free) <= len(missing) + spare:
        options = [f"--{role}" for role in request.given if role != "time"]
        advice = f"choose with {', '.join(options[:-1])} and {options[-1]}"
        raise InputError(
            f"{_describe(table)}; {advice if len(free) > len(missing) else 'is --delimiter right?'}"
        )
    columns |= {role: free.pop(0) for role in missing}
    if not request.typed or "type" in columns or not free:
        return columns
    values = table.values(free[0])[:EARLY_LINES]
    if wants_type and len(free) == 1 and (missing or not all(map(looks_like_time, values))):
        return columns | {"type": free[0]}
    if table.header and (wants_type or "type" in keys):
        unused = quote_some([table.header[column] for column in free], 8)
        log.warning(f"{table.name}: all edges have one type; --type takes types from a column ({unused})")
    return columns


def _find(table: Table, column: Column) -> int:
    first, number = table.header or table.head[0], _number(column)
    if number is not None:
        if not 1 <= number <= len(first):
            raise InputError(f"there is no column {number}: {_describe(table)}")
        return number - 1
    found = [n for n, name in enumerate(first) if name == str(column).strip()]
    found = found or [n for n, name in enumerate(first) if name_key(name) == name_key(str(column))]
    if len(found) != 1:
        fault = "more than one column is" if found else "no column is"
        raise InputError(f"{fault} named {quote(column)}: {_describe(table)}")
    return found[0]


def _describe(table: Table) -> str:
    first = table.header or table.head[0]
    listed = ", ".join(f"{n} {quote(cell.strip())}" for n, cell in enumerate(first[:60], 1))
    listed += ", ..." * (len(first) > 60)
    return f"{table.name} has {len(first):,} column{'s' * (len(first) > 1)}: {listed}"
