"""Amounts: a finite number for each event, such as a quantity or a price."""

import unicodedata
from collections.abc import Callable

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.numbers import parse_numbers
from dualhgcn_np.graph.ids import Numbering, is_null, object_array, quote
from dualhgcn_np.graph.sorting import sort_order
from dualhgcn_np.graph.spellings import NULLS, NULLS_AMONG_NUMBERS


def read_amounts(values: np.ndarray, semicolons: bool = False) -> np.ndarray:
    """float32, with NaN for a blank and infinity for what is no number."""
    if values.dtype.kind not in "biuf":
        numbering = Numbering()
        codes = numbering.codes(
            "" if is_null(value) else unicodedata.normalize("NFKC", str(value)) for value in values.tolist()
        )
        try:
            numbers = parse_numbers(object_array(list(numbering)), "amount", None if semicolons else ".")
        except InputError:
            raise InputError(
                f"in amounts such as {quote(next(text for text in numbering if '.' in text))}, the point may "
                "mark decimals or thousands; write them with a decimal comma, or leave them out (--no-amount)"
            ) from None
        blank = [not text or text in NULLS or text in NULLS_AMONG_NUMBERS for text in numbering]
        values = np.where(blank, np.nan, np.where(np.isnan(numbers), np.inf, numbers))[codes]
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def require_numbers(amounts: np.ndarray, value: Callable[[int], object], place: Callable[[int], str]) -> None:
    for row in np.flatnonzero(np.isinf(amounts))[:1].tolist():
        raise InputError(
            f"{place(row)}: cannot use {quote(value(row))} as an amount; mend it, or leave the amounts out "
            "(--no-amount)"
        )


def usual_amounts(types: np.ndarray, amounts: np.ndarray, n_types: int) -> np.ndarray:
    """The median amount of each type, or 1 if it has none."""
    usual, sizes = np.ones(n_types, np.float32), np.bincount(types, minlength=n_types)
    middles = np.cumsum(sizes) - sizes // 2 - 1
    usual[sizes > 0] = amounts[sort_order([types, amounts])[middles[sizes > 0]]]
    return usual


def with_blanks_filled(amounts: np.ndarray, types: np.ndarray) -> np.ndarray | None:
    """A blank becomes the usual amount of its type. A column of blanks is no column."""
    blank = np.isnan(amounts)
    if blank.all():
        return None
    if blank.any():
        amounts[blank] = usual_amounts(types[~blank], amounts[~blank], int(types.max()) + 1)[types[blank]]
    return amounts


def as_amounts(column: np.ndarray, types: np.ndarray) -> np.ndarray | None:
    amounts = read_amounts(column)
    require_numbers(amounts, column.__getitem__, "row {} (from 0)".format)
    return with_blanks_filled(amounts, types)
