"""Lets a caller follow a long fit, and cancel it by raising from the listener."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

Listener = Callable[[float], None]


@dataclass(slots=True)
class _Relay:
    """Passes reports on to a listener, and keeps the last."""

    listener: Listener
    share_done: float = 0.0

    def __call__(self, share_done: float) -> None:
        self.share_done = share_done
        self.listener(share_done)


_listener: ContextVar[_Relay | None] = ContextVar("progress_listener", default=None)
_check: ContextVar[Callable[[], None] | None] = ContextVar("progress_check", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's reports to `listener`."""
    token = _listener.set(_Relay(listener))
    try:
        yield
    finally:
        _listener.reset(token)


def listener() -> Listener:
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
    """Let the work be cancelled here, in a loop that cannot tell what share of it is done.

    Where no check is set, the listener hears its last report again.
    """
    if check := _check.get():
        check()
    elif relay := _listener.get():
        relay(relay.share_done)


def report(share_done: float) -> None:
    listener()(min(share_done, 1.0))


@contextmanager
def portion(start: float, end: float) -> Iterator[None]:
    """Treat the reports made inside as the stretch from `start` to `end` of the whole work."""
    outer = listener()
    with listening(lambda share: outer(start + share * (end - start))):
        yield


@contextmanager
def part(number: int, count: int) -> Iterator[None]:
    """One of `count` equal portions, counted from 0, which reports its own end."""
    with portion(number / count, (number + 1) / count):
        yield
        report(1.0)
