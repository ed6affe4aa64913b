"""Lets work declare the memory that it is about to take, so that its caller can refuse it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

FLOAT_BYTES = 8


class Need(NamedTuple):
    """An estimate of the memory for one purpose, with the words for refusing it."""

    size: float  # in bytes
    cause: str  # such as "100,000 rows by 100 classes"
    fewer: str  # what to use fewer of, such as "rows or classes"


Guard = Callable[[Sequence[Need]], None]

_guard: ContextVar[Guard | None] = ContextVar("memory_guard", default=None)


@contextmanager
def guarded(guard: Guard) -> Iterator[None]:
    """Send the needs that this thread declares to `guard`, which refuses them by raising."""
    token = _guard.set(guard)
    try:
        yield
    finally:
        _guard.reset(token)


def is_guarded() -> bool:
    return _guard.get() is not None


def require(*needs: Need) -> None:
    """Declare memory that is about to be held all at once."""
    if guard := _guard.get():
        guard(needs)


def for_cells(rows: int, columns: int, cell_bytes: float) -> Need:
    cause = f"{rows:,} rows by {columns:,} columns"
    return Need(rows * columns * cell_bytes, cause, "rows or columns")


def for_outputs(rows: int, outputs: int, copies: float) -> Need:
    """The need for this many arrays that hold a probability of each class, or a prediction."""
    size = rows * outputs * copies * FLOAT_BYTES
    if outputs <= 2:
        return Need(size, f"{rows:,} rows", "rows")
    return Need(size, f"{rows:,} rows by {outputs:,} classes", "rows or classes")


def for_text(frame: Any, copies: float) -> Need:
    """The need for this many copies of a DataFrame's cells, however long their text is."""
    size = float(frame.memory_usage().sum())
    return Need(size * copies, f"{size / 2**20:,.0f} MB of cells as text", "rows or columns")
