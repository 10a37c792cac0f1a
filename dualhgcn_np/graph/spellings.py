"""One spelling for each id: 7.0 is 7, and a database's null is a blank."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

NULLS = frozenset(
    {
        "\\N",
        "NULL",
        "(null)",
        "(NULL)",
        "[NULL]",
        "<null>",
        "#N/A",
        "<NA>",
        "#REF!",
        "#VALUE!",
        "#DIV/0!",
        "#NAME?",
        "#NUM!",
    }
)
# These may be names among other names, as the gene NA is.
NULLS_AMONG_NUMBERS = frozenset(
    spell(word)
    for word in ("NA", "N/A", "NaN", "NaT", "None", "null", "nil", "undefined", "-", "--", "?", ".")
    for spell in (str, str.lower, str.upper, str.title)
)
EXACT = 2**53  # a float64 holds every integer below this
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u00ad"
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# An exponent needs a point or a plus, since 12e45 may be a hash.
_FLOAT = re.compile(r"-?(?:(?:0|[1-9][0-9]*)\.0+|([0-9](?:[.,][0-9]+[eE]\+?|[eE]\+))[0-9]{1,3})")
_GROUPED = re.compile(r"0?|[1-9][0-9]{0,2}(?:[,.'\s][0-9]{3})*")
_MAY_BE_FLOAT = re.compile(r"[.,+][0-9]")


def canonical(text: str) -> str | None:
    """The composed Unicode form, or a whole number's digits. None for a number that has lost digits."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.strip(_INVISIBLE) or text)
    if not (match := _FLOAT.fullmatch(text)):
        return text
    number = Decimal(text.replace(",", "."))
    if number != (whole := int(number)):
        return text
    shown = sum(map(str.isdigit, match[1] or text))
    is_round = shown <= 3 and abs(whole) < 1e11  # R writes 100000 as 1e+05; Excel rounds from 12 digits on
    return str(whole) if abs(whole) < EXACT and (shown >= len(str(abs(whole))) or is_round) else None


def respelled(texts: Sequence[str]) -> list[str | None]:
    """`canonical` of each text. Most columns need none of it, which one search shows."""
    joined = "\n".join(texts)
    return list(texts if joined.isascii() and not _MAY_BE_FLOAT.search(joined) else map(canonical, texts))


def ungrouped(texts: Sequence[str]) -> Sequence[str]:
    """Without the marks between thousands, if a spreadsheet has put them in all long numbers."""
    if not all(_GROUPED.fullmatch(text) or text in NULLS or text in NULLS_AMONG_NUMBERS for text in texts):
        return texts
    if all(text.endswith(".000") for text in texts if "." in text) and not any(map(str.isdecimal, texts)):
        texts = [text.removesuffix(".000") for text in texts]  # a database's three decimals
    return [re.sub("[^0-9]", "", text) if text[:1].isdecimal() else text for text in texts]


def nulls_among(texts: Sequence[str]) -> frozenset[str]:
    """Those of a column's values that stand for a blank."""
    found, doubtful = NULLS.intersection(texts), NULLS_AMONG_NUMBERS.intersection(texts)
    if doubtful - found:
        others = [text for text in texts if text and text not in found and text not in doubtful]
        are_text = len({text.lstrip("0") for text in others}) < len(set(others))  # 007 beside 7
        if others and not are_text and all(map(_NUMBER.fullmatch, others)):
            return found | doubtful
    return found
