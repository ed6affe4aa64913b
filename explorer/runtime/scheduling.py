"""Sharing a host's processor fairly between visitors.

All work takes `turns`. Long work also joins a queue of which only the first few may run, and is
finally stopped at the host's time limit.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self

from engine import InputError
from explorer.runtime import turns
from explorer.runtime.hosting import host

# This is processor time, so that a busy host does not make short work look long.
QUEUE_AFTER_SECONDS = 3.0
_POLL_SECONDS = 0.2

_queue: list[int] = []  # the threads with long work, of which the first `host().fits` may run


class HostLimitExceeded(InputError):
    """Work passed one of the host's limits. It may succeed later, so this is never cached."""


class TimeLimitExceeded(HostLimitExceeded):
    """Work used more processor time than the host allows."""

    summary = "too slow for this host"  # shown in place of a score, in a list of models


@contextmanager
def waiting() -> Iterator[None]:
    """Mark this thread as waiting for another visitor's work, which must not wait for it in turn.

    The thread gives up its turn, and its place in the queue.
    """
    _leave_queue()
    with turns.standing_aside():
        yield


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
        """Check the time limit, and wait if other work should go first. Call it often."""
        self.check_time()
        thread = threading.get_ident()
        is_long = self._clock() - self._began >= QUEUE_AFTER_SECONDS
        if is_long and thread not in _queue and not host().is_local:
            _queue.append(thread)
        if _is_held_in_queue(thread):
            with turns.standing_aside():
                while _is_held_in_queue(thread):
                    while_waiting()
                    time.sleep(_POLL_SECONDS)
        turns.offer_turn()


def _is_held_in_queue(thread: int) -> bool:
    return thread in _queue and _queue.index(thread) >= host().fits
