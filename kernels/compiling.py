"""How kernels are declared.

`@kernel` functions are called from Python, `@inline` ones from other kernels only.
For `@threaded`, see `threads.py`.
"""

import gc
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numba
from numba import extending
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from dualhgcn_np.kernels.cache import KernelCache, source_digest
from dualhgcn_np.kernels.pipeline import Pipeline

# Not `fastmath=True`: that would let the compiler assume that there is no NaN.
_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_INLINE: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}

# Untyped, because callers leave out an intrinsic's first argument, which Numba supplies.
intrinsic: Any = extending.intrinsic


class _Kernel(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as restore:
            if gc.isenabled():  # the compiler's many small objects would set off one collection after another
                gc.disable()
                restore.callback(gc.enable)
            if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
                # That switch is for debugging one's own functions. Vectors do not exist in plain Python.
                restore.callback(setattr, numba.config, "DISABLE_JIT", True)
                numba.config.DISABLE_JIT = False  # type: ignore[attr-defined]
            return super().compile(signature)


class _Helper(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a helper anew for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result  # and no entry for Python to call


def kernel(function: Any) -> Any:
    module = function.__module__.rpartition(".")[2]
    function.__qualname__ = f"{module}_{function.__name__}_{source_digest(module)}"
    dispatcher: Any = _Kernel(function, targetoptions=_OPTIONS, pipeline_class=Pipeline)
    dispatcher._cache = KernelCache(function.__qualname__)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    return _Helper(function, targetoptions=_OPTIONS | _INLINE, pipeline_class=Pipeline)
