"""The decorators that compile kernels and the functions that they call.

Kernels allocate nothing: Python hands them every buffer. That lets numba leave out reference
counting, which otherwise dominates in small nodes and slows compilation.

A `helper`, a `slicer` or an `inline` function is still plain Python when Python calls it.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from engine.native.cache import CacheLocator
from engine.native.interpreting import interpreted_or
from engine.native.numba_internals import (
    LEAN_OPTIONS,
    HelperCompiler,
    InlineCompiler,
    KernelCompiler,
    pasted_into_callers,
    using_cache_locator,
)

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity or NaN, as in NumPy, so that kernels need not check for it.
_ARITHMETIC = {"error_model": "numpy"}
_KERNEL_OPTIONS = LEAN_OPTIONS | _ARITHMETIC | {"pipeline_class": KernelCompiler}
_HELPER_OPTIONS = LEAN_OPTIONS | _ARITHMETIC | {"pipeline_class": HelperCompiler}
_INLINE_OPTIONS = LEAN_OPTIONS | _ARITHMETIC | {"pipeline_class": InlineCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    with using_cache_locator(CacheLocator):
        return cast(Function, numba.njit(cache=True, nogil=True, **_KERNEL_OPTIONS)(function))


def interpretable_kernel(function: Function) -> Function:
    """Compile a kernel that can also run as plain Python. See `interpreting`."""
    return cast(Function, interpreted_or(kernel(function), function))


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(**_HELPER_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper that is always expanded in place, which spares copying its arguments."""
    return cast(Function, register_jitable(**_INLINE_OPTIONS)(function))


def slicer(function: Function) -> Function:
    """Compile a helper that returns a slice of an array.

    Without reference counting, numba allows that only if it pastes the body into the caller.
    """
    return cast(Function, pasted_into_callers(helper(function)))


def switch(cases: Mapping[int, Callable[..., Any]]) -> Callable[..., Any]:
    """Return an inline helper `(code, ...)` that calls `cases[code](...)`.

    A kernel that took a function as an argument would be compiled again for each one. This gives
    it the chain of `if` statements that one would otherwise write by hand.
    """
    (first_code, first), *others = cases.items()
    if not others:

        @inline
        def call_only(code: int, *arguments: Any) -> Any:
            return first(*arguments)

        return call_only
    call_others = switch(dict(others))

    @inline
    def call(code: int, *arguments: Any) -> Any:
        if code == first_code:
            return first(*arguments)
        return call_others(code, *arguments)

    return call
