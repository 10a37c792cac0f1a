"""Ids: checking them, numbering them, and finding their positions.

The ids of one side are all integers (an int64 array, or uint64 where they need it) or all text (an object
array of `str`, so that one long id costs only its own length).
"""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_NODES, require_at_most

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
        column = np.asarray(values)
        if column.ndim != 1:
            raise InputError(f"{what} must be one column, but their shape is {column.shape}")
        return column.astype(object) if column.dtype.kind in "UT" else column
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list or a column, not {quote(values)}")
    return object_array(list(values))


def is_null(value: Any) -> bool:
    """None, NaN, NaT, pandas.NA, or blank text."""
    if isinstance(value, str):
        return not value.strip()
    if value is None or type(value).__name__ == "NAType":
        return True
    differs = value != value
    return differs is True or differs is np.True_


def as_ids(values: Any, side: str) -> np.ndarray:
    """A column of integers or of text. Null, mixed and other kinds are refused, with the row."""
    column = as_column(values, f"{side} ids")
    if column.dtype.kind in "iu":
        return (
            column if column.dtype == np.uint64 and column.max(initial=0) >> 63 else column.astype(np.int64)
        )
    kinds = set(map(type, column))
    if all(issubclass(kind, str) for kind in kinds):
        return column.astype(object, copy=False)
    if all(issubclass(kind, int | np.integer) and kind not in (bool, np.timedelta64) for kind in kinds):
        low, high = int(column.min()), int(column.max())
        if low < -(2**63) or high >= (2**63 if low < 0 else 2**64):
            raise InputError(f"{side} ids must fit in 64 bits; pass longer numbers as text")
        return column.astype(np.int64 if high < 2**63 else np.uint64)
    _refuse_null(column, side)
    first = type(column[0])
    row = next((n for n, value in enumerate(column) if type(value) is not first), 0)
    raise InputError(
        f"{side} ids must be all integers or all text, but row {row} (from 0) holds the "
        f"{type(column[row]).__name__} {quote(column[row])}; convert the column to int or str"
    )


def _refuse_null(column: np.ndarray, side: str) -> None:
    for row, value in enumerate(column.tolist()):
        if is_null(value):
            raise InputError(
                f"the {side} id in row {row} (from 0) is null or blank; drop that row or fill it"
            )


class Numbering(defaultdict[Any, int]):
    """Numbers values from 0 as they are first seen. `map` keeps the loop over rows in C."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def codes(self, values: Iterable[Any], length: int = -1) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, values), np.int32, length)


def sort_text(texts: Iterable[str]) -> list[str]:
    """Shorter first, then by code point, so that digits from a file sort as integers do."""
    return sorted(sorted(texts), key=len)


def sorted_codes(distinct: Sequence[str], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber in the order of `sort_text`, whatever the order of rows. Equal texts merge."""
    order = np.array(sorted(range(len(distinct)), key=distinct.__getitem__), np.intp)
    lengths = np.fromiter(map(len, distinct), np.intp, len(distinct))
    order = order[np.argsort(lengths[order], kind="stable")]
    texts, first = object_array(distinct)[order], np.ones(len(order), bool)
    first[1:] = texts[1:] != texts[:-1]
    positions = np.empty(len(order), np.int32)
    positions[order] = np.cumsum(first) - 1
    return texts[first], positions[codes]


def factorize(values: Any, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct ids, and each row's int32 position among them."""
    column = as_ids(values, side)
    if column.dtype == object:
        numbering = Numbering()
        codes = numbering.codes(column, len(column))
        distinct = list(map(str.__str__, numbering))  # plain str, also from np.str_
        if not all(map(str.strip, distinct)):
            _refuse_null(column, side)
        check_text(distinct, f"{side} id")
        ids, codes = sorted_codes(distinct, codes)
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
    unwritable = re.compile("[\0\ud800-\udfff]")
    if unwritable.search("".join(texts)):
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


def _respelled(value: Any) -> Any:
    """An integer as text, or the text of one as an integer."""
    if isinstance(value, str):
        return int(value) if INTEGER.fullmatch(value) else None
    return str(value) if isinstance(value, int | np.integer) and not isinstance(value, bool) else None


class IdIndex:
    """Finds the positions of one side's ids."""

    def __init__(self, ids: np.ndarray, side: str) -> None:
        self.ids, self.side = ids, side
        self._positions = dict(zip(ids.tolist(), count()))

    def positions(self, ids: Any, missing: str = "raise") -> np.ndarray:
        """int32 positions. 7 and "7" find each other, since a file can give only text."""
        if missing not in ("raise", "ignore"):
            raise InputError(f'missing must be "raise" or "ignore", not {quote(missing)}')
        asked = as_column([ids] if np.isscalar(ids) else ids, f"{self.side} ids").tolist()
        try:
            found = np.fromiter(map(self._positions.get, asked, repeat(-1)), np.int32, len(asked))
        except TypeError:
            raise InputError(f"{self.side} ids must be integers or text, in one flat list") from None
        absent = np.flatnonzero(found < 0)
        for row in absent.tolist():
            found[row] = self._positions.get(_respelled(asked[row]), -1)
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
        if kind_of(other) != kind_of(self.ids):
            if other.dtype != object or not all(map(INTEGER.fullmatch, other)):
                raise InputError(
                    f"the new {self.side} ids are {kind_of(other)}, such as {quote_some(other)}, but the "
                    f"known ones are {kind_of(self.ids)}, such as {quote_some(self.ids)}; convert them"
                )
            other = as_ids(map(int, other), self.side)
        places = self.positions(other, "ignore")
        new = places < 0
        places[new] = len(self.ids) + np.arange(new.sum())
        ids = as_ids(self.ids.tolist() + other[new].tolist(), self.side)
        require_at_most(len(ids), MAX_NODES, f"{self.side}s")
        return ids, places
