"""Compiled kernels on disk: one file for each kernel, signature and processor.

Numba's own cache would miss an edit to a callee in another file, trusts a damaged file, and ignores a
folder that it cannot write to, such as one in a container's image.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

_CHECKSUM = hashlib.sha256().digest_size
unsaved: list[str] = []  # the kernels that this process compiled and could write nowhere


def folders() -> list[Path]:
    """Where kernels are looked for. A new one goes to the first that can be written."""
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        return [Path(chosen, "dualhgcn_np")]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("numba", False), "dualhgcn_np")]


@cache
def source_digest(module: str) -> str:
    """A hash of a kernel module's source, and of the kernel modules that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from dualhgcn_np\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(source_digest, imported)]).encode()).hexdigest()[:12]


def _spelled(argument: Any) -> Any:
    """A type with the names of its fields, which Numba's own spelling leaves out."""
    return str(argument), getattr(argument, "fields", ()), [*map(_spelled, getattr(argument, "types", ()))]


@cache
def _announce() -> None:
    logging.getLogger("dualhgcn_np").info("Compiling kernels for this processor; later runs reuse them.")


class KernelCache(caching.NullCache):
    """`name` must change with the kernel's source."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        machine = context.codegen().magic_tuple(), sys.implementation.cache_tag, numba.__version__
        key = hashlib.sha256(repr((machine, [*map(_spelled, signature)])).encode()).hexdigest()[:16]
        return [folder / f"{self.name}.{key}.nbi" for folder in folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            # A group of arrays that has moved to another module cannot be unpickled.
            with suppress(OSError, ImportError, AttributeError):
                content = path.read_bytes()
                if content[:_CHECKSUM] == hashlib.sha256(content[_CHECKSUM:]).digest():
                    rtsys.initialize(context)
                    result = compiler.CompileResult._rebuild(context, *pickle.loads(content[_CHECKSUM:]))
                    return result._replace(signature=result.signature.replace(args=signature))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        content = serialize.dumps(result._replace(type_annotation=None)._reduce())
        for path in self._paths(signature, result.target_context):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                os.replace(draft, path)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()
        unsaved.append(self.name)
