"""Progress reports and cancelling for long computations.

The engine calls `report` or `checkpoint` as it works. A caller follows the work inside `listening`,
and cancels it by raising an exception from the listener.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

Listener = Callable[[float], None]
Item = TypeVar("Item")

_ITEMS_PER_CHECKPOINT = 128


@dataclass(slots=True)
class _Relay:
    """Passes reports on to a listener, and remembers the latest so that it can be repeated."""

    listener: Listener
    share_done: float = 0.0

    def __call__(self, share_done: float) -> None:
        self.share_done = share_done
        self.listener(share_done)


_listener: ContextVar[_Relay | None] = ContextVar("progress_listener", default=None)
_check: ContextVar[Callable[[], None] | None] = ContextVar("progress_check", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the reports that this thread makes inside the block to `listener`."""
    token = _listener.set(_Relay(listener))
    try:
        yield
    finally:
        _listener.reset(token)


def listener() -> Listener:
    """Return this thread's listener, or one that ignores reports if it has none."""
    return _listener.get() or (lambda _: None)


@contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` at each of this thread's checkpoints. It cancels the work by raising."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def checkpoint() -> None:
    """Let the caller cancel here, in a loop that cannot tell how much of it is done.

    If no check is set, the latest report is sent to the listener again.
    """
    if check := _check.get():
        check()
    elif relay := _listener.get():
        relay(relay.share_done)


def with_checkpoints(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items of a long loop whose steps are too short to have a checkpoint each."""
    for count, item in enumerate(items, 1):
        if not count % _ITEMS_PER_CHECKPOINT:
            checkpoint()
        yield item


def report(share_done: float) -> None:
    """Tell the listener which share of the work is done, from 0 to 1."""
    listener()(min(share_done, 1.0))


@contextmanager
def portion(start: float, end: float) -> Iterator[None]:
    """Rescale the reports made inside the block to the range from `start` to `end`."""
    outer = listener()
    with listening(lambda share: outer(start + share * (end - start))):
        yield


@contextmanager
def part(number: int, count: int) -> Iterator[None]:
    """Treat the block as part `number` (from 0) of `count` equal parts, and report its end."""
    with portion(number / count, (number + 1) / count):
        yield
        report(1.0)
