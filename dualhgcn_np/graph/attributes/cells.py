"""The cells of a table of attributes, as text or as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import Numbering, object_array, quote, quote_some

BLANKS = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}
)


def column_key(name: str) -> str:
    """Names of columns match in any letter case, and whatever joins their words."""
    return "".join(filter(lambda letter: letter not in " _-", name.casefold())) or name


def number_text(number: float) -> str:
    return "" if number != number else repr(number).removesuffix(".0")


def cell_text(value: Any) -> str:
    """The text of any value that a data frame may hold. Lists are joined by bars, and a null is blank."""
    if isinstance(value, str):
        text = value.strip()
    elif isinstance(value, list | tuple | np.ndarray):
        text = "|".join(filter(None, map(cell_text, value)))
    elif isinstance(value, set | frozenset):
        text = "|".join(sorted(filter(None, map(cell_text, value))))
    elif isinstance(value, float | np.floating):
        text = number_text(float(value))
    else:
        text = "" if value is None else str(value)
    return "" if text in BLANKS else str(text).replace("\0", " ")


def distinct_texts(texts: Sequence[str] | np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct texts, and each row's position among them."""
    numbering = Numbering()
    codes = numbering.codes(texts, len(texts))
    return list(numbering), codes


def as_texts(values: Sequence[Any]) -> np.ndarray:
    """An object array of `cell_text`, in which equal texts share their memory."""
    distinct, codes = distinct_texts([value if type(value) is str else cell_text(value) for value in values])
    return object_array(list(map(cell_text, distinct)))[codes]


def id_texts(values: Sequence[Any]) -> np.ndarray:
    """As `as_texts`, but which words stand for a null is left to the rules for ids: NA may be a gene."""
    return object_array([value if isinstance(value, str) else cell_text(value) for value in values])


def spread(matrix: sp.csr_array, columns: Sequence[int] | np.ndarray, width: int) -> sp.csr_array:
    """A matrix of `width` columns, of which `columns` are those of `matrix`."""
    indices = np.asarray(columns, matrix.indices.dtype)[matrix.indices]
    return sp.csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], width)).sorted_indices()


def take_rows(matrix: sp.csr_array, rows: np.ndarray) -> sp.csr_array:
    """matrix[rows], where -1 gives an empty row."""
    taken = matrix[rows[rows >= 0]]
    indptr = taken.indptr[np.concatenate([[0], np.cumsum(rows >= 0)])]
    return sp.csr_array((taken.data, taken.indices, indptr), (len(rows), matrix.shape[1]))


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """names: of the columns, or "" for each if the table has no header.
    numbers: (rows, columns) float64, with NaN for a blank. A column of text has no entries here.
    texts: by column, an object array with "" for a blank.
    """

    names: tuple[str, ...]
    numbers: sp.csr_array
    texts: Mapping[int, np.ndarray]

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def name(self, column: int) -> str:
        """Without a header, the column's number from 1."""
        return self.names[column] or str(column + 1)

    def find(self, name: Any) -> int | None:
        keys = [column_key(self.name(column)) for column in range(len(self.names))]
        return keys.index(column_key(str(name))) if column_key(str(name)) in keys else None

    def unknown(self, name: Any) -> InputError:
        names = quote_some(list(map(self.name, range(len(self.names)))), 20)
        return InputError(f"no column of attributes is named {quote(name)}; there are {names}")

    def number_column(self, column: int) -> np.ndarray:
        return np.asarray(self.numbers[:, [column]].toarray()[:, 0])

    def text_column(self, column: int) -> np.ndarray:
        """Any column as text."""
        if column in self.texts:
            return self.texts[column]
        numbers, codes = np.unique(self.number_column(column), return_inverse=True)
        return object_array(list(map(number_text, numbers.tolist())))[codes]

    def filled(self) -> np.ndarray:
        """For each row, whether any cell is not blank."""
        blanks = np.diff(np.concatenate([[0], np.cumsum(np.isnan(self.numbers.data))])[self.numbers.indptr])
        return np.asarray(blanks + sum(texts == "" for texts in self.texts.values()) < len(self.names))

    def take(self, rows: np.ndarray) -> "Cells":
        """-1 gives a row that holds nothing."""
        texts = {column: np.full(len(rows), "", object) for column in self.texts}
        for column, taken in texts.items():
            taken[rows >= 0] = self.texts[column][rows[rows >= 0]]
        return Cells(self.names, take_rows(self.numbers, rows), texts)

    def select(self, columns: Sequence[int]) -> "Cells":
        texts = {new: self.texts[old] for new, old in enumerate(columns) if old in self.texts}
        names = tuple(self.names[column] for column in columns)
        return Cells(names, self.numbers[:, np.array(columns, int)].sorted_indices(), texts)

    def with_columns(self, changed: Mapping[int, np.ndarray]) -> "Cells":
        """Replaces columns: by numbers if the array is of floats, and else by text."""
        if not changed:
            return self
        kept = self.numbers.copy()
        kept.data[np.isin(kept.indices, list(changed))] = 0
        kept.eliminate_zeros()
        numbers = {column: values for column, values in changed.items() if values.dtype != object}
        if numbers:
            kept = kept + spread(
                sp.csr_array(np.column_stack([*numbers.values()])), [*numbers], kept.shape[1]
            )
        texts = {
            column: values for column, values in {**self.texts, **changed}.items() if column not in numbers
        }
        return replace(self, numbers=kept, texts=texts)

    def followed_by(self, other: "Cells") -> "Cells":
        """The rows of both. The same columns must be text in each."""
        texts = {column: np.concatenate([own, other.texts[column]]) for column, own in self.texts.items()}
        return Cells(self.names, sp.vstack([self.numbers, other.numbers], format="csr"), texts)


def cells_of(names: Sequence[str], columns: Sequence[np.ndarray]) -> Cells:
    """From columns of floats or of text."""
    empty = sp.csr_array((len(columns[0]), len(columns)))
    return Cells(tuple(names), empty, {}).with_columns(dict(enumerate(columns)))
