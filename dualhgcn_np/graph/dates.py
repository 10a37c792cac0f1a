"""The spellings of dates, read many at a time.

With each digit replaced by 0, a column has only a few *shapes*, such as 0000-00-00 00:00. A pattern is
matched once for each shape, and tells NumPy where the year, the month and so on stand in all its cells.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import Numbering
from dualhgcn_np.graph.spans import Spans, groups

DAY = 86_400
_MONTHS = "january february march april may june july august september october november december"
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_ZERO_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_WORD = "(?P<b>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + r"|sept)\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_DIRECTIVES = {letter: f"(?P<{letter}>00?)" for letter in "mdHMS"} | {
    "Y": "(?P<Y>0000)",
    "y": "(?P<Y>00)",
    "I": "(?P<H>00?)",
    "f": "(?P<f>0+)",
    "p": r"(?P<p>[ap])\.?m\.?",
    "b": _WORD,
    "B": _WORD,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "Z": f"(?P<Z>{'|'.join(_ZONES)})",
    "z": r"(?:z|(?P<sign>[-+])(?P<zH>00?)(?::?(?P<zM>00))?)",
}
_YEAR = "(?P<Y>0000|00)"
_CLOCK = r"%H:%M(?::%S(?:[.,]%f)?)?(?:(?: |\u00a0|\u202f)?%p)?"
_ZONE = r" ?%Z? ?%z?(?: ?(?:utc|\([a-z ]+\)|\[[a-z_/]+\]))?"
_DAYS = (
    r"%Y[-/.] ?%m(?:[-/.] ?%d\.?)?",
    r"(?P<A>00?)[-/.] ?(?P<B>00?)[-/.] ?(?P<C>0000|00)",  # the whole column decides which is which
    rf"%d(?:st|nd|rd|th|\.)?[-/ ]?%b[-/, ]*{_YEAR}",
    rf"%b[-/ ]%d(?:st|nd|rd|th)?[-/, ]+{_YEAR}",
    r"%Y[-/ ]%b[-/ ]%d",
)
Pattern = re.Pattern[bytes]


def _compiled(template: str) -> Pattern:
    template = template.replace(r"\u00a0", "\u00a0").replace(r"\u202f", "\u202f")
    expanded = re.sub("%(.)", lambda match: f"(?:{_DIRECTIVES[match[1]]})", template)
    return re.compile(rf"\s*{expanded}\s*".encode(), re.IGNORECASE)


@lru_cache
def usual_patterns() -> tuple[Pattern, ...]:
    templates = [rf"(?:%a,? +)?{day}(?:(?:[T:_]|,? +(?:at )?){_CLOCK})?{_ZONE}" for day in _DAYS]
    templates.append(rf"%Y(?P<m>00)(?P<d>00)[T _-]%H:?%M(?::?%S(?:\.%f)?)?{_ZONE}")
    templates.append(rf"%a %b +%d {_CLOCK}{_ZONE} %Y")
    return tuple(map(_compiled, templates))


def clock_pattern() -> Pattern:
    return _compiled(_CLOCK + _ZONE)


def format_pattern(time_format: str) -> Pattern:
    """The pattern of a format in the notation of `strftime`."""
    parts = re.split(
        "(%.)", time_format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S").replace("%-", "%")
    )
    parts[::2] = [re.escape(re.sub("[1-9]", "0", part)) for part in parts[::2]]
    try:
        if {"%Y", "%y"} & set(parts):
            return _compiled("".join(parts))
    except (KeyError, re.error):
        pass
    raise InputError(
        f"cannot use the time format {time_format!r}: it needs a year, and each of "
        f"%{', %'.join(sorted(_DIRECTIVES, key=str.lower))} at most once, as in %d/%m/%Y %H:%M"
    )


def shape_of(text: bytes) -> bytes:
    return text.translate(_ZERO_DIGITS)


def by_shape(spans: Spans) -> Iterator[tuple[bytes, np.ndarray, np.ndarray]]:
    """Each shape but the empty one, its rows, and their bytes as a (rows, length) array."""
    every = np.arange(len(spans.starts))
    for length, rows in groups(spans.lengths):
        if not length:
            continue
        cells = spans.first_bytes(rows, length)
        shapes = shape_of(cells.tobytes())
        if shapes == shapes[:length] * len(cells):
            yield shapes[:length], every[rows], cells
            continue
        numbering = Numbering()
        codes = numbering.codes(np.frombuffer(shapes, f"S{length}").tolist(), len(cells))
        for shape, (_, own) in zip(numbering, groups(codes), strict=True):
            yield shape, every[rows][own], cells[own]


def first_match(patterns: Sequence[Pattern], shape: bytes) -> re.Match[bytes] | None:
    return next(filter(None, (pattern.fullmatch(shape) for pattern in patterns)), None)


def digits(cells: np.ndarray) -> np.ndarray:
    """The number that each row of 1 to 18 digits spells."""
    number = (cells[:, 0] & 15).astype(np.int32 if cells.shape[1] < 10 else np.int64)
    for column in cells.T[1:]:
        number *= 10
        number += column & 15
    return number


def midnight(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Seconds since 1970, and NaN where the calendar has no such day. Years below 100 are 1969 to 2068."""
    if year.min() < 100:
        year = np.where(year < 100, (year + 31) % 100 + 1969, year)
    months = np.clip((year - 1970) * 12 + month - 1, -24_000, 100_000)
    first = months.min()
    starts = np.arange(first, months.max() + 2).astype("M8[M]").astype("M8[D]").astype(np.int64)
    months -= first
    days = starts.take(months) + (day - 1)
    return np.where(
        (month >= 1) & (month <= 12) & (day >= 1) & (days < starts[1:].take(months)), days * DAY, np.nan
    )


def read_dates(match: re.Match[bytes], cells: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    """Seconds since 1970 in UTC, NaN for no real date, and 0.

    For a date such as 01/02/2024, only the seconds since its midnight, and the code 1 + 01_02_2024.
    """
    found = {name: text.decode().lower() for name, text in match.groupdict().items() if text is not None}

    def field(name: str, default: int = 0) -> np.ndarray:
        if name not in found:
            return np.array([default], np.int32)
        start, end = match.span(name)
        return digits(cells[:, start : min(end, start + 6)])

    hour, minute, second = field("H"), field("M"), field("S")
    valid = (hour <= (12 if "p" in found else 24)) & (minute < 60) & (second <= 60)
    if "p" in found:
        hour = hour % 12 + 12 * (found["p"] == "p")
    zone = (3600 * field("zH") + 60 * field("zM")) * (-1 if found.get("sign") == "-" else 1)
    zone += 0 if "sign" in found else 3600 * _ZONES[found.get("Z", "z")]
    fraction = field("f") / 10 ** len(found.get("f", "")[:6])
    seconds = np.where(valid, 3600 * hour + 60 * minute + second - zone + fraction, np.nan)
    if "A" in found:
        return seconds, 1 + (field("A") * 100 + field("B")) * 10_000 + field("C")
    month = 1 + [name[:3] for name in _MONTHS.split()].index(found.get("b", "jan")[:3])
    return seconds + midnight(field("Y", 1970), field("m", month), field("d", 1)), 0
