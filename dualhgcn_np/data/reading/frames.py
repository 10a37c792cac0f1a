"""Tables that have typed columns: Parquet files, pandas, Polars and Arrow tables, and dicts of columns."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dualhgcn_np.data.arrow import arrow_module
from dualhgcn_np.data.reading.table import Cells, Table
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import as_column, is_null, object_array
from dualhgcn_np.graph.times import TimeColumn

HEAD_ROWS = 1_000


def is_table(given: Any) -> bool:
    """Whether this is a data frame, an Arrow table, or a dict of columns."""
    if isinstance(given, Mapping):
        return bool(given) and all(
            hasattr(column, "__len__") and not isinstance(column, str) and not is_table(column)
            for column in given.values()
        )
    return hasattr(type(given), "__len__") and any(
        hasattr(type(given), a) for a in ("columns", "column_names")
    )


def is_parquet(path: str | os.PathLike[str]) -> bool:
    """By its name, which a folder of parts may have too, or by its first bytes."""
    if os.fspath(path).rstrip(os.sep).lower().endswith((".parquet", ".pq")):
        return True
    if path == "-" or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(5) == b"PAR1\x15"


class FrameTable(Table):
    """`column(n)` gives a whole column, and `first` holds the beginning of each."""

    is_text = False

    def __init__(self, name: str, names: Sequence[Any], first: Sequence[Any], column: Callable[[int], Any]):
        texts = [map(_text, as_column(values, f"the values of {name}")) for values in first]
        super().__init__(name, list(map(list, zip(*texts, strict=False))), [str(n).strip() for n in names])
        self._column = column

    def whole(self, columns: Sequence[int]) -> list[np.ndarray]:
        return [as_column(column, f"the values of {self.name}") for column in self._columns(columns)]

    def read(self, columns: Mapping[str, int], times: Mapping[str, TimeColumn]) -> dict[str, Cells]:
        found = dict(zip(columns, self._columns(columns.values()), strict=True))
        for role, collector in times.items():
            collector.add(as_column(found.pop(role), f"the times of {self.name}"))
        return {role: _cells(column, f"the {role}s of {self.name}") for role, column in found.items()}

    def _columns(self, columns: Iterable[int]) -> list[Any]:
        found = list(map(self._column, columns))
        if len(set(map(len, found))) > 1:
            raise InputError(f"the columns of {self.name} must be of equal length")
        return found

    def place(self, row: int) -> str:
        return f"{self.name}, row {row} (from 0)"


def _cells(column: Any, what: str) -> Cells:
    """A library numbers its text much faster than Python could. -1 is a null, and the last value."""
    dtype = str(getattr(column, "type", getattr(column, "dtype", ""))).lower()
    is_text = dtype.startswith(("str", "large_str", "cat", "enum")) or isinstance(next(iter(column)), str)
    if is_text and hasattr(column, "factorize"):  # pandas
        rows, values = column.factorize()
    elif dtype in ("string", "large_string") and hasattr(column, "combine_chunks"):  # Arrow
        encoded = column.dictionary_encode().combine_chunks()
        rows, values = encoded.indices.fill_null(-1), encoded.dictionary
    elif is_text and hasattr(column, "replace_strict"):  # Polars
        values = (column := column.cast(str)).drop_nulls().unique()
        rows = column.replace_strict(values, np.arange(len(values)), default=-1)
    else:
        values = None
    if values is None or not set(map(type, texts := as_column(values, what).tolist())) <= {str}:
        return Cells(as_column(column, what), slice(None))
    return Cells(object_array([*texts, ""]), np.asarray(rows))


def _text(value: Any) -> str:
    return "" if is_null(value) else str(value).removesuffix(".0")


def frame_table(frame: Any) -> FrameTable:
    if hasattr(frame, "iloc"):  # pandas, whose names may repeat and whose index may hold the ids
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        names, columns = list(frame.columns), [column.array for _, column in frame.items()]
    elif isinstance(frame, Mapping):
        names, columns = list(frame), list(frame.values())
    else:
        names = list(getattr(frame, "column_names", None) or frame.columns)
        columns = [frame[name] for name in names]
    return FrameTable("the table", names, [column[:HEAD_ROWS] for column in columns], columns.__getitem__)


def parquet_table(path: str | os.PathLike[str]) -> FrameTable:
    """Only the columns that are asked for are read in full."""
    name, datasets = os.fspath(path), arrow_module("dataset")
    os.stat(name)  # a missing file gets the usual message

    def read(action: Callable[[], Any]) -> Any:
        try:
            return action()
        except (ValueError, OSError, NotImplementedError) as error:
            raise InputError(f"cannot read {name} as Parquet: {str(error).splitlines()[0]}") from None

    dataset = read(lambda: datasets.dataset(os.path.abspath(name), format="parquet", partitioning="hive"))
    names, first = dataset.schema.names, read(lambda: dataset.head(HEAD_ROWS).columns)
    return FrameTable(name, names, first, lambda n: read(lambda: dataset.to_table([names[n]])[0]))
