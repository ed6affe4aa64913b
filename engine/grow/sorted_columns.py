"""Every column sorted once, and kept sorted within each node as the tree grows."""

from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK, rank_column, rank_of, row_of
from engine.data.training import Training
from engine.native.arrays import Bytes, Floats, Ints, Record, signed
from engine.native.jit import helper, inline, kernel, slicer

_TILE_CELLS = 2**15


class SortedRows(NamedTuple):
    features: Floats
    level_counts: Ints
    entries: Ints
    sides: Bytes  # each row's child in the split being made
    spare: Ints
    column_order: Ints
    no_trace: Floats


def sort_columns(features: Floats, level_counts: Ints) -> Ints:
    """Entries of shape (columns, rows)."""
    entries = np.empty(features.shape[::-1], np.int64)
    # Turned a tile at a time, since a column alone would fetch every row from memory.
    turned, height = entries.view(np.float64), 1 + _TILE_CELLS // len(entries)
    for at in range(0, len(features), height):
        turned[:, at : at + height] = features[at : at + height].T
    for column, out in enumerate(entries):
        rank_column(turned[column], bool(level_counts[column]), out)
        progress.report((column + 1) / len(entries))
    return entries


def cached_sorted_columns(training: Training) -> Ints:
    counts = training.schema.level_counts
    return training.cached("sorted", None, lambda: sort_columns(training.features, counts))


def select_entries(entries: Ints, rows: Ints) -> Ints:
    """A copy of the entries of these rows alone. They stay sorted and keep their numbers."""
    if len(rows) == entries.shape[1]:
        return entries.copy()
    is_kept, kept = (
        np.zeros(entries.shape[1], np.uint8),
        np.empty(len(entries) * len(rows) + 1, np.int64),
    )
    is_kept[rows] = 1
    _sift(entries.ravel(), is_kept, kept)
    return kept[:-1].reshape(len(entries), -1)


@kernel
def _sift(entries: Ints, is_kept: Bytes, out: Ints) -> None:
    """Without branches, so `out` needs one place to spare."""
    filled = np.uint64(0)
    for entry in entries:
        out[filled] = entry
        filled += np.uint64(is_kept[row_of(entry)])


def sort_rows(features: Floats, level_counts: Ints, entries: Ints | None = None) -> SortedRows:
    count, columns = features.shape
    buffers = np.empty(count, np.uint8), np.empty(count, np.int64), np.empty(columns, np.int64)
    if entries is None:
        entries = sort_columns(features, level_counts)
    return SortedRows(features, level_counts, entries, *buffers, np.zeros(0))


@slicer
def entries_of(rows: SortedRows, record: Record, column: int) -> Ints:
    return rows.entries[column][record.start : record.end]


@inline
def midpoint(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    # Between neighbouring floats it can round up to the higher one.
    return middle if middle < high else low


@inline
def count_present(entries: Ints) -> int:
    present = len(entries)
    while present and rank_of(entries[present - 1]) == MISSING_RANK:
        present -= 1
    return present


@helper
def partition(entries: Ints, row_sides: Bytes, spare: Ints) -> int:
    """Move the left rows to the front and count them. Each side stays in order; no branches."""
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
