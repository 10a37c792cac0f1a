"""From lines to rows of cells. Quotes and line ends are the business of the standard library's reader."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, tee
from typing import Any

from dualhgcn_np.data.reading.table import Row
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_LINE

Block = tuple[Sequence[int], list[Row]]  # the line on which each row starts, and the rows

EARLY_LINES = 100
ROWS_PER_BLOCK = 256  # few enough to be freed before Python's garbage collector walks them
DELIMITERS = "\t;, "
SPELLED = {"\\t": "\t", "tab": "\t", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)


def split_rows(
    lines: Iterator[str], name: str, delimiter: str | None, is_header: Callable[[Row], bool], spaces: bool
) -> tuple[str, Iterator[Block]]:
    """Return the delimiter, as given or else as found, and the rows. With `spaces`, a space may be found."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # the module has one limit for all readers
    early = take(lines, EARLY_LINES, len)
    if hint := early and _EXCEL_HINT.fullmatch(early[0]):
        early[0], delimiter = "\n", hint[1] if delimiter is None else delimiter
    if delimiter is None:
        delimiter = _find_delimiter(early, name, is_header, spaces)
    elif not isinstance(delimiter, str) or not delimiter or set(delimiter) & set('"\r\n'):
        raise InputError(f"{delimiter!r} cannot be a delimiter")
    delimiter = SPELLED.get(delimiter, delimiter)
    return delimiter, _blocks(chain(early, lines), name, delimiter)


def take(values: Iterator[Any], most: int, size: Callable[[Any], int]) -> list[Any]:
    """The next `most` values, or fewer if they are huge."""
    taken, total = [], 0
    for value in islice(values, most):
        taken.append(value)
        total += size(value)
        if total > MAX_LINE:
            break
    return taken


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


def _blocks(lines: Iterator[str], name: str, delimiter: str) -> Iterator[Block]:
    # The added empty line falls into any quote that is still open, which then spans lines and is checked.
    parsed, copies = tee(chain(lines, ["\n"]))
    reader, before, size = _reader(parsed, delimiter), 0, 1
    while True:
        try:
            rows = list(islice(reader, size))
        except csv.Error:  # a value outgrew the limit
            _starts(list(islice(copies, reader.line_num - before)), before, name, delimiter)
            raise InputError(f"{name}, line {reader.line_num}: a value is too long") from None
        if not rows:
            return
        text = list(islice(copies, reader.line_num - before))
        simple = len(text) == len(rows)
        yield (
            range(before + 1, reader.line_num + 1) if simple else _starts(text, before, name, delimiter),
            rows,
        )
        before, size = reader.line_num, min(2 * size, ROWS_PER_BLOCK, 1 + MAX_LINE // (1 + len(text[0])))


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
