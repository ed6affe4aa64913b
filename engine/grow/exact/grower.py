"""The exact grower: best first, on columns sorted once.

The order of splits does not change an unlimited tree, and growing best first makes "the tree
after k splits" the same as `max_leaf_nodes = k + 1`.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow import tree_builder as growing
from engine.grow.criteria import SQUARED_ERROR, NodeStats, Targets, summarise
from engine.grow.exact.column_search import best_cut
from engine.grow.exact.search_state import (
    BestCut,
    LeafLimits,
    SearchBuffers,
    SearchOptions,
    new_search_buffers,
)
from engine.grow.exact.surrogates import (
    MOST_SURROGATES,
    UNPLACED,
    SurrogateBuffers,
    new_surrogate_buffers,
    place_gaps,
)
from engine.grow.sorted_columns import SortedRows, entries_of, midpoint, partition, sort_rows
from engine.grow.tree_builder import UNLIMITED, TreeBuilder
from engine.native.arrays import Floats, Ints, Record, signed
from engine.native.jit import helper, inline, kernel
from engine.native.keyed_random import derive_key, shuffle_step
from engine.tree.structure import NO_ANSWER, StopReason, Tree

# Cells handled between two returns to Python, where progress is reported and a fit can be ended.
_CELLS_PER_CALL = 10_000_000
_STEPS_PER_CELL = 4  # of a search of subsets, in about the same time
SORTING_SHARE = 0.3


class ExactSettings(NamedTuple):
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 2
    leaf: LeafLimits = LeafLimits(1, 0.0)
    min_gain: float = 0.0
    columns_per_split: int = UNLIMITED
    seed: int = 0
    surrogates: bool = False  # otherwise each split learns a side for its gaps
    must_gain: bool = False  # as in rpart; scikit-learn also makes a split that gains nothing
    fair_ties: bool = False  # a tie between columns goes to the first drawn, not the leftmost


def grow_exact(
    features: Floats,
    level_counts: Ints,
    outcomes: Targets,
    settings: ExactSettings,
    entries: Ints | None = None,
) -> Tree:
    """Given sorted `entries`, the tree is grown on their rows alone, and uses them up."""
    count, columns = features.shape
    with progress.portion(0, SORTING_SHARE):
        rows = sort_rows(features, level_counts, entries)
    surrogates = MOST_SURROGATES * settings.surrogates
    table_room = int(np.sort(level_counts)[-1 - surrogates :].sum())
    scratch = new_search_buffers(outcomes.outputs, int(level_counts.max()))
    ballot = new_surrogate_buffers(count * settings.surrogates, columns, int(level_counts.max()))
    builder = growing.new_tree_builder(outcomes.outputs, surrogates)
    likely_cells = rows.entries.size * min(settings.max_depth + 1, 1.5 * np.log2(count + 1))
    cells = 0
    while not cells or builder.queue.size[0]:
        builder = growing.with_room(builder, table_room)
        cells += _grow_some(builder, rows, outcomes, settings, scratch, ballot, table_room)
        progress.report(SORTING_SHARE + (1 - SORTING_SHARE) * cells / likely_cells)
    return growing.to_tree(builder, level_counts)


@kernel
def _grow_some(
    builder: TreeBuilder,
    rows: SortedRows,
    outcomes: Targets,
    settings: ExactSettings,
    scratch: SearchBuffers,
    ballot: SurrogateBuffers,
    table_room: int,
) -> int:
    """Make splits until the tree is done, the sapling is full or it is time to report."""
    cells, assessed, scratch.steps[0] = 1, builder.used[0], 0
    if not assessed:
        growing.add_root(builder, rows.entries.shape[1], settings.seed)
    while True:
        for leaf in range(assessed, builder.used[0]):
            _assess(builder, leaf, rows, outcomes, settings, scratch)
        assessed = builder.used[0]
        is_due = cells + scratch.steps[0] // _STEPS_PER_CELL > _CELLS_PER_CALL
        if is_due or not growing.has_room(builder, table_room):
            return cells
        node = growing.next_leaf(builder, settings.max_leaves)
        if node < 0:
            return cells
        record = builder.records[node]
        if rows.level_counts[record.column]:
            _mark_by_subset(builder, record, rows, outcomes, settings.leaf, scratch)
        else:
            _mark_by_threshold(record, rows)
        if record.missing_side == UNPLACED:
            place_gaps(builder, node, rows, outcomes.pairs, ballot)
        left_rows = 0
        # Children at the depth limit are only added up, for which one column serves.
        for column in range(1 if record.depth + 1 == settings.max_depth else len(rows.entries)):
            left_rows = partition(entries_of(rows, record, column), rows.sides, rows.spare)
        growing.add_children(builder, node, left_rows)
        cells += (record.end - record.start) * len(rows.entries)


@helper
def _assess(
    builder: TreeBuilder,
    node: int,
    rows: SortedRows,
    outcomes: Targets,
    settings: ExactSettings,
    scratch: SearchBuffers,
) -> None:
    """Fill in a new leaf, then queue it with its best split or record why it has none."""
    record = builder.records[node]
    summary = summarise(entries_of(rows, record, 0), outcomes, scratch.class_weights)
    record.weight, record.impurity = summary.weight, summary.cost / summary.weight
    if outcomes.criterion == SQUARED_ERROR:
        builder.values[node, 0] = summary.mean
    else:
        for label in range(outcomes.outputs):
            builder.values[node, label] = scratch.class_weights[label] / summary.weight

    if summary.cost == 0:
        record.stop = StopReason.PURE.value
    elif record.depth >= settings.max_depth:
        record.stop = StopReason.MAX_DEPTH.value
    elif summary.rows < settings.split_rows:
        record.stop = StopReason.SPLIT_SIZE.value
    elif summary.rows < 2 * settings.leaf.rows:
        record.stop = StopReason.LEAF_SIZE.value
    else:
        record.stop = _try_splitting(record, rows, outcomes, summary, settings, scratch)
    if not record.stop:
        growing.queue_leaf(builder, node, True)


@helper
def _try_splitting(
    record: Record,
    rows: SortedRows,
    outcomes: Targets,
    summary: NodeStats,
    settings: ExactSettings,
    scratch: SearchBuffers,
) -> int:
    """Note the best split on the bud. Returns why it is not to be made, if it is not."""
    search = SearchOptions(settings.leaf, settings.surrogates, -np.inf)
    found = _find_split(record, rows, outcomes, summary, search, settings, scratch)
    if search.skips_missing and record.gain <= summary.tie and not settings.must_gain:
        # The present values say nothing, but being empty may.
        search = SearchOptions(settings.leaf, not _has_gaps(record, rows), -np.inf)
        if not search.skips_missing:
            found = _find_split(record, rows, outcomes, summary, search, settings, scratch)
    if found:
        is_idle = settings.must_gain and record.gain <= summary.tie
        return (
            StopReason.SMALL_GAIN.value
            if is_idle or record.gain + summary.tie < settings.min_gain
            else 0
        )
    if _rows_are_identical(record, rows):
        return StopReason.IDENTICAL_ROWS.value
    search = SearchOptions(LeafLimits(settings.leaf.rows, 0.0), search.skips_missing, -np.inf)
    if settings.leaf.weight and _find_split(
        record, rows, outcomes, summary, search, settings, scratch
    ):
        return StopReason.LEAF_WEIGHT.value
    return StopReason.LEAF_SIZE.value


@helper
def _has_gaps(record: Record, rows: SortedRows) -> bool:
    gappy = 0
    for column in range(len(rows.entries)):
        gappy += rank_of(rows.entries[column, record.end - 1]) == MISSING_RANK
    return gappy > 0


@inline
def _is_constant(entries: Ints) -> bool:
    return rank_of(entries[0]) == rank_of(entries[-1])


@helper
def _rows_are_identical(record: Record, rows: SortedRows) -> bool:
    constant = 0
    for column in range(len(rows.entries)):
        constant += _is_constant(entries_of(rows, record, column))
    return constant == len(rows.entries)


@helper
def _find_split(
    record: Record,
    rows: SortedRows,
    outcomes: Targets,
    summary: NodeStats,
    search: SearchOptions,
    settings: ExactSettings,
    scratch: SearchBuffers,
) -> bool:
    """Note the best split on the bud. If the columns drawn offer none, more are drawn."""
    order, columns = rows.column_order, len(rows.column_order)
    for column in range(columns):
        order[column] = column
    best, best_column = BestCut(-np.inf, 0, 0), -1
    for turn in range(columns):
        if turn >= settings.columns_per_split and best_column >= 0:
            break
        if settings.columns_per_split < columns or settings.fair_ties:
            shuffle_step(order, record.key, turn)
        column = order[turn]
        entries = entries_of(rows, record, column)
        if _is_constant(entries):
            continue
        is_category = rows.level_counts[column] > 0
        own = SearchOptions(search.limits, search.skips_missing, best.gain - 2 * summary.tie)
        cut = best_cut(entries, is_category, outcomes, summary, own, scratch, rows.no_trace)
        wins_ties = column < best_column and not settings.fair_ties
        if cut.gain > best.gain + (-summary.tie if wins_ties else summary.tie):
            best, best_column = cut, column
    record.gain, record.column = max(best.gain, 0.0), best_column
    record.position, record.missing_side = (
        best.position,
        UNPLACED if search.skips_missing else best.missing_side,
    )
    return best_column >= 0


def columns_seen(tree: Tree, node: int, seed: int, drawn: int, columns: int) -> Ints:
    """The columns among which a node chose its split, drawn again from its path."""
    sides = [at - tree.children(above)[0] for above, at in pairwise(tree.path_to(node))]
    order = np.arange(columns)
    _draw_all(order, seed, np.array(sides, np.int64))
    return order[: max(drawn, order.tolist().index(tree.split_column(node)) + 1)]


@kernel
def _draw_all(order: Ints, seed: int, sides: Ints) -> None:
    key = np.uint64(seed)
    for side in sides:
        key = derive_key(key, side)
    for turn in range(len(order)):
        shuffle_step(order, key, turn)


@helper
def _mark_by_threshold(record: Record, rows: SortedRows) -> None:
    """Set the bud's threshold and each row's side."""
    entries = entries_of(rows, record, record.column)
    low = rows.features[row_of(entries[record.position - 1]), record.column]
    high = rows.features[row_of(entries[record.position]), record.column]
    record.threshold = np.inf if np.isnan(high) else midpoint(low, high)
    for at in range(len(entries)):
        side = (
            record.missing_side
            if rank_of(entries[at]) == MISSING_RANK
            else int(at >= record.position)
        )
        rows.sides[row_of(entries[at])] = side


@helper
def _mark_by_subset(
    builder: TreeBuilder,
    record: Record,
    rows: SortedRows,
    outcomes: Targets,
    limits: LeafLimits,
    scratch: SearchBuffers,
) -> None:
    """As `_mark_by_threshold`. The subset is found again, so open leaves need not store one."""
    entries, levels = entries_of(rows, record, record.column), rows.level_counts[record.column]
    summary = summarise(entries_of(rows, record, 0), outcomes, scratch.class_weights)
    search = SearchOptions(limits, record.missing_side == UNPLACED, -np.inf)
    cut = best_cut(entries, levels > 0, outcomes, summary, search, scratch, rows.no_trace)
    listed = cut.position - (scratch.group_rank[cut.position - 1] == MISSING_RANK)
    growing.add_levels(
        builder, record, scratch.group_rank[:listed], scratch.group_side, signed(NO_ANSWER), levels
    )
    group = 0
    for entry in entries:
        if rank_of(entry) == MISSING_RANK:
            rows.sides[row_of(entry)] = record.missing_side
        else:
            group += rank_of(entry) != scratch.group_rank[group]
            rows.sides[row_of(entry)] = scratch.group_side[group]
