"""Sharing a host fairly. Short work goes ahead at once; long work queues, gives way, and ends."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self

from engine import InputError
from explorer.runtime.hosting import host

# Of the processor's time, so that a busy host makes no work look long.
GIVE_WAY_AFTER_SECONDS, QUEUE_AFTER_SECONDS = 1.5, 3.0
_POLL_SECONDS = 0.2
_GIVE_WAY_SECONDS = 0.01
_LONGEST_GIVING_WAY = 0.3

_queue: list["ScheduledTask"] = []  # of long work, of which the first few may run
_hurried: set[int] = set()  # threads that a visitor is waiting on for something short


class HostLimitExceeded(InputError):
    """Work passed one of the host's limits. It may succeed later, so this is never cached."""


class TimeLimitExceeded(HostLimitExceeded):
    summary = "too slow for this host"  # for a list of models


@contextmanager
def serving() -> Iterator[None]:
    """Around one run of a page."""
    _hurried.add(threading.get_ident())
    try:
        yield
    finally:
        _hurried.discard(threading.get_ident())


def _processor_clock() -> Callable[[], float]:
    """Return the clock of this thread's work, which locally is spread over more threads."""
    if host().is_local:
        return time.process_time
    if hasattr(time, "pthread_getcpuclockid"):  # then the watchdog can read it too
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    return time.thread_time


class ScheduledTask:
    """One piece of work."""

    def __enter__(self) -> Self:
        self._clock = _processor_clock()
        self._began, self._gave_way = self._clock(), time.thread_time()
        return self

    def __exit__(self, *_: object) -> None:
        if self in _queue:
            _queue.remove(self)

    def restart(self) -> None:
        self._began = self._clock()

    def check_time(self, at_least: float = 0) -> None:
        if self._clock() - self._began > (most := max(host().fit_seconds, at_least)):
            raise TimeLimitExceeded(
                f"This host stops work after {most:g} seconds. Use fewer rows, columns or trees."
            )

    def keep_going(self, while_waiting: Callable[[], None]) -> None:
        """To be called now and then."""
        self.check_time()
        limits, used = host(), self._clock() - self._began
        if used < GIVE_WAY_AFTER_SECONDS or limits.is_local:
            return
        _hurried.discard(threading.get_ident())
        if used >= QUEUE_AFTER_SECONDS and self not in _queue:
            _queue.append(self)
        while self in _queue and _queue.index(self) >= limits.fits:
            while_waiting()
            time.sleep(_POLL_SECONDS)
        self._give_way()

    def _give_way(self) -> None:
        """Python runs one thread at a time, so long work pauses for others, within bounds."""
        until = time.monotonic() + min(
            4 * (time.thread_time() - self._gave_way), _LONGEST_GIVING_WAY
        )
        while _hurried and time.monotonic() < until:
            time.sleep(_GIVE_WAY_SECONDS)
        self._gave_way = time.thread_time()
