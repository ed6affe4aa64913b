"""Holding work to the host's limits on time and memory.

This module combines the mechanisms: `turns` shares the processor, `scheduling` times and queues
work, `memory_guard` admits or refuses what it is about to allocate, and `watchdog` interrupts it
between checkpoints.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from engine import memory, progress
from explorer.runtime import turns, watchdog
from explorer.runtime.hosting import host
from explorer.runtime.memory_guard import MemoryGuard
from explorer.runtime.scheduling import ScheduledTask

# The first page also imports the libraries that draw it, which a short limit must allow for.
_MIN_PAGE_SECONDS = 5

_page_task: ContextVar[ScheduledTask | None] = ContextVar("page_task", default=None)


@contextmanager
def timed_page() -> Iterator[None]:
    """Apply the host's time limit to what a page does between its `within_limits` blocks."""
    with ScheduledTask() as task, ExitStack() as stack:
        stack.callback(_page_task.reset, _page_task.set(task))
        if host().fit_seconds < math.inf:
            stack.enter_context(watchdog.watching(lambda: task.check_time(_MIN_PAGE_SECONDS)))
        yield


@contextmanager
def within_limits(
    doing: str,
    is_private: bool = True,
    at_checkpoint: Callable[[], object] = lambda: None,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Hold the work in this block to the host's time limit, and private work to its memory limit.

    `doing` names the work in error messages, as in "Fitting the model". Work is private if it is
    on a visitor's own data. `at_checkpoint` is called whenever the engine offers to stop, and
    `while_waiting` is called repeatedly while the work stands in the queue.
    """
    is_guarded = is_private and host().peak_mb < math.inf

    def checkpoint() -> None:
        at_checkpoint()
        task.checkpoint(while_waiting)

    def check_limits() -> None:
        task.check_time()
        if is_guarded:
            guard.check()

    with (
        turns.taking_turns(),
        ScheduledTask() as task,
        MemoryGuard(doing) as guard,
        ExitStack() as stack,
    ):
        stack.enter_context(progress.checking(checkpoint))
        stack.enter_context(progress.listening(lambda _: checkpoint()))
        if is_guarded:
            stack.enter_context(memory.guarded(guard.admit))
        if is_guarded or host().fit_seconds < math.inf:
            stack.enter_context(watchdog.watching(check_limits))
        if page_task := _page_task.get():
            # This block has a time limit of its own, so the page's clock starts again after it.
            stack.callback(page_task.restart)
        yield
