"""Results as files that other tools open: CSV, Parquet, word2vec text and plain .npz."""

import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import numpy as np

from dualhgcn_np.data.arrow import arrow_module
from dualhgcn_np.data.atomic import FilePath, atomic_write
from dualhgcn_np.data.cells import write_cell
from dualhgcn_np.data.npz import write_npz
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import as_column, as_ids, check_text
from dualhgcn_np.graph.limits import require_memory

CELLS_PER_BLOCK = 1 << 16
OTHER_FORMATS = {
    ".bin",
    ".bz2",
    ".gz",
    ".h5",
    ".json",
    ".npy",
    ".pkl",
    ".pt",
    ".tsv",
    ".xlsx",
    ".zip",
}
_BREAKS_A_WORD = re.compile(r"[%\s]")


@contextmanager
def open_output(path: FilePath | None) -> Iterator[IO[str]]:
    """UTF-8 text, whatever the locale: a file written atomically, or for None or "-" standard output."""
    if path is None or path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
    else:
        with atomic_write(path, "w") as file:
            yield file


def check_table_path(path: FilePath | None) -> str:
    """Fail now if `write_table` cannot write this format. Returns the extension."""
    suffix = Path(path or "").suffix.lower()
    if suffix == ".parquet":
        arrow_module("parquet")
    elif suffix in {*OTHER_FORMATS, ".npz"}:
        raise InputError(f"cannot write a table as {suffix}; name the file .csv or .parquet")
    return suffix


def write_table(table: Mapping[str, Any], path: FilePath | None = None) -> None:
    """Write {name: column} as Parquet if the path ends in .parquet, and else as CSV.

    Numbers read back to the same bits, and text never runs as a formula.
    """
    suffix = check_table_path(path)
    columns = [as_column(column, name) for name, column in table.items()]
    if len(set(map(len, columns))) != 1:
        raise InputError("a table needs columns of one length")
    if path is not None and suffix == ".parquet":
        arrow = arrow_module("lib")
        arrays = [
            arrow.array(c, arrow.string() if c.dtype == object and not len(c) else None) for c in columns
        ]
        with atomic_write(path) as binary:
            arrow_module("parquet").write_table(arrow.table(arrays, list(table)), binary)
        return
    with open_output(path) as file:
        file.write(",".join(map(write_cell, table)) + "\n")
        _write_rows(
            file, [column if column.dtype.kind in "iuf" else _cells(column) for column in columns], ","
        )


class _Cells(dict[Any, str]):
    """Ids repeat, so each is escaped once."""

    def __missing__(self, value: Any) -> str:
        if not isinstance(value, str):  # not kept, since 1, 1.0 and True are one key
            return "" if value is None else write_cell(str(value))
        self[value] = cell = write_cell(value)
        return cell


def _cells(column: np.ndarray) -> np.ndarray:
    return np.fromiter(map(_Cells().__getitem__, column), object, len(column))


def _write_rows(file: IO[str], columns: Sequence[np.ndarray], separator: str) -> None:
    """One `%` formats a whole block. Nine digits are what float32 needs."""
    row = separator.join("%.9g" if column.dtype == np.float32 else "%s" for column in columns) + "\n"
    step = 1 + CELLS_PER_BLOCK // len(columns)
    for start in range(0, len(columns[0]), step):
        n_rows = min(step, len(columns[0]) - start)
        cells: list[Any] = [None] * (n_rows * len(columns))
        for n, column in enumerate(columns):
            cells[n :: len(columns)] = column[start : start + step].tolist()
        file.write(row * n_rows % tuple(cells))


def write_embeddings(
    path: FilePath, user_ids: Any, user_embeddings: np.ndarray, item_ids: Any, item_embeddings: np.ndarray
) -> None:
    """Write .npz, .csv, .parquet, or for other names word2vec text. docs/files.md describes each."""
    suffix = Path(path).suffix.lower()
    if suffix in OTHER_FORMATS:
        raise InputError(
            f"cannot write {suffix} files; name the file .npz, .csv, .parquet, or .txt for word2vec text"
        )
    sides = {
        "user": (as_ids(user_ids, "user"), user_embeddings),
        "item": (as_ids(item_ids, "item"), item_embeddings),
    }
    for side, (ids, embeddings) in sides.items():
        if embeddings.shape != (len(ids), user_embeddings.shape[-1]):
            raise InputError(f"{len(ids):,} {side} ids do not fit embeddings of shape {embeddings.shape}")
        check_text(list(map(str, ids.tolist())), f"{side} id")
    if suffix == ".npz":
        arrays: dict[str, np.ndarray] = {}
        for side, (ids, embeddings) in sides.items():
            arrays |= {f"{side}_ids": _fixed_width(ids, side), f"{side}_embeddings": embeddings}
        write_npz(path, arrays)
        return
    named = [(side, str(node)) for side, (ids, _) in sides.items() for node in ids.tolist()]
    columns = np.concatenate([user_embeddings, item_embeddings]).T
    if suffix in (".csv", ".parquet"):
        keys = {"side": [side for side, _ in named], "id": [node for _, node in named]}
        write_table(keys | {str(n): column for n, column in enumerate(columns)}, path)
        return
    words = [f"{side}:{_BREAKS_A_WORD.sub(lambda match: quote(match[0]), node)}" for side, node in named]
    with open_output(path) as file:
        file.write(f"{len(words)} {len(columns)}\n")
        _write_rows(file, [as_column(words, "words"), *columns], " ")


def _fixed_width(ids: np.ndarray, side: str) -> np.ndarray:
    """Text as NumPy holds it without pickle, where every id takes the room of the longest."""
    if ids.dtype != object:
        return ids
    longest = max(map(len, ids), default=0)
    require_memory(8.0 * longest * len(ids), f"{side} ids of up to {longest:,} characters in an .npz file")
    return ids.astype(str)
