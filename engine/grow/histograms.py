"""The half of histogram growing that touches rows: adding them up, and moving them to children.

Gradients and hessians are held as 64-bit fixed-point integers. Integer sums are exact, so a
histogram is the same however its rows are shared among threads, a sibling found by subtraction
has no rounding error, and an empty bin is exactly zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from engine.data.binned_rows import BinnedRows
from engine.data.binning import MAX_BINS
from engine.native.arrays import Bytes, Floats, Ints, Record, Records, RowIds
from engine.native.intrinsics import PREFETCH_DISTANCE, add_pair, prefetch_row
from engine.native.jit import helper, inline, parallel
from engine.native.threads import block_bounds, block_count, signed


class Units(NamedTuple):
    """What 1 stands for in a fixed-point sum."""

    gradient: float
    hessian: float


class RowStore(NamedTuple):
    by_row: Bytes
    by_column: Bytes
    first_bins: RowIds
    list_starts: Ints
    list_bins: RowIds
    inferred: Ints
    pairs: Ints  # (rows, 2): gradient and hessian
    order: RowIds  # a leaf's rows are one slice of this
    spare: RowIds  # (2, rows): the left and right rows during a partition
    bin_sides: Bytes  # each byte's child in the split being made
    marks: Bytes  # stands in for `by_column` when the split's column has no slot
    block_histograms: Ints  # one for each thread but the first
    block_lefts: Ints
    threads: int


def new_row_store(binned: BinnedRows, histogram_size: int, threads: int) -> RowStore:
    rows = len(binned.by_row)
    return RowStore(
        *binned,
        np.empty((rows, 2), np.int64),
        np.empty(rows, np.uint32),
        np.empty((2, rows), np.uint32),
        np.zeros(MAX_BINS + 1, np.uint8),
        np.empty(rows, np.uint8),
        np.empty((threads - 1, histogram_size, 2), np.int64),
        np.zeros(threads, np.int64),
        threads,
    )


def units_for(largest_gradient: float, largest_hessian: float, rows: int) -> Units:
    """The finest powers of two at which no sum of `rows` values can overflow."""
    bounds = (max(largest * rows, 1e-250) for largest in (largest_gradient, largest_hessian))
    return Units(*(math.ldexp(1.0, math.frexp(bound)[1] - 61) for bound in bounds))


@helper
def load_rows(store: RowStore, rows: RowIds, gradients: Floats, units: Units) -> tuple[int, int]:
    """Put these rows in the root, with this tree's (gradient, hessian). Returns their sums."""
    per_gradient, per_hessian = 1 / units.gradient, 1 / units.hessian
    gradient = hessian = 0
    for at in range(len(rows)):
        row = store.order[at] = rows[at]
        store.pairs[row, 0] = int(gradients[row, 0] * per_gradient)
        # At least one unit, so that a bin with rows is never taken for empty.
        store.pairs[row, 1] = max(int(gradients[row, 1] * per_hessian), 1)
        gradient, hessian = gradient + store.pairs[row, 0], hessian + store.pairs[row, 1]
    return gradient, hessian


@helper
def _add_rows(store: RowStore, rows: RowIds, histogram: Ints) -> None:
    for at in range(len(histogram)):
        histogram[at, 0] = histogram[at, 1] = 0
    by_row, pairs, first_bins = store.by_row, store.pairs, store.first_bins
    # Four rows at a time: their loads overlap, and they share the walk along the columns.
    for at in range(0, len(rows) - 3, 4):
        for ahead in rows[at + PREFETCH_DISTANCE : at + PREFETCH_DISTANCE + 4]:
            prefetch_row(by_row, ahead)
            prefetch_row(pairs, ahead)
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        gradients = pairs[a, 0], pairs[b, 0], pairs[c, 0], pairs[d, 0]
        hessians = pairs[a, 1], pairs[b, 1], pairs[c, 1], pairs[d, 1]
        for column in range(len(first_bins)):
            first = first_bins[column]
            bins = by_row[a, column], by_row[b, column], by_row[c, column], by_row[d, column]
            add_pair(histogram, first + bins[0], gradients[0], hessians[0])
            add_pair(histogram, first + bins[1], gradients[1], hessians[1])
            add_pair(histogram, first + bins[2], gradients[2], hessians[2])
            add_pair(histogram, first + bins[3], gradients[3], hessians[3])
    for row in rows[len(rows) // 4 * 4 :]:
        for column in range(len(first_bins)):
            place = first_bins[column] + by_row[row, column]
            add_pair(histogram, place, pairs[row, 0], pairs[row, 1])
    for row in rows[: len(rows) if len(store.list_starts) else 0]:
        gradient, hessian = pairs[row, 0], pairs[row, 1]
        for place in store.list_bins[store.list_starts[row] : store.list_starts[row + 1]]:
            add_pair(histogram, place, gradient, hessian)


@parallel
def _add_blocks(store: RowStore, rows: RowIds, histogram: Ints, blocks: int) -> None:
    for block in prange(blocks):
        _add_block(store, rows, histogram, signed(block), blocks)


@helper
def _add_block(store: RowStore, rows: RowIds, histogram: Ints, block: int, blocks: int) -> None:
    start, end = block_bounds(len(rows), block, blocks)
    _add_rows(store, rows[start:end], store.block_histograms[block - 1] if block else histogram)


@inline
def add_histogram(histogram: Ints, other: Ints, sign: int) -> None:
    for at in range(len(histogram)):
        add_pair(histogram, at, sign * other[at, 0], sign * other[at, 1])


@helper
def build_histogram(store: RowStore, start: int, end: int, histogram: Ints) -> None:
    blocks = block_count(end - start, store.threads)
    if blocks > 1:
        _add_blocks(store, store.order[start:end], histogram, blocks)
    else:
        _add_rows(store, store.order[start:end], histogram)
    for block in range(blocks - 1):
        add_histogram(histogram, store.block_histograms[block], 1)


@helper
def infer_zeros(store: RowStore, columns: Records, histogram: Ints, node: Record) -> None:
    """Give the zero bin of each bundled or listed column what its others leave of the node."""
    for at in store.inferred:
        column, gradient, hessian = columns[at], node.gradient, node.hessian
        for place in range(column.first_bin, column.first_bin + column.value_bins + 1):
            gradient, hessian = gradient - histogram[place, 0], hessian - histogram[place, 1]
        add_pair(histogram, column.first_bin + column.zero_bin, gradient, hessian)


@helper
def read_sides(store: RowStore, rows: RowIds, column: Record, sides: Bytes) -> None:
    """Prepare a partition by `sides`, which gives the child of each of the column's bins."""
    offset = column.first_bin - store.first_bins[column.slot] if column.slot >= 0 else 0
    for byte in range(len(store.bin_sides)):
        is_own = 0 <= byte - offset <= column.value_bins
        store.bin_sides[byte] = sides[byte - offset if is_own else column.zero_bin]
    for row in rows[: len(rows) if column.slot < 0 else 0]:
        store.marks[row] = column.zero_bin
        for place in store.list_bins[store.list_starts[row] : store.list_starts[row + 1]]:
            if place >= column.first_bin:
                if place <= column.first_bin + column.value_bins:
                    store.marks[row] = place - column.first_bin
                break


@helper
def _sort_block(store: RowStore, rows: RowIds, slot: int, block: int, blocks: int) -> None:
    """Copy one block's rows to the left and right spares, without branches."""
    start, end = block_bounds(len(rows), block, blocks)
    bins = store.by_column[slot] if slot >= 0 else store.marks
    lefts, rights = store.spare[0], store.spare[1]
    left = right = np.uint64(start)
    for row in rows[start:end]:
        goes_right = np.uint64(store.bin_sides[bins[row]])
        lefts[left] = rights[right] = row
        left += np.uint64(1) - goes_right
        right += goes_right
    store.block_lefts[block] = np.int64(left) - start


@parallel
def _sort_blocks(store: RowStore, rows: RowIds, slot: int, blocks: int) -> None:
    for block in prange(blocks):
        _sort_block(store, rows, slot, signed(block), blocks)


@helper
def partition_rows(store: RowStore, start: int, end: int, slot: int) -> int:
    """Reorder a leaf's rows by `store.bin_sides`, left ones first. Returns how many those are."""
    rows = store.order[start:end]
    blocks = block_count(len(rows) // 4, store.threads)
    if blocks > 1:
        _sort_blocks(store, rows, slot, blocks)
    else:
        _sort_block(store, rows, slot, 0, blocks)
    filled = left_rows = 0
    for side in range(2):
        left_rows = filled
        for block in range(blocks):
            first, last = block_bounds(len(rows), block, blocks)
            count = last - first - store.block_lefts[block] if side else store.block_lefts[block]
            source, target = store.spare[side][first:], rows[filled:]
            for at in range(count):
                target[at] = source[at]
            filled += count
    return left_rows
