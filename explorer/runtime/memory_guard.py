"""Keeping a host within its memory: work that would pass the limit is refused before it starts.

The engine declares what it is about to allocate, and that is added to what the process holds at
that moment. Estimates can be wrong, so the watchdog also measures the process, and stops work as it
nears the limit.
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
_IDLE_BYTES = 400 * _MB
_STATM = Path("/proc/self/statm")
_RUN_LOCALLY = "or run Tree Explorer on your own computer"

_reserved: dict["MemoryGuard", float] = {}  # what each piece of work under way last declared
_lock = threading.Lock()


class MemoryLimitExceeded(HostLimitExceeded):
    """Work needs more memory than the host has, even with no other visitor's work running."""

    summary = "too large for this host"  # shown in place of a score, in a list of models


def resident_bytes() -> float:
    """Return the memory that the process holds, or an estimate where there is no /proc."""
    try:
        return int(_STATM.read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return _IDLE_BYTES + result_cache.held_bytes()


def _free_bytes() -> float:
    return host().peak_mb * _MB - _MARGIN - resident_bytes()


def _make_room(size: float) -> float:
    """Return the free bytes, after dropping cached results if that can free enough."""
    if size > _free_bytes():
        garbage_collection.release()
    while 0 < (shortfall := size - _free_bytes()) <= result_cache.held_bytes():
        if not result_cache.drop_stale(shortfall):
            break
        garbage_collection.release()
    return _free_bytes()


class MemoryGuard:
    """Reserves memory for one piece of work, until its `with` block ends."""

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _reserved.pop(self, None)

    def admit(self, needs: Sequence[Need]) -> None:
        """Reserve the memory for these needs, or raise an error that names the largest."""
        size = sum(need.size for need in needs)
        with _lock:
            others = sum(reserved for guard, reserved in _reserved.items() if guard is not self)
            free = _make_room(size + others)
            if size + others <= free:
                _reserved[self] = size
                return
        # What the others have reserved may already be resident.
        if others and size <= free + others:
            raise HostLimitExceeded(
                "Other visitors are using this host’s memory. Try again in a minute."
            )
        largest = max(needs)
        spare = max(free, 0)
        raise MemoryLimitExceeded(
            f"{self._doing} would need about {size / _MB:,.0f} MB, mostly for {largest.cause}, and "
            f"this host has {spare / _MB:,.0f} MB to spare. Use fewer {largest.fewer}, "
            f"{_RUN_LOCALLY}."
        )

    def check(self) -> None:
        """Raise if the process has used half of the margin, even after dropping cached results."""
        if _make_room(-_MARGIN / 2) < -_MARGIN / 2:
            raise MemoryLimitExceeded(
                f"{self._doing} was stopped, since this host is running out of memory. Use fewer "
                f"rows, columns, classes or trees, {_RUN_LOCALLY}."
            )
