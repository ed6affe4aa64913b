"""Finding a leaf's best split: threads score its columns, and the winner is searched again in full.

The search reads only histograms. With the exact method, a column's histogram is gathered from the
leaf's sorted rows just before it is read.
"""

import numpy as np

from engine.data.binning import SORTED
from engine.grow import tree_builder
from engine.grow.histogram import presorted
from engine.grow.histogram.categorical_splits import best_level_subset
from engine.grow.histogram.gain import BinSplit, beats, node_score
from engine.grow.histogram.nodes import release_slot, totals_of
from engine.grow.histogram.numeric_splits import ScanBuffers, best_cut, best_score_of_few_bins
from engine.grow.histogram.state import HistogramState
from engine.grow.tree_builder import TIE
from engine.native.arrays import Ints, Record, signed
from engine.native.intrinsics import as_pairs
from engine.native.jit import helper, inline, slicer
from engine.native.keyed_random import derive_key, shuffle_step
from engine.native.threads import block_bounds, block_count, in_blocks
from engine.tree.structure import StopReason

_FEW_BINS = 12


@helper
def evaluate_leaf(state: HistogramState, node: int, threads: int) -> None:
    """Queue a leaf with its best split, or record why it has none."""
    buffers, settings, rules = state.buffers, state.settings, state.settings.split
    record, sums = state.builder.records[node], buffers.sums[node]
    totals = totals_of(record, sums, state.scale, 0)
    parent_score = node_score(sums.gradient, sums.hessian, totals, rules.l1, rules.l2)
    has_enough_rows = record.end - record.start >= 2 * rules.min_rows
    best_score, best_column = -np.inf, 0
    if has_enough_rows:
        _draw_columns(state, record)
        _score_columns(block_count(state.pool.shape[1], threads), state, node, parent_score)
        for index in range(len(buffers.scores)):
            if beats(buffers.scores[index], best_score):
                best_score, best_column = buffers.scores[index], index

    if best_score - parent_score > settings.min_gain + TIE * abs(best_score):
        record.gain = best_score - parent_score
        split = _search_column(state, node, best_column, signed(-1))
        _record_split(state, node, best_column, split)
        tree_builder.queue_leaf(state.builder, node, settings.best_first)
    elif best_score > -np.inf:
        record.stop = StopReason.SMALL_GAIN.value
    elif has_enough_rows and _has_identical_rows(state, node):
        record.stop = StopReason.IDENTICAL_ROWS.value
    elif rules.min_rows > 1:
        record.stop = StopReason.LEAF_SIZE.value
    else:
        record.stop = StopReason.LEAF_WEIGHT.value
    # An open leaf also gives up its histogram if the next split could lack two free slots.
    if record.stop or buffers.free_slots[0] < 2:
        release_slot(buffers, node)


@inline
def _draw_columns(state: HistogramState, record: Record) -> None:
    """Mark the columns that a node may use: drawn for the tree, then the level, then the node.

    The draws for the tree and the level are not stored, but repeated from their keys.
    """
    columns, is_drawn = state.buffers.column_order, state.buffers.is_drawn
    counts = state.settings.columns
    if counts[2] >= len(columns):
        return
    for column in range(len(columns)):
        columns[column], is_drawn[column] = column, 0
    tree_key = state.builder.records[0].key
    keys = derive_key(tree_key, -2), derive_key(tree_key, -3 - record.depth), record.key
    remaining = len(columns)
    for stage in range(3):
        for step in range(counts[stage]):
            shuffle_step(columns[:remaining], keys[stage], step)
        remaining = counts[stage]
    for column in columns[:remaining]:
        is_drawn[column] = 1


@slicer
def _column_histogram(state: HistogramState, node: int, index: int) -> Ints:
    """Return one column's bins in a node, with the bin of missing values last."""
    column = state.binning.columns[index]
    if column.slot == SORTED:
        value_bins = presorted.gather_bins(state.exact, state.builder.records[node], index)
        return state.exact.bins[: value_bins + 1]
    return state.pool[state.buffers.sums[node].slot][column.first_bin :][: column.value_bins + 1]


@helper
def _search_column(state: HistogramState, node: int, index: int, block: int) -> BinSplit:
    """Return one column's best split.

    A thread passes the number of its `block`, and only the result's score is then valid. With -1
    the cut is located too, and every field is valid.
    """
    buffers, column, rules = state.buffers, state.binning.columns[index], state.settings.split
    bins = as_pairs(_column_histogram(state, node, index))
    record, direction = state.builder.records[node], buffers.directions[index]
    totals = totals_of(record, buffers.sums[node], state.scale, direction)
    if column.levels:
        left_bins = buffers.left_bins[node]
        return best_level_subset(bins, totals, rules, buffers.heap, buffers.level_order, left_bins)
    missing_left_first = (
        not column.has_missing if column.slot == SORTED else rules.missing_left_first
    )
    scans = buffers.scans
    scan = ScanBuffers(scans.gradients[block], scans.hessians[block], scans.scores[block])
    return best_cut(bins, totals, rules, missing_left_first, scan, block < 0)


@inline
def _is_dropped(state: HistogramState, node: int, index: int) -> bool:
    """Tell whether a column is skipped here because it offered an ancestor no gain."""
    parent, drops = state.builder.records[node].parent, state.settings.split.drops_columns
    return drops and node > 0 and state.buffers.dropped[parent, index] > 0


@in_blocks
def _score_columns(
    block: int, blocks: int, state: HistogramState, node: int, parent_score: float
) -> None:
    """Write the best score of each of one thread's columns to `buffers.scores`."""
    buffers, columns, rules = state.buffers, state.binning.columns, state.settings.split
    totals = totals_of(state.builder.records[node], buffers.sums[node], state.scale, 0)
    histogram = as_pairs(state.pool[buffers.sums[node].slot])
    first, end = block_bounds(len(columns), block, blocks)
    for index in range(np.uint64(first), np.uint64(end if block else len(columns))):
        # Categories and sorted columns have one set of buffers, so the first thread takes them all.
        column, score = columns[index], -np.inf
        is_binned_number = not column.levels and column.slot != SORTED
        if not (signed(index) < end if is_binned_number else block == 0):
            continue
        is_dropped = _is_dropped(state, node, index)
        missing_bin = column.first_bin + column.value_bins
        if buffers.is_drawn[index] and not is_dropped:
            is_simple = (
                is_binned_number
                and column.value_bins <= _FEW_BINS
                and not histogram[missing_bin, 1]
            )
            if is_simple and not buffers.directions[index]:
                score = best_score_of_few_bins(
                    histogram, column.first_bin, missing_bin, totals, rules
                )
            else:
                score = _search_column(state, node, signed(index), block).score
            is_dropped = score - parent_score <= state.settings.min_gain
        buffers.scores[index] = score
        if rules.drops_columns:
            buffers.dropped[node, index] = is_dropped


@inline
def _has_identical_rows(state: HistogramState, node: int) -> bool:
    """Tell whether some columns were tried, and each has all the node's rows in one bin."""
    most_filled = 0
    for index in range(len(state.buffers.scores)):
        if (
            most_filled < 2
            and state.buffers.is_drawn[index]
            and not _is_dropped(state, node, index)
        ):
            bins, filled = _column_histogram(state, node, index), 0
            for number in range(len(bins)):
                filled += bins[number, 1] > 0
            most_filled = max(most_filled, filled)
    return most_filled == 1


@inline
def _record_split(state: HistogramState, node: int, index: int, split: BinSplit) -> None:
    """Store a leaf's best split, to be made when the leaf leaves the queue."""
    record, sums = state.builder.records[node], state.buffers.sums[node]
    record.column, record.position, record.missing_side = index, split.position, split.missing_side
    sums.left_gradient, sums.left_hessian = split.left_gradient, split.left_hessian
    sums.child_l2 = split.l2
    column = state.binning.columns[index]
    if column.slot == SORTED:
        record.threshold = presorted.threshold(state.exact, record, column.in_float32)
