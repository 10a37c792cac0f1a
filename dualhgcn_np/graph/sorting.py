"""Sorting rows by several columns, through keys that pack them into one int64."""

from collections.abc import Sequence

import numpy as np

FEW_ROWS = 500  # below this, packing costs more than it saves
ROOM = 2**63


def sort_order(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The order of the rows by the first column, then by the second, and so on. Values must be finite."""
    n_rows = len(columns[0])
    if n_rows < FEW_ROWS:
        return np.lexsort(columns[::-1])
    keys, size, packed = np.zeros(n_rows, np.int64), 1, 0
    for column in columns:
        digits, base = _digits(column)
        if size * base * (2 * n_rows if packed > 1 else 1) >= ROOM:  # leaves `sort_keys` its room
            break
        keys *= base
        keys += digits
        size, packed = size * base, packed + 1
    del digits
    order = sort_keys(keys, size)
    if packed < len(columns):  # the other columns matter only among rows that are still equal
        first = begins_run([keys])
        tied = np.flatnonzero(~(first & np.append(first[1:], True)))
        rows = order[tied]
        order[tied] = rows[sort_order([np.cumsum(first[tied]), *(c[rows] for c in columns[packed:])])]
    return order


def _digits(column: np.ndarray) -> tuple[np.ndarray, int]:
    """Integers from 0 that sort as the column does, and a bound on them of at most 2³¹."""
    low, high = float(column.min()), float(column.max())
    if max(-low, high) < 2**53 and high - low < 2**31:
        whole = column.astype(np.int64)
        if column.dtype.kind != "f" or np.array_equal(whole, column):
            whole -= int(low)
            return whole, int(high - low) + 1
    order = np.argsort(column)
    ranks = np.empty(len(column), np.int32)
    ranks[order] = np.cumsum(begins_run([column[order]]), dtype=np.int32) - 1
    return ranks, int(ranks[order[-1]]) + 1


def sort_keys(keys: np.ndarray, size: int) -> np.ndarray:
    """Sort int64 keys in [0, size) in place, and return where each came from."""
    bits = len(keys).bit_length()
    if size << bits >= ROOM:
        order = np.argsort(keys)
        keys[:] = keys[order]
        return order
    keys <<= bits  # a key that carries its own position sorts several times faster than argsort
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << bits) - 1)
    keys >>= bits
    return order


def begins_run(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each row differs from the one before it."""
    first = np.zeros(len(columns[0]), bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def is_sorted(columns: Sequence[np.ndarray]) -> bool:
    in_order = np.ones(max(len(columns[0]) - 1, 0), bool)
    for column in reversed(columns):
        in_order = (column[1:] > column[:-1]) | (in_order & (column[1:] == column[:-1]))
    return bool(in_order.all())
