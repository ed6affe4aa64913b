"""Running a kernel as plain Python, so that a small tree need not wait for the compiler.

It is a few hundred times slower, and gives the same result. That holds only for code that means the
same to NumPy's scalars as to numba, so a kernel must be an `interpretable_kernel`.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

# While this is true, the thread runs the interpretable kernels as plain Python.
is_interpreting: ContextVar[bool] = ContextVar("is_interpreting", default=False)


def interpreted_or(
    compiled: Callable[..., Any], function: Callable[..., Any]
) -> Callable[..., Any]:
    """Return a function that calls the plain `function` while interpreting, and else `compiled`."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not is_interpreting.get():
            return compiled(*arguments)
        # A kernel's integers wrap around, and its divisions by zero give infinity or NaN.
        with np.errstate(all="ignore"):
            result = function(*_map_fields(_as_argument, arguments))
        return _map_fields(_as_returned, result)

    return call


def _map_fields(convert: Callable[[Any], Any], value: Any) -> Any:
    """Convert a value, or every field of a tuple, however deeply it is nested."""
    if not isinstance(value, tuple):
        return convert(value)
    parts = (_map_fields(convert, part) for part in value)
    return value._make(parts) if hasattr(value, "_make") else tuple(parts)


def _as_argument(value: Any) -> Any:
    """Convert an argument so that Python treats it as numba does."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view((np.record, value.dtype))  # whose fields are attributes
    return np.float64(value) if isinstance(value, float) else value


def _as_returned(value: Any) -> Any:
    """Convert a NumPy scalar to Python's, as numba does."""
    return value.item() if isinstance(value, np.generic) else value
