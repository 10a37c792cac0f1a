"""A log's present moment and its scale of time, which make ages independent of any unit or origin."""

import math
import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError

NEXT = "next"  # the horizon that asks for each user's very next event
UNITS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
DEFAULT_SHARE = 0.1  # of the log's span
STRAY_GAP = 3  # spans of the middle nine tenths of the events
TICKS = 2**20  # in one horizon
_DURATION = re.compile(r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?) *(|s|min|h|d|w)(?:ec|econd|ute|our|ay|eek)?s?")


class Clock(NamedTuple):
    """`horizon` is how far ahead lists look, in the unit of the times."""

    now: float
    horizon: float

    def ages(self, times: np.ndarray) -> np.ndarray:
        """(now − times) / horizon in float64, negative for the future.

        Rounded to whole ticks, so that a shift or another unit gives the same bits. The odd offset keeps
        round times, such as whole days, off the boundary between two ticks.
        """
        return np.asarray(np.floor((self.now - times) * (TICKS / self.horizon) + 1 / math.pi) / TICKS)


def extent(times: np.ndarray) -> tuple[float, float]:
    """When the log begins and ends. Stray dates beyond a long silence, and the earliest 1%, do not count."""
    times = np.sort(times)
    low, high = len(times) // 20, len(times) - 1 - len(times) // 20
    silences = np.flatnonzero(np.diff(times) > STRAY_GAP * (times[high] - times[low] or np.inf))
    first = silences[silences < low].max(initial=-1) + 1
    last = silences[silences >= high].min(initial=len(times) - 1)
    return float(times[first + (last - first) // 100]), float(times[last])


def clock_of(times: np.ndarray | None, horizon: float | None = None) -> Clock | None:
    """None for a log without times or with one moment. The default horizon is a tenth of the span."""
    if times is None or not len(times):
        return None
    start, now = extent(times)
    return Clock(now, horizon or DEFAULT_SHARE * (now - start)) if now > start else None


def duration(given: Any, dated: bool) -> float:
    """A length of time such as "7d", a timedelta, or a number in the times' unit (seconds, for dates)."""
    if isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] not in ("M", "Y"):
        given = f"{given / np.timedelta64(1, 's')}s"
    elif hasattr(given, "total_seconds"):
        given = f"{given.total_seconds()}s"
    elif isinstance(given, Real) and not isinstance(given, bool | np.timedelta64):
        given = str(float(given))
    match = _DURATION.fullmatch(given.strip().lower()) if isinstance(given, str) else None
    if not match or not 0 < float(match[1]) < math.inf:
        raise InputError(
            f'horizon must be "{NEXT}" or a length of time, such as "7d" ({", ".join(UNITS)}), not {given!r}'
        )
    if match[2] and not dated:
        raise InputError(f"the times are plain numbers, so give the horizon {given!r} as a number")
    return float(match[1]) * UNITS[match[2] or "s"]
