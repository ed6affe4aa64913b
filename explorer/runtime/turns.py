"""Letting a host's threads work one at a time, the one that has worked least first.

Python runs one thread at a time anyway. When many compete, all of them finish late, and the server
can hardly send what is ready. So a thread waits for its turn, and offers it again at checkpoints.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from explorer.runtime.hosting import host

# Each second of work puts a thread this far back in the line. Long work is therefore slowed by
# about this factor at most, and never starves.
_SECONDS_BACK_PER_SECOND = 20
# A thread may keep its turn for this long, even if others have a better claim.
_SLICE_SECONDS = 0.03
# A thread that passes no checkpoint for this long loses its turn, though it runs on. It may be in
# a kernel, which needs no interpreter, or be waiting for a lock that a thread in the line holds.
_LEASE_SECONDS = 0.06


@dataclass(eq=False)
class _Claim:
    """One thread's claim to the processor. The lowest `rank` goes first."""

    arrived: float
    work_before: float  # the thread's processor time on arrival
    rank: float
    is_granted: threading.Event = field(default_factory=threading.Event)


@dataclass
class _Line:
    """The thread whose turn it is, and those that wait."""

    waiting: list[_Claim] = field(default_factory=list)
    holder: _Claim | None = None
    granted_at: float = 0.0

    def pass_on(self) -> None:
        """Give the turn to the best claim, if any waits. The caller holds `_lock`."""
        self.holder = min(self.waiting, key=lambda claim: claim.rank, default=None)
        self.granted_at = time.monotonic()
        if self.holder:
            self.waiting.remove(self.holder)
            self.holder.is_granted.set()


_line = _Line()
_lock = threading.Lock()
_claims: dict[int, _Claim] = {}  # by thread


@contextmanager
def taking_turns() -> Iterator[None]:
    """Run this block in turns with other visitors' work. A local app has no turns."""
    thread = threading.get_ident()
    if host().is_local or thread in _claims:
        yield
        return
    now = time.monotonic()
    claim = _claims[thread] = _Claim(now, time.thread_time(), now)
    try:
        _wait(claim)
        yield
    finally:
        del _claims[thread]
        _leave(claim)


def offer_turn() -> None:
    """Let better claims go first, if this thread has had its slice of time."""
    claim = _claims.get(threading.get_ident())
    if claim and (_line.holder is not claim or _turn_seconds() > _SLICE_SECONDS):
        _wait(claim)


@contextmanager
def standing_aside() -> Iterator[None]:
    """Give up the turn for a block that only waits, and take it again afterwards."""
    if claim := _claims.get(threading.get_ident()):
        _leave(claim)
    yield
    offer_turn()


def _turn_seconds() -> float:
    return time.monotonic() - _line.granted_at


def _wait(claim: _Claim) -> None:
    """Join the line, and return when it is this claim's turn."""
    worked = time.thread_time() - claim.work_before
    with _lock:
        claim.rank = claim.arrived + _SECONDS_BACK_PER_SECOND * worked
        claim.is_granted.clear()
        _line.waiting.append(claim)
        if _line.holder in (None, claim):
            _line.pass_on()
    # The longer the line, the more threads watch the lease, so each may look less often.
    while not claim.is_granted.wait(_LEASE_SECONDS * max(len(_line.waiting), 1) / 2):
        with _lock:
            if _turn_seconds() > _LEASE_SECONDS:
                _line.pass_on()


def _leave(claim: _Claim) -> None:
    with _lock:
        if claim in _line.waiting:
            _line.waiting.remove(claim)
        if _line.holder is claim:
            _line.pass_on()
