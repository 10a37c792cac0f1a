"""A table from any source: its first rows as text, to judge it by, and then the columns that are wanted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dualhgcn_np.graph.ids import coded_ids, coded_texts
from dualhgcn_np.graph.times import TimeColumn

Row = list[str]


class Cells(NamedTuple):
    """The column `values[rows]`: distinct texts and positions among them, or any values and a whole slice."""

    values: np.ndarray
    rows: np.ndarray | slice

    def ids(self, side: str, source: str) -> tuple[np.ndarray, np.ndarray]:
        """The sorted distinct ids, and each row's position among them, or -1 for a null."""
        if isinstance(self.rows, np.ndarray):
            ids, codes = coded_texts(self.values.tolist(), side, source)
        else:
            ids, codes = coded_ids(self.values, side, source)
        return ids, codes[self.rows]


def name_key(cell: str) -> str:
    """A column's name, without what NumPy's `savetxt` or the joining of two files puts before it."""
    return cell.strip().lstrip('\ufeff#" ').rstrip('"').casefold() or cell.strip()


class Table(ABC):
    """head: the first rows that are not empty. header: the names of the columns, or None."""

    is_text = True
    delimiter = ""

    def __init__(self, name: str, head: list[Row], header: Row | None) -> None:
        self.name, self.head, self.header = name, head, header

    @property
    def first_row(self) -> Row:
        return self.header or self.head[0]

    def filled_columns(self) -> list[int]:
        rows = self.head if self.header is None else [self.header, *self.head]
        width = len(rows[0]) if rows else 0
        return [n for n in range(width) if any(row[n].strip() for row in rows if n < len(row))]

    def values(self, column: int, start: int = 0, stop: int | None = None) -> list[str]:
        """The values of a column in head[start:stop], without blanks."""
        return [
            value for row in self.head[start:stop] if column < len(row) and (value := row[column].strip())
        ]

    @abstractmethod
    def whole(self, columns: Sequence[int]) -> list[np.ndarray]:
        """These columns in full."""

    @abstractmethod
    def read(self, columns: Mapping[str, int], times: Mapping[str, TimeColumn]) -> dict[str, Cells]:
        """The column of each role. Those of the roles in `times` go there instead."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a row that was read stands, for a message."""
