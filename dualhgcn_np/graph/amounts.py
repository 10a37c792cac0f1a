"""Amounts: a finite number for each event, such as a quantity or a price."""

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.times import parse_times


def as_amounts(column: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        amounts = (column if column.dtype.kind in "biuf" else parse_times(column, True)).astype(np.float32)
    for row in np.flatnonzero(~np.isfinite(amounts))[:1]:
        raise InputError(f"row {row} (from 0): cannot use {quote(column[row])} as an amount")
    return amounts
