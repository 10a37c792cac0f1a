"""A table in a text file, without its titles, empty rows, repeated headers and totals."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from dualhgcn_np.data.cells import read_cells
from dualhgcn_np.data.reading.lines import Chunk
from dualhgcn_np.data.reading.rows import Block, columns_of, is_blank, rows_of
from dualhgcn_np.data.reading.table import Cells, Row, Table, name_key
from dualhgcn_np.data.reading.text_column import TextColumn, words_of
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.edge_types import check_type_count
from dualhgcn_np.graph.ids import object_array
from dualhgcn_np.graph.limits import MAX_LINE, require_memory
from dualhgcn_np.graph.spans import Spans
from dualhgcn_np.graph.times import TimeColumn

log = logging.getLogger("dualhgcn_np")

HEAD_ROWS = 10_000
ROWS_PER_MEMORY_CHECK = 1 << 20
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_SPELLINGS = (
    str,
    str.lower,
    str.upper,
    str.title,
    "\ufeff{}".format,
    '\ufeff"{}"'.format,
    "{} ".format,
    " {}".format,
)


class TextTable(Table):
    """`head_lines` has the line of each row of `head`."""

    def __init__(self, name: str, delimiter: str, blocks: Iterator[Block | Chunk]) -> None:
        super().__init__(name, [], None)
        self.head_lines: list[int] = []
        size = 0
        for block in blocks:
            for lines, rows in rows_of(block, delimiter):
                filled = list(map(str.strip, map("".join, rows)))
                self.head += compress(rows, filled)
                self.head_lines += compress(lines, filled)
                size += sum(map(len, filled)) + sum(map(len, rows))
            if len(self.head) >= HEAD_ROWS or size > MAX_LINE:
                break
        self.delimiter, self.header_is_guess, self._rest = delimiter, False, blocks
        self._lines: list[Sequence[int]] = []

    def start_at(self, row: int, header: bool) -> None:
        """Rows above head[row] are titles, and that row is the header or the first of the data."""
        if row:
            log.info(f"{self.name}: the table starts on line {self.head_lines[row]}; ignored what is above")
        if header:
            self.header = [cell.strip() for cell in self.head[row]]
            if self.delimiter == " " and self.header[0] == "#" and any(self.header[1:]):
                del self.header[0]
        del self.head[: row + header], self.head_lines[: row + header]

    def whole(self, columns: Sequence[int]) -> list[np.ndarray]:
        found: list[list[str]] = [[] for _ in columns]
        first = self.filled_columns()[0]
        for _, block in self._blocks([first], first + 1):
            for column, cells in zip(columns, found, strict=True):
                cells += block[column]
        return [object_array(read_cells(cells)) for cells in found]

    def read(self, columns: Mapping[str, int], times: Mapping[str, TimeColumn]) -> dict[str, Cells]:
        texts, n_rows = {role: TextColumn() for role in columns if role not in times}, 0
        collectors = [(columns[role], collector) for role, collector in {**texts, **times}.items()]
        ids = [column for role, column in columns.items() if role in ("user", "item")]
        if "type" in columns:  # before a wrong column fills the memory
            check_type_count(
                list(set(self.values(columns["type"]))), f"column {columns['type'] + 1} of {self.name}"
            )
        needed = 1 + max(n for role, n in columns.items() if role != "amount")
        for count, block in self._blocks(ids, needed, as_spans=columns.values()):
            for column, collector in collectors:
                collector.extend(block[column])
            n_rows += count
            if n_rows % ROWS_PER_MEMORY_CHECK < count:
                size = sum(column.size for column in texts.values())
                require_memory(80.0 * n_rows + 4.0 * size, f"the first {n_rows:,} rows")
        found = {}
        for role, text in texts.items():
            cells, rows = text.finish()
            found[role] = Cells(object_array(read_cells(cells)), rows)
        return found

    def place(self, row: int) -> str:
        return f"{self.name}, line {next(islice(chain.from_iterable(self._lines), row, None))}"

    def _blocks(
        self, ids: Sequence[int], needed: int, as_spans: Iterable[int] = ()
    ) -> Iterator[tuple[int, Any]]:
        """Some rows of data at a time: how many, and their columns. Every row must have `needed` fields.

        Where no row needs a closer look, only the columns in `as_spans` come, as `Spans`.
        """
        if not self.head:
            return
        width, (least, most) = len(self.first_row), self._allowed_widths(needed)
        suspects = {"", " ", "\t", *(spell(name) for name in self.header or () for spell in _SPELLINGS)}
        marks, watched = (
            _marks(Spans.of(("\0".join(suspects) + "\0").encode())),
            ids[: 1 + self.header_is_guess],
        )
        for block in self._without_total(chain([(self.head_lines, self.head)], self._rest)):
            if as_spans and isinstance(block[1], str) and width >= least:
                spans = columns_of(block, self.delimiter, width, as_spans)
                if spans and not any(np.isin(_marks(spans[n]), marks).any() for n in watched):
                    self._lines.append(block[0])
                    yield len(block[0]), spans
                    continue
            for lines, rows in rows_of(block, self.delimiter):
                if set(map(len, rows)) != {width} or width < least:
                    lines, rows = self._evened(lines, rows, width, least, most)
                cells = list(zip(*rows, strict=False))
                if rows and not all(suspects.isdisjoint(cells[n]) for n in watched):
                    keep = [self._is_data(row, n, ids, suspects) for n, row in zip(lines, rows, strict=True)]
                    lines, cells = list(compress(lines, keep)), list(zip(*compress(rows, keep), strict=False))
                if lines:
                    self._lines.append(lines)
                    yield len(lines), cells

    def _without_total(self, blocks: Iterator[Any]) -> Iterator[Any]:
        """A last row that starts with Total is a spreadsheet's, unless earlier rows start so too."""
        last, nothing = next(blocks), f"{self.delimiter} \t\r\n"
        for block in blocks:
            if block[1].lstrip(nothing) if isinstance(block[1], str) else not all(map(is_blank, block[1])):
                yield last
                last = block
        if isinstance(last[1], str) and not _TOTAL.search(last[1].rstrip(nothing)[-1000:]):
            yield last
            return
        rows = [pair for block in rows_of(last, self.delimiter) for pair in zip(*block, strict=True)]
        line, (first, *_) = next(pair for pair in reversed(rows) if not is_blank(pair[1]))
        is_lone = (
            len(self.head) > 1 and _TOTAL.fullmatch(first.strip()) and first not in self.values(0, stop=-1)
        )
        if self.header and is_lone:
            log.info(f"{self.name}: ignored the totals on line {line}")
            last = [n for n, _ in rows if n < line], [row for n, row in rows if n < line]
        yield last

    def _allowed_widths(self, needed: int) -> tuple[int, float]:
        """One uneven row is damage. Several early ones show a program that leaves out empty last fields, or,
        with tabs, one that adds fields. Between spaces, any missing value would shift the others."""
        first = self.first_row
        width = max((n + 1 for n, cell in enumerate(first) if cell.strip()), default=0)
        if self.header is None and self.delimiter != " ":
            width = len(first)
        widths = sorted(map(len, self.head))
        shortens = self.delimiter != " " and len(widths) > 1 and widths[1] < width
        lengthens = self.delimiter == "\t" and len(widths) > 2 and widths[0] <= len(first) < widths[-2]
        return max(0 if shortens else width, needed), float("inf") if lengthens else len(first)

    def _evened(self, lines: Sequence[int], rows: list[Row], width: int, least: int, most: float) -> Block:
        keep = [not is_blank(row) for row in rows]
        lines, rows = list(compress(lines, keep)), list(compress(rows, keep))
        for line, row in zip(lines, rows, strict=True):
            if len(row) < least or (len(row) > most and not is_blank(row[width:])):
                cause = "is it cut short, or no part of the table?"
                if len(row) > width:
                    cause = f"put quotes around a value that holds {self.delimiter!r}, or pass --delimiter"
                first = "the header" if self.header else f"line {self.head_lines[0]}"
                raise InputError(
                    f"{self.name}, line {line} has {len(row)} field{'s' * (len(row) > 1)}, "
                    f"but {first} has {max(width, least)}; {cause}"
                )
        return lines, [(row + [""] * (width - len(row)))[:width] for row in rows]

    def _is_data(self, row: Row, line: int, ids: Sequence[int], suspects: set[str]) -> bool:
        cells = [row[column].strip() for column in ids]
        if suspects.isdisjoint(cells) or not all(cells):
            return not is_blank(row)
        names, header = list(map(name_key, row)), list(map(name_key, self.header or ()))
        if names == header:
            return False
        if len(names) > 2 and sorted(names) == sorted(header):
            raise InputError(f"{self.name}, line {line} is a header with the columns in another order")
        if self.header_is_guess and any(names[column] == header[column] for column in ids):
            raise InputError(
                f"{self.name}, line {line} repeats an id of the first row, which may thus be data; "
                "pass --header or --no-header"
            )
        return True


def _marks(cells: Spans) -> np.ndarray:
    """A number for each cell, from its first bytes and its length. Equal cells have equal marks."""
    return np.asarray(words_of(cells, slice(None), 1)[:, 0].view(np.int64) + (cells.lengths << 56))
