"""The half of histogram growing that touches rows: adding them up, and moving them to children.

Gradients and hessians are held as 64-bit fixed-point integers. Integer sums are exact, so a
histogram is the same however its rows are shared among threads, chunks or machines, a sibling
found by subtraction has no rounding error, and an empty bin is exactly zero.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.data.binned_rows import BinnedRows
from engine.data.binning import LISTED, MAX_BINS, WIDE, Binning, histogram_size
from engine.native.arrays import Bytes, Floats, Ints, Record, RowIds, signed
from engine.native.intrinsics import (
    PREFETCH_DISTANCE,
    add_pair,
    as_pairs,
    fetch_and_increment,
    prefetch,
)
from engine.native.jit import helper, inline
from engine.native.threads import block_bounds, block_count, in_blocks

# Threads take tiles in turn, so that one on a slower core does not hold up the others.
_TILE_ROWS, _ROOT_TILE_ROWS = 512, 4096
_LINE_WORDS = 16  # of 32 bits, in a cache line
_NUMBER, _LOAD, _ADD, _COMBINE, _SORT, _RETURN, _STEP = range(7)


class GradientScale(NamedTuple):
    """What 1 stands for in a fixed-point sum."""

    gradient: float
    hessian: float


class RowStore(NamedTuple):
    by_row: Bytes
    by_column: Bytes
    first_bins: RowIds
    wide: RowIds
    list_starts: Ints
    list_bins: RowIds
    bin_starts: Ints
    bin_rows: RowIds
    histograms: Ints  # (slots, bins, 2), and then one for each thread but the first
    order: RowIds  # a leaf's rows are one slice of this
    spare: RowIds  # the rows during a partition
    bin_sides: Bytes  # each byte's or bin's child in the split being made
    marks: Bytes  # stands in for `by_column` when the split's column has no slot
    block_sums: Ints
    tickets: Ints  # counts the tiles that have been taken
    threads: int
    gradients: Floats = np.zeros((0, 2))  # by row, with the hessians
    pairs: Ints = np.zeros((0, 2), np.int64)  # the same memory, turned to fixed point
    scores: Floats = np.zeros(0)

    def at_work(self, gradients: Floats, scores: Floats, threads: int) -> "RowStore":
        pairs = gradients.view(np.int64)
        return self._replace(gradients=gradients, pairs=pairs, scores=scores, threads=threads)


def new_row_store(
    binned: BinnedRows, order: RowIds, slots: int, binning: Binning, threads: int
) -> RowStore:
    rows, bins = len(order), histogram_size(binning)
    return RowStore(
        *binned[:-1],
        np.empty((slots + threads - 1, bins, 2), np.int64),
        order,
        np.empty(rows, np.uint32),
        np.zeros(max(MAX_BINS, binning.columns["value_bins"].max()) + 1, np.uint8),
        np.empty(rows, np.uint8),
        np.zeros((threads, 2), np.int64),
        np.zeros(1, np.int64),
        threads,
    )


def gradient_scale_for(largest_gradient: float, largest_hessian: float, rows: int) -> GradientScale:
    """The finest powers of two at which no sum of `rows` values can overflow."""
    bounds = (max(largest * rows, 1e-250) for largest in (largest_gradient, largest_hessian))
    return GradientScale(*(math.ldexp(1.0, math.frexp(bound)[1] - 61) for bound in bounds))


@inline
def _load(
    store: RowStore, rows: RowIds, per_gradient: float, per_hessian: float, sums: Ints
) -> None:
    floats, pairs, gradients, hessians = as_pairs(store.gradients), as_pairs(store.pairs), 0, 0
    for row in rows:
        gradient = int(floats[row, 0] * per_gradient)
        # At least one unit, so that a bin with rows is never taken for empty.
        hessian = max(int(floats[row, 1] * per_hessian), 1)
        pairs[row, 0], pairs[row, 1] = gradient, hessian
        gradients, hessians = gradients + gradient, hessians + hessian
    sums[0], sums[1] = gradients, hessians


@inline
def _add_by_column(
    columns: Bytes, first_bins: RowIds, pairs: Ints, start: int, end: int, histogram: Ints
) -> None:
    """For rows that lie in order. Four columns at a time keep their bins in the nearest cache."""
    rows = range(np.uint64(start), np.uint64(end))
    for at in range(0, len(columns) - 3, 4):
        a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        first, second = histogram[first_bins[at] :], histogram[first_bins[at + 1] :]
        third, fourth = histogram[first_bins[at + 2] :], histogram[first_bins[at + 3] :]
        for row in rows:
            gradient, hessian = pairs[row, 0], pairs[row, 1]
            bins = a[row], b[row], c[row], d[row]
            add_pair(first, bins[0], gradient, hessian)
            add_pair(second, bins[1], gradient, hessian)
            add_pair(third, bins[2], gradient, hessian)
            add_pair(fourth, bins[3], gradient, hessian)
    for at in range(len(columns) // 4 * 4, len(columns)):
        for row in rows:
            add_pair(histogram, first_bins[at] + columns[at, row], pairs[row, 0], pairs[row, 1])


@inline
def _add_by_row(
    by_row: Bytes, first_bins: RowIds, pairs: Ints, rows: RowIds, count: int, histogram: Ints
) -> None:
    """Four rows at a time: their loads overlap, and they share the walk along the columns."""
    for group in range(count // 4):
        at = 4 * group
        for turn in range(4):
            ahead = rows[np.uint64(min(at + PREFETCH_DISTANCE + turn, len(rows) - 1))]
            prefetch(by_row, (ahead, 0))
            prefetch(by_row, (ahead, len(first_bins) - 1))
            prefetch(pairs, (ahead, 0))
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
    for row in rows[count // 4 * 4 : count]:
        for column in range(len(first_bins)):
            place = first_bins[column] + by_row[row, column]
            add_pair(histogram, place, pairs[row, 0], pairs[row, 1])


@inline
def _add(store: RowStore, start: int, end: int, is_root: bool, histogram: Ints) -> None:
    pairs, order = as_pairs(store.pairs), store.order
    if is_root:
        _add_by_column(store.by_column, store.first_bins, pairs, start, end, histogram)
    elif len(store.first_bins):
        _add_by_row(store.by_row, store.first_bins, pairs, order[start:], end - start, histogram)
    for column in range(len(store.wide)):
        for row in order[start:end]:
            add_pair(histogram, store.wide[column, row], pairs[row, 0], pairs[row, 1])
    for at in range(start, end if len(store.list_starts) else 0):
        prefetch(store.list_starts, (order[min(at + PREFETCH_DISTANCE, end - 1)],))
        ahead = order[min(at + PREFETCH_DISTANCE // 2, end - 1)]
        prefetch(pairs, (ahead, 0))
        for place in range(store.list_starts[ahead], store.list_starts[ahead + 1], _LINE_WORDS):
            prefetch(store.list_bins, (place,))
        row = order[at]
        gradient, hessian = pairs[row, 0], pairs[row, 1]
        for place in store.list_bins[store.list_starts[row] : store.list_starts[row + 1]]:
            add_pair(histogram, place, gradient, hessian)


@inline
def _add_tiles(store: RowStore, start: int, end: int, histogram: Ints) -> None:
    histogram, is_root = as_pairs(histogram), end - start == len(store.order)
    for at in range(len(histogram)):
        histogram[at, 0] = histogram[at, 1] = 0
    size = _ROOT_TILE_ROWS if is_root else _TILE_ROWS
    first = start + size * fetch_and_increment(store.tickets)
    while first < end:
        _add(store, first, min(first + size, end), is_root, histogram)
        first = start + size * fetch_and_increment(store.tickets)


@inline
def _combine(histogram: Ints, other: Ints, subtracts: bool) -> None:
    for at in range(len(histogram)):
        for part in range(2):
            histogram[at, part] += -other[at, part] if subtracts else other[at, part]


@inline
def _sort(store: RowStore, start: int, end: int, slot: int) -> int:
    """Left rows fill `spare` from the start, and right ones from the end. Counts the left ones."""
    cells = store.by_column[slot] if slot >= 0 else store.marks
    left, right = np.uint64(start), np.uint64(end - 1)
    for row in store.order[start:end]:
        goes_right = np.uint64(store.bin_sides[cells[row]])
        store.spare[left] = store.spare[right] = row  # the wrong one is overwritten: no branch
        left, right = left + (goes_right ^ np.uint64(1)), right - goes_right
    return signed(left) - start


@inline
def _return(store: RowStore, start: int, end: int, block: int, first: int, middle: int) -> None:
    """Put a sorted block back into the order, where the two sides begin at `first` and `middle`."""
    earlier_lefts, lefts = _total(store, block, signed(0)), store.block_sums[block, 0]
    rows, left = store.spare[start:end], store.order[first + earlier_lefts :]
    right = store.order[middle + (start - first - earlier_lefts) :]
    for at in range(lefts):
        left[at] = rows[at]
    for at in range(len(rows) - lefts):
        right[at] = rows[np.uint64(len(rows) - 1 - at)]


@inline
def _total(store: RowStore, blocks: int, part: int) -> int:
    total = 0
    for block in range(blocks):
        total += store.block_sums[block, part]
    return total


class _Chore(NamedTuple):
    """Work that threads can share: on a slice of the row order, or of a histogram's bins."""

    kind: int
    start: int
    end: int
    slot: int  # of the histogram to fill, or of the bins to sort by
    other: int  # the slot of a histogram to combine with it, or where the right rows are to begin
    amount: float  # to add to the scores, or to scale the gradients or that histogram by
    hessian_scale: float


@in_blocks
def _do_blocks(block: int, blocks: int, store: RowStore, chore: _Chore) -> None:
    low, high = block_bounds(chore.end - chore.start, block, blocks)
    start, end, sums = chore.start + low, chore.start + high, store.block_sums[block]
    if chore.kind == _NUMBER:
        for at in range(np.uint64(start), np.uint64(end)):
            store.order[at] = at
    elif chore.kind == _LOAD:
        _load(store, store.order[start:end], chore.amount, chore.hessian_scale, sums)
    elif chore.kind == _ADD:
        _add_tiles(store, chore.start, chore.end, store.histograms[-block if block else chore.slot])
    elif chore.kind == _COMBINE:
        own, other = store.histograms[chore.slot], store.histograms[chore.other]
        _combine(as_pairs(own)[start:end], as_pairs(other)[start:end], chore.amount < 0)
    elif chore.kind == _SORT:
        sums[0] = _sort(store, start, end, chore.slot)
    elif chore.kind == _RETURN:
        _return(store, start, end, block, chore.start, chore.other)
    else:
        for row in store.order[start:end]:
            store.scores[row] += chore.amount


@helper
def _do(store: RowStore, chore: _Chore) -> int:
    """Returns the number of blocks in which it was done."""
    blocks = block_count(chore.end - chore.start, store.threads)
    _do_blocks(blocks, store, chore)
    return blocks


@inline
def number_rows(store: RowStore) -> None:
    """Put all the rows in their own order."""
    _do(store, _Chore(_NUMBER, 0, len(store.order), 0, 0, 0.0, 0.0))


@inline
def load_rows(store: RowStore, count: int, units: GradientScale) -> tuple[int, int]:
    """Turn the first rows of the order to fixed point. Returns their sums."""
    scales = 1 / units.gradient, 1 / units.hessian
    blocks = _do(store, _Chore(_LOAD, 0, count, 0, 0, *scales))
    return _total(store, blocks, signed(0)), _total(store, blocks, signed(1))


@inline
def add_histogram(store: RowStore, slot: int, other: int, sign: float) -> None:
    _do(store, _Chore(_COMBINE, 0, store.histograms.shape[1], slot, other, sign, 0.0))


@inline
def build_histogram(store: RowStore, start: int, end: int, slot: int) -> None:
    store.tickets[0] = 0
    for block in range(1, _do(store, _Chore(_ADD, start, end, slot, 0, 0.0, 0.0))):
        add_histogram(store, slot, -block, 1.0)


@inline
def take_step(store: RowStore, start: int, end: int, step: float) -> None:
    _do(store, _Chore(_STEP, start, end, 0, 0, step, 0.0))


@helper
def read_sides(
    store: RowStore, rows: RowIds, column: Record, split: Record, left_bins: RowIds
) -> None:
    """Prepare a partition by a split's `position` and `gap_side`.

    That many bins go left: of a number the lowest, and of a category the first of `left_bins`.
    """
    offset = column.first_bin - store.first_bins[column.slot] if column.slot >= 0 else 0
    sides = store.bin_sides[offset:]
    for number in range(column.value_bins):
        sides[number] = column.levels > 0 or number >= split.position
    for place in range(split.position if column.levels else 0):
        sides[left_bins[place]] = 0
    sides[column.value_bins] = split.missing_side
    # The bytes of the other columns in a bundle mean that this one is zero.
    for byte in range(MAX_BINS):
        if not 0 <= byte - offset <= column.value_bins:
            store.bin_sides[byte] = sides[column.zero_bin]
    if column.slot == WIDE:
        for row in rows:
            store.marks[row] = sides[store.wide[column.wide_slot, row] - column.first_bin]
        sides[0], sides[1] = 0, 1
    elif column.slot == LISTED:
        for row in rows:
            store.marks[row] = column.zero_bin
        for number in range(column.value_bins + 1):
            place = column.first_bin + number
            for row in store.bin_rows[store.bin_starts[place] : store.bin_starts[place + 1]]:
                store.marks[row] = number


@inline
def partition_rows(store: RowStore, start: int, end: int, slot: int) -> int:
    """Reorder a leaf's rows by `bin_sides`, left ones first. Returns how many those are."""
    blocks = _do(store, _Chore(_SORT, start, end, slot, 0, 0.0, 0.0))
    lefts = _total(store, blocks, signed(0))
    _do(store, _Chore(_RETURN, start, end, 0, start + lefts, 0.0, 0.0))
    return lefts
