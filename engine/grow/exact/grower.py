"""Grows a binary tree best first, on columns that are sorted once.

Each new leaf is searched for its best split and queued by that split's gain. The order of the
splits does not change an unlimited tree, and growing best first makes the tree after k splits the
same as the tree with `max_leaf_nodes = k + 1`.

numba passes a named tuple field by field, so a call here copies over a hundred words. Most nodes of
a full tree have only a few rows, and the steps that run once per node are therefore `inline`.
"""

from typing import Literal

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow import tree_builder
from engine.grow.criteria import Targets
from engine.grow.exact import policy
from engine.grow.exact.column_search import best_cut
from engine.grow.exact.policy import ExactSettings
from engine.grow.exact.random_search import random_cut, random_threshold
from engine.grow.exact.search_state import (
    BestCut,
    LeafLimits,
    SearchBuffers,
    SearchOptions,
    new_search_buffers,
)
from engine.grow.exact.surrogates import (
    MAX_SURROGATES,
    UNPLACED,
    SurrogateBuffers,
    new_surrogate_buffers,
    place_missing_rows,
)
from engine.grow.node_stats import NodeStats, summarise, write_leaf_value
from engine.grow.sorted_columns import SortedRows, entries_of, midpoint, partition, sort_rows
from engine.grow.tree_builder import TreeBuilder
from engine.native.arrays import Floats, Ints, Record, signed
from engine.native.jit import helper, inline, interpretable_kernel
from engine.native.keyed_random import shuffle_step
from engine.tree.structure import NO_ANSWER, StopReason, Tree

# Cells handled between two returns to Python, where progress is reported and a fit can be ended.
_CELLS_PER_CALL = 10_000_000
_STEPS_PER_CELL = 4  # this many steps of a subset search take about as long as one cell
SORTING_SHARE = 0.3  # of a fit's progress bar


def grow_exact(
    features: Floats,
    level_counts: Ints,
    targets: Targets,
    settings: ExactSettings,
    entries: Ints | None = None,
) -> Tree:
    """Grow a tree on all the rows, or on those in the sorted `entries`, which it reorders."""
    count, columns = features.shape
    with progress.portion(0, SORTING_SHARE):
        rows = sort_rows(features, level_counts, entries)
    surrogates = MAX_SURROGATES if settings.surrogates else 0
    # One split may need a table of levels for itself and for each of its surrogates.
    table_room = int(np.sort(level_counts)[-1 - surrogates :].sum())
    max_levels = int(level_counts.max())
    buffers = new_search_buffers(targets.outputs, max_levels)
    surrogate_buffers = new_surrogate_buffers(count if surrogates else 0, columns, max_levels)
    builder = tree_builder.new_tree_builder(targets.outputs, surrogates)
    likely_cells = rows.entries.size * min(settings.max_depth + 1, 1.5 * np.log2(count + 1))
    cells = 0
    while not cells or builder.queue.size[0]:
        builder = tree_builder.with_room(builder, table_room)
        cells += _grow_some(
            builder, rows, targets, settings, buffers, surrogate_buffers, table_room
        )
        progress.report(SORTING_SHARE + (1 - SORTING_SHARE) * cells / likely_cells)
    return tree_builder.to_tree(builder, level_counts)


@interpretable_kernel
def _grow_some(
    builder: TreeBuilder,
    rows: SortedRows,
    targets: Targets,
    settings: ExactSettings,
    buffers: SearchBuffers,
    surrogate_buffers: SurrogateBuffers,
    table_room: int,
) -> int:
    """Make splits until the tree is done, the builder is full or it is time to report.

    Returns the number of cells handled.
    """
    cells = 1
    buffers.steps[0] = 0
    evaluated = builder.used[0]
    if not evaluated:
        tree_builder.add_root(builder, rows.entries.shape[1], settings.seed)
    while True:
        for leaf in range(evaluated, builder.used[0]):
            _evaluate_leaf(builder, leaf, rows, targets, settings, buffers)
        evaluated = builder.used[0]
        must_report = cells + buffers.steps[0] // _STEPS_PER_CELL > _CELLS_PER_CALL
        if must_report or not tree_builder.has_room(builder, table_room):
            return cells
        node = tree_builder.next_leaf(builder, settings.max_leaves)
        if node < 0:
            return cells
        record = builder.records[node]
        if rows.level_counts[record.column]:
            _mark_by_subset(builder, record, rows, targets, settings, buffers)
        else:
            _mark_by_threshold(record, rows, settings.random_cuts)
        if record.missing_side == UNPLACED:
            place_missing_rows(builder, node, rows, targets.pairs, surrogate_buffers)
        left_rows = 0
        # Children at the depth limit are only added up, for which one column is enough.
        for column in range(1 if record.depth + 1 == settings.max_depth else len(rows.entries)):
            left_rows = partition(entries_of(rows, record, column), rows.sides, rows.spare)
        tree_builder.add_children(builder, node, left_rows)
        cells += (record.end - record.start) * len(rows.entries)


@inline
def _evaluate_leaf(
    builder: TreeBuilder,
    leaf: int,
    rows: SortedRows,
    targets: Targets,
    settings: ExactSettings,
    buffers: SearchBuffers,
) -> None:
    """Fill in a new leaf, then queue it with its best split or record why it has none."""
    record = builder.records[leaf]
    node = summarise(entries_of(rows, record, 0), targets, buffers.class_weights)
    record.weight = node.weight
    record.impurity = node.cost / node.weight
    write_leaf_value(targets, node, buffers.class_weights, builder.values[leaf])
    record.stop = policy.stop_before_search(settings, node, node.rows, record.depth)
    if not record.stop:
        record.stop = _search_node(record, rows, targets, node, settings, buffers)
    if not record.stop:
        tree_builder.queue_leaf(builder, leaf, True)


@inline
def _search_node(
    record: Record,
    rows: SortedRows,
    targets: Targets,
    node: NodeStats,
    settings: ExactSettings,
    buffers: SearchBuffers,
) -> int:
    """Write the node's best split to its record. Return why it is not to be made, or 0.

    `CARTSplitter.find_split` takes the same steps from Python.
    """
    options = SearchOptions(settings.leaf, settings.surrogates, -np.inf)
    found = _search_columns(record, rows, targets, node, options, settings, buffers)
    if options.skips_missing and policy.retries_with_missing(settings, node, record.gain):
        options = SearchOptions(settings.leaf, not _has_missing(record, rows), -np.inf)
        if not options.skips_missing:
            found = _search_columns(record, rows, targets, node, options, settings, buffers)
    if found:
        return policy.stop_after_search(settings, node, record.gain)
    if _rows_are_identical(record, rows):
        return StopReason.IDENTICAL_ROWS.value
    # To tell which limit is to blame, search again without the one on weight.
    options = SearchOptions(LeafLimits(settings.leaf.rows, 0.0), options.skips_missing, -np.inf)
    if settings.leaf.weight and _search_columns(
        record, rows, targets, node, options, settings, buffers
    ):
        return StopReason.LEAF_WEIGHT.value
    return policy.stop_without_split(targets)


@helper
def _has_missing(record: Record, rows: SortedRows) -> bool:
    incomplete = 0
    for column in range(len(rows.entries)):
        incomplete += rank_of(rows.entries[column, record.end - 1]) == MISSING_RANK
    return incomplete > 0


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
def _search_columns(
    record: Record,
    rows: SortedRows,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    settings: ExactSettings,
    buffers: SearchBuffers,
) -> bool:
    """Draw columns, and write their best split to the record. Return whether they have any."""
    order = rows.column_order
    for column in range(len(order)):
        order[column] = column
    best, best_column = BestCut(-np.inf, 0, 0), -1
    for turn in range(len(order)):
        if policy.has_tried_enough(settings, turn, best_column >= 0):
            break
        if policy.shuffles_columns(settings, len(order)):
            shuffle_step(order, record.key, turn)
        column = order[turn]
        if _is_constant(entries_of(rows, record, column)):
            continue
        bounded = SearchOptions(options.limits, options.skips_missing, best.gain - 2 * node.tie)
        is_category = rows.level_counts[column] > 0
        cut = _cut_column(
            record, column, is_category, rows, targets, node, bounded, buffers, settings.random_cuts
        )
        if policy.beats_best(settings, node, cut.gain, column, best.gain, best_column):
            best, best_column = cut, column
    record.gain = max(best.gain, 0.0)
    record.column = best_column
    record.position = best.position
    record.missing_side = UNPLACED if options.skips_missing else best.missing_side
    return best_column >= 0


@inline
def _cut_column(
    record: Record,
    column: int,
    is_category: bool,
    rows: SortedRows,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
    random_cuts: Literal[True] | None,
) -> BestCut:
    """Return the column's candidate cut at the node: its best, or a random one.

    numba drops a branch that tests an argument for None before compiling it, so the first CART tree
    does not wait for the code of extra trees.
    """
    if random_cuts is not None:
        return random_cut(record, column, rows, targets, node, options, buffers)
    entries = entries_of(rows, record, column)
    return best_cut(entries, is_category, targets, node, options, buffers, rows.no_trace)


@helper
def _mark_by_threshold(record: Record, rows: SortedRows, random_cuts: Literal[True] | None) -> None:
    """Set the threshold of the record's split, and write each row's side to `rows.sides`."""
    entries = entries_of(rows, record, record.column)
    low = rows.features[row_of(entries[record.position - 1]), record.column]
    high = rows.features[row_of(entries[record.position]), record.column]
    if np.isnan(high):
        record.threshold = np.inf
    elif random_cuts is not None:
        record.threshold = random_threshold(record, record.column, rows)
    else:
        record.threshold = midpoint(low, high)
    for at in range(len(entries)):
        is_missing = rank_of(entries[at]) == MISSING_RANK
        side = record.missing_side if is_missing else int(at >= record.position)
        rows.sides[row_of(entries[at])] = side


@helper
def _mark_by_subset(
    builder: TreeBuilder,
    record: Record,
    rows: SortedRows,
    targets: Targets,
    settings: ExactSettings,
    buffers: SearchBuffers,
) -> None:
    """Store the table of a split on a category, and write each row's side to `rows.sides`.

    The subset is searched for again, so that the leaves in the queue need not each store one.
    """
    column = record.column
    node = summarise(entries_of(rows, record, 0), targets, buffers.class_weights)
    options = SearchOptions(settings.leaf, record.missing_side == UNPLACED, -np.inf)
    groups = _cut_column(
        record, column, True, rows, targets, node, options, buffers, settings.random_cuts
    ).position
    levels = buffers.group_rank[: groups - (buffers.group_rank[groups - 1] == MISSING_RANK)]
    tree_builder.add_levels(
        builder, record, levels, buffers.group_side, signed(NO_ANSWER), rows.level_counts[column]
    )
    group = 0
    for entry in entries_of(rows, record, column):
        if rank_of(entry) == MISSING_RANK:
            rows.sides[row_of(entry)] = record.missing_side
        else:
            group += rank_of(entry) != buffers.group_rank[group]
            rows.sides[row_of(entry)] = buffers.group_side[group]
