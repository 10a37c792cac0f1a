"""Numbering the values of a long column of text.

A dict takes half a microsecond for each row once it outgrows the processor's cache. Here each value becomes a
few 64-bit words, and NumPy hashes many at once.
"""

from collections import defaultdict
from functools import reduce
from operator import or_

import numpy as np

from dualhgcn_np.graph.sorting import sort_order
from dualhgcn_np.graph.spans import SpanCollector, Spans, groups

BATCH_WORDS = 1 << 16  # fits the processor's cache
_FIRST_BYTES = np.frombuffer(b"".join((b"\xff" * n).ljust(8, b"\0") for n in range(9)), np.uint64)


def words_of(cells: Spans, rows: np.ndarray | slice, width: int) -> np.ndarray:
    """(rows, width) uint64, with zeros after the end of cells that reach into the last word."""
    words = cells.first_bytes(rows, 8 * width).view(np.uint64)
    words[:, -1] &= _FIRST_BYTES.take(cells.lengths[rows] - 8 * (width - 1), mode="clip")
    return words


class TextColumn(SpanCollector):
    """Keeps the distinct values, and an int32 for each row. Values of each width in words are kept apart."""

    def __init__(self) -> None:
        super().__init__()
        self._widths: list[np.ndarray] = []
        self._values: dict[int, _Values] = defaultdict(_Values)

    @property
    def size(self) -> int:
        """Bytes of text held."""
        return sum(words.nbytes for values in self._values.values() for words in values.words)

    def _take(self, cells: Spans) -> None:
        widths = np.maximum((cells.lengths + 7) >> 3, 1)
        self._widths.append(widths.astype(np.min_scalar_type(widths.max())))
        for width, rows in groups(self._widths[-1]):
            self._values[width].add(words_of(cells, rows, width))

    def finish(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells, and each row's position among them."""
        self.flush()
        widths = np.concatenate([np.zeros(0, np.uint8), *self._widths])
        texts: list[str] = []
        codes = np.empty(len(widths), np.int32)
        for width, rows in groups(widths):
            own, positions = self._values.pop(width).finish()
            codes[rows] = positions + len(texts)
            texts += own
        return texts, codes


class _Values:
    """`words` has the `n_distinct` values that `codes` index, and then those that are not numbered yet."""

    def __init__(self) -> None:
        self.words: list[np.ndarray] = []
        self.codes: list[np.ndarray] = []
        self.n_distinct = self.n_waiting = 0

    def add(self, words: np.ndarray) -> None:
        self.words.append(words)
        self.n_waiting += len(words)
        if self.n_waiting >= max(BATCH_WORDS // words.shape[1], 3 * self.n_distinct):
            self._number()

    def _number(self) -> None:
        distinct, codes = _distinct_rows(np.concatenate(self.words))
        self.codes.append(codes[self.n_distinct :].copy())
        self.words, self.n_distinct, self.n_waiting = [distinct], len(distinct), 0

    def finish(self) -> tuple[list[str], np.ndarray]:
        if self.n_waiting:
            self._number()
        data = self.words[0].view(np.uint8)
        order = sort_order(
            [np.count_nonzero(data, axis=1), *data.view(">u4").T[:8]]
        )  # speeds sorting the ids
        positions = np.empty(len(order), np.int32)
        positions[order] = np.arange(len(order))
        ended = np.pad(data[order], ((0, 0), (0, 1)))
        keep = ended != 0
        keep[:, -1] = True
        return ended[keep].tobytes().decode().split("\0")[:-1], positions.take(np.concatenate(self.codes))


def _distinct_rows(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in the order in which they first come, and each row's position among them.

    Rows are hashed into slots, and the first row wins each slot. Those that equal their winner are done, and
    the others try again with another hash. A collision thus costs time, and never merges two values.
    """
    rng, every = np.random.default_rng(0), np.arange(len(words), dtype=np.int32)
    rows, left, winners = every, words, every
    while len(rows):
        bits = len(rows).bit_length()
        odd = np.asarray(rng.integers(1 << 64, size=words.shape[1], dtype=np.uint64) | np.uint64(1))
        slots = (left[:, 0] * odd[0] if len(odd) == 1 else (left ^ (left >> 32)) @ odd) >> (64 - bits)
        table = np.full(1 << bits, len(words), np.int32)
        np.minimum.at(table, slots.view(np.int64), rows)
        won = table.take(slots.view(np.int64))
        if rows is every:
            winners = won
        else:
            winners[rows] = won
        differs = words.take(won, axis=0) != left
        lost = np.flatnonzero(reduce(or_, differs.T) if len(odd) < 8 else differs.any(axis=1))
        rows, left = rows[lost], left.take(lost, axis=0)
    chosen = np.flatnonzero(winners == every)
    positions = np.empty(len(words), np.int32)
    positions[chosen] = np.arange(len(chosen))
    return words.take(chosen, axis=0), positions.take(winners)
