"""The text of a file, plain or gzipped, or of standard input."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_LINE

Chunk = tuple[range, str]  # whole lines with their ends, and their numbers

FIRST_CHUNK, LARGEST_CHUNK = 1 << 14, 1 << 20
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
def open_lines(path: FilePath, name: str, encoding: str | None) -> Iterator[Iterator[Chunk]]:
    """Yield the text, many lines at a time. "-" is standard input."""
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
        yield _chunks(text, name, encoding)


def split_lines(text: str) -> list[str]:
    """With their ends, as `csv.reader` wants them."""
    return io.StringIO(text, newline="").readlines()


def _chunks(file: IO[str], name: str, encoding: str) -> Iterator[Chunk]:
    advice = f"is not {encoding} text; name its encoding, such as --encoding cp1252 or --encoding utf-16"
    first, size = 1, FIRST_CHUNK
    while True:
        try:
            text = file.read(size) + file.readline(MAX_LINE)
        except UnicodeError:
            raise InputError(f"{name} {advice}") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}") from None
        if not text:
            return
        text = text.removeprefix("\ufeff") if first == 1 else text
        if "\0" in text or (not text.isascii() and _UNREADABLE.search(text)):
            number, line = next(
                pair for pair in enumerate(split_lines(text), first) if _UNREADABLE.search(pair[1])
            )
            cause = "holds a NUL byte, so the file " * ("\0" in line)
            raise InputError(f"{name}, line {number} {cause}{advice}")
        count = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
        lines = range(first, first + count + (not text.endswith(("\r", "\n"))))
        if len(text) >= MAX_LINE and len(split_lines(text)[-1]) >= MAX_LINE:
            raise InputError(f"{name}, line {lines[-1]} is longer than the limit of {MAX_LINE:,} characters")
        yield lines, text
        first, size = lines.stop, min(size + size // 2, LARGEST_CHUNK)
