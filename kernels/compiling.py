"""How kernels are compiled and cached on disk.

`@kernel` functions are called from Python, `@inline` ones from other kernels only.
For `@threaded`, see `threads.py`.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core import event

# Not `fastmath=True`: that would let the compiler assume that there is no NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_INLINE: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}

# Untyped, because callers leave out an intrinsic's first argument, which Numba supplies.
intrinsic: Any = extending.intrinsic


@cache
def _digest(module: str) -> str:
    """A hash of a kernel module's source, and of the kernel modules that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from dualhgcn_np\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:12]


def kernel(function: Any) -> Any:
    # Numba names the cache file after the function, and would miss an edit to a callee in another file.
    module = function.__module__.rpartition(".")[2]
    function.__qualname__ = f"{module}_{function.__name__}_{_digest(module)}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable: compile in each process
        dispatcher.enable_caching()
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    return numba.njit(**_OPTIONS | _INLINE)(function)


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger("dualhgcn_np").info(
                "Compiling kernels for this processor; later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
