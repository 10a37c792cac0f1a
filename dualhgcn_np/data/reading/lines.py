"""The lines of a text file, plain or gzipped, or of standard input."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_LINE

BLOCK = 1 << 16
NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, a workbook or a model file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_UNREADABLE = re.compile("[\0\ud800-\udfff]")


@contextmanager
def open_lines(path: FilePath, name: str, encoding: str | None) -> Iterator[Iterator[str]]:
    """Yield the lines, with their ends, as `csv.reader` wants them. "-" is standard input."""
    encoding = encoding or "UTF-8"
    with ExitStack() as stack:
        binary: Any
        if path == "-":
            binary = io.BufferedReader(sys.stdin.buffer)
            stack.callback(binary.detach)
        else:
            binary = stack.enter_context(open(path, "rb"))
        start = binary.peek(8)
        for magic, kind in NOT_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{name} is {kind}, not text; unpack it, or save it as CSV")
        if start.startswith(b"\x1f\x8b"):
            binary = stack.enter_context(gzip.open(binary))
        try:
            text = io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r} (--encoding)") from None
        stack.callback(text.detach)
        yield chain.from_iterable(_blocks(text, name, encoding))


def _blocks(file: IO[str], name: str, encoding: str) -> Iterator[list[str]]:
    advice = f"is not {encoding} text; name its encoding, such as --encoding cp1252 or --encoding utf-16"
    before = 0
    while True:
        try:
            text = file.read(BLOCK) + file.readline(MAX_LINE)
        except UnicodeError:
            raise InputError(f"{name} {advice}") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}") from None
        if not text:
            return
        lines = io.StringIO(text if before else text.removeprefix("\ufeff"), newline="").readlines()
        if "\0" in text or (not text.isascii() and _UNREADABLE.search(text)):
            number, line = next(pair for pair in enumerate(lines, before + 1) if _UNREADABLE.search(pair[1]))
            cause = "holds a NUL byte, so the file " * ("\0" in line)
            raise InputError(f"{name}, line {number} {cause}{advice}")
        before += len(lines)
        if lines and len(lines[-1]) >= MAX_LINE:
            raise InputError(f"{name}, line {before} is longer than the limit of {MAX_LINE:,} characters")
        yield lines
