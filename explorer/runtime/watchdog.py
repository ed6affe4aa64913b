"""Interrupting work that passes a limit between its checkpoints, much as Ctrl-C would.

One thread polls all the work under way. It raises an exception in the working thread, which Python
delivers between bytecodes, so a call into compiled code still runs to its end.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType

from engine import InputError

_POLL_SECONDS = 0.05
# Code that holds locks or state shared with other visitors. An interruption waits until it is left.
_UNINTERRUPTED = (
    "contextlib",
    "importlib",
    "llvmlite",
    "logging",
    "numba",
    "streamlit",
    "threading",
    "engine.native",
    "explorer.runtime.memory_guard",
    "explorer.runtime.private_apis",
    "explorer.runtime.result_cache",
    "explorer.runtime.scheduling",
    "explorer.runtime.turns",
    "explorer.runtime.watchdog",
    "explorer.runtime.work",
)

_checks: dict[int, list[Callable[[], None]]] = {}  # by thread, the innermost last
_errors: dict[int, InputError] = {}  # why each thread was interrupted
_lock = threading.Lock()


class _Interruption(BaseException):
    """Raised in the working thread. It is no `Exception`, so that no library swallows it."""


@contextmanager
def watching(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` now and then on another thread, and raise its `InputError` in this one.

    While such blocks are nested, only the innermost is checked.
    """
    thread = threading.get_ident()
    with _lock:
        _start()
        _checks.setdefault(thread, []).append(check)
    try:
        yield
    except _Interruption:
        raise _errors[thread] from None
    finally:
        with _lock:
            _errors.pop(thread, None)
            _checks[thread].pop()
            if not _checks[thread]:
                del _checks[thread]


@cache
def _start() -> None:
    """Start the watchdog's thread, once."""
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        with _lock:
            for thread, checks in _checks.items():
                if thread not in _errors:
                    _enforce(thread, checks[-1])


def _enforce(thread: int, check: Callable[[], None]) -> None:
    """Interrupt the thread if its check fails. If that is unsafe now, the next poll retries."""
    try:
        check()
    except InputError as error:
        if _can_be_interrupted(sys._current_frames()[thread]):
            _errors[thread] = error
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(thread), ctypes.py_object(_Interruption))


def _can_be_interrupted(frame: FrameType | None) -> bool:
    """Return whether no call is uninterruptible, from the innermost one out to our own code."""
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith(_UNINTERRUPTED):
            return False
        if module.startswith(("engine.", "explorer.")):
            return True
        frame = frame.f_back
    return False
