"""Sharing a host's processor fairly between visitors.

Short work runs at once. Longer work pauses whenever another visitor's page is running, then joins
a queue of which only the first few may run, and is finally stopped at the host's time limit.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self

from engine import InputError
from explorer.runtime.hosting import host

# These two are in processor time, so that a busy host does not make short work look long.
YIELD_AFTER_SECONDS = 1.5
QUEUE_AFTER_SECONDS = 3.0
_POLL_SECONDS = 0.2
_PAUSE_STEP_SECONDS = 0.01
_MAX_PAUSE_SECONDS = 0.3

_queue: list[int] = []  # the threads with long work, of which the first `host().fits` may run
_interactive_threads: set[int] = set()  # those that run a page and have met no long work yet


class HostLimitExceeded(InputError):
    """Work passed one of the host's limits. It may succeed later, so this is never cached."""


class TimeLimitExceeded(HostLimitExceeded):
    """Work used more processor time than the host allows."""

    summary = "too slow for this host"  # shown in place of a score, in a list of models


@contextmanager
def serving() -> Iterator[None]:
    """Mark this thread as running a page, so that other visitors' long work pauses for it."""
    _interactive_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _interactive_threads.discard(threading.get_ident())


@contextmanager
def waiting() -> Iterator[None]:
    """Mark this thread as waiting for another visitor's work, which must not wait for it in turn.

    No work pauses for the thread, and it gives up its place in the queue.
    """
    thread = threading.get_ident()
    was_interactive = thread in _interactive_threads
    _interactive_threads.discard(thread)
    _leave_queue()
    try:
        yield
    finally:
        if was_interactive:
            _interactive_threads.add(thread)


def _leave_queue() -> None:
    if threading.get_ident() in _queue:
        _queue.remove(threading.get_ident())


def _processor_clock() -> Callable[[], float]:
    """Return the clock that measures this thread's work.

    A local app spreads a fit over several threads, so there it is the whole process's clock.
    """
    if host().is_local:
        return time.process_time
    if hasattr(time, "pthread_getcpuclockid"):  # the watchdog's thread can read this one too
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    return time.thread_time


class ScheduledTask:
    """One piece of work, with its processor time and its place in the queue. Use it in `with`."""

    def __enter__(self) -> Self:
        self._clock = _processor_clock()
        self._began = self._clock()
        self._last_pause = time.thread_time()
        # A task inside a queued task shares its place, or it would wait behind it for ever.
        self._shares_a_place = threading.get_ident() in _queue
        return self

    def __exit__(self, *_: object) -> None:
        if not self._shares_a_place:
            _leave_queue()

    def restart(self) -> None:
        """Count the task's time from now."""
        self._began = self._clock()

    def check_time(self, at_least: float = 0) -> None:
        """Raise if the task has passed the host's time limit, or `at_least` if that is longer."""
        limit = max(host().fit_seconds, at_least)
        if self._clock() - self._began > limit:
            raise TimeLimitExceeded(
                f"This host stops work after {limit:g} seconds. Use fewer rows, columns or trees."
            )

    def checkpoint(self, while_waiting: Callable[[], None]) -> None:
        """Check the time limit and, if the task is long, wait for its turn. Call it often."""
        self.check_time()
        used = self._clock() - self._began
        if used < YIELD_AFTER_SECONDS or host().is_local:
            return
        thread = threading.get_ident()
        _interactive_threads.discard(thread)
        if used >= QUEUE_AFTER_SECONDS and thread not in _queue:
            _queue.append(thread)
        while thread in _queue and _queue.index(thread) >= host().fits:
            while_waiting()
            time.sleep(_POLL_SECONDS)
        self._pause_for_pages()

    def _pause_for_pages(self) -> None:
        """Sleep while other visitors' pages are running, since Python runs one thread at a time.

        The pause is at most four times the work done since the last one, so the task still ends.
        """
        seconds = min(4 * (time.thread_time() - self._last_pause), _MAX_PAUSE_SECONDS)
        # Checkpoints can be microseconds apart, and no sleep is that short, so the work adds up.
        if seconds < _PAUSE_STEP_SECONDS:
            return
        until = time.monotonic() + seconds
        while _interactive_threads and (remaining := until - time.monotonic()) > 0:
            time.sleep(min(remaining, _PAUSE_STEP_SECONDS))
        self._last_pause = time.thread_time()
