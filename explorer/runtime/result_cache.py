"""Caches of results, which all share one budget in bytes.

When the budget is passed, the least recently used result goes first, whichever cache holds it.
"""

import gc
import math
import sys
import threading
import weakref
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from itertools import count
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explorer.runtime.hosting import host
from explorer.runtime.private_apis import pandas_bytes

# A buffer of this size or more is counted once, however many results hold it.
_LARGE_BUFFER_BYTES = 2**16
_ARRAY_HEADER_BYTES = 112
_SAMPLED_ITEMS = 12
# Most objects are of these types, which refer to nothing.
_SCALARS = frozenset((bool, float, int, str, type(None)))
_SHARED_CODE = (type, ModuleType, FunctionType)
_PANDAS = (pd.DataFrame, pd.Series)
_SEQUENCES = (list, tuple)


class SizeEstimate(NamedTuple):
    """The memory that a result holds."""

    small_bytes: float  # the sum over its small objects
    buffers: dict[int, int]  # the size of each large object, by its `id`


def estimate_size(result: Any) -> SizeEstimate:
    """Estimate a result's memory by walking through all that it refers to.

    A long list or tuple is judged by an evenly spaced sample of its items.
    """
    small_bytes = 0.0
    buffers: dict[int, int] = {}
    seen: set[int] = set()
    pending = [(result, 1.0)]  # each object, with the number of objects that it stands for
    while pending:
        item, multiplier = pending.pop()
        while isinstance(item, np.ndarray) and isinstance(item.base, np.ndarray):
            item = item.base  # a view keeps its whole array alive
        if id(item) in seen or isinstance(item, _SHARED_CODE):
            continue
        seen.add(id(item))
        referents: list[Any] = []
        if isinstance(item, np.ndarray):
            size = item.nbytes + _ARRAY_HEADER_BYTES
        elif isinstance(item, _PANDAS):
            size = pandas_bytes(item)
        else:
            size = sys.getsizeof(item)
            referents = gc.get_referents(item)
        if size >= _LARGE_BUFFER_BYTES and multiplier == 1:
            buffers[id(item)] = size
        else:
            small_bytes += size * multiplier
        if isinstance(item, _SEQUENCES) and len(referents) > 2 * _SAMPLED_ITEMS:
            sample = referents[:: len(referents) // _SAMPLED_ITEMS]
            multiplier = multiplier * len(referents) / len(sample)
            referents = sample
        for referent in referents:
            if type(referent) not in _SCALARS:
                pending.append((referent, multiplier))
            elif id(referent) not in seen:
                seen.add(id(referent))
                small_bytes += referent.__sizeof__() * multiplier
    return SizeEstimate(small_bytes, buffers)


class _CacheEntry(NamedTuple):
    result: Any
    size: SizeEstimate
    last_used: int  # a tick of `_clock`


_caches: "weakref.WeakSet[ResultCache]" = weakref.WeakSet()
_lock = threading.RLock()
_clock = count()
_run_began: ContextVar[float] = ContextVar("run_began", default=math.inf)


class ResultCache:
    """A cache of at most `capacity` results, which drops the least recently used.

    The budget refers to each cache only weakly, so a session's cache is freed with the session.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Hashable, _CacheEntry] = {}  # the least recently used first
        with _lock:
            _caches.add(self)

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the keys, from the least recently used."""
        with _lock:
            return iter(list(self._entries))

    def get(self, key: Hashable) -> Any:
        """Return the result under this key and mark it as used, or return None."""
        with _lock:
            if (entry := self._entries.pop(key, None)) is None:
                return None
            self._entries[key] = entry._replace(last_used=next(_clock))
            return entry.result

    def put(self, key: Hashable, result: Any) -> None:
        """Store a result, and drop older ones from any cache to stay within the budget."""
        size = estimate_size(result)
        with _lock:
            self._entries[key] = _CacheEntry(result, size, next(_clock))
            if len(self._entries) > self._capacity:
                del self._entries[next(iter(self._entries))]
            _evict(host().memory_mb * 2**20)


def held_bytes() -> float:
    """Return the estimated size of all the results in all the caches."""
    with _lock:
        sizes = [entry.size for cache in _caches for entry in cache._entries.values()]
    buffers = {identity: nbytes for size in sizes for identity, nbytes in size.buffers.items()}
    return sum(size.small_bytes for size in sizes) + sum(buffers.values())


def _evict(budget: float, used_before: float = math.inf) -> None:
    """Drop results that were last used before this tick, until the rest fit in the budget.

    The newest result stays, even if it alone is over the budget.
    """
    while held_bytes() > budget:
        filled = [cache._entries for cache in _caches if cache._entries]
        if sum(map(len, filled)) <= 1:
            return
        stalest = min(filled, key=_oldest_use)
        if _oldest_use(stalest) >= used_before:
            return
        del stalest[next(iter(stalest))]


def _oldest_use(entries: dict[Hashable, _CacheEntry]) -> int:
    return next(iter(entries.values())).last_used


def begin_run() -> None:
    """Mark the start of a page's run on this thread."""
    _run_began.set(next(_clock))


def drop_stale(size: float) -> bool:
    """Drop about this many bytes of results that this run has not used. Return whether any went."""
    with _lock:
        held = held_bytes()
        _evict(held - size, _run_began.get())
        return held_bytes() < held
