"""XGBoost's exact method, as histograms with a bin for each distinct value in the node.

Each column is sorted once and stays sorted within a leaf, as in the exact grower. Gathering it
into bins lets the same search, with all its rules, serve both methods.
"""

from typing import NamedTuple

import numpy as np

from engine.data.float32 import highest_below
from engine.data.sorting import rank_of, row_of
from engine.grow.histogram.rows import RowStore
from engine.grow.sorted_columns import count_present, midpoint, partition
from engine.native.arrays import Floats, Ints, Record, RowIds
from engine.native.intrinsics import PREFETCH_DISTANCE, add_pair, prefetch
from engine.native.jit import helper


class Presorted(NamedTuple):
    """Empty when every column is binned."""

    features: Floats
    entries: Ints  # (columns, rows)
    pairs: Ints  # by row, in fixed point
    bins: Ints  # of the column last gathered
    ends: Ints  # each of those bins' end among the leaf's entries
    spare: Ints


def new_presorted(features: Floats, entries: Ints) -> Presorted:
    room = entries.shape[1] + 1
    buffers = np.zeros((room, 2), np.int64), np.zeros(room, np.int64), np.zeros(room, np.int64)
    return Presorted(features, entries, buffers[0][:0], *buffers)


@helper
def gather(rows: Presorted, record: Record, column: int) -> int:
    """Fill `rows.bins`, the gaps last. Returns the number of value bins."""
    entries, bins, pairs = rows.entries[column][record.start : record.end], rows.bins, rows.pairs
    present, count, rank = count_present(entries), 0, -1
    gradient = hessian = 0
    for at in range(present):
        prefetch(pairs, (row_of(entries[min(at + PREFETCH_DISTANCE, present - 1)]), 0))
        row, is_same = row_of(entries[at]), rank_of(entries[at]) == rank
        gradient, hessian = gradient * is_same + pairs[row, 0], hessian * is_same + pairs[row, 1]
        count, rank = count + (not is_same), rank_of(entries[at])
        place = np.uint64(count - 1)
        bins[place, 0], bins[place, 1], rows.ends[place] = gradient, hessian, at + 1
    bins[count, 0] = bins[count, 1] = 0
    for entry in entries[present:]:
        add_pair(bins, count, pairs[row_of(entry), 0], pairs[row_of(entry), 1])
    return count


@helper
def threshold(rows: Presorted, record: Record, in_float32: int) -> float:
    """Of the bud's split, whose column must be the one last gathered.

    As in XGBoost it is the midpoint, and a value that lies on it goes right.
    """
    entries, end = (
        rows.entries[record.column][record.start : record.end],
        rows.ends[record.position - 1],
    )
    low = rows.features[row_of(entries[end - 1]), record.column]
    high = rows.features[row_of(entries[end]), record.column]
    if np.isnan(high):
        return np.inf
    if in_float32:
        lower, upper = np.float32(low), np.float32(high)
        middle = (lower + upper) * np.float32(0.5)
        cut = highest_below(middle if middle > lower else upper)
        if cut >= low:  # otherwise only 64 bits tell the two values apart
            return cut
    return max(low, np.nextafter(midpoint(low, high), -np.inf))


@helper
def mark_sides(rows: Presorted, store: RowStore, record: Record, members: RowIds) -> None:
    """Prepare a partition of these rows by the bud's threshold."""
    for row in members:
        value = rows.features[row, record.column]
        store.marks[row] = record.missing_side if np.isnan(value) else int(value > record.threshold)
    store.bin_sides[0], store.bin_sides[1] = 0, 1


@helper
def follow_partition(rows: Presorted, store: RowStore, record: Record, left_rows: int) -> None:
    for at in range(record.start, record.end if len(rows.entries) else 0):
        store.marks[store.order[at]] = at >= record.start + left_rows
    for column in range(len(rows.entries)):
        partition(rows.entries[column][record.start : record.end], store.marks, rows.spare)
