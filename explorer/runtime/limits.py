"""Holding work to the host's limits on time and memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from engine import memory, progress
from explorer.runtime import scheduling, watchdog
from explorer.runtime.hosting import host
from explorer.runtime.memory_guard import MemoryGuard

# The first page also imports the libraries that draw it, which a short limit must allow for.
_LEAST_PAGE_SECONDS = 5

_page: ContextVar[scheduling.ScheduledTask | None] = ContextVar("page_turn", default=None)


@contextmanager
def timed_page() -> Iterator[None]:
    """Hold what a page does between its pieces of work to the host's time too."""
    with scheduling.ScheduledTask() as turn, ExitStack() as stack:
        stack.callback(_page.reset, _page.set(turn))
        if host().fit_seconds < math.inf:
            stack.enter_context(watchdog.watching(lambda: turn.check_time(_LEAST_PAGE_SECONDS)))
        yield


@contextmanager
def within_limits(
    doing: str,
    is_private: bool = True,
    at_checkpoint: Callable[[], object] = lambda: None,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Hold the work inside to the host's time, and work on a visitor's own data to its memory."""
    is_guarded = is_private and host().peak_mb < math.inf

    def checkpoint() -> None:
        at_checkpoint()
        turn.keep_going(while_waiting)

    def check() -> None:
        turn.check_time()
        if is_guarded:
            guard.check()

    with scheduling.ScheduledTask() as turn, MemoryGuard(doing) as guard, ExitStack() as stack:
        stack.enter_context(progress.checking(checkpoint))
        stack.enter_context(progress.listening(lambda _: checkpoint()))
        if is_guarded:
            stack.enter_context(memory.guarded(guard.admit))
        if is_guarded or host().fit_seconds < math.inf:
            stack.enter_context(watchdog.watching(check))
        if page := _page.get():
            stack.callback(page.restart)
        yield
