"""How a column can be read, and which way its values suggest."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from unicodedata import normalize

import numpy as np

from dualhgcn_np.graph.attributes.cells import distinct_texts
from dualhgcn_np.graph.attributes.numbers import are_numbers

READINGS = "number", "category", "list", "text", "letters", "bits", "ignore"
NUMBER, CATEGORY, LIST, TEXT, LETTERS, BITS, IGNORE = READINGS
MARKS = {"decimal-point": ".", "decimal-comma": ","}  # numbers, with their decimal mark spelled out
JUDGED_VALUES = 2000

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")  # Chinese has no spaces
_SEPARATOR = re.compile(r"[|;,]|\s>\s")
_WHOLE = re.compile(r"(-?\d+)\.0+")
_PADDED_OR_LONG = re.compile(r"0\d+|\d{16,}")
_BITS = re.compile(r"[01]{16,}")
_OPAQUE = re.compile(r"[0-9a-fA-F-]+|.*(://|\.(jpe?g|png|webp|html?)$).*")  # hashes, links and files
_NAMES_CODES = re.compile(
    r"(.* )?(id|code|key|no|sku|ean|upc|isbn|zip|zipcode|postcode|cat|(sub)?category|class|type|group|genre|"
    r"brand|maker|manufacturer|vendor|supplier|seller|store|shop|dept|department|aisle|author|artist|"
    r"publisher|country|region|state|city|colou?r|occupation|segment|cluster|family)( ?(id|\d))?"
)


def value_key(text: str) -> str:
    """One spelling for a category: in lower case, and 7 for 7.0."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else " ".join(normalize("NFKC", text).casefold().split())


def _category(text: str) -> list[str]:
    return [value_key(text)] if text else []


def _list(text: str) -> list[str]:
    if text[:1] + text[-1:] in ("[]", "{}"):  # as Python, JSON and SQL print a list
        parts = [part.strip("[]{}'\" ") for part in text.split(",")]
    else:
        parts = text.split("|") if "|" in text else _SEPARATOR.split(text)
    return [key for part in parts if (key := value_key(part.strip()))]


def _words(text: str) -> list[str]:
    return _WORD.findall(normalize("NFKC", text).casefold())


def _text(text: str) -> list[str]:
    """The whole is a term too, since a short text is often the name of a category."""
    words = _words(text)
    return [*words, " ".join(words)] if 1 < len(words) <= 8 else words


def _letters(text: str) -> list[str]:
    return [text[n : n + 3] for n in range(len(text) - 2)]


def _bits(text: str) -> list[str]:
    return [str(match.start()) for match in re.finditer("1", text)]


TERMS: dict[str, Callable[[str], list[str]]] = {
    CATEGORY: _category,
    LIST: _list,
    TEXT: _text,
    LETTERS: _letters,
    BITS: _bits,
}


def groups_of(text: str, reading: str) -> list[str]:
    """The values that a cell names: those of a list, or else the whole."""
    return _list(text) if reading == LIST else _category(text)


def names_codes(name: str) -> bool:
    """Whether whole numbers under this name are labels, as under brand or manufacturerId."""
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(_NAMES_CODES.fullmatch(" ".join(words))) and not {"n", "num", "count", "per"} & set(words)


def guess_reading(name: str, texts: np.ndarray) -> str:
    """For a column of text. The order of rows does not matter."""
    distinct, codes = distinct_texts(texts)
    order = sorted(filter(distinct.__getitem__, range(len(distinct))), key=distinct.__getitem__)
    order = order[:: 1 + len(order) // JUDGED_VALUES]
    values, counts = [distinct[n] for n in order], np.bincount(codes)[order]
    if not values:
        return CATEGORY
    if all(map(_BITS.fullmatch, values)):
        return BITS
    if are_numbers(values, counts):
        whole = not any(re.search(r"[.,]\d*[1-9]", value) for value in values)
        is_code = whole and (names_codes(name) or any(map(_PADDED_OR_LONG.fullmatch, values)))
        return CATEGORY if is_code else NUMBER
    lists = list(map(_list, values))
    several = [parts for parts in lists if len(parts) > 1]
    barred = np.mean(["|" in value or value[0] in "[{" for value in values])
    short = np.mean([len(part.split()) <= 4 for parts in several for part in parts] or [False]) >= 0.9
    if short and (
        barred >= 0.5 or (len(several) >= 0.2 * len(values) and _shared(several, lists, all) >= 0.5)
    ):
        return LIST
    if (
        np.mean([len(v) >= 24 and " " not in v and v.isascii() and not _OPAQUE.fullmatch(v) for v in values])
        >= 0.8
    ):
        return LETTERS
    phrases = [_words(value) for value in values if " " in value or not value.isascii()]
    phrases = [words for words in phrases if len(words) > 1]
    rare = counts.mean() < 2 and len(values) > 20
    share = len(phrases) / len(values) * (1 if rare else _shared(phrases, map(_words, values), any))
    return TEXT if share >= 0.4 else CATEGORY


def _shared(
    asked: list[list[str]], rows: Iterable[list[str]], which: Callable[[Iterable[bool]], bool]
) -> float:
    """The share of `asked` of whose parts any, or all, stand in another of `rows` too."""
    counts = Counter(part for parts in rows for part in set(parts))
    return float(np.mean([which(counts[part] > 1 for part in parts) for parts in asked] or [False]))
