"""Ids: checking them, numbering them, and finding their positions.

The ids of one side are all integers (an int64 array, or uint64 where they need it) or all text (an object
array of `str`, so that one long id costs only its own length).
"""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import count, repeat
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_NODES, require_at_most
from dualhgcn_np.graph.spellings import EXACT, canonical, nulls_among, respelled, ungrouped
from dualhgcn_np.lazy import lazy

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")  # the one spelling that str(int) gives


def quote(value: Any) -> str:
    """A value as messages show it: escaped, and cut if long."""
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value[:60] + "..." * (len(value) > 60)) if isinstance(value, str) else reprlib.repr(value)


def quote_some(values: Sequence[Any] | np.ndarray, most: int = 3) -> str:
    return ", ".join(map(quote, values[:most])) + ", ..." * (len(values) > most)


def shown(text: str) -> str:
    """Text that is safe to print on a terminal."""
    return text if text.isprintable() else repr(text)


def object_array(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object, count=len(values))


def as_column(values: Any, what: str) -> np.ndarray:
    """A list, an array, or a pandas or Polars column as a 1-D array. No value changes its kind."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()  # masked entries become None
    if hasattr(values, "__array__"):
        column = values if isinstance(values, np.ndarray) else _from_library(values)
        if column.ndim != 1:
            raise InputError(f"{what} must be one column, but their shape is {column.shape}")
        return column.astype(object) if column.dtype.kind in "UT" else column
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list or a column, not {quote(values)}")
    return object_array(list(values))


def _from_library(values: Any) -> np.ndarray:
    """`np.asarray` would turn integers beside a null into floats, and drop an Arrow dictionary's nulls."""
    dtype = getattr(values, "dtype", None)
    spelled = str(getattr(values, "type", dtype)).lower()
    if hasattr(values, "isna"):  # pandas
        if getattr(dtype, "tz", None) or spelled.startswith("timestamp"):
            return np.asarray(values.to_numpy("M8[us]", na_value=np.datetime64("NaT")))
        plain = spelled.startswith(("float", "datetime")) or not np.any(values.isna())
        return np.asarray(values if plain else values.astype(object))
    nulls = getattr(values, "null_count", 0)
    if (nulls() if callable(nulls) else nulls) and not spelled.startswith(
        ("float", "double", "date", "timestamp")
    ):
        return object_array(values.to_pylist() if hasattr(values, "to_pylist") else values.to_list())
    return np.asarray(values.to_numpy() if hasattr(values, "to_list") else values)


def is_null(value: Any) -> bool:
    """None, NaN, NaT, pandas.NA, or blank text."""
    if isinstance(value, str):
        return not value.strip()
    if value is None or type(value).__name__ == "NAType":
        return True
    differs = value != value
    return differs is True or differs is np.True_


def as_ids(values: Any, side: str) -> np.ndarray:
    """A column of integers or of text. Whole floats are integers. Anything else is refused, with the row."""
    column = as_column(values, f"{side} ids")
    if column.dtype.kind in "iu":
        return (
            column if column.dtype == np.uint64 and column.max(initial=0) >> 63 else column.astype(np.int64)
        )
    classes = set(map(type, column)) if column.dtype == object else {column.dtype.type}
    if not len(column) or all(issubclass(own, str) for own in classes):
        return column.astype(object, copy=False)
    if column.dtype.kind == "f":
        exact = (np.abs(column) < 2.0 ** (np.finfo(column.dtype).nmant + 1)) & (column == np.floor(column))
        if exact.all():
            return column.astype(np.int64)
        raise _no_id(column, int(np.isnan(column).argmax() or exact.argmin()), side)
    numbers = column.tolist() if classes == {int} else list(map(_whole, column))
    if None in numbers:
        nulls = [row for row, value in enumerate(column) if is_null(value)]
        others = [row for row, value in enumerate(column) if not isinstance(value, str)]
        raise _no_id(
            column, (nulls or (others if isinstance(column[0], str) else [numbers.index(None)]))[0], side
        )
    low, high = min(numbers), max(numbers)
    if low < -(2**63) or high >= (2**63 if low < 0 else 2**64):
        raise InputError(f"{side} ids must fit in 64 bits; pass longer numbers as text")
    return np.array(numbers, np.int64 if high < 2**63 else np.uint64)


def _whole(value: Any) -> Any:
    """The integer that a value is exactly, or None."""
    if isinstance(value, float | np.floating):
        return int(value) if abs(float(value)) < EXACT and value == int(value) else None
    if isinstance(value, Decimal):  # as databases give their numbers
        return int(value) if value.is_finite() and value == int(value) else None
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)
    return int(value) if is_integer else None


def _no_id(column: np.ndarray, row: int, side: str) -> InputError:
    value = column[row]
    if is_null(value):
        return _null_id(row, side)
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) >= 2**24:
        return _rounded(f"the {side} id {quote(value)} in row {row} (from 0)")
    return InputError(
        f"{side} ids must be all integers or all text, but row {row} (from 0) holds the "
        f"{type(value).__name__} {quote(value)}; convert the column to int or str"
    )


def _null_id(row: int, side: str) -> InputError:
    return InputError(f"the {side} id in row {row} (from 0) is null or blank; drop that row or fill it")


def _rounded(what: str) -> InputError:
    return InputError(
        f"{what} was rounded to a float, which merges different ids; export or load that column again "
        "as integers or as text"
    )


def canonical_ids(texts: Sequence[str], side: str = "node", source: str | None = None) -> list[str]:
    """A column's values, each in its one spelling, and "" for a null."""
    spelled: list[Any] = respelled(ungrouped(texts) if source else texts)
    if None in spelled:
        raise _rounded(f"the {side} id {quote(texts[spelled.index(None)])}{f' in {source}' * bool(source)}")
    nulls = nulls_among(spelled)
    if nulls or not all(map(str.strip, spelled)):
        spelled = ["" if text in nulls or text.isspace() else text for text in spelled]
    return spelled


class Numbering(defaultdict[Any, int]):
    """Numbers values from 0 as they are first seen. `map` keeps the loop over rows in C."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def codes(self, values: Iterable[Any], length: int = -1) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, values), np.int32, length)


def sort_text(texts: Iterable[str]) -> list[str]:
    """Shorter first, then by code point, so that digits from a file sort as integers do."""
    return sorted(sorted(texts), key=len)


def coded_texts(texts: Sequence[str], side: str, source: str | None) -> tuple[np.ndarray, np.ndarray]:
    """`coded_ids` for texts that seldom repeat. The ids are in the order of `sort_text`."""
    check_text(texts, f"{side} id")
    texts = canonical_ids(texts, side, source)
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.intp)
    order = order[np.argsort(np.fromiter(map(len, texts), np.intp, len(texts))[order], kind="stable")]
    ids = object_array(texts)[order]
    first = ids != np.append(object_array([""]), ids[:-1])  # a blank comes first, and is no id
    positions = np.empty(len(order), np.int32)
    positions[order] = np.cumsum(first) - 1
    require_at_most(int(first.sum()), MAX_NODES, f"{side}s")
    return ids[first], positions


def factorize(values: Any, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct ids, and each row's int32 position among them. A null is refused."""
    ids, codes = coded_ids(values, side)
    if codes.min(initial=0) < 0:
        raise _null_id(int(codes.argmin()), side)
    return ids, codes


def coded_ids(values: Any, side: str, source: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """As `factorize`, but a null has the position -1. `source` is named in messages."""
    column = as_column(values, f"{side} ids")
    blank = np.isnan(column) if column.dtype.kind == "f" else None
    if column.dtype == object and not set(map(type, column)) <= {str, int}:
        blank = np.fromiter(map(is_null, column), bool, len(column))
    if blank is not None and blank.any():
        if blank.all():
            return object_array([]), np.full(len(column), -1, np.int32)
        ids, codes = coded_ids(np.where(blank, column[blank.argmin()], column), side, source)
        return ids, np.where(blank, np.int32(-1), codes)
    column = as_ids(column, side)
    if column.dtype == object:
        numbering = Numbering()
        codes = numbering.codes(column, len(column))
        distinct = list(map(str.__str__, numbering))  # plain str, also from np.str_
        ids, positions = coded_texts(distinct, side, source)
        codes = positions[codes]
    elif len(column) and int(column.max()) - int(column.min()) < 4 * len(column):  # a table beats a sort
        offsets = (column - column.min()).astype(np.intp, copy=False)
        present = np.bincount(offsets) > 0
        ids = np.flatnonzero(present).astype(column.dtype) + column.min()
        codes = (np.cumsum(present, dtype=np.int32) - 1)[offsets]
    else:
        ids, codes = np.unique(column, return_inverse=True)
    require_at_most(len(ids), MAX_NODES, f"{side}s")
    return ids, codes.astype(np.int32, copy=False)


def check_text(texts: Sequence[str], what: str) -> None:
    """Refuse what no file could hold."""
    unwritable, joined = re.compile("[\0\ud800-\udfff]"), "".join(texts)
    if "\0" in joined or (not joined.isascii() and unwritable.search(joined)):
        text = next(filter(unwritable.search, texts))
        raise InputError(f"the {what} {quote(text)} holds a NUL or a lone surrogate; remove it")


def distinct_ids(values: Any, side: str) -> np.ndarray:
    """A checked copy of ids that must not repeat, in their own order."""
    ids, codes = factorize(values, side)
    if len(ids) < len(codes):
        raise InputError(f"the {side} id {quote(ids[np.bincount(codes).argmax()])} is given more than once")
    return ids[codes]


def kind_of(ids: np.ndarray) -> str:
    return "text" if ids.dtype == object else "integers"


class IdIndex:
    """Finds the positions of one side's ids."""

    def __init__(self, ids: np.ndarray, side: str) -> None:
        self.ids, self.side = ids, side
        self._positions = dict(zip(ids.tolist(), count()))

    @lazy
    def _by_spelling(self) -> dict[Any, int]:
        """The ids that are not in their one spelling, such as 7.0, which a file of format 1 may hold."""
        ids = self.ids.tolist() if self.ids.dtype == object else []
        return {own: n for n, own in enumerate(respelled(ids)) if own != ids[n]}

    def _find_respelled(self, value: Any) -> int:
        text = (
            canonical(value)
            if isinstance(value, str)
            else str(_whole(value) if _whole(value) is not None else "")
        )
        if text is None:
            raise _rounded(f"the {self.side} id {quote(value)}")
        if self.ids.dtype != object:
            return self._positions.get(int(text), -1) if INTEGER.fullmatch(text) else -1
        return self._positions.get(text, self._by_spelling.get(text, -1))

    def positions(self, ids: Any, missing: str = "raise") -> np.ndarray:
        """int32 positions. 7, 7.0, "7" and "7.0" find each other, since a file can give only text."""
        if missing not in ("raise", "ignore"):
            raise InputError(f'missing must be "raise" or "ignore", not {quote(missing)}')
        asked = as_column([ids] if np.isscalar(ids) else ids, f"{self.side} ids").tolist()
        classes = set(map(type, asked))
        if not classes.isdisjoint((bool, np.bool_)):  # or they would find the ids 0 and 1
            raise InputError(
                f"these are True and False, not {self.side} ids; give ids[mask], and not the mask"
            )
        if tuple in classes:
            raise InputError(f"{self.side} ids must be integers or text, in one flat list, and not tuples")
        if float in classes:
            for value in (value for value in asked if isinstance(value, float) and abs(value) >= EXACT):
                raise _rounded(f"the {self.side} id {quote(value)}")
        try:
            found = np.fromiter(map(self._positions.get, asked, repeat(-1)), np.int32, len(asked))
        except TypeError:
            raise InputError(f"{self.side} ids must be integers or text, in one flat list") from None
        absent = np.flatnonzero(found < 0)
        for row in absent.tolist():
            found[row] = self._find_respelled(asked[row])
        absent = absent[found[absent] < 0]
        if len(absent) and missing == "raise":
            unknown = [asked[row] for row in absent]
            raise InputError(
                f"unknown {self.side}{'s' * (len(unknown) > 1)} {quote_some(unknown)}; "
                f"the known ids are {kind_of(self.ids)}, such as {quote_some(self.ids)}"
            )
        return found

    def extended(self, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return these ids followed by the new ones of `other`, and where each of `other` then stands."""
        if self.ids.dtype == object:
            other = other if other.dtype == object else object_array(list(map(str, other.tolist())))
        elif other.dtype == object:
            if not all(map(INTEGER.fullmatch, other)):
                raise InputError(
                    f"the new {self.side} ids are {kind_of(other)}, such as {quote_some(other)}, but the "
                    f"known ones are {kind_of(self.ids)}, such as {quote_some(self.ids)}; convert them"
                )
            other = as_ids(map(int, other), self.side)
        places = self.positions(other, "ignore")
        new = places < 0
        places[new] = len(self.ids) + np.arange(new.sum())
        if not new.any():
            return self.ids, places
        ids = as_ids(self.ids.tolist() + other[new].tolist(), self.side)
        require_at_most(len(ids), MAX_NODES, f"{self.side}s")
        return ids, places
