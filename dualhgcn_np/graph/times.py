"""A column of times, read by one rule: as dates, in seconds since 1970 in UTC, or as plain numbers."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph import dates
from dualhgcn_np.graph.ids import is_null, quote
from dualhgcn_np.graph.spans import SpanCollector, Spans

UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # where Y, m and d stand
PLAIN, EXCEL, TIME_OF_DAY = "number", "excel", "time of day"
EXCEL_1970, EXCEL_YEARS = 25_569, (32_874, 73_051)  # a spreadsheet counts days; 1990 and 2100
WORDS = (*ORDERS, *UNITS, EXCEL, PLAIN)
UNIX = 631_152_000, 4_102_444_800  # 1990 and 2100
CALENDAR = -62_135_596_800, 253_402_300_800  # the years 1 and 10000
_LIKELY_DATE = re.compile(r"(19|20)\d\d|[a-zA-Z]{3}|^\d\d?[-/.][0-3]?\d[-/.]\d\d\b")
_OTHER_DATE = re.compile(
    r"(\d\d?\W+(de )?[^\W\d]{3,10}|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    r"\W+(de )?(19|20)\d\d\b.{0,15}"
    r"|(19|20)\d\d(-?[WQ]\d\d?|[年년].{2,25}|-\d\d-\d\d[ T].{1,30})",
    re.IGNORECASE,
)
NUMBER = -1  # the code of a row that holds one
# A spreadsheet's 1.70407E+12 is left out: it has lost the hours.
_NUMBER = re.compile(rb"\s*(?!0[.,]0{1,5}E\+)[-+]?(0+\.?0*|\.0+|0+,0{1,2}|0{4,},0+)([eE][-+]?0+)?\s*")


def is_date(text: str) -> bool:
    """Also a date that cannot be read without its format, and no code that only has a date's shape."""
    if _OTHER_DATE.fullmatch(text):
        return True
    shape = dates.shape_of(text.encode(errors="replace"))
    return bool(_LIKELY_DATE.search(text) and dates.first_match(dates.usual_patterns(), shape))


def is_time_of_day(text: str) -> bool:
    return bool(dates.clock_pattern().fullmatch(dates.shape_of(text.encode(errors="replace"))))


def looks_like_time(text: str) -> bool:
    """A date, a time of day, or a number that `from_numbers` takes for a date."""
    if len(text) < 5:
        return False
    try:
        return from_numbers(np.array([float(text)]))[1]
    except ValueError:
        return is_date(text) or is_time_of_day(text)


def from_numbers(numbers: np.ndarray) -> tuple[np.ndarray, bool]:
    """Seconds and True if most are dates like 20240131 or Unix times, and else the numbers as they are.

    The units of Unix time differ so much that each number between 1990 and 2100 shows its own.
    """

    def between(low: float, high: float) -> np.ndarray:
        return (numbers >= low) & (numbers < high)

    for scale in (1, 100, 10**4, 10**6):  # with hours, minutes and seconds
        if 2 * np.count_nonzero(compact := between(1900e4 * scale, 2100e4 * scale)) > len(numbers):
            day, clock = np.divmod(np.where(compact, numbers, 0).astype(np.int64) * (10**6 // scale), 10**6)
            hour, minute, second = clock // 10**4, clock // 100 % 100, clock % 100
            seconds = dates.midnight(day // 10**4, day // 100 % 100, day % 100) + 3600 * hour + 60 * minute
            seconds[(hour > 23) | (minute > 59) | (second > 59) | (numbers % 1 > 0)] = np.nan
            if np.isfinite(seconds).mean() > (0.5 if scale != 100 else 0.99):  # 2024013114 is Unix time too
                return seconds + second, True
    fits = {unit: between(UNIX[0] * unit, UNIX[1] * unit) for unit in UNITS.values()}
    counts = {unit: np.count_nonzero(rows) for unit, rows in fits.items()}
    if 2 * sum(counts.values()) <= len(numbers):
        return numbers, False
    seconds = numbers / max(counts, key=counts.__getitem__)
    for unit, rows in fits.items():
        np.divide(numbers, unit, out=seconds, where=rows)
    return seconds, True


class Times(NamedTuple):
    """`time_format` is what a later file should be read with, where it does not show that by itself."""

    values: np.ndarray | None
    dated: bool = False
    time_format: str | None = None


class TimeColumn(SpanCollector):
    """Collects times as text or as arrays. `time_format` must fit, and `remembered` only settles doubts."""

    def __init__(self, time_format: str | None = None, remembered: str | None = None) -> None:
        self._format, self._is_strict = time_format or remembered, time_format is not None
        super().__init__()
        self._values: list[np.ndarray] = []
        self._codes: list[np.ndarray] = []  # NUMBER, 0 for a settled date, or as `dates.read_dates` gives
        self._unreadable: dict[int, str] = {}
        self._patterns: list[dates.Pattern] = []
        if self._format == TIME_OF_DAY:
            self._patterns = [dates.clock_pattern()]
        elif self._format is not None and "%" in str(self._format):
            self._patterns = [dates.format_pattern(self._format)]
        elif self._format not in (None, *WORDS):
            raise InputError(
                f"the time format must be like %d/%m/%Y or one of {', '.join(WORDS)}, "
                f"not {quote(self._format)}"
            )

    def add(self, column: np.ndarray) -> None:
        self.flush()
        if column.dtype.kind == "M":
            self._append((column.astype("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s"), 0)
        elif column.dtype.kind == "m":
            self._append(column / np.timedelta64(1, "s"), NUMBER)
        elif column.dtype.kind in "iuf" and not (self._patterns and self._is_strict):
            if column.dtype == np.float32 and np.nanmax(np.abs(column), initial=0) > 2**24:
                raise InputError(
                    "the times are float32, which has rounded them; load them as int64 or float64"
                )
            self._append(column.astype(np.float64), NUMBER)
        else:
            for start in range(0, len(column), 10_000):
                cells = column[start : start + 10_000].tolist()
                texts = (cell if type(cell) is str else "" if is_null(cell) else str(cell) for cell in cells)
                self.extend([text.replace("\0", "?") for text in texts])

    def _append(self, values: np.ndarray, codes: np.ndarray | int) -> None:
        self._values.append(values)
        self._codes.append(np.broadcast_to(np.asarray(codes, np.int32), values.shape))

    def _take(self, spans: Spans) -> None:
        values, codes = np.full(len(spans.starts), np.nan), np.zeros(len(spans.starts), np.int32)
        only_format = self._is_strict and self._patterns
        for shape, rows, cells in dates.by_shape(spans):
            if match := dates.first_match(self._patterns, shape):
                values[rows], codes[rows] = dates.read_dates(match, cells)
            elif only_format:
                continue
            elif _NUMBER.fullmatch(shape):
                values[rows], codes[rows] = _read_numbers(shape, cells), NUMBER
            elif match := dates.first_match(dates.usual_patterns(), shape):
                values[rows], codes[rows] = dates.read_dates(match, cells)
        if len(bad := np.flatnonzero(np.isnan(values))) and len(self._unreadable) < 10_000:
            before = sum(map(len, self._values))
            self._unreadable |= {before + row: spans.text(row).strip() for row in bad.tolist()}
        self._append(values, codes)

    def finish(
        self, place: Callable[[int], str], keep: np.ndarray | None = None, named_date: bool = False
    ) -> Times:
        """The times of the rows that `keep` marks. `place` says where a row stands, for messages.

        In a column that is `named_date`, numbers such as 45322 are a spreadsheet's dates.
        """
        self.flush()
        values, codes = np.concatenate(self._values), np.concatenate(self._codes)
        self._values, self._codes = [], []
        if keep is not None:
            values, codes = values[keep], codes[keep]

        def refuse(faulty: np.ndarray, cause: str) -> None:
            if faulty.any():
                row = int(faulty.argmax() if keep is None else np.flatnonzero(keep)[faulty.argmax()])
                text = self._unreadable.get(row)
                what = "the time" if not text else f"the time {quote(text)}"
                raise InputError(f"{place(row)}: {what} {'is blank' if text == '' else cause}; {_ADVICE}")

        if np.isnan(values).all() and not any(self._unreadable.values()):
            return Times(None)
        fits = f"does not fit {self._format}" if self._is_strict else "is no date or number"
        refuse(~np.isfinite(values), fits)
        dated, time_format, is_number = True, self._format, codes == NUMBER
        if is_number.any():
            numbers = values if is_number.all() else values[is_number]
            if self._format in UNITS:
                numbers = numbers / UNITS[self._format]
            elif self._format == EXCEL or (
                named_date
                and self._format != PLAIN
                and EXCEL_YEARS[0] < numbers.min() <= numbers.max() < EXCEL_YEARS[1]
            ):
                numbers = np.round((numbers - EXCEL_1970) * dates.DAY)
            else:
                numbers, dated = (numbers, False) if self._format == PLAIN else from_numbers(numbers)
            refuse(is_number & (not dated and not is_number.all()), "is a plain number among dates")
            values[is_number] = numbers
        if (open_rows := codes > 0).any():
            distinct, inverse = np.unique(codes[open_rows], return_inverse=True)
            order, days = self._settle(distinct - 1, place(0))
            values[open_rows] += days[inverse]
            time_format = time_format or order
        if dated:
            refuse(~((values >= CALENDAR[0]) & (values < CALENDAR[1])), "is no date as the others are")
            values.round(6, out=values)  # so that every spelling of a moment gives the same bits
        return Times(values, dated, time_format)

    def _settle(self, codes: np.ndarray, place: str) -> tuple[str | None, np.ndarray]:
        """The order of day, month and year that fits dates like 01/02/2024, and their midnights."""
        parts = codes // 10**6, codes // 10**4 % 100, codes % 10**4
        readings = {name: dates.midnight(*(parts[n] for n in order)) for name, order in ORDERS.items()}
        fitting = [name for name, days in readings.items() if np.isfinite(days).all()]
        if self._format in ORDERS and (self._is_strict or self._format in fitting):
            return self._format, readings[self._format]
        if not fitting:  # the caller names the first row that does not fit the best of them
            return None, max(readings.values(), key=lambda days: np.isfinite(days).sum())
        if "year-first" in fitting:  # mistaking days for two-digit years stretches a log over decades
            shortest = min(np.ptp(readings[name]) for name in fitting)
            fitting = [name for name in fitting if np.ptp(readings[name]) <= shortest + 1000 * dates.DAY]
        first = readings[fitting[0]]
        for other in (readings[name] for name in fitting[1:]):
            for n in np.flatnonzero(first != other)[:1]:
                one, another = (np.datetime64(int(days[n]), "s").astype("M8[D]") for days in (first, other))
                raise InputError(
                    f"{place} and on: a date may be {one} or {another}, and none shows which; "
                    f"pass --time-format {' or --time-format '.join(fitting)}"
                )
        return fitting[0] if len(fitting) == 1 else None, first


_ADVICE = "mend it, say how times are written (--time-format), or leave them out (--no-time)"


def _read_numbers(shape: bytes, cells: np.ndarray) -> np.ndarray:
    if shape.isdigit() and len(shape) <= 18:
        return dates.digits(cells)
    pointed = np.where(cells == ord(","), np.uint8(ord(".")), cells)
    return np.ascontiguousarray(pointed).view(f"S{len(shape)}")[:, 0].astype(np.float64)


def as_times(column: np.ndarray) -> tuple[np.ndarray | None, bool]:
    """The times, or None if all are blank, and whether they are dates."""
    times = TimeColumn()
    times.add(column)
    return times.finish("row {} (from 0)".format)[:2]
