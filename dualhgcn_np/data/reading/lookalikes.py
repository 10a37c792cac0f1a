"""Values are never corrected. Those that were probably not meant as they stand get a warning."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence

log = logging.getLogger("dualhgcn_np")

_INVISIBLE = "\ufeff\u200b\u00ad"
_ROUNDED = re.compile(r"^[0-9][.,][0-9]+E\+[0-9]{2}$", re.MULTILINE)
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(dict.fromkeys(map(ord, _INVISIBLE)))


def report_lookalike_ids(ids: Sequence[str], side: str) -> None:
    joined = "\n".join(ids)
    if not unicodedata.is_normalized("NFKC", joined) or any(mark in joined for mark in _INVISIBLE):
        _report(ids, list(map(_plain, ids)), f"{side}s", "their Unicode form")
    if ".0\n" in joined + "\n":  # pandas writes integers so when a column has a null
        _report(ids, [text.removesuffix(".0") for text in ids], f"{side}s", "a decimal point")
    if "E+" in joined and (rounded := _ROUNDED.search(joined)):
        log.warning(f"a spreadsheet seems to have rounded {side} ids, as in {rounded[0][:60]!r}")


def report_lookalike_types(types: Sequence[str]) -> None:
    looks = [" ".join(_plain(name).casefold().split()).strip(".,;:!'\"") or name for name in types]
    _report(types, [look.removesuffix(".0") for look in looks], "edge types", "punctuation or Unicode form")


def report_odd_end(
    name: str, lines: Sequence[int], cells: Sequence[Sequence[str]], columns: Mapping[str, int], row: int
) -> None:
    """Spreadsheets put units in a table's first `row` and totals in its last, and give neither a type."""
    typed = (
        [bool(cell.strip()) for cell in cells[columns["type"]]] if "type" in columns else [True] * len(lines)
    )
    alone_untyped = not typed[row] and all(typed[1:-1])
    no_ids = not any(
        character.isalnum() for side in ("user", "item") for character in cells[columns[side]][row]
    )
    if alone_untyped or no_ids or _TOTAL.fullmatch(cells[0][row]):
        log.warning(f"{name}, line {lines[row]} is read as an edge; remove it if it holds units or totals")


def _report(texts: Sequence[str], looks: list[str], what: str, difference: str) -> None:
    first: dict[str, str] = {}
    for text, look in zip(texts, looks, strict=True):
        if first.setdefault(look, text) != text:
            log.warning(
                f"{first[look][:60]!a} and {text[:60]!a} differ only in {difference}, "
                f"but are read as two {what}"
            )
            return
