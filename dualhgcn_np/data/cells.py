"""Text in a cell: how we write it so that a spreadsheet shows it, and how we read it back.

A value that would run as a formula is written between an apostrophe and a space: `'=1+1 `. The apostrophe
is for the spreadsheet. The space, which no value of a file ends with, tells it from an id that really starts
with an apostrophe.
"""

import re

_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)[-=+@－＝＋＠]")
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')


def _needs_guard(text: str) -> bool:
    return text != text.strip() or bool(_FORMULA.match(text))


def write_cell(text: str) -> str:
    text = f"'{text} " if _needs_guard(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def read_cells(cells: list[str]) -> list[str]:
    """The values of cells whose quotes are already gone."""
    values = list(map(str.strip, cells))
    if values == cells:
        return values
    return [
        cell[1:-1] if cell[:1] == "'" and cell[-1] == " " and _needs_guard(cell[1:-1]) else value
        for cell, value in zip(cells, values, strict=True)
    ]
