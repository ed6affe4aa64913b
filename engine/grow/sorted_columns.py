"""Every column sorted once, and kept sorted within each node as the tree grows.

An entry packs a value's rank above its row number, so one move carries both and equal values are
found without reading the table. A category's rank is its code. Gaps rank last.
"""

import numpy as np

from engine import progress
from engine.native.arrays import Bytes, Floats, Ints
from engine.native.jit import helper, inline

GAP_RANK = 2**31 - 1


def sort_columns(features: Floats, level_counts: Ints) -> Ints:
    """Entries of shape (columns, rows)."""
    entries = np.empty(features.shape[::-1], np.int64)
    for column, out in enumerate(entries):
        # Infinity stands in for NaN, which would send NumPy to its slow sort.
        values = np.fmin(features[:, column], np.inf)
        order = np.argsort(values)
        values = values[order]
        present = np.searchsorted(values, np.inf)
        if level_counts[column]:
            out[:present] = values[:present]
        else:
            out[0] = 0
            np.cumsum(values[1:] != values[:-1], out=out[1:])
        out[present:] = GAP_RANK
        out <<= 32
        out |= order
        progress.report((column + 1) / len(entries))
    return entries


@inline
def row_of(entry: int) -> np.uint32:
    return np.uint32(entry)


@inline
def rank_of(entry: int) -> int:
    return entry >> 32


@inline
def count_present(entries: Ints) -> int:
    present = len(entries)
    while present and rank_of(entries[present - 1]) == GAP_RANK:
        present -= 1
    return present


@helper
def partition(entries: Ints, row_sides: Bytes, spare: Ints) -> None:
    """Move the left rows to the front, keeping each side in order, without branches."""
    left = right = np.uint64(0)
    for at in range(len(entries)):
        entry = entries[at]
        goes_right = np.uint64(row_sides[row_of(entry)])
        entries[left] = spare[right] = entry
        left += np.uint64(1) - goes_right
        right += goes_right
    for moved in range(right):
        entries[left + moved] = spare[moved]
