"""Sorts every column once, and keeps each sorted within every node as the tree grows.

A node's rows are the same slice of each column's entries (see `data.sorting`). A split partitions
that slice in every column without changing the order on either side, so nothing is sorted twice.
"""

from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK, rank_column, rank_of, row_of
from engine.data.training import Training
from engine.native.arrays import Bytes, Floats, Ints, Record, signed
from engine.native.jit import helper, inline, interpretable_kernel, slicer

_TILE_CELLS = 2**15


class SortedRows(NamedTuple):
    """The table, its sorted columns, and the buffers that splitting a node needs."""

    features: Floats
    level_counts: Ints
    entries: Ints  # (columns, rows)
    sides: Bytes  # each row's child in the split being made
    spare: Ints  # holds the right side's entries during a partition
    column_order: Ints  # the order in which the node being searched tries the columns
    no_trace: Floats  # an empty array, since a kernel cannot make one


def sort_columns(features: Floats, level_counts: Ints) -> Ints:
    """Return every column's sorted entries, in the shape (columns, rows)."""
    entries = np.empty(features.shape[::-1], np.int64)
    # The table is transposed into the result's own memory, a tile at a time, since reading one
    # column alone would fetch every row from memory.
    transposed, height = entries.view(np.float64), 1 + _TILE_CELLS // len(entries)
    for at in range(0, len(features), height):
        transposed[:, at : at + height] = features[at : at + height].T
    for column, out in enumerate(entries):
        rank_column(transposed[column], bool(level_counts[column]), out)
        progress.report((column + 1) / len(entries))
    return entries


def cached_sorted_columns(training: Training) -> Ints:
    """Return the sorted columns, which all fits to this table share. Do not change them."""
    counts = training.schema.level_counts
    return training.cached("sorted", None, lambda: sort_columns(training.features, counts))


def select_entries(entries: Ints, rows: Ints) -> Ints:
    """Return a copy of the entries of these rows. They stay sorted and keep their numbers."""
    if len(rows) == entries.shape[1]:
        return entries.copy()
    kept = np.empty(len(entries) * len(rows) + 1, np.int64)
    is_kept = np.zeros(entries.shape[1], np.uint8)
    is_kept[rows] = 1
    _copy_kept(entries.ravel(), is_kept, kept)
    return kept[:-1].reshape(len(entries), -1)


@interpretable_kernel
def _copy_kept(entries: Ints, is_kept: Bytes, out: Ints) -> None:
    """Copy the kept rows' entries. The loop has no branch, so `out` needs one spare place."""
    filled = np.uint64(0)
    for entry in entries:
        out[filled] = entry
        filled += np.uint64(is_kept[row_of(entry)])


def sort_rows(features: Floats, level_counts: Ints, entries: Ints | None = None) -> SortedRows:
    """Prepare a table for the exact grower, sorting it unless its `entries` are given."""
    count, columns = features.shape
    buffers = np.empty(count, np.uint8), np.empty(count, np.int64), np.empty(columns, np.int64)
    if entries is None:
        entries = sort_columns(features, level_counts)
    return SortedRows(features, level_counts, entries, *buffers, np.zeros(0))


@slicer
def entries_of(rows: SortedRows, record: Record, column: int) -> Ints:
    """Return a node's slice of a column's entries."""
    return rows.entries[column][record.start : record.end]


@inline
def midpoint(low: float, high: float) -> float:
    """Return the threshold halfway between two values, which is always below the higher."""
    middle = low / 2 + high / 2
    # Between neighbouring floats it can round up to the higher one.
    return middle if middle < high else low


@inline
def count_present(entries: Ints) -> int:
    """Return how many sorted entries have a value. The missing ones come after them."""
    present = len(entries)
    while present and rank_of(entries[present - 1]) == MISSING_RANK:
        present -= 1
    return present


@helper
def partition(entries: Ints, row_sides: Bytes, spare: Ints) -> int:
    """Move the left rows to the front, keeping each side's order, and return their number.

    Every entry is written to both sides, so that the loop has no branch to mispredict.
    """
    left = right = np.uint64(0)
    for at in range(len(entries)):
        entry = entries[at]
        goes_right = np.uint64(row_sides[row_of(entry)])
        entries[left] = spare[right] = entry
        left += np.uint64(1) - goes_right
        right += goes_right
    for moved in range(right):
        entries[left + moved] = spare[moved]
    return signed(left)
