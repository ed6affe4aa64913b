"""Results kept for reuse. All stores share one budget in bytes, and the stalest goes first."""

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

_LARGE = 2**16  # from here on a buffer is counted once, however many results hold it
_ITEMS_WEIGHED = 12


class Weight(NamedTuple):
    own: float
    buffers: dict[int, int]  # the large ones, by identity


def weigh(result: Any) -> Weight:
    """An estimate: a long list of dicts or numbers is judged by a few of its items."""
    own, buffers, seen, waiting = 0.0, dict[int, int](), set[int](), [(result, 1.0)]
    while waiting:
        item, times = waiting.pop()
        while isinstance(item, np.ndarray) and isinstance(item.base, np.ndarray):
            item = item.base
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        parts: list[Any]
        if isinstance(item, np.ndarray):
            size, parts = item.nbytes + 112, []
        elif isinstance(item, pd.DataFrame | pd.Series):
            size, parts = sum(block.values.nbytes for block in item._mgr.blocks), []
        else:
            size, parts = sys.getsizeof(item), gc.get_referents(item)
        if size >= _LARGE and times == 1:
            buffers[id(item)] = size
        else:
            own += size * times
        if isinstance(item, list | tuple) and len(parts) > 2 * _ITEMS_WEIGHED:
            some = parts[:: len(parts) // _ITEMS_WEIGHED]
            parts, times = some, times * len(parts) / len(some)
        waiting += ((part, times) for part in parts)
    return Weight(own, buffers)


class _Entry(NamedTuple):
    result: Any
    weight: Weight
    used: int


_stores: "weakref.WeakSet[ResultCache]" = weakref.WeakSet()
_lock, _clock = threading.RLock(), count()
_run_began: ContextVar[float] = ContextVar("run_began", default=math.inf)


class ResultCache:
    """A visitor's own goes when the visitor does."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._entries = capacity, dict[Hashable, _Entry]()  # the stalest first
        with _lock:
            _stores.add(self)

    def __iter__(self) -> Iterator[Any]:
        with _lock:
            return iter(list(self._entries))

    def get(self, key: Hashable) -> Any:
        with _lock:
            if (entry := self._entries.pop(key, None)) is None:
                return None
            self._entries[key] = entry._replace(used=next(_clock))
            return entry.result

    def put(self, key: Hashable, result: Any) -> None:
        weight = weigh(result)
        with _lock:
            self._entries[key] = _Entry(result, weight, next(_clock))
            if len(self._entries) > self._capacity:
                del self._entries[next(iter(self._entries))]
            _make_room(host().memory_mb * 2**20)


def held_bytes() -> float:
    with _lock:
        weights = [entry.weight for store in _stores for entry in store._entries.values()]
    buffers = {name: size for weight in weights for name, size in weight.buffers.items()}
    return sum(weight.own for weight in weights) + sum(buffers.values())


def _make_room(budget: float, used_before: float = math.inf) -> None:
    """The newest result stays, even if it alone is over the budget."""
    while held_bytes() > budget:
        filled = [store._entries for store in _stores if store._entries]
        if sum(map(len, filled)) <= 1:
            return
        stalest = min(filled, key=lambda entries: next(iter(entries.values())).used)
        if next(iter(stalest.values())).used >= used_before:
            return
        del stalest[next(iter(stalest))]


def begin_run() -> None:
    """Mark the start of a page's run on this thread."""
    _run_began.set(next(_clock))


def drop_stale(size: float) -> bool:
    """Drop about this many bytes of results that this run has not used. Return whether any went."""
    with _lock:
        held = held_bytes()
        _make_room(held - size, _run_began.get())
        return held_bytes() < held
