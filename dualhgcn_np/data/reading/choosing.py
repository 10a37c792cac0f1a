"""Which column plays which role: options first, then a model's memory, then names, and position last."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral

from dualhgcn_np.data.reading import roles
from dualhgcn_np.data.reading.table import Row, Table, name_key
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote

Column = str | int | None  # a name, a number from 1, or False for none
CLOCK = "time of day"  # the role of a column that completes a column of dates
MOST_UNNAMED_TYPES = 100


def column_number(column: Column) -> int | None:
    is_number = isinstance(column, Integral) or (isinstance(column, str) and column.isdecimal())
    return int(str(column)) if is_number and not isinstance(column, bool) else None


@dataclass(frozen=True)
class Request:
    """needed: the two roles that every row must fill, such as user and item.
    given: for each role that is wanted, the column that the caller chose, or None.
    remembered: the columns that a model was fitted on, in their order there.
    typed: that model has types, wherever they came from.
    """

    needed: tuple[str, str]
    given: Mapping[str, Column]
    remembered: Mapping[str, Column] = field(default_factory=dict)
    typed: bool = False

    @property
    def chosen(self) -> dict[str, Column]:
        return {
            role: column for role, column in self.given.items() if column is not None and column is not False
        }

    @property
    def names(self) -> list[str]:
        return [str(column) for column in self.chosen.values() if column_number(column) is None]

    def is_header(self, row: Row) -> bool:
        words = set(map(roles.word, row))
        if self.names:
            return words >= set(map(roles.word, self.names))
        if "label" in self.needed:
            return "label" in words
        found = {
            role
            for role, name in self.remembered.items()
            if isinstance(name, str) and roles.word(name) in words
        }
        found |= set(filter(None, map(roles.role_of, row)))
        return found >= set(self.needed) or (len(found) > 2 and not found.isdisjoint(self.needed))


def choose_columns(table: Table, request: Request) -> dict[str, int]:
    """Each role's column from 0, in the table's order."""
    columns = {role: _find(table, column) for role, column in request.chosen.items()}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{table.name}: one column is chosen twice among --{', --'.join(columns)}")
    open_roles = [role for role, column in request.given.items() if column is None]
    _by_memory(table, request, open_roles, columns)
    pinned = set(request.needed) <= set(request.chosen if request.typed else columns)
    for role in open_roles:
        _by_name(table, role, columns)
    free = [
        n
        for n in table.filled_columns()
        if n not in columns.values() and not roles.role_of(roles.column_name(table, n))
    ]
    missing = [role for role in request.needed if role not in columns]
    if free[:1] == [0] and roles.is_row_number(table, 0) and len(free) > len(missing):
        del free[0]
    dates = [n for n in free if _holds_times(table, n, free, len(missing))]
    free = [n for n in free if n not in dates]
    dates = [n for n in dates if roles.may_be_event_time(table, n) and not roles.holds_times_of_day(table, n)]
    if "time" in open_roles and "time" not in columns and len(dates) == 1:
        columns["time"] = dates[0]
    if missing:
        _by_position(table, request, missing, free, columns)
    free = [n for n in free if n not in columns.values()]
    if "type" in open_roles and "type" not in columns and not pinned:
        types = [n for n in free if roles.may_be_type(table, n) and not roles.names_ids(table, n)]
        if len(free) == len(types) == 1 and (
            missing or len(set(table.values(free[0]))) <= MOST_UNNAMED_TYPES
        ):
            columns["type"] = free[0]
    if (
        "time" in columns
        and table.header
        and not any(":" in v for v in table.values(columns["time"], stop=9))
    ):
        for n, name in enumerate(table.header):
            if (
                n not in columns.values()
                and roles.role_of(name) == "time"
                and roles.holds_times_of_day(table, n)
            ):
                columns[CLOCK] = n
    return dict(sorted(columns.items(), key=lambda pair: pair[1]))


def _by_memory(table: Table, request: Request, open_roles: list[str], columns: dict[str, int]) -> None:
    """Remembered numbers count only for a file without a header that has them all."""
    words = list(map(roles.word, table.header or ()))
    remembered = {role: column for role, column in request.remembered.items() if role in open_roles}
    numbers = [column for column in remembered.values() if isinstance(column, int)]
    has_numbers = not table.header and max(numbers, default=0) <= len(table.first_row)
    for role, column in remembered.items():
        if column is None:  # the fit left it out on purpose
            open_roles.remove(role)
        elif isinstance(column, str) and roles.word(column) in words:
            columns.setdefault(role, _find(table, column, by_name=True))
        elif isinstance(column, int) and has_numbers and _may_play(table, column - 1, role):
            columns.setdefault(role, column - 1)
        if list(columns.values()).count(columns.get(role, -1)) > 1:
            del columns[role]


def _by_name(table: Table, role: str, columns: dict[str, int]) -> None:
    if role in columns:
        return
    ranked = []
    for n, name in enumerate(table.header or ()):
        found, rank = roles.named_role(name) or (roles.word(name), ())
        if found == role and n not in columns.values():
            ranked.append((rank, n))
    for _, n in sorted(ranked):
        if _may_play(table, n, role) or roles.word(table.first_row[n]) == role == "type":
            columns[role] = _find(table, table.first_row[n], by_name=True)
            return


def _may_play(table: Table, column: int, role: str) -> bool:
    """False if the column's values plainly do not suit the role."""
    if role == "type":
        return roles.may_be_type(table, column)
    if role == "time" and roles.holds_times_of_day(table, column):
        return False
    values = table.values(column, stop=roles.SAMPLE)
    return role not in ("time", "amount") or not values or any(map(str.isdigit, "".join(values)))


def _holds_times(table: Table, column: int, free: list[int], missing: int) -> bool:
    """Where an id is expected, a long number is a time only if it is first and nearly always another."""
    if len(free) <= missing or column not in free[:missing]:
        return len(free) > missing and roles.holds_times(table, column)
    values = table.values(column, stop=5 * roles.SAMPLE)
    varies = column == free[0] and len(set(values)) > max(0.9 * len(values), 20)
    return roles.holds_times(table, column, numbers=varies)


def _by_position(
    table: Table, request: Request, missing: list[str], free: list[int], columns: dict[str, int]
) -> None:
    spare = "label" not in request.needed and "type" not in columns
    options = [f"--{role}" for role in request.given if role in (*request.needed, "type")]
    advice = f"choose with {', '.join(options[:-1])} and {options[-1]}"
    if not len(missing) <= len(free) <= len(missing) + spare:
        raise InputError(
            f"{describe(table)}; {advice if len(table.first_row) > 1 else 'is --delimiter right?'}"
        )
    if (
        len(free) > len(missing) == 2
        and roles.counts_rows(table, free[0])
        and len(set(table.values(free[2]))) > 12
    ):
        raise InputError(f"{describe(table)}, and the first may only number the rows; {advice}")
    order = [role for role, column in request.remembered.items() if column and role not in columns]
    if len(missing) == 2 and "type" in request.given and set(order) >= set(missing) and order[:2] != missing:
        raise InputError(f"{describe(table)}, and the model's were in the order {', '.join(order)}; {advice}")
    columns |= dict(zip(missing, free, strict=False))


def _find(table: Table, column: Column, by_name: bool = False) -> int:
    first, number = table.first_row, None if by_name else column_number(column)
    if number is not None:
        if not 1 <= number <= len(first):
            raise InputError(f"there is no column {number}: {describe(table)}")
        return number - 1
    for key in (str.strip, name_key, roles.word):
        if found := [n for n, name in enumerate(first) if key(name) == key(str(column))]:
            break
    if len(found) != 1:
        fault = "more than one column is" if found else "no column is"
        raise InputError(f"{fault} named {quote(column)}: {describe(table)}")
    return found[0]


def describe(table: Table) -> str:
    first = table.first_row
    listed = ", ".join(f"{n} {quote(cell.strip())}" for n, cell in enumerate(first[:60], 1))
    listed += ", ..." * (len(first) > 60)
    return f"{table.name} has {len(first):,} column{'s' * (len(first) > 1)}: {listed}"


def named(table: Table, columns: Mapping[str, int]) -> dict[str, Column]:
    """Each role's column by its name, or without one by its number from 1."""
    return {role: roles.column_name(table, n) or n + 1 for role, n in columns.items()}


def account(table: Table, columns: Mapping[str, int]) -> str:
    """Which column was taken for what, in words."""
    taken = [
        f"{role} = {quote(name) if isinstance(name, str) else f'column {name}'}"
        for role, name in named(table, columns).items()
    ]
    unused = [
        quote(roles.column_name(table, n) or n + 1)
        for n in table.filled_columns()
        if n not in columns.values()
    ]
    return ", ".join(taken) + f"; not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}" * bool(
        unused
    )
