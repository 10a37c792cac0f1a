"""Numbering the values of a long column of text.

A dict takes half a microsecond for each row once it outgrows the processor's cache. Here each value becomes a
few 64-bit words, and NumPy hashes a whole batch at once.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BATCH_BYTES = 1 << 22
_FIRST_BYTES = np.frombuffer(b"".join((b"\xff" * n).ljust(8, b"\0") for n in range(9)), np.uint64)


class TextColumn:
    """Collects cells, which hold no NUL. Each batch keeps its distinct values and an int32 for each row."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._distinct = bytearray()
        self._codes: list[np.ndarray] = []
        self._n_distinct = 0

    @property
    def size(self) -> int:
        """Bytes of text held."""
        return len(self._pending) + len(self._distinct)

    def extend(self, cells: Iterable[str]) -> None:
        self._pending += "\0".join(cells).encode() + b"\0"
        if len(self._pending) >= BATCH_BYTES:
            self._number_batch()

    def _number_batch(self) -> None:
        distinct, count, codes = number_values(self._pending)
        self._codes.append(codes + self._n_distinct)
        self._distinct += distinct
        self._n_distinct += count
        self._pending = bytearray()

    def finish(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells, and each row's position among them."""
        self._number_batch()
        distinct, _, merged = number_values(self._distinct)
        return distinct.decode().split("\0")[:-1], merged[np.concatenate(self._codes)]


def number_values(text: bytearray) -> tuple[bytes, int, np.ndarray]:
    """For values that each end in NUL: the distinct ones in that form, their count, and each one's code."""
    data = np.frombuffer(text + bytes(8), np.uint8)
    ends = np.flatnonzero(data[:-8] == 0)
    lengths = np.diff(ends, prepend=-1) - 1
    n_words = (np.maximum(lengths, 1) + 7) >> 3
    codes, count, distinct = np.empty(len(ends), np.int32), 0, []
    for width in np.flatnonzero(np.bincount(n_words)).tolist():
        rows = np.flatnonzero(n_words == width)
        words = sliding_window_view(data, 8 * width)[ends[rows] - lengths[rows]].view(np.uint64)
        words[:, -1] &= _FIRST_BYTES[lengths[rows] - 8 * (width - 1)]
        values, inverse = _distinct_rows(words)
        codes[rows] = count + inverse
        count += len(values)
        ended = np.pad(values.view(np.uint8), ((0, 0), (0, 1)))
        keep = ended != 0
        keep[:, -1] = True
        distinct.append(ended[keep].tobytes())
    return b"".join(distinct), count, codes


def _distinct_rows(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, in the order of their first eight bytes, and each row's position among them.

    Rows are hashed into slots, and one row wins each slot. Those that equal their winner are done, and the
    others try again with another hash. A collision thus costs time, and never merges two values.
    """
    rng, winners = np.random.default_rng(0), np.empty(len(words), np.int32)
    rows, left = np.arange(len(words), dtype=np.int32), words
    while len(rows):
        bits = len(rows).bit_length()
        odd = rng.integers(1 << 64, size=words.shape[1], dtype=np.uint64) | np.uint64(1)
        slots = ((left ^ (left >> 32)) @ odd >> (64 - bits)).view(np.int64)
        table = np.empty(1 << bits, np.int32)
        table[slots] = rows
        winners[rows] = won = table.take(slots)
        lost = np.flatnonzero((words.take(won, axis=0) != left).any(axis=1))
        rows, left = rows[lost], left.take(lost, axis=0)
    chosen = np.flatnonzero(winners == np.arange(len(words), dtype=np.int32))
    chosen = chosen[np.argsort(words[chosen, 0].view(">u8").astype(np.uint64))]  # speeds the sorting of ids
    positions = np.empty(len(words), np.int32)
    positions[chosen] = np.arange(len(chosen))
    return words.take(chosen, axis=0), positions.take(winners)
