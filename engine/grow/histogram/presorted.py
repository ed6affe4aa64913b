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


class PresortedColumns(NamedTuple):
    """The sorted columns and their buffers. The arrays are empty when every column is binned."""

    features: Floats
    entries: Ints  # (columns, rows): each holds a rank and a row number
    pairs: Ints  # each row's gradient and hessian, in fixed point
    bins: Ints  # the histogram of the column that was last gathered
    ends: Ints  # where each of those bins ends among the leaf's entries
    spare: Ints


def new_presorted(features: Floats, entries: Ints) -> PresortedColumns:
    """Allocate the buffers for these columns. Each tree supplies its own `pairs`."""
    size = entries.shape[1] + 1
    return PresortedColumns(
        features,
        entries,
        pairs=np.zeros((0, 2), np.int64),
        bins=np.zeros((size, 2), np.int64),
        ends=np.zeros(size, np.int64),
        spare=np.zeros(size, np.int64),
    )


@helper
def gather_bins(exact: PresortedColumns, record: Record, column: int) -> int:
    """Fill `exact.bins` for a node, with missing values last. Return the number of value bins."""
    entries, bins, pairs = exact.entries[column][record.start : record.end], exact.bins, exact.pairs
    present, count, rank = count_present(entries), 0, -1
    gradient = hessian = 0
    for index in range(present):
        prefetch(pairs, (row_of(entries[min(index + PREFETCH_DISTANCE, present - 1)]), 0))
        row, is_same = row_of(entries[index]), rank_of(entries[index]) == rank
        # Multiplying by `is_same` starts a new bin without a branch.
        gradient, hessian = gradient * is_same + pairs[row, 0], hessian * is_same + pairs[row, 1]
        count, rank = count + (not is_same), rank_of(entries[index])
        last = np.uint64(count - 1)
        bins[last, 0], bins[last, 1], exact.ends[last] = gradient, hessian, index + 1
    bins[count, 0] = bins[count, 1] = 0
    for entry in entries[present:]:
        add_pair(bins, count, pairs[row_of(entry), 0], pairs[row_of(entry), 1])
    return count


@helper
def threshold(exact: PresortedColumns, record: Record, in_float32: int) -> float:
    """Return the threshold of a node's split, whose column must be the one last gathered.

    As in XGBoost it is the midpoint, and a value that lies on it goes right.
    """
    entries = exact.entries[record.column][record.start : record.end]
    end = exact.ends[record.position - 1]
    low = exact.features[row_of(entries[end - 1]), record.column]
    high = exact.features[row_of(entries[end]), record.column]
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
def prepare_partition(
    exact: PresortedColumns, store: RowStore, record: Record, rows: RowIds
) -> None:
    """Mark the side of each of these rows by a node's threshold, for `partition_rows`."""
    for row in rows:
        value = exact.features[row, record.column]
        store.marks[row] = record.missing_side if np.isnan(value) else int(value > record.threshold)
    store.bin_sides[0], store.bin_sides[1] = 0, 1


@helper
def follow_partition(
    exact: PresortedColumns, store: RowStore, record: Record, left_rows: int
) -> None:
    """Partition every sorted column as the node's rows have just been, keeping each side sorted."""
    for index in range(record.start, record.end if len(exact.entries) else 0):
        store.marks[store.order[index]] = index >= record.start + left_rows
    for column in range(len(exact.entries)):
        partition(exact.entries[column][record.start : record.end], store.marks, exact.spare)
