"""One random cut of a column, as extremely randomised trees make (Geurts et al., 2006).

A number is cut at a threshold drawn uniformly between the node's lowest and highest value. A
category's levels each get a random side. The draws depend only on the node's key and the column,
so the grower can repeat the winning one when it makes the split.
"""

import numpy as np

from engine.data.sorting import row_of
from engine.grow.criteria import Targets
from engine.grow.exact.column_search import add_row, restore_class_weights, summarise_present
from engine.grow.exact.quantile_search import fill_threshold_gains, subset_gain
from engine.grow.exact.search_state import BestCut, SearchBuffers, SearchOptions, clear
from engine.grow.exact.subset_search import gather_groups, move_left, split_gain, subset_cut
from engine.grow.node_stats import NodeStats
from engine.grow.running_quantile import RunningQuantile
from engine.grow.sorted_columns import SortedRows, count_present, entries_of
from engine.native.arrays import Ints, Record
from engine.native.jit import helper, inline
from engine.native.keyed_random import derive_key, draw_below, draw_uniform


@inline
def random_cut(
    record: Record,
    column: int,
    rows: SortedRows,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
) -> BestCut:
    """Draw a cut of the column and measure its gain. The result is as `best_cut` gives it."""
    entries = entries_of(rows, record, column)
    judged = entries[: count_present(entries) if options.skips_missing else len(entries)]
    if not len(judged):
        return BestCut(-np.inf, 0, 0)
    if len(judged) < len(entries):
        node = summarise_present(judged, targets, buffers)
    if rows.level_counts[column]:
        key = _column_key(record, column, rows)
        cut = _cut_at_random_subset(judged, key, targets, node, options, buffers, targets.quantile)
    else:
        threshold = random_threshold(record, column, rows)
        cut = _cut_at(
            threshold, judged, column, rows, targets, node, options, buffers, targets.quantile
        )
    if len(judged) < len(entries):
        restore_class_weights(buffers)
    return cut


@inline
def _column_key(record: Record, column: int, rows: SortedRows) -> np.uint64:
    """Return a key from a salt that neither the node's children nor its shuffle use."""
    return derive_key(record.key, 2 + len(rows.entries) + column)


@helper
def random_threshold(record: Record, column: int, rows: SortedRows) -> float:
    """Draw a threshold from the node's lowest value up to, but not including, its highest.

    If the two are equal it is that value, which separates the present rows from the missing.
    """
    entries = entries_of(rows, record, column)
    low = rows.features[row_of(entries[0]), column]
    high = rows.features[row_of(entries[count_present(entries) - 1]), column]
    share = draw_uniform(_column_key(record, column, rows), 0)
    threshold = low * (1 - share) + high * share
    return threshold if low <= threshold < high else low


@inline
def _cut_at(
    threshold: float,
    entries: Ints,
    column: int,
    rows: SortedRows,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
    quantile: RunningQuantile | None,
) -> BestCut:
    """Measure the cut at a threshold, with the missing rows on whichever side gains more."""
    present = count_present(entries)
    position, end = 0, present
    while position < end:  # a binary search for the first value above the threshold
        middle = (position + end) // 2
        if rows.features[row_of(entries[middle]), column] <= threshold:
            position = middle + 1
        else:
            end = middle
    sums, missing = buffers.left_sums, len(entries) - present
    clear(sums)
    best = BestCut(-np.inf, 0, 0)
    total = weight = 0.0
    left_rows = 0
    # The first pass adds the rows below the threshold to the left, and the second the missing.
    for missing_go_left in range(2 if missing else 1):
        added = entries[present:] if missing_go_left else entries[:position]
        for entry in added:
            total, weight = add_row(entry, targets, node, total, weight, sums, targets.by_mean)
        left_rows += len(added)
        if targets.by_mean:
            sums[0] = total
        if quantile is not None:
            left_missing = missing * missing_go_left
            fill_threshold_gains(
                quantile, entries, left_missing, targets.pairs, node, options.limits
            )
            gain = quantile.gains[left_rows]
        else:
            gain = split_gain(targets, node, options.limits, buffers, left_rows, weight)
        if gain > best.gain + node.tie:
            goes_left = missing_go_left > 0 if missing else 2 * left_rows > node.rows
            best = BestCut(gain, position, 0 if goes_left else 1)
    return best


@inline
def _cut_at_random_subset(
    entries: Ints,
    key: np.uint64,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
    quantile: RunningQuantile | None,
) -> BestCut:
    """Toss a coin for the side of each level, and of the missing rows, until both sides have some.

    The sides are left in `buffers.group_side`.
    """
    groups = gather_groups(entries, targets, node, buffers)
    if groups < 2:
        return BestCut(-np.inf, 0, 0)
    tosses = right_groups = 0
    while right_groups == 0 or right_groups == groups:
        right_groups = 0
        for group in range(groups):
            buffers.group_side[group] = draw_below(key, tosses, 2)
            right_groups += buffers.group_side[group]
            tosses += 1
    if quantile is not None:
        gain = subset_gain(quantile, entries, groups, targets.pairs, node, options.limits, buffers)
        return subset_cut(gain, groups, node, buffers)
    clear(buffers.left_sums)
    left_rows, left_weight = 0, 0.0
    for group in range(groups):
        if not buffers.group_side[group]:
            added_rows, added_weight = move_left(buffers, group, 1)
            left_rows += added_rows
            left_weight += added_weight
    gain = split_gain(targets, node, options.limits, buffers, left_rows, left_weight)
    return subset_cut(gain, groups, node, buffers)
