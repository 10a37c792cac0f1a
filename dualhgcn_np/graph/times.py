"""Times: numbers stay as they are, and dates become seconds since 1970 in UTC."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote

_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d)?\d\d)([T ,]+\d\d?:\d\d.*)?|\d\d?:\d\d:\d\d"
)
_EPOCH = datetime(1970, 1, 1)


def looks_like_time(text: str) -> bool:
    """A date, or Unix time between 1990 and 2100 in seconds, milliseconds, microseconds or nanoseconds."""
    try:
        return any(6.3e8 < float(text) / unit < 4.1e9 for unit in (1, 1e3, 1e6, 1e9))
    except ValueError:
        return bool(_DATE.fullmatch(text))


def _seconds(value: Any) -> float:
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip().removesuffix(" UTC").replace("/", "-"))
        elif not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day) if isinstance(value, date) else None
        return float((value - (_EPOCH.replace(tzinfo=UTC) if value.tzinfo else _EPOCH)).total_seconds())
    except (ValueError, TypeError, AttributeError):
        return np.nan


def _number(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError):
        return np.nan


def is_number(value: Any) -> bool:
    return bool(np.isfinite(_number(value)))


def parse_times(column: Sequence[Any] | np.ndarray, numbers: bool) -> np.ndarray:
    """float64 times, not finite where a value is no time. A column holds either `numbers` or dates."""
    try:
        if numbers:
            return np.fromiter(map(float, column), np.float64, len(column))
        dates = list(map(datetime.fromisoformat, map(str.removesuffix, column, repeat(" UTC"))))
        since = map(sub, dates, repeat(_EPOCH.replace(tzinfo=UTC) if dates[0].tzinfo else _EPOCH))
        return np.fromiter(map(timedelta.total_seconds, since), np.float64, len(column))
    except (ValueError, TypeError):  # value by value, which is slower
        return np.fromiter(map(_number if numbers else _seconds, column), np.float64, len(column))


def bad_time(value: Any, where: str) -> InputError:
    return InputError(
        f"{where}: cannot use {quote(value)} as a time; "
        "times must be all numbers, or all ISO dates such as 2024-03-31 or 2024-03-31T14:05:00Z"
    )


def from_numbers(numbers: np.ndarray) -> tuple[np.ndarray, bool]:
    """Seconds and True if one unit puts most of the numbers between 1990 and 2100, or else the numbers."""
    for unit in (1, 1e3, 1e6, 1e9):
        if 2 * np.count_nonzero((numbers > 6.3e8 * unit) & (numbers < 4.1e9 * unit)) > len(numbers):
            return numbers / unit, True
    return numbers, False


def as_times(column: np.ndarray) -> tuple[np.ndarray, bool]:
    """The times, and whether they are dates."""
    numbers = column.dtype.kind in "iuf" or (column.dtype.kind != "M" and is_number(column[0]))
    if column.dtype.kind == "M":
        times = np.asarray((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    elif column.dtype.kind in "iuf":
        times = column.astype(np.float64)
    else:
        times = parse_times(column, numbers)
    for row in np.flatnonzero(~np.isfinite(times))[:1]:
        raise bad_time(column[row], f"row {row} (from 0)")
    return from_numbers(times) if numbers else (times, True)
