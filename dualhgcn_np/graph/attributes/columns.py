"""Reading the columns of a catalogue: by their own values at first, and in an update as before."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.cells import Cells, column_key, spread
from dualhgcn_np.graph.attributes.numbers import NO_NUMBER, parse_numbers
from dualhgcn_np.graph.attributes.readings import BITS, CATEGORY, MARKS, NUMBER, guess_reading, names_codes
from dualhgcn_np.graph.ids import quote, quote_some

if TYPE_CHECKING:
    from dualhgcn_np.graph.attributes.catalogue import Catalogue

log = logging.getLogger("dualhgcn_np")


def _blank(cells: Cells) -> np.ndarray:
    """For each column, whether it is empty."""
    blanks = np.bincount(cells.numbers.indices[np.isnan(cells.numbers.data)], minlength=len(cells.names))
    blanks[list(cells.texts)] = [np.count_nonzero(texts == "") for texts in cells.texts.values()]
    return np.asarray(blanks == len(cells))


def read_columns(cells: Cells, catalogue: "Catalogue") -> tuple[Cells, tuple[str, ...]]:
    """Numbers as numbers and the rest as text, and the reading of each column."""
    chosen = {cells.find(name): reading for name, reading in catalogue.read_as.items()}
    readings, changed = [], {}
    for column, name in enumerate(cells.names):
        reading = chosen.get(column)
        if reading is None and column in cells.texts:
            reading = guess_reading(name, cells.texts[column])
        elif reading is None:
            is_code = names_codes(name) and not np.any(cells.number_column(column) % 1 > 0)
            reading = CATEGORY if is_code else NUMBER
        if reading in (NUMBER, *MARKS) and column in cells.texts:
            changed[column] = _numbers(cells, column, catalogue.decimal_mark, MARKS.get(reading))
        elif reading not in (NUMBER, *MARKS) and column not in cells.texts:
            changed[column] = cells.text_column(column)
        readings.append(NUMBER if reading in MARKS else reading)
    return cells.with_columns(changed), tuple(readings)


def _numbers(cells: Cells, column: int, usual: str | None = ".", mark: str | None = None) -> np.ndarray:
    name, texts = cells.name(column), cells.texts[column]
    numbers = parse_numbers(texts, name, usual, mark)
    strays = [text for text in texts[np.isnan(numbers)] if text.lower() not in NO_NUMBER]
    if len(strays) > np.count_nonzero(~np.isnan(numbers)):
        raise InputError(
            f"the column {quote(name)} is read as numbers, but it holds {quote_some(sorted(set(strays)))}"
        )
    if strays:
        log.info(f"the column {quote(name)} holds numbers; took {quote_some(sorted(set(strays)))} for blank")
    return numbers


def _sources(new: Cells, old: Cells, side: str) -> list[int | None]:
    """For each old column, the new one that continues it."""
    numbered = any(all(map(str.isdecimal, cells.names)) for cells in (new, old))
    if numbered and set(new.names) != set(old.names):
        if len(new.names) != len(old.names):
            raise InputError(
                f"the new {side} attributes have {len(new.names)} columns, but the old have {len(old.names)}"
            )
        return list(range(len(old.names)))
    places = {column_key(new.name(column)): column for column in range(len(new.names))}
    sources = [places.pop(column_key(old.name(column)), None) for column in range(len(old.names))]
    blank = _blank(new)
    if extra := [new.name(column) for column in places.values() if not blank[column]]:
        raise InputError(
            f"the new {side} attributes have the column{'s' * (len(extra) > 1)} {quote_some(extra, 10)}, "
            f"but the old have only {quote_some(old.names, 10)}; "
            "rename or drop what is new, or fit a new model"
        )
    return sources


def read_like(
    new: Cells, written: Cells, old: Cells, known: np.ndarray, readings: tuple[str, ...], side: str
) -> Cells:
    """`new` in the columns and readings of `old`, which has those of the same nodes that were `known`.

    `written` is `new` before its numbers were parsed. A column that `new` lacks keeps its old values.
    """
    sources = _sources(new, old, side)
    given = {column: source for column, source in enumerate(sources) if source is not None}
    changed = {}
    for column, source in given.items():
        if column in old.texts:
            changed[source] = written.text_column(source)
            if readings[column] == BITS:
                _check_bits(changed[source], old.name(column))
        elif source in new.texts:
            changed[source] = _numbers(new, source)
    cells = new.with_columns(changed).select(list(given.values()))
    numbers = spread(cells.numbers, list(given), len(sources))
    if kept := [column for column in range(len(sources)) if column not in given and column not in old.texts]:
        values = np.where(known[:, None], old.numbers[:, kept].toarray(), np.nan)
        numbers = numbers + spread(sp.csr_array(values), kept, len(sources))
    texts = {column: cells.texts[n] for n, column in enumerate(given) if n in cells.texts}
    return Cells(old.names, numbers, {**old.texts, **texts})


def _check_bits(texts: np.ndarray, name: str) -> None:
    for text in texts:
        if text.strip("01"):
            raise InputError(
                f"the column {quote(name)} is read as strings of 0 and 1, but it holds {quote(text)}"
            )
