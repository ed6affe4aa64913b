"""Keeping a host within its memory: work that would pass the limit is refused before it starts.

What work declares is added to what the process holds at that moment. Estimates can be wrong, so
the watchdog also measures the process, and stops work as it nears the limit.
"""

import mmap
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from engine.memory import Need
from explorer.runtime import garbage_collection, result_cache
from explorer.runtime.hosting import host
from explorer.runtime.scheduling import HostLimitExceeded

_MB = 2**20
# Left free for errors in the estimates. Work is stopped once it has used half of this.
_MARGIN = 100 * _MB
# What the libraries and kernels take, on a system where the process cannot be measured.
_IDLE = 400 * _MB
_STATM = Path("/proc/self/statm")
_ELSEWHERE = "or run Tree Explorer on your own computer"

_reserved: dict["MemoryGuard", float] = {}  # what each piece of work under way last declared
_lock = threading.Lock()


class MemoryLimitExceeded(HostLimitExceeded):
    summary = "too large for this host"


def resident_bytes() -> float:
    try:
        return int(_STATM.read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return _IDLE + result_cache.held_bytes()


def _free_bytes() -> float:
    return host().peak_mb * _MB - _MARGIN - resident_bytes()


def _make_room(size: float) -> float:
    """Return the free bytes, after dropping cached results if that can free enough."""
    if size > _free_bytes():
        garbage_collection.release()
    while 0 < (
        short := size - _free_bytes()
    ) <= result_cache.held_bytes() and result_cache.drop_stale(short):
        garbage_collection.release()
    return _free_bytes()


class MemoryGuard:
    """Watches the memory of one piece of work."""

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _reserved.pop(self, None)

    def admit(self, needs: Sequence[Need]) -> None:
        """Reserve the memory for these needs, or refuse them by the largest."""
        size = sum(need.size for need in needs)
        with _lock:
            others = sum(own for guard, own in _reserved.items() if guard is not self)
            free = _make_room(size + others)
            if size + others <= free:
                _reserved[self] = size
                return
        # What the others have reserved may already be resident.
        if others and size <= free + others:
            raise HostLimitExceeded(
                "Other visitors are using this host’s memory. Try again in a minute."
            )
        largest, spare = max(needs), max(free, 0)
        raise MemoryLimitExceeded(
            f"{self._doing} would need about {size / _MB:,.0f} MB, mostly for {largest.cause}, and "
            f"this host has {spare / _MB:,.0f} MB to spare. Use fewer {largest.fewer}, "
            f"{_ELSEWHERE}."
        )

    def check(self) -> None:
        """Stop work that has brought the process to its limit."""
        if _make_room(-_MARGIN / 2) < -_MARGIN / 2:
            raise MemoryLimitExceeded(
                f"{self._doing} was stopped, since this host is running out of memory. Use fewer "
                f"rows, columns, classes or trees, {_ELSEWHERE}."
            )
