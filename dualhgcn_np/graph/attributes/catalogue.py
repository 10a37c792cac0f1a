"""A table of attributes as it is given: which column holds the ids, and the cells beside them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.cells import Cells, as_texts, cells_of, column_key, id_texts
from dualhgcn_np.graph.attributes.readings import MARKS, READINGS
from dualhgcn_np.graph.ids import IdIndex, as_ids, canonical_ids, object_array, quote
from dualhgcn_np.graph.limits import MAX_WIDTH, require_at_most

ID = "id"
_PANDAS_INDEX = "indexlevel0"  # the last column of a Parquet file
_SIDE_NAMES = {
    "user": re.compile(
        r"(user|customer|visitor|client|member|buyer|shopper|household|drug)(id|key|code|no)?"
    ),
    "item": re.compile(r"(item|product|sku|movie|article|asin|stock(?=.)|song|track|gene)(id|key|code|no)?"),
}
_ROW_NUMBERS = re.compile(
    r"|unnamed:0|index|indexlevel0|level0|row(s|names?|number|num|no|id)?|x|\.\.\.1|#|no\.?"
)
_NUMERIC_TYPE = re.compile(r"u?int|float|double|bool", re.IGNORECASE)


def names_ids(name: str) -> bool:
    key = column_key(name)
    return key == ID or any(names.fullmatch(key) for names in _SIDE_NAMES.values())


def id_columns(names: Sequence[str], read_as: Mapping[str, str]) -> list[int]:
    """The columns that could hold the ids: those named so, the first, and one that may follow row numbers."""
    keys = list(map(column_key, names))
    chosen = [column_key(str(name)) for name, reading in read_as.items() if reading == ID]
    if found := [n for n, key in enumerate(keys) if (key or str(n + 1)) in chosen]:
        return found[:1]
    second = [1] if len(names) > 2 and any(names) and _ROW_NUMBERS.fullmatch(keys[0]) else []
    return sorted(
        {0, *second, *(n for n, name in enumerate(names) if names_ids(name) or keys[n] == _PANDAS_INDEX)}
    )


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """cells: every column, the ids' too. Those that could hold the ids are text.
    read_as: the readings that the user chose, by the column's name.
    decimal_mark: the file's usual one, or None if it cannot be told.
    """

    cells: Cells
    keys: tuple[int, ...]
    read_as: Mapping[str, str] = field(default_factory=dict)
    decimal_mark: str | None = "."

    def __post_init__(self) -> None:
        names = [column_key(name) for name in self.cells.names if name]
        if len(self.cells.names) < 2 or not len(self.cells):
            raise InputError(
                "attributes need a column of ids, at least one more column, and at least one row"
            )
        require_at_most(len(self.cells.names) - 1, MAX_WIDTH, "columns of attributes")
        if len(set(names)) < len(names):
            twice = next(name for name in self.cells.names if names.count(column_key(name)) > 1)
            raise InputError(f"two columns of attributes are named {quote(twice)}; rename or drop one")
        for name, reading in self.read_as.items():
            if reading not in (*READINGS, *MARKS, ID):
                raise InputError(
                    f"a column is read as {', '.join([*READINGS, *MARKS, ID])}; not as {quote(reading)}"
                )
            if self.cells.find(name) is None:
                raise self.cells.unknown(name)

    def _counts_rows(self, column: int) -> bool:
        """Whether a column may be the row numbers that pandas and R write first."""
        name = column_key(self.cells.names[column])
        numbered = len(self.keys) > 1 and _ROW_NUMBERS.fullmatch(name)
        return bool(numbered and all(map(str.isdecimal, filter(None, self.cells.texts[column]))))

    def key(self, side: str | None, index: IdIndex | None = None) -> int:
        """The column of ids: the one that names most nodes of `index`, and among equals the best named."""

        def merit(column: int) -> tuple[float, bool, bool, bool]:
            name, texts = column_key(self.cells.names[column]), self.cells.texts[column]
            ids = texts[texts != ""]
            found = 0 if index is None else np.count_nonzero(np.unique(index.positions(ids, "ignore")) >= 0)
            distinct = len(set(ids)) >= 0.9 * len(ids) > 0
            named = name == ID or bool(_SIDE_NAMES[side].fullmatch(name) if side else names_ids(name))
            # Row numbers name nodes by chance, and often more than a catalogue with gaps does.
            trust = float(distinct)
            if self._counts_rows(column):
                trust *= 0 if any(names_ids(self.cells.names[key]) for key in self.keys) else 0.3
            return trust * int(found), distinct, named, not column

        return max(self.keys, key=merit) if len(self.keys) > 1 else self.keys[0]

    def split(self, side: str | None, index: IdIndex | None = None) -> tuple[np.ndarray, Cells]:
        """The ids as text, and the other columns."""
        key = self.key(side, index)
        others = [
            n
            for n in range(len(self.cells.names))
            if n != key and not (n in self.keys and self._counts_rows(n))
        ]
        if not others:
            raise InputError("the attributes hold nothing but ids and row numbers")
        cells = self.cells.with_columns(
            {n: as_texts(self.cells.texts[n].tolist()) for n in self.keys if n in others}
        )
        ids = object_array(canonical_ids(self.cells.texts[key].tolist(), side or "node", "the attributes"))
        return ids, replace(cells.select(others), names=tuple(map(self.cells.name, others)))

    def __iter__(self) -> Iterator[np.ndarray]:
        """A catalogue of numbers unpacks as a pair (ids, matrix)."""
        from dualhgcn_np.graph.attributes.columns import read_columns

        ids, cells = self.split(None)
        cells = read_columns(cells, self)[0]
        for column in list(cells.texts)[:1]:
            raise InputError(
                f"the column {quote(cells.name(column))} is text, so these attributes are no matrix"
            )
        return iter((ids, cells.numbers.toarray()))


def as_catalogue(given: Any, side: str, read_as: Mapping[str, str] | None = None) -> Catalogue:
    """From a pandas, Polars or Arrow table, a dict of columns, a list of dicts, or a pair (ids, matrix)."""
    if isinstance(given, Catalogue):
        if not read_as:
            return given
        keys = id_columns(given.cells.names, read_as := {**given.read_as, **read_as})
        cells = given.cells.with_columns({key: given.cells.text_column(key) for key in keys})
        return replace(given, cells=cells, keys=tuple(keys), read_as=read_as)
    if isinstance(given, list) and given and all(isinstance(row, Mapping) for row in given):
        given = {name: [row.get(name) for row in given] for row in given for name in row}
    if isinstance(given, tuple | list) and len(given) == 2:
        return Catalogue(_pair_cells(given[0], given[1], side), (0,), read_as or {})
    if (table := _named_columns(given)) is None:
        raise InputError(
            f"{side} attributes must be a table with a column of ids, a pair (ids, matrix), or what "
            f"read_attributes gives for a file; not a {type(given).__name__}"
        )
    if hasattr(given, "iloc") and _index_holds_ids(given):
        table = [(str(given.index.name or ""), given.index), *table]
    keys = id_columns([name for name, _ in table], read_as or {})
    return Catalogue(*_table_cells(table, keys, side), read_as or {})


def _index_holds_ids(frame: Any) -> bool:
    """Whole numbers without a name count the rows, unless the first column cannot be the ids."""
    if frame.index.name is not None:
        return frame.index.name not in frame.columns
    if any(names_ids(str(name)) for name in frame.columns) or not frame.size:
        return False
    first = frame.iloc[:, 0]
    fractions = first.dtype.kind == "f" and (first % 1 > 0).any()
    counts = type(frame.index).__name__ == "RangeIndex" and frame.index[0] == 0
    return bool(
        frame.index.dtype.kind not in "iu"
        or (not counts and (fractions or first.astype(str).nunique() < 0.9 * len(first)))
    )


def _named_columns(table: Any) -> list[tuple[str, Any]] | None:
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, table.columns, strict=True))
    if hasattr(table, "get_columns"):
        return [(column.name, column) for column in table.get_columns()]
    if hasattr(table, "columns") or (
        isinstance(table, Mapping) and all(isinstance(name, str) for name in table)
    ):
        return [(str(name).strip(), column) for name, column in table.items()]
    return None


def _pair_cells(ids: Any, matrix: Any, side: str) -> Cells:
    ids = as_ids(ids, side)
    if (table := _named_columns(matrix)) is not None:
        return _table_cells([("", ids), *table], [0], side)[0]
    try:
        rows = matrix if sp.issparse(matrix) or isinstance(matrix, np.ndarray) else np.array(matrix)
    except ValueError:  # lists of different lengths
        rows = object_array(matrix)
    rows = rows.reshape(-1, 1) if rows.ndim == 1 else rows
    if rows.ndim != 2 or rows.shape[0] != len(ids) or not all(rows.shape):
        raise InputError(f"{side} attributes need one row per id: {len(ids):,} ids, but shape {rows.shape}")
    require_at_most(rows.shape[1], MAX_WIDTH, f"columns of {side} attributes")
    if rows.dtype.kind == "c":
        raise InputError(f"{side} attributes must be real numbers or text, but some are complex")
    if rows.dtype.kind not in "biuf":
        return _table_cells([("", column) for column in (ids, *rows.T)], [0], side)[0]
    numbers = sp.csr_array(
        rows.astype(float) if sp.issparse(rows) else np.ma.filled(rows.astype(float), np.nan)
    )
    numbers.sum_duplicates()
    numbers.eliminate_zeros()
    numbers.data[np.isinf(numbers.data)] = np.nan
    numbers = sp.hstack([sp.csr_array((len(ids), 1)), numbers], format="csr")
    return Cells(("",) * numbers.shape[1], numbers, {0: id_texts(ids.tolist())})


def _table_cells(table: list[tuple[str, Any]], keys: list[int], side: str) -> tuple[Cells, tuple[int, ...]]:
    """The cells, with a column for each coordinate of a vector, and where `keys` then stand."""
    places: list[int] = []
    names: list[str] = []
    columns: list[np.ndarray] = []
    for n, (name, column) in enumerate(table):
        if (
            isinstance(column, str | Mapping)
            or not hasattr(column, "__len__")
            or len(column) != len(table[0][1])
        ):
            raise InputError(
                f"the column {quote(name)} of the {side} attributes must be a list with a value for each id"
            )
        values = id_texts(_as_list(column)) if n in keys else _column_values(column)
        places.append(len(names))
        names += (
            [name] if values.ndim == 1 else [f"{name or n + 1}[{place}]" for place in range(values.shape[1])]
        )
        columns += [values] if values.ndim == 1 else list(values.T)
    if not columns:
        raise InputError(f"the {side} attributes have no columns")
    return cells_of(names, columns), tuple(places[key] for key in keys)


def _as_list(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _column_values(column: Any) -> np.ndarray:
    """Floats, or text, or (rows, n) floats where each cell holds a vector."""
    is_numeric = _NUMERIC_TYPE.match(str(getattr(column, "dtype", getattr(column, "type", ""))))
    if is_numeric and (array := np.asarray(column)).dtype.kind in "biuf":
        numbers = np.where(np.isinf(array), np.nan, array).astype(float)
        if array.dtype.kind == "f" or np.abs(numbers).max(initial=0) < 2**53:
            return numbers
    values = _as_list(column)
    filled = [n for n, value in enumerate(values) if isinstance(value, list | tuple | np.ndarray)]
    if len({len(values[n]) for n in filled}) == 1:
        rows = np.array([values[n] for n in filled])
        if rows.ndim == 2 and (rows.dtype.kind == "f" or (rows.dtype.kind in "biu" and rows.shape[1] > 16)):
            vectors = np.full((len(values), rows.shape[1]), np.nan)
            vectors[filled] = np.where(np.isinf(rows), np.nan, rows)
            return vectors
    return as_texts(values)
