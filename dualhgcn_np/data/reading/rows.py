"""From text to rows of cells. Quotes and line ends are the business of the standard library's reader."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from dualhgcn_np.data.reading.lines import Chunk, split_lines
from dualhgcn_np.data.reading.table import Row
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_LINE
from dualhgcn_np.graph.spans import PADDING, Spans

Block = tuple[Sequence[int], list[Row]]  # the line on which each row starts, and the rows

EARLY_LINES = 100
ROWS_PER_BLOCK = 256  # few enough to be freed before Python's garbage collector walks them
DELIMITERS = "\t;, "
SPELLED = {"\\t": "\t", "tab": "\t", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)


def split_rows(
    chunks: Iterator[Chunk], name: str, delimiter: str | None, is_header: Callable[[Row], bool], spaces: bool
) -> tuple[str, Iterator[Block | Chunk]]:
    """Return the delimiter, as given or else as found, and the rows. With `spaces`, a space may be found.

    Text without quotes has a row on each line, and stays a chunk, for `rows_of` or `columns_of` to split.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # the module has one limit for all readers
    lines: list[str] = []
    for _, text in chunks:
        lines += split_lines(text)
        if len(lines) >= EARLY_LINES or sum(map(len, lines)) > MAX_LINE:
            break
    if hint := lines and _EXCEL_HINT.fullmatch(lines[0]):
        lines[0], delimiter = "\n", hint[1] if delimiter is None else delimiter
    if delimiter is None:
        delimiter = _find_delimiter(lines[:EARLY_LINES], name, is_header, spaces)
    elif not isinstance(delimiter, str) or not delimiter or set(delimiter) & set('"\r\n'):
        raise InputError(f"{delimiter!r} cannot be a delimiter")
    delimiter = SPELLED.get(delimiter, delimiter)
    return delimiter, _blocks(chain([(range(1, len(lines) + 1), "".join(lines))], chunks), name, delimiter)


def rows_of(block: Block | Chunk, delimiter: str) -> Iterator[Block]:
    """The rows, a few at a time."""
    lines, content = block
    reader = _reader(split_lines(content), delimiter) if isinstance(content, str) else iter(content)
    for start in range(0, len(lines), ROWS_PER_BLOCK):
        yield lines[start : start + ROWS_PER_BLOCK], list(islice(reader, ROWS_PER_BLOCK))


def columns_of(chunk: Chunk, delimiter: str, width: int, wanted: Iterable[int]) -> dict[int, Spans] | None:
    """The wanted columns, with no object for each cell, if all lines of the chunk have `width` cells."""
    lines, text = chunk
    if len(delimiter.encode()) > 1 or delimiter == " " or not text.endswith("\n"):
        return None
    data = (text.replace("\r\n", "\n") if "\r" in text else text).encode() + PADDING
    characters = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero((characters == ord(delimiter)) | (characters == ord("\n")))
    if len(ends) != width * len(lines) or (characters[ends[width - 1 :: width]] != ord("\n")).any():
        return None
    starts = {
        n: ends[n - 1 :: width] + 1 if n else np.append(0, ends[width - 1 : -1 : width] + 1) for n in wanted
    }
    return {n: Spans(data, own, ends[n::width] - own) for n, own in starts.items()}


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if len(delimiter) > 1:
        marked = map(str.replace, lines, repeat(delimiter), repeat("\0"))
        return csv.reader(marked, delimiter="\0", quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_delimiter(lines: list[str], name: str, is_header: Callable[[Row], bool], spaces: bool) -> str:
    """The one that shows the header, or else splits most rows evenly. Spaces come last: values hold them."""

    def merit(delimiter: str) -> tuple[bool, bool, bool, float, bool, int]:
        try:
            rows = [row for row in _reader(lines, delimiter) if not is_blank(row)]
        except csv.Error:
            rows = []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        splits = 2 * widths.total() >= len(rows) > 0 and len(rows[-1]) + widths.total() > 2
        named = any(len(row) > 1 and is_header(row) for row in rows)
        evenness = count / max(len(rows), 1)
        return splits and named, splits and delimiter != " ", named, evenness, delimiter == "\t", width

    best = max(DELIMITERS if spaces else DELIMITERS.strip(" "), key=merit)
    last = next((line for line in reversed(lines) if line.strip()), "")
    for other in ("::", "|"):
        unsplit = best not in last.strip() or (best == " " and other in last.split())
        if spaces and unsplit and all(other in line for line in lines if line.strip()) and other in last:
            raise InputError(f"{name} seems to be separated by {other}; if so, pass --delimiter '{other}'")
    return best if merit(best)[0] or merit(best)[1] or spaces else "\t"


def _blocks(chunks: Iterator[Chunk], name: str, delimiter: str) -> Iterator[Block | Chunk]:
    waiting: list[str] = []

    def further_lines() -> Iterator[str]:
        """For a quoted value that goes on. A last empty line falls into a quote that is still open."""
        for text in chain((text for _, text in chunks), ["\n"]):
            waiting.extend(lines := split_lines(text))
            yield from lines

    for numbers, text in chunks:
        if '"' not in text:
            yield numbers, text
            continue
        waiting, before = split_lines(text), numbers.start - 1
        while waiting:
            reader = _reader(chain(waiting, further_lines()), delimiter)
            try:
                rows = list(islice(reader, min(ROWS_PER_BLOCK, len(waiting))))
            except csv.Error:  # a value outgrew the limit
                _starts(waiting[: reader.line_num], before, name, delimiter)
                raise InputError(f"{name}, line {before + reader.line_num}: a value is too long") from None
            if reader.line_num == len(rows):
                yield range(before + 1, before + len(rows) + 1), rows
            else:
                yield _starts(waiting[: reader.line_num], before, name, delimiter), rows
            before += reader.line_num
            del waiting[: reader.line_num]


def _starts(lines: list[str], before: int, name: str, delimiter: str) -> list[int]:
    """Where each row starts. One that spans lines must be quoted exactly, or a stray quote would eat rows."""
    reader, starts, start = _reader(lines, delimiter), [], 0
    try:
        for _ in reader:
            if reader.line_num > start + 1:
                list(_reader(lines[start : reader.line_num], delimiter, strict=True))
            starts.append(before + start + 1)
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, line {before + start + 1}: a quote opens and is not closed; "
            'write a value that starts with a quote as """value"'
        ) from None
    return starts
