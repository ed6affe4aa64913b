"""The half of histogram growing that touches rows: adding them up, and moving them to children.

Gradients and hessians are held as 64-bit fixed-point integers. Integer sums are exact, so a
histogram is the same however its rows are shared among threads, chunks or machines, a sibling
found by subtraction has no rounding error, and an empty bin is exactly zero.

Every operation is a `_Task` that goes through one threaded function, so that it is compiled once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from engine.data.binned_rows import BinnedRows
from engine.data.binning import MAX_BINS, SPARSE, WIDE, Binning, histogram_size
from engine.native.arrays import Bytes, Floats, Ints, Record, RowIds, signed
from engine.native.intrinsics import (
    PREFETCH_DISTANCE,
    add_pair,
    as_pairs,
    atomic_add,
    flattened,
    prefetch,
)
from engine.native.jit import helper, inline
from engine.native.threads import block_bounds, block_count, in_blocks

# Threads take tiles of rows in turn, so that one on a slower core does not hold up the others.
_TILE_ROWS, _ROOT_TILE_ROWS = 512, 4096
_CACHE_LINE_WORDS = 16  # of 32 bits
_RESET_ORDER, _QUANTIZE, _BUILD, _COMBINE, _PARTITION, _MERGE, _ADD_STEP = range(7)


class GradientScale(NamedTuple):
    """The real values that 1 stands for in a fixed-point gradient and hessian."""

    gradient: float
    hessian: float


class RowStore(NamedTuple):
    """The binned rows, with their current order, gradients, scores and histograms."""

    # As in `BinnedRows`.
    by_row: Bytes
    by_column: Bytes
    first_bins: RowIds
    wide: RowIds
    sparse_starts: Ints
    sparse_bins: RowIds
    bin_starts: Ints
    bin_rows: RowIds
    # Buffers.
    histograms: Ints  # (slots, bins, 2), and then one for each thread but the first
    order: RowIds  # a leaf's rows are one slice of this
    spare: RowIds  # holds the rows during a partition
    bin_sides: Bytes  # each byte's or bin's child in the split being made
    marks: Bytes  # by row: stands in for `by_column` when the split's column has no byte
    block_sums: Ints  # (threads, 2): what each thread has counted
    next_tile: Ints  # counts the tiles that have been taken
    # For the current tree.
    threads: int
    gradients: Floats = np.zeros((0, 2))  # by row, with the hessians
    pairs: Ints = np.zeros((0, 2), np.int64)  # the same memory, turned to fixed point
    scores: Floats = np.zeros(0)

    def for_tree(self, gradients: Floats, scores: Floats, threads: int) -> "RowStore":
        """Return the store with one tree's gradients, and the scores that it will add to."""
        pairs = gradients.view(np.int64)
        return self._replace(gradients=gradients, pairs=pairs, scores=scores, threads=threads)


def new_row_store(
    binned: BinnedRows,
    order: RowIds,
    slots: int,
    binning: Binning,
    threads: int,
    allocate: Callable[[str, tuple[int, ...], Any], Any] = lambda _, *kind: np.empty(*kind),
) -> RowStore:
    """Return a store for these rows, with room for `slots` histograms.

    `allocate` gives each large buffer, from its name, shape and dtype.
    """
    rows, bins = len(order), histogram_size(binning)
    return RowStore(
        *binned[:-1],
        allocate("histograms", (slots + threads - 1, bins, 2), np.int64),
        order,
        allocate("spare", (rows,), np.uint32),
        np.zeros(max(MAX_BINS, binning.columns["value_bins"].max()) + 1, np.uint8),
        allocate("marks", (rows,), np.uint8),
        np.zeros((threads, 2), np.int64),
        np.zeros(1, np.int64),
        threads,
    )


def gradient_scale_for(largest_gradient: float, largest_hessian: float, rows: int) -> GradientScale:
    """Return the finest powers of two at which no sum of `rows` values can overflow."""
    bounds = (max(largest * rows, 1e-250) for largest in (largest_gradient, largest_hessian))
    return GradientScale(*(math.ldexp(1.0, math.frexp(bound)[1] - 61) for bound in bounds))


@inline
def _quantize(
    store: RowStore, rows: RowIds, gradient_factor: float, hessian_factor: float, sums: Ints
) -> None:
    """Turn these rows' gradients and hessians to fixed point, and write their totals to `sums`."""
    floats, pairs = as_pairs(store.gradients), as_pairs(store.pairs)
    total_gradient = total_hessian = 0
    for row in rows:
        gradient = int(floats[row, 0] * gradient_factor)
        # At least one unit, so that a bin with rows is never taken for empty.
        hessian = max(int(floats[row, 1] * hessian_factor), 1)
        pairs[row, 0], pairs[row, 1] = gradient, hessian
        total_gradient += gradient
        total_hessian += hessian
    sums[0], sums[1] = total_gradient, total_hessian


@inline
def _add_by_column(
    columns: Bytes, first_bins: RowIds, pairs: Ints, start: int, end: int, histogram: Ints
) -> None:
    """Add up consecutive rows. Four columns at a time keep their bins in the nearest cache."""
    rows = range(np.uint64(start), np.uint64(end))
    for slot in range(0, len(columns) - 3, 4):
        a, b, c, d = columns[slot], columns[slot + 1], columns[slot + 2], columns[slot + 3]
        first, second = histogram[first_bins[slot] :], histogram[first_bins[slot + 1] :]
        third, fourth = histogram[first_bins[slot + 2] :], histogram[first_bins[slot + 3] :]
        for row in rows:
            gradient, hessian = pairs[row, 0], pairs[row, 1]
            bins = a[row], b[row], c[row], d[row]
            add_pair(first, bins[0], gradient, hessian)
            add_pair(second, bins[1], gradient, hessian)
            add_pair(third, bins[2], gradient, hessian)
            add_pair(fourth, bins[3], gradient, hessian)
    for slot in range(len(columns) // 4 * 4, len(columns)):
        for row in rows:
            add_pair(histogram, first_bins[slot] + columns[slot, row], pairs[row, 0], pairs[row, 1])


@inline
def _add_by_row(
    by_row: Bytes, first_bins: RowIds, pairs: Ints, rows: RowIds, count: int, histogram: Ints
) -> None:
    """Add up the first `count` of some scattered rows.

    Four rows go together, so that their loads overlap and they share the walk along the columns.
    """
    for group in range(count // 4):
        index = 4 * group
        for lane in range(4):
            ahead = rows[np.uint64(min(index + PREFETCH_DISTANCE + lane, len(rows) - 1))]
            prefetch(by_row, (ahead, 0))
            prefetch(by_row, (ahead, len(first_bins) - 1))
            prefetch(pairs, (ahead, 0))
        a, b, c, d = rows[index], rows[index + 1], rows[index + 2], rows[index + 3]
        gradients = pairs[a, 0], pairs[b, 0], pairs[c, 0], pairs[d, 0]
        hessians = pairs[a, 1], pairs[b, 1], pairs[c, 1], pairs[d, 1]
        for slot in range(len(first_bins)):
            first = first_bins[slot]
            bins = by_row[a, slot], by_row[b, slot], by_row[c, slot], by_row[d, slot]
            add_pair(histogram, first + bins[0], gradients[0], hessians[0])
            add_pair(histogram, first + bins[1], gradients[1], hessians[1])
            add_pair(histogram, first + bins[2], gradients[2], hessians[2])
            add_pair(histogram, first + bins[3], gradients[3], hessians[3])
    for row in rows[count // 4 * 4 : count]:
        for slot in range(len(first_bins)):
            add_pair(histogram, first_bins[slot] + by_row[row, slot], pairs[row, 0], pairs[row, 1])


@inline
def _add_tile(store: RowStore, start: int, end: int, is_root: bool, histogram: Ints) -> None:
    """Add up a slice of the row order: its bytes, its wide categories and its sparse entries."""
    pairs, order = as_pairs(store.pairs), store.order
    if is_root and len(store.by_column):
        _add_by_column(store.by_column, store.first_bins, pairs, start, end, histogram)
    elif len(store.first_bins):
        _add_by_row(store.by_row, store.first_bins, pairs, order[start:], end - start, histogram)
    for column in range(len(store.wide)):
        for row in order[start:end]:
            add_pair(histogram, store.wide[column, row], pairs[row, 0], pairs[row, 1])
    starts = store.sparse_starts
    for index in range(start, end if len(starts) else 0):
        prefetch(starts, (order[min(index + PREFETCH_DISTANCE, end - 1)],))
        ahead = order[min(index + PREFETCH_DISTANCE // 2, end - 1)]
        prefetch(pairs, (ahead, 0))
        for entry in range(starts[ahead], starts[ahead + 1], _CACHE_LINE_WORDS):
            prefetch(store.sparse_bins, (entry,))
        row = order[index]
        gradient, hessian = pairs[row, 0], pairs[row, 1]
        for bin_index in store.sparse_bins[starts[row] : starts[row + 1]]:
            add_pair(histogram, bin_index, gradient, hessian)


@inline
def _add_tiles(store: RowStore, start: int, end: int, histogram: Ints) -> None:
    """Clear one thread's histogram, and add tiles to it until the slice has none left."""
    histogram, is_root = as_pairs(histogram), end - start == len(store.order)
    for index in range(len(histogram)):
        histogram[index, 0] = histogram[index, 1] = 0
    size = _ROOT_TILE_ROWS if is_root else _TILE_ROWS
    first = start + size * atomic_add(store.next_tile, 0, 1)
    while first < end:
        _add_tile(store, first, min(first + size, end), is_root, histogram)
        first = start + size * atomic_add(store.next_tile, 0, 1)


@inline
def _combine(histogram: Ints, other: Ints, subtracts: bool) -> None:
    # One loop each, over plain runs of numbers, is what the compiler vectorises.
    numbers, others = flattened(histogram), flattened(other)
    for index in range(len(numbers) if subtracts else 0):
        numbers[index] -= others[index]
    for index in range(0 if subtracts else len(numbers)):
        numbers[index] += others[index]


@inline
def _partition_block(store: RowStore, start: int, end: int, slot: int) -> int:
    """Copy left rows to the start of the block in `spare`, and right ones backwards from its end.

    Return the number of left rows.
    """
    if slot >= 0 and not len(store.by_column):
        return _partition_by(store, start, end, store.by_row[:, slot], True)
    return _partition_by(
        store, start, end, store.by_column[slot] if slot >= 0 else store.marks, False
    )


@inline
def _partition_by(store: RowStore, start: int, end: int, cells: Bytes, are_far_apart: bool) -> int:
    rows, lefts = store.order[start:end], np.uint64(0)
    spare, last = store.spare[start:end], np.uint64(len(rows) - 1)
    right = last
    for index in range(np.uint64(len(rows))):
        if are_far_apart:
            prefetch(cells, (rows[min(index + np.uint64(4 * PREFETCH_DISTANCE), last)],))
        # The wrong one of the two is overwritten later, which needs no branch.
        row = rows[index]
        side = np.uint64(store.bin_sides[cells[row]])
        spare[lefts] = spare[right] = row
        lefts, right = lefts + np.uint64(1) - side, right - side
    return signed(lefts)


@inline
def _merge_block(
    store: RowStore, start: int, end: int, block: int, first: int, middle: int
) -> None:
    """Copy a partitioned block back to the order, where the sides begin at `first` and `middle`."""
    earlier_lefts, lefts = _sum_of_blocks(store, block, signed(0)), store.block_sums[block, 0]
    rows = store.spare[start:end]
    left = store.order[first + earlier_lefts :]
    right = store.order[middle + (start - first - earlier_lefts) :]
    for index in range(lefts):
        left[index] = rows[index]
    for index in range(len(rows) - lefts):
        right[index] = rows[np.uint64(len(rows) - 1 - index)]


@inline
def _sum_of_blocks(store: RowStore, blocks: int, part: int) -> int:
    total = 0
    for block in range(blocks):
        total += store.block_sums[block, part]
    return total


class _Task(NamedTuple):
    """Work that threads can share: on a slice of the row order, or of a histogram's bins."""

    kind: int
    start: int
    end: int
    slot: int  # of the histogram to fill, or of the byte to partition by
    other: int  # the slot of a histogram to combine with it, or where the right rows are to begin
    amount: float  # to add to the scores, or to multiply the gradients or that histogram by
    hessian_factor: float


@in_blocks
def _run_blocks(block: int, blocks: int, store: RowStore, task: _Task) -> None:
    """Do one thread's share of a task."""
    low, high = block_bounds(task.end - task.start, block, blocks)
    start, end, sums = task.start + low, task.start + high, store.block_sums[block]
    if task.kind == _RESET_ORDER:
        for row in range(np.uint64(start), np.uint64(end)):
            store.order[row] = row
    elif task.kind == _QUANTIZE:
        _quantize(store, store.order[start:end], task.amount, task.hessian_factor, sums)
    elif task.kind == _BUILD:
        _add_tiles(store, task.start, task.end, store.histograms[-block if block else task.slot])
    elif task.kind == _COMBINE:
        histogram, other = store.histograms[task.slot], store.histograms[task.other]
        _combine(as_pairs(histogram)[start:end], as_pairs(other)[start:end], task.amount < 0)
    elif task.kind == _PARTITION:
        sums[0] = _partition_block(store, start, end, task.slot)
    elif task.kind == _MERGE:
        _merge_block(store, start, end, block, task.start, task.other)
    else:
        for row in store.order[start:end]:
            store.scores[row] += task.amount


@helper
def _run(store: RowStore, task: _Task) -> int:
    """Do a task on as many threads as it is worth, and return their number."""
    blocks = block_count(task.end - task.start, store.threads)
    _run_blocks(blocks, store, task)
    return blocks


@inline
def reset_row_order(store: RowStore) -> None:
    """Put all the rows in their original order."""
    _run(store, _Task(_RESET_ORDER, 0, len(store.order), 0, 0, 0.0, 0.0))


@inline
def quantize_gradients(store: RowStore, count: int, scale: GradientScale) -> tuple[int, int]:
    """Turn the first `count` rows of the order to fixed point, and return their sums."""
    factors = 1 / scale.gradient, 1 / scale.hessian
    blocks = _run(store, _Task(_QUANTIZE, 0, count, 0, 0, *factors))
    return _sum_of_blocks(store, blocks, signed(0)), _sum_of_blocks(store, blocks, signed(1))


@inline
def add_histogram(store: RowStore, slot: int, other: int, sign: float) -> None:
    """Add the histogram in `other` to that in `slot`, or subtract it if `sign` is negative."""
    _run(store, _Task(_COMBINE, 0, store.histograms.shape[1], slot, other, sign, 0.0))


@inline
def build_histogram(store: RowStore, start: int, end: int, slot: int) -> None:
    """Add up a slice of the row order into the histogram in `slot`."""
    store.next_tile[0] = 0
    for block in range(1, _run(store, _Task(_BUILD, start, end, slot, 0, 0.0, 0.0))):
        add_histogram(store, slot, -block, 1.0)


@inline
def add_to_scores(store: RowStore, start: int, end: int, step: float) -> None:
    """Add a leaf's step to the scores of a slice of the row order."""
    _run(store, _Task(_ADD_STEP, start, end, 0, 0, step, 0.0))


@helper
def prepare_partition(
    store: RowStore, rows: RowIds, column: Record, split: Record, left_bins: RowIds
) -> None:
    """Fill `bin_sides`, and `marks` if the column has no byte, for `partition_rows`.

    `split.position` bins go left: of a number the lowest, and of a category the first `left_bins`.
    """
    offset = column.first_bin - store.first_bins[column.slot] if column.slot >= 0 else 0
    sides = store.bin_sides[offset:]
    for number in range(column.value_bins):
        sides[number] = column.levels > 0 or number >= split.position
    for position in range(split.position if column.levels else 0):
        sides[left_bins[position]] = 0
    sides[column.value_bins] = split.missing_side
    # The bytes of the other columns in a bundle mean that this one is zero.
    for byte in range(MAX_BINS):
        if not 0 <= byte - offset <= column.value_bins:
            store.bin_sides[byte] = sides[column.zero_bin]
    if column.slot == WIDE:
        for row in rows:
            store.marks[row] = sides[store.wide[column.wide_slot, row] - column.first_bin]
        sides[0], sides[1] = 0, 1
    elif column.slot == SPARSE:
        for row in rows:
            store.marks[row] = column.zero_bin
        for number in range(column.value_bins + 1):
            index = column.first_bin + number
            for row in store.bin_rows[store.bin_starts[index] : store.bin_starts[index + 1]]:
                store.marks[row] = number


@inline
def partition_rows(store: RowStore, start: int, end: int, slot: int) -> int:
    """Reorder a leaf's rows by `bin_sides`, left ones first, and return how many those are."""
    blocks = _run(store, _Task(_PARTITION, start, end, slot, 0, 0.0, 0.0))
    lefts = _sum_of_blocks(store, blocks, signed(0))
    _run(store, _Task(_MERGE, start, end, 0, start + lefts, 0.0, 0.0))
    return lefts
