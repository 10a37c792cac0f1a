"""Names of edge types, which match in any letter case."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.events import runs
from dualhgcn_np.graph.ids import Numbering, check_text, is_null, object_array, quote, quote_some
from dualhgcn_np.graph.limits import MAX_TYPES, require_at_most
from dualhgcn_np.graph.spellings import canonical, nulls_among
from dualhgcn_np.graph.times import looks_like_time

ONLY_TYPE = "edge"  # for edges given without types
BLANK_TYPE = "unknown"
_DECIMAL = re.compile(r"-?[0-9]+,[0-9]|[0-9][.,]50+|-?[0-9][.,][0-9]+[eE][-+][0-9]+")  # 4,5, 4.50, 4.5E+00


def type_name(value: Any) -> str:
    if is_null(value):
        return BLANK_TYPE
    text = str(value).strip()
    if _DECIMAL.fullmatch(text) and abs(number := float(text.replace(",", "."))) < 1e15:
        return repr(number).removesuffix(".0")
    return canonical(text) or text


def type_key(value: Any) -> str:
    """What two spellings of one type share: all but letter case, width, spacing and a last full stop."""
    words = " ".join(unicodedata.normalize("NFKC", type_name(value)).casefold().split())
    return words.rstrip(".,;: ") or words


def check_type_count(values: Sequence[Any] | np.ndarray, what: str) -> None:
    if len(values) > MAX_TYPES and (
        len(values) > 20 * MAX_TYPES or len(set(map(type_key, values))) > MAX_TYPES
    ):
        check_no_times(values, what)
        raise InputError(
            f"{what} has at least {len(values):,} different values ({quote_some(values, 2)}), and the limit "
            f"is {MAX_TYPES:,} edge types; is it a timestamp, an id or an amount? Choose another (--type)"
        )


def check_no_times(values: Sequence[Any] | np.ndarray, what: str) -> None:
    named = [type_name(value) for value in values[:100] if not is_null(value)]
    if named and all(map(looks_like_time, named)):
        raise InputError(
            f"{what} holds timestamps ({quote_some(named, 2)}), not edge types; "
            "pass it as the time (--time), and take the type (--type) from another column or leave it out"
        )


def check_type_values(values: Sequence[Any] | np.ndarray, what: str) -> None:
    """Refuse a column that plainly holds something other than types, given its distinct values."""
    check_no_times(values, what)
    check_type_count(values, what)


def unify_types(values: Sequence[Any] | np.ndarray, codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """Merge the spellings among `values`, which `codes` index. Return sorted names, and codes into them.

    A type goes by its most frequent spelling, so neither names nor order depend on the order of rows.
    """
    names = list(map(type_name, values))
    check_text(names, "type")
    nulls = nulls_among([name for name in names if name != BLANK_TYPE])
    names = [BLANK_TYPE if name in nulls else name for name in names]
    rows: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        rows[name] += count
    spellings = {
        type_key(name): name for count, name in sorted(zip(rows.values(), rows, strict=True)) if count
    }
    if len(spellings) > MAX_TYPES:
        raise InputError(f"{len(spellings):,} edge types are more than the limit of {MAX_TYPES:,}")
    position = {key: n for n, key in enumerate(sorted(spellings, key=_order))}
    renumbered = np.array([position.get(type_key(name), -1) for name in names], np.int32)
    return tuple(spellings[key] for key in position), renumbered[codes]


def _order(key: str) -> tuple[int, str]:
    whole = key.partition(".")[0]
    return (len(whole) if whole.isdigit() else 2**31), key  # 2 before 10, and numbers before words


def distinct_values(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a column of types, with None for nulls, and each row's position among them."""
    if column.dtype != object:
        distinct = np.unique(column)
        return object_array([None if x != x else x for x in distinct]), np.searchsorted(distinct, column)
    numbering, merged = Numbering(), Numbering()
    try:
        codes = numbering.codes(column, len(column))
    except TypeError:
        raise InputError("types must be text or numbers, one for each edge") from None
    positions = merged.codes(None if is_null(value) else value for value in numbering)  # NaNs all differ
    return object_array(list(merged)), positions[codes]


def factorize_types(column: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    values, codes = distinct_values(column)
    check_type_values(values, "the type column")
    return unify_types(values, codes)


def split_types(
    values: np.ndarray, codes: np.ndarray, separator: str
) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """An event for each type in cells like agonist|inhibitor: values and codes, and the row of each event."""
    parts = [
        list({type_key(part): part for part in type_name(value).split(separator) if part.strip()}.values())
        or [BLANK_TYPE]
        for value in values
    ]
    codes, lengths = runs(np.cumsum([0, *map(len, parts)]), codes)
    return (object_array([name for names in parts for name in names]), codes), np.arange(len(lengths)).repeat(
        lengths
    )


def _positions(types: Sequence[str], names: Sequence[Any]) -> list[int]:
    """-1 for an unknown name."""
    if all(isinstance(name, str) and name in types for name in names):
        return list(map(types.index, names))
    position = {type_key(name): n for n, name in enumerate(types)}
    return [position.get(type_key(name), -1) for name in names]


def find_type(types: Sequence[str], name: Any) -> int:
    if (position := _positions(types, [name])[0]) < 0:
        raise InputError(f"unknown edge type {quote(name)}; the types are {quote_some(types, 20)}")
    return position


def match_types(known: Sequence[str], arriving: Sequence[str]) -> np.ndarray:
    """The position of each arriving type among the known, or -1. Events without a type have the only one."""
    positions = _positions(known, arriving)
    if tuple(arriving) == (ONLY_TYPE,) and positions == [-1]:
        if len(known) > 1:
            raise InputError(f"the new edges have no types, but the model's do: {quote_some(known, 20)}")
        return np.zeros(1, np.int32)
    return np.array(positions, np.int32)


def checked_names(given: Sequence[Any]) -> tuple[str, ...]:
    require_at_most(len(given), MAX_TYPES, "edge types")
    names = tuple(map(type_name, given))
    check_text(names, "type")
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        if first.setdefault(type_key(name), position) < position:
            raise InputError(f"the type {name!r} is given twice: types match in any letter case")
    return names
