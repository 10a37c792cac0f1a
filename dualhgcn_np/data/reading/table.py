"""A table in a text file: its first rows, to judge it by, and then its columns, block by block."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.reading.lines import open_lines, source_name
from dualhgcn_np.data.reading.rows import Block, Row, is_blank, split_rows, take
from dualhgcn_np.errors import InputError

log = logging.getLogger("dualhgcn_np")

Columns = list[tuple[str, ...]]

HEAD_BLOCKS = 48  # about 10,000 rows


def name_key(cell: str) -> str:
    """A column's name, without what NumPy's `savetxt` or the joining of two files puts before it."""
    return cell.strip().lstrip('\ufeff#" ').rstrip('"').casefold() or cell.strip()


@contextmanager
def open_table(
    path: FilePath,
    delimiter: str | None,
    encoding: str | None,
    is_header: Callable[[Row], bool],
    spaces: bool = True,
) -> Iterator["Table"]:
    name = source_name(path)
    with open_lines(path, encoding) as lines:
        yield Table(name, *split_rows(lines, name, delimiter, is_header, spaces))


class Table:
    """head, head_lines: the first rows that are not empty, and their lines. `start_at` drops some of them.

    header: the names of the columns, or None.
    skipped: how many rows `blocks` has left out for a blank id.
    """

    def __init__(self, name: str, delimiter: str, blocks: Iterator[Block]) -> None:
        self.name, self.delimiter, self._rest = name, delimiter, blocks
        first = take(blocks, HEAD_BLOCKS, lambda block: sum(map(len, map(",".join, block[1]))))
        rows = [row for _, block in first for row in block]
        filled = list(map(str.strip, map("".join, rows)))
        self.head_lines = list(compress(chain.from_iterable(lines for lines, _ in first), filled))
        self.head = list(compress(rows, filled))
        self.header: Row | None = None
        self.header_is_guess = False
        self.skipped = 0
        self._noticed_uneven = False

    def start_at(self, row: int, header: bool) -> None:
        """Rows above head[row] are titles, and that row is the header or the first of the data."""
        if row:
            log.info(f"{self.name}: the table starts on line {self.head_lines[row]}; ignored what is above")
        if header:
            self.header = [cell.strip() for cell in self.head[row]]
            if self.delimiter == " " and self.header[0] == "#" and any(self.header[1:]):
                del self.header[0]
        del self.head[: row + header], self.head_lines[: row + header]

    def filled_columns(self) -> list[int]:
        rows = self.head if self.header is None else [self.header, *self.head]
        return [
            column
            for column in range(len(rows[0]) if rows else 0)
            if not is_blank(row[column] for row in rows if column < len(row))
        ]

    def values(self, column: int, start: int = 0) -> list[str]:
        """The values of a column in head[start:], without blanks."""
        return [value for row in self.head[start:] if column < len(row) and (value := row[column].strip())]

    def blocks(self, columns: Sequence[int], ids: Sequence[int]) -> Iterator[tuple[Sequence[int], Columns]]:
        """Lines and columns of the rows that have all `ids` and are no copy of the header.

        `columns` are those that every row must reach.
        """
        if not self.head:
            self.head_lines, self.head = [0], [[""] * len(self.header or ())]
        width = len(self.header or self.head[0])
        least, most = self._allowed_widths(columns)
        spellings = (str, str.lower, str.upper, str.title, "\ufeff{}".format, '\ufeff"{}"'.format)
        suspects = {"", *(spell(name) for name in self.header or () for spell in spellings)}
        for lines, rows in chain([(self.head_lines, self.head)], self._rest):
            if set(map(len, rows)) != {width} or width < least:
                lines, rows = self._evened(lines, rows, width, least, most)
            cells = list(zip(*rows, strict=False))
            if rows and not all(suspects.isdisjoint(map(str.strip, cells[column])) for column in ids):
                kept = [n for n, row in enumerate(rows) if self._is_data(row, lines[n], ids, suspects)]
                lines, cells = [lines[n] for n in kept], list(zip(*(rows[n] for n in kept), strict=False))
            if lines:
                yield lines, cells

    def _allowed_widths(self, columns: Sequence[int]) -> tuple[int, float]:
        """One uneven row is damage. Several early ones show a program that leaves out empty last fields, or,
        with tabs, one that adds fields. Between spaces, any missing value would shift the others."""
        first = self.header or self.head[0]
        width = max((n + 1 for n, cell in enumerate(first) if cell.strip()), default=0)
        if self.header is None and self.delimiter != " ":
            width = len(first)
        widths = sorted(map(len, self.head))
        shortens = self.delimiter != " " and len(widths) > 1 and widths[1] < width
        lengthens = self.delimiter == "\t" and len(widths) > 2 and widths[0] <= len(first) < widths[-2]
        return max(0 if shortens else width, 1 + max(columns)), float("inf") if lengthens else len(first)

    def _evened(self, lines: Sequence[int], rows: list[Row], width: int, least: int, most: float) -> Block:
        kept_lines, kept = [], []
        for line, row in zip(lines, rows, strict=True):
            if len(row) != width or width < least:
                if is_blank(row):
                    continue
                adds = not is_blank(row[width:])
                if len(row) < least or (adds and len(row) > most):
                    raise self._uneven(line, len(row), max(width, least))
                if (adds or (len(row) < width and self.delimiter != " ")) and not self._noticed_uneven:
                    log.warning(f"{self.name}: some rows, from line {line} on, do not have {width} fields")
                    self._noticed_uneven = True
                row = (row + [""] * (width - len(row)))[:width]
            kept_lines.append(line)
            kept.append(row)
        return kept_lines, kept

    def _uneven(self, line: int, found: int, width: int) -> InputError:
        cause = "is it cut short, or no part of the table?"
        if found > width:
            cause = f"put quotes around a value that holds {self.delimiter!r}, or pass --delimiter"
        first = "the header" if self.header else f"line {self.head_lines[0]}"
        return InputError(
            f"{self.name}, line {line} has {found} field{'s' * (found > 1)}, but {first} has {width}; {cause}"
        )

    def _is_data(self, row: Row, line: int, ids: Sequence[int], suspects: set[str]) -> bool:
        cells = [row[column].strip() for column in ids]
        if suspects.isdisjoint(cells):
            return True
        if not all(cells):
            self.skipped += not is_blank(row)
            return False
        names, header = list(map(name_key, row)), list(map(name_key, self.header or ()))
        if names != header and len(names) > 2 and sorted(names) == sorted(header):
            raise InputError(f"{self.name}, line {line} is a header with the columns in another order")
        if (
            names != header
            and self.header_is_guess
            and any(names[column] == header[column] for column in ids)
        ):
            raise InputError(
                f"{self.name}, line {line} repeats an id of the first row, which may thus be data; "
                "pass --header or --no-header"
            )
        return names != header
