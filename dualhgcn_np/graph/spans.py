"""A column of text as places in one buffer of UTF-8, so that NumPy can work on all its cells at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

PADDING = bytes(8)  # lets the last cell be read as whole 64-bit words


class Spans(NamedTuple):
    """Cell n is data[starts[n] : starts[n] + lengths[n]], and holds no NUL. `data` ends in PADDING."""

    data: bytes
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, text: bytes | bytearray) -> "Spans":
        """From cells that each end in NUL."""
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
        lengths = np.diff(ends, prepend=-1) - 1
        return cls(bytes(text) + PADDING, ends - lengths, lengths)

    def text(self, row: int) -> str:
        return self.data[self.starts[row] : self.starts[row] + self.lengths[row]].decode()

    def first_bytes(self, rows: np.ndarray | slice, size: int) -> np.ndarray:
        """(rows, size) uint8. `size` is at least 1, and may pass a cell's end by up to 8."""
        windows: np.ndarray = np.ndarray(len(self.data) - size + 1, f"V{size}", self.data, strides=(1,))
        return windows[self.starts[rows]].view(np.uint8).reshape(-1, size)


def groups(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray | slice]]:
    """Each value among small integers from 0, and the rows that have it, in order."""
    if len(keys) and keys.min() == keys.max():
        yield int(keys[0]), slice(None)
        return
    sizes, order = (
        np.bincount(keys),
        np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable"),
    )
    ends = np.cumsum(sizes)
    for key in np.flatnonzero(sizes).tolist():
        yield key, order[ends[key] - sizes[key] : ends[key]]


class SpanCollector:
    """Takes a column's cells in order, as `Spans` or as text. Text waits until there is enough for NumPy."""

    BATCH_BYTES = 1 << 19

    def __init__(self) -> None:
        self._pending = bytearray()

    def extend(self, cells: "Spans | list[str] | tuple[str, ...]") -> None:
        if isinstance(cells, Spans):
            self.flush()
            self._take(cells)
            return
        self._pending += ("\0".join(cells) + "\0").encode(errors="replace")
        if len(self._pending) >= self.BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            self._take(Spans.of(self._pending))
            self._pending = bytearray()

    def _take(self, cells: Spans, /) -> None:
        raise NotImplementedError
