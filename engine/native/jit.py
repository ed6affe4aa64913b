"""The decorators that compile kernels.

Kernels allocate nothing: Python hands them every buffer. That lets numba leave out reference
counting, which otherwise dominates in small nodes and slows compilation.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from engine.native.cache import CacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])

_LOCATOR = f"{CacheLocator.__module__}.{CacheLocator.__name__}"
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    # numba reads the setting while decorating; put it back for the host program's own kernels.
    previous, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, _LOCATOR
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = previous


class _Unemitted(JITCodeLibrary):
    """A helper's code, left as it is until a kernel takes it in.

    numba would optimise and assemble it again at every level of calls, for half of its time.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Once it is finished, numba asks only for a place in the machine code, which has none."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _HelperCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unemitted(
            self.state.targetctx.codegen(), self.state.func_id.func_name
        )
        return super().define_pipelines()


_HELPING = _OPTIONS | {"pipeline_class": _HelperCompiler}


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(**_HELPING)(function))


def inline(function: Function) -> Function:
    """A helper for inner loops, always expanded in place."""
    return cast(Function, register_jitable(forceinline=True, **_HELPING)(function))


def slicer(function: Function) -> Function:
    """A helper that returns part of an array, which numba allows only if it pastes the body in."""
    return cast(Function, numba.njit(inline="always")(function))


def parallel(function: Function) -> Function:
    """A helper with a `prange`."""
    return cast(Function, register_jitable(parallel=True, **_OPTIONS | {"_nrt": True})(function))
