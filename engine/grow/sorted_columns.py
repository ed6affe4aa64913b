"""Every column sorted once, and kept sorted within each node as the tree grows."""

import numpy as np

from engine import progress
from engine.data.ranking import GAP_RANK, rank_column, rank_of, row_of
from engine.native.arrays import Bytes, Floats, Ints
from engine.native.jit import helper, inline


def sort_columns(features: Floats, level_counts: Ints) -> Ints:
    """Entries of shape (columns, rows)."""
    entries = np.empty(features.shape[::-1], np.int64)
    for column, out in enumerate(entries):
        rank_column(features[:, column], bool(level_counts[column]), out)
        progress.report((column + 1) / len(entries))
    return entries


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
