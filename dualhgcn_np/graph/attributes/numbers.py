"""Numbers as people write them: 1,234.50, 1.234,50, $12, 15% and dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from unicodedata import normalize

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.cells import distinct_texts
from dualhgcn_np.graph.dates import DAY
from dualhgcn_np.graph.ids import object_array, quote, quote_some
from dualhgcn_np.graph.times import as_times, is_date

NO_NUMBER = frozenset({"", "na", "none", "nan", "null", "inf", "-inf", "infinity", "-", "–", "—", "?", "."})
_SIGN = r"(?:[$€£¥₹%]|US\$|R\$|USD|EUR|GBP|CHF)"
_DRESSED = re.compile(rf"(\()?([-+−]?)\s*{_SIGN}?\s*([-+−]?[\d.,][-+\d.,'’\seE]*?)\s*{_SIGN}?(-?)(?(1)\))")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d+)?")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def _bare(text: str) -> str:
    """Without a currency, a percent sign, and spaces between thousands. An accountant's (12) is -12."""
    if not (match := _DRESSED.fullmatch(text := normalize("NFKC", text))):
        return text
    digits = ("-" if match[1] or match[4] else match[2]) + match[3]
    digits = digits.replace("−", "-")
    return re.sub(r"[\s'’]", "", digits) if _GROUPED.fullmatch(digits) else digits


def _number(text: str, mark: str) -> float:
    if mark == ".":
        with suppress(ValueError):
            return float(text)
    if _SPELLINGS[mark].fullmatch(text := _bare(text)):
        return float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    return np.nan


def _days(texts: list[str], name: str) -> np.ndarray:
    """Dates as days since 1970, all by one spelling."""
    try:
        return np.asarray(as_times(object_array(texts))[0]) // DAY
    except InputError:
        raise InputError(
            f"the dates of the column {quote(name)} ({quote_some(texts)}) have no one clear spelling; "
            "write them as in 2024-01-31"
        ) from None


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most of `texts` show, or None if all could have either, as 1.500 and 12 could."""
    votes = 0
    for text in texts:
        if "." in text or "," in text:
            bare = _bare(text)
            votes += bool(_SPELLINGS["."].fullmatch(bare)) - bool(_SPELLINGS[","].fullmatch(bare))
            if abs(votes) > 100:
                break
    return None if not votes else "." if votes > 0 else ","


def _settle(texts: list[str], name: str) -> str:
    """The mark of a column of a file with semicolons, if no number in the file shows it."""
    marked = [text for text in texts if "." in text and _SPELLINGS["."].fullmatch(text)]
    # Whoever writes the decimals of 1.500 also writes those of 950.000.
    if not marked or (any(map(str.isdecimal, texts)) and any(text.endswith("0") for text in marked)):
        return ","
    raise InputError(
        f"{quote(marked[0])} in the column {quote(name)} may be {_number(marked[0], '.'):g} or "
        f"{_number(marked[0], ','):.0f}; pass --read-as '{name}=decimal-point' or '{name}=decimal-comma'"
    )


def parse_numbers(
    texts: np.ndarray, name: str, usual: str | None = ".", mark: str | None = None
) -> np.ndarray:
    """float64, with NaN for what is no number. A date gives its day.

    A column has one decimal mark: `mark`, or the one that its numbers show, or else the file's `usual`.
    """
    distinct, codes = distinct_texts(texts)
    mark = mark or decimal_mark(distinct) or usual or _settle(list(map(_bare, distinct)), name)
    numbers = np.array([_number(text, mark) for text in distinct], float)
    numbers[np.isinf(numbers)] = np.nan
    dates = [n for n in np.flatnonzero(np.isnan(numbers)) if is_date(distinct[n])]
    if len(dates) > np.count_nonzero(~np.isnan(numbers)):
        numbers[dates] = _days([distinct[n] for n in dates], name)
    return numbers[codes]


def are_numbers(distinct: list[str], counts: np.ndarray) -> bool:
    """Or dates: nine in ten of the filled cells. One word, such as "unknown", may fill up to half of them."""
    filled = [(text, n) for text, n in zip(distinct, counts, strict=True) if text.lower() not in NO_NUMBER]
    numbers = [n for text, n in filled if any(np.isfinite(_number(text, mark)) for mark in ".,")]
    if not numbers and any(is_date(text) for text, _ in filled[:: 1 + len(filled) // 10]):
        dates = {text: n for text, n in filled if is_date(text)}
        with suppress(InputError):
            _days(list(dates), "")
            numbers = list(dates.values())
    share = sum(numbers) / max(1, sum(n for _, n in filled))
    return bool(share >= 0.9 or (share >= 0.5 and len(numbers) >= max(0.9 * len(filled) - 1, 3)))
