"""Checks an output path before the work that fills it."""

import os
from collections.abc import Iterable
from contextlib import suppress

from dualhgcn_np.data.atomic import check_writable
from dualhgcn_np.errors import InputError


def check_output(path: str | None, inputs: Iterable[str | None]) -> None:
    """`inputs` are the words that name files, of which an edge file may be TYPE=FILE."""
    if path is None or path == "-":
        return
    for word in filter(None, inputs):
        for name in (word, word.partition("=")[2]):
            with suppress(OSError):
                if os.path.isfile(name) and os.path.samefile(name, path):
                    raise InputError(f"{path} is an input of this command; write the result to another file")
    check_writable(path)


def check_model_output(path: str, inputs: Iterable[str | None]) -> None:
    if path == "-":
        raise InputError("a model cannot go to standard output; give -o a file name")
    check_output(path, inputs)
