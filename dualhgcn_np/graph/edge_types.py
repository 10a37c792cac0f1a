"""Names of edge types, which match in any letter case."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import Numbering, check_text, is_null, quote, quote_some
from dualhgcn_np.graph.limits import MAX_TYPES, require_at_most
from dualhgcn_np.graph.times import looks_like_time

ONLY_TYPE = "edge"  # for edges given without types
BLANK_TYPE = "unknown"


def type_name(value: Any) -> str:
    return BLANK_TYPE if is_null(value) else unicodedata.normalize("NFC", str(value).strip())


def type_key(value: Any) -> str:
    return type_name(value).casefold()


def check_type_values(values: Sequence[Any], what: str) -> None:
    """Refuse a column that plainly holds something other than types, given its distinct values."""
    named = [type_name(value) for value in values[: 20 * MAX_TYPES] if not is_null(value)]
    if named and all(map(looks_like_time, named)):
        raise InputError(
            f"{what} holds timestamps ({quote_some(named, 2)}), not edge types; "
            "pass it as the time (--time), and take the type (--type) from another column or leave it out"
        )
    if len(set(map(str.casefold, named))) > MAX_TYPES or len(values) > 20 * MAX_TYPES:
        raise InputError(
            f"{what} has at least {len(values):,} different values ({quote_some(named, 2)}), and the limit "
            f"is {MAX_TYPES:,} edge types; is it a timestamp, an id or an amount? Choose another (--type)"
        )


def unify_types(values: Sequence[Any], codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """Merge the spellings among `values`, which `codes` index. Return sorted names, and codes into them.

    A type goes by its most frequent spelling, so neither names nor order depend on the order of rows.
    """
    names, rows = list(map(type_name, values)), np.bincount(codes, minlength=len(values)).tolist()
    check_text(names, "type")
    spellings = {name.casefold(): name for count, name in sorted(zip(rows, names, strict=True)) if count}
    if len(spellings) > MAX_TYPES:
        raise InputError(f"{len(spellings):,} edge types are more than the limit of {MAX_TYPES:,}")
    position = {key: n for n, key in enumerate(sorted(spellings, key=_order))}
    renumbered = np.array([position.get(name.casefold(), -1) for name in names], np.int32)
    return tuple(spellings[key] for key in position), renumbered[codes]


def _order(key: str) -> tuple[int, str]:
    whole = key.partition(".")[0]
    return (len(whole) if whole.isdigit() else 2**31), key  # 2 before 10, and numbers before words


def factorize_types(column: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    values: list[Any]
    if column.dtype == object:
        numbering = Numbering()
        try:
            codes = numbering.codes(column, len(column))
        except TypeError:
            raise InputError("types must be text or numbers, one for each edge") from None
        values = list(numbering)
        if len(values) > MAX_TYPES:  # each NaN object is a value of its own
            merged = Numbering()
            codes = merged.codes(None if is_null(value) else value for value in values)[codes]
            values = list(merged)
    else:
        distinct = np.unique(column)
        values, codes = [None if x != x else x for x in distinct], np.searchsorted(distinct, column)
    check_type_values(values, "the type column")
    return unify_types(values, codes)


def find_type(types: Sequence[str], name: Any) -> int:
    keys = [known.casefold() for known in types]
    if type_key(name) not in keys:
        raise InputError(f"unknown edge type {quote(name)}; the types are {quote_some(types, 20)}")
    return keys.index(type_key(name))


def match_types(known: Sequence[str], arriving: Sequence[str]) -> np.ndarray:
    """The position of each arriving type among the known, or -1. Events without a type have the only one."""
    position = {name.casefold(): n for n, name in enumerate(known)}
    if tuple(arriving) == (ONLY_TYPE,) and ONLY_TYPE not in position:
        if len(known) > 1:
            raise InputError(f"the new edges have no types, but the model's do: {quote_some(known, 20)}")
        return np.zeros(1, np.int32)
    return np.array([position.get(name.casefold(), -1) for name in arriving], np.int32)


def checked_names(given: Sequence[Any]) -> tuple[str, ...]:
    require_at_most(len(given), MAX_TYPES, "edge types")
    names = tuple(map(type_name, given))
    check_text(names, "type")
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        if first.setdefault(name.casefold(), position) < position:
            raise InputError(f"the type {name!r} is given twice: types match in any letter case")
    return names
