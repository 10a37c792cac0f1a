"""Results as tables, and the one way to print rows in columns."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

SHOWN_ROWS = 30


def aligned(rows: Iterable[Sequence[str]], left: Iterable[int] = (0,)) -> str:
    """Rows of cells as lines of text. The columns in `left` are flush left, and the others flush right."""
    rows, left = list(rows), set(left)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if n in left else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def _cell(value: Any) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


class Table(dict[str, np.ndarray]):
    """{name: column}, which `pandas.DataFrame`, `polars.DataFrame` and `pyarrow.table` take as it is."""

    def records(self) -> list[dict[str, Any]]:
        """A dict of plain Python values for each row."""
        rows = zip(*(column.tolist() for column in self.values()), strict=True)
        return [dict(zip(self, row, strict=True)) for row in rows]

    def to_json(self) -> str:
        return json.dumps(self.records(), allow_nan=False)

    def __repr__(self) -> str:
        columns = list(self.values())
        rows = zip(*(map(_cell, column[:SHOWN_ROWS].tolist()) for column in columns), strict=True)
        text = aligned([list(self), *rows], (n for n, c in enumerate(columns) if c.dtype.kind not in "iuf"))
        more = max(map(len, columns), default=0) - SHOWN_ROWS
        return f"{text}\nand {more:,} more rows" if more > 0 else text
