"""The exact grower: best first, on columns sorted once.

The order of splits does not change an unlimited tree, and growing best first makes "the tree
after k splits" the same as `max_leaf_nodes = k + 1`.
"""

from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.ranking import GAP_RANK, rank_of, row_of
from engine.grow import sapling as growing
from engine.grow.exact_search import (
    Cut,
    LeafLimits,
    Scratch,
    best_subset,
    best_threshold,
    new_scratch,
)
from engine.grow.impurity import SQUARED_ERROR, Outcomes, Summary, summarise
from engine.grow.sapling import UNLIMITED, Sapling
from engine.grow.sorted_columns import partition, sort_columns
from engine.native.arrays import Bytes, Floats, Ints, Record
from engine.native.jit import helper, inline, kernel, slicer
from engine.native.keyed_random import draw_below
from engine.tree.structure import NO_ANSWER, Stop, Tree

# Cells handled between two returns to Python, where progress is reported and a fit can be ended.
_CELLS_PER_CALL = 10_000_000
_SORTING_SHARE = 0.3


class ExactSettings(NamedTuple):
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 2
    leaf: LeafLimits = LeafLimits(1, 0.0)
    min_gain: float = 0.0
    columns_per_split: int = UNLIMITED
    seed: int = 0


class _Rows(NamedTuple):
    features: Floats
    level_counts: Ints
    entries: Ints
    sides: Bytes  # each row's child in the split being made
    spare: Ints
    column_order: Ints
    no_trace: Floats


def grow_exact(
    features: Floats, level_counts: Ints, outcomes: Outcomes, settings: ExactSettings
) -> Tree:
    count, columns = features.shape
    with progress.portion(0, _SORTING_SHARE):
        entries = sort_columns(features, level_counts)
    buffers = np.empty(count, np.uint8), np.empty(count, np.int64), np.empty(columns, np.int64)
    rows = _Rows(features, level_counts, entries, *buffers, np.zeros(0))
    widest = int(level_counts.max())
    scratch = new_scratch(outcomes.outputs, widest)
    sapling = growing.new_sapling(outcomes.outputs)
    likely_cells = features.size * min(settings.max_depth, 1.5 * np.log2(count + 1))
    cells = 0
    while not cells or sapling.queue.size[0]:
        sapling = growing.with_room(sapling, widest)
        cells += _grow_some(sapling, rows, outcomes, settings, scratch, widest)
        progress.report(_SORTING_SHARE + (1 - _SORTING_SHARE) * cells / likely_cells)
    return growing.to_tree(sapling, level_counts)


@kernel
def _grow_some(
    sapling: Sapling,
    rows: _Rows,
    outcomes: Outcomes,
    settings: ExactSettings,
    scratch: Scratch,
    widest_table: int,
) -> int:
    """Make splits until the tree is done, the sapling is full or it is time to report."""
    cells = 1
    if not sapling.used[0]:
        growing.plant(sapling, len(rows.features), settings.seed)
        _assess(sapling, 0, rows, outcomes, settings, scratch)
    while cells < _CELLS_PER_CALL and growing.has_room(sapling, widest_table):
        node = growing.next_leaf(sapling, settings.max_leaves)
        if node < 0:
            break
        bud = sapling.buds[node]
        if rows.level_counts[bud.column]:
            left_rows = _mark_by_subset(sapling, node, rows, outcomes, settings.leaf, scratch)
        else:
            left_rows = _mark_by_threshold(bud, rows)
        # Children at the depth limit are only added up, for which one column serves.
        for column in range(1 if bud.depth + 1 == settings.max_depth else len(rows.entries)):
            partition(_entries(rows, bud, column), rows.sides, rows.spare)
        left = growing.add_children(sapling, node, left_rows)
        for child in range(left, left + 2):
            _assess(sapling, child, rows, outcomes, settings, scratch)
        cells += (bud.end - bud.start) * len(rows.entries)
    return cells


@slicer
def _entries(rows: _Rows, bud: Record, column: int) -> Ints:
    return rows.entries[column][bud.start : bud.end]


@helper
def _assess(
    sapling: Sapling,
    node: int,
    rows: _Rows,
    outcomes: Outcomes,
    settings: ExactSettings,
    scratch: Scratch,
) -> None:
    """Fill in a new leaf, then queue it with its best split or record why it has none."""
    bud = sapling.buds[node]
    summary = summarise(_entries(rows, bud, 0), outcomes, scratch.class_weights)
    bud.weight, bud.impurity = summary.weight, summary.cost / summary.weight
    if outcomes.criterion == SQUARED_ERROR:
        sapling.values[node, 0] = summary.mean
    else:
        for label in range(outcomes.outputs):
            sapling.values[node, label] = scratch.class_weights[label] / summary.weight

    drawn, any_weight = settings.columns_per_split, LeafLimits(settings.leaf.rows, 0.0)
    if summary.cost == 0:
        bud.stop = Stop.PURE.value
    elif bud.depth >= settings.max_depth:
        bud.stop = Stop.MAX_DEPTH.value
    elif summary.rows < settings.split_rows:
        bud.stop = Stop.SPLIT_SIZE.value
    elif summary.rows < 2 * settings.leaf.rows:
        bud.stop = Stop.LEAF_SIZE.value
    elif _find_split(bud, rows, outcomes, summary, settings.leaf, drawn, scratch):
        if bud.gain + summary.tie < settings.min_gain:
            bud.stop = Stop.SMALL_GAIN.value
        else:
            growing.open_leaf(sapling, node, True)
    elif _rows_are_identical(bud, rows):
        bud.stop = Stop.IDENTICAL_ROWS.value
    elif settings.leaf.weight and _find_split(
        bud, rows, outcomes, summary, any_weight, drawn, scratch
    ):
        bud.stop = Stop.LEAF_WEIGHT.value
    else:
        bud.stop = Stop.LEAF_SIZE.value


@inline
def _is_constant(entries: Ints) -> bool:
    return rank_of(entries[0]) == rank_of(entries[-1])


@helper
def _rows_are_identical(bud: Record, rows: _Rows) -> bool:
    constant = 0
    for column in range(len(rows.entries)):
        constant += _is_constant(_entries(rows, bud, column))
    return constant == len(rows.entries)


@helper
def _find_split(
    bud: Record,
    rows: _Rows,
    outcomes: Outcomes,
    summary: Summary,
    limits: LeafLimits,
    columns_per_split: int,
    scratch: Scratch,
) -> bool:
    """Note the best split on the bud. If the columns drawn offer none, more are drawn."""
    order, columns = rows.column_order, len(rows.column_order)
    for column in range(columns):
        order[column] = column
    best, best_column = Cut(-np.inf, 0, 0), -1
    for turn in range(columns):
        if columns_per_split < columns:
            if turn >= columns_per_split and best_column >= 0:
                break
            # Salts 0 and 1 make the children's keys.
            other = turn + draw_below(bud.key, turn + 2, columns - turn)
            order[turn], order[other] = order[other], order[turn]
        column = order[turn]
        entries = _entries(rows, bud, column)
        if _is_constant(entries):
            continue
        if rows.level_counts[column]:
            cut = best_subset(entries, outcomes, summary, limits, scratch, rows.no_trace)
        else:
            cut = best_threshold(entries, outcomes, summary, limits, scratch, rows.no_trace)
        if cut.gain > best.gain + (-summary.tie if column < best_column else summary.tie):
            best, best_column = cut, column
    bud.gain, bud.column = max(best.gain, 0.0), best_column
    bud.position, bud.gap_side = best.position, best.gap_side
    return best_column >= 0


@helper
def _mark_by_threshold(bud: Record, rows: _Rows) -> int:
    """Set the bud's threshold and each row's side. Returns the rows on the left."""
    entries = _entries(rows, bud, bud.column)
    low = rows.features[row_of(entries[bud.position - 1]), bud.column]
    high = rows.features[row_of(entries[bud.position]), bud.column]
    middle = low / 2 + high / 2
    # Between neighbouring floats the midpoint can round up to the higher one.
    bud.threshold = np.inf if np.isnan(high) else middle if middle < high else low
    right_rows = 0
    for at in range(len(entries)):
        side = bud.gap_side if rank_of(entries[at]) == GAP_RANK else int(at >= bud.position)
        rows.sides[row_of(entries[at])] = side
        right_rows += side
    return len(entries) - right_rows


@helper
def _mark_by_subset(
    sapling: Sapling,
    node: int,
    rows: _Rows,
    outcomes: Outcomes,
    limits: LeafLimits,
    scratch: Scratch,
) -> int:
    """As `_mark_by_threshold`. The subset is found again, so open leaves need not store one."""
    bud = sapling.buds[node]
    entries = _entries(rows, bud, bud.column)
    summary = summarise(_entries(rows, bud, 0), outcomes, scratch.class_weights)
    groups = best_subset(entries, outcomes, summary, limits, scratch, rows.no_trace).position
    table = growing.add_table(sapling, node, rows.level_counts[bud.column])
    for level in range(len(table)):
        table[level] = NO_ANSWER
    for group in range(groups):
        if scratch.group_rank[group] != GAP_RANK:
            table[scratch.group_rank[group]] = scratch.group_side[group]
    right_rows = 0
    for entry in entries:
        side = bud.gap_side if rank_of(entry) == GAP_RANK else table[rank_of(entry)]
        rows.sides[row_of(entry)] = side
        right_rows += side
    return len(entries) - right_rows
