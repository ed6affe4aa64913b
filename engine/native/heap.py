"""A priority queue for kernels: a binary heap over arrays of fixed size."""

from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.native.jit import helper, inline


class Heap(NamedTuple):
    """A queue of item numbers. The lowest key comes first, and among equals the lowest item."""

    items: Ints
    keys: Floats  # indexed by item
    size: Ints  # one element, so that kernels can change it


def new_heap(capacity: int) -> Heap:
    """Return an empty heap with room for the items 0 to `capacity - 1`."""
    return Heap(np.zeros(capacity, np.int64), np.zeros(capacity), np.zeros(1, np.int64))


@inline
def _comes_first(keys: Floats, item: int, other: int) -> bool:
    return keys[item] < keys[other] or (keys[item] == keys[other] and item < other)


@helper
def push(heap: Heap, item: int, key: float) -> None:
    """Add an item that is not in the heap."""
    heap.keys[item] = key
    place = heap.size[0]
    heap.size[0] += 1
    while place > 0 and _comes_first(heap.keys, item, heap.items[(place - 1) // 2]):
        heap.items[place] = heap.items[(place - 1) // 2]
        place = (place - 1) // 2
    heap.items[place] = item


@helper
def pop(heap: Heap) -> int:
    """Remove and return the first item. The heap must not be empty."""
    items = heap.items
    heap.size[0] -= 1
    size = heap.size[0]
    first, last = items[0], items[size]
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _comes_first(heap.keys, items[child + 1], items[child]):
            child += 1
        if not _comes_first(heap.keys, items[child], last):
            break
        items[place] = items[child]
        place = child
    items[place] = last
    return first
