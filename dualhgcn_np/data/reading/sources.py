"""Opening whatever holds a table."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dualhgcn_np.data.reading.frames import frame_table, is_parquet, is_table, parquet_table
from dualhgcn_np.data.reading.lines import open_lines
from dualhgcn_np.data.reading.rows import split_rows
from dualhgcn_np.data.reading.table import Row, Table
from dualhgcn_np.data.reading.text_table import TextTable
from dualhgcn_np.errors import InputError


@contextmanager
def open_table(
    source: Any,
    delimiter: str | None,
    encoding: str | None,
    is_header: Callable[[Row], bool],
    spaces: bool = True,
) -> Iterator[Table]:
    """`is_header` helps to find the delimiter of a text file, which with `spaces` may be a space."""
    if is_table(source):
        yield frame_table(source)
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"expected a file's path or a table with named columns, not a {type(source).__name__}"
        )
    elif is_parquet(source):
        yield parquet_table(source)
    else:
        name = "standard input" if source == "-" else os.fspath(source)
        with open_lines(source, name, encoding) as lines:
            yield TextTable(name, *split_rows(lines, name, delimiter, is_header, spaces))
