"""The split search for a criterion whose leaves predict a quantile, such as the absolute error.

No running sum gives such a loss. The rows are laid out in one order, and a `RunningQuantile` passes
them from each end, which gives the loss on both sides of every cut. A category's levels are ordered
by their own quantiles. Unlike the order of the means, that need not hold the best subset.
"""

import numpy as np

from engine.data.sorting import rank_of, row_of
from engine.grow.criteria import Targets
from engine.grow.exact.search_state import BestCut, LeafLimits, SearchBuffers, is_allowed
from engine.grow.exact.subset_search import gather_groups, put_in_order, subset_cut
from engine.grow.node_stats import NodeStats
from engine.grow.running_quantile import (
    RunningQuantile,
    add_entry,
    quantile_of,
    restart,
    running_cost,
)
from engine.grow.sorted_columns import count_present
from engine.native.arrays import Floats, Ints
from engine.native.jit import helper, inline


@helper
def _fill_gains(
    running: RunningQuantile, pairs: Floats, node: NodeStats, limits: LeafLimits
) -> None:
    """Write the gain of each cut along `running.order`, or minus infinity if it is not allowed."""
    restart(running)
    for at in range(node.rows - 1, 0, -1):
        add_entry(running, pairs, running.order[at], node.mean)
        running.gains[at] = node.cost - running_cost(running, pairs, node.mean)
    restart(running)
    weight = 0.0
    for at in range(1, node.rows):
        add_entry(running, pairs, running.order[at - 1], node.mean)
        weight += pairs[row_of(running.order[at - 1]), 1]
        running.gains[at] -= running_cost(running, pairs, node.mean)
        if not is_allowed(node, limits, at, weight):
            running.gains[at] = -np.inf
    running.gains[0] = running.gains[node.rows] = -np.inf


@inline
def fill_threshold_gains(
    running: RunningQuantile,
    entries: Ints,
    left_missing: int,
    pairs: Floats,
    node: NodeStats,
    limits: LeafLimits,
) -> None:
    """Fill in the gains along a number's sorted rows, with so many missing rows put first."""
    for at in range(len(entries)):
        running.order[at] = entries[at - left_missing]
    _fill_gains(running, pairs, node, limits)


@inline
def _fill_group_gains(
    running: RunningQuantile,
    entries: Ints,
    groups: int,
    pairs: Floats,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
) -> None:
    """Fill in the gains along the rows of the groups, which are taken in `buffers.group_order`."""
    starts, placed = running.group_starts, 0
    for group in range(groups):
        starts[group + 1] = starts[group] + buffers.group_rows[group]
    for group in buffers.group_order[:groups]:
        for entry in entries[starts[group] : starts[group + 1]]:
            running.order[placed] = entry
            placed += 1
    _fill_gains(running, pairs, node, limits)


@helper
def subset_gain(
    running: RunningQuantile,
    entries: Ints,
    groups: int,
    pairs: Floats,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
) -> float:
    """Return the gain of the subset that is in `buffers.group_side`."""
    left_rows, first, last = 0, 0, groups - 1
    for group in range(groups):
        if buffers.group_side[group]:
            buffers.group_order[last], last = group, last - 1
        else:
            buffers.group_order[first], first = group, first + 1
            left_rows += buffers.group_rows[group]
    _fill_group_gains(running, entries, groups, pairs, node, limits, buffers)
    return running.gains[left_rows]


@helper
def best_quantile_threshold(
    running: RunningQuantile,
    entries: Ints,
    pairs: Floats,
    node: NodeStats,
    limits: LeafLimits,
    trace: Floats,
) -> BestCut:
    """Return the best cut of a number, with its missing rows tried on the right and on the left."""
    present = count_present(entries)
    missing = node.rows - present
    best = BestCut(-np.inf, 0, 0)
    for left_missing in range(0, missing + 1, max(missing, 1)):
        fill_threshold_gains(running, entries, left_missing, pairs, node, limits)
        for position in range(1, present + (left_missing < missing)):
            if rank_of(entries[position - 1]) == rank_of(entries[position]):
                continue
            gain = running.gains[left_missing + position]
            if len(trace):
                trace[position] = max(trace[position], gain)
            if gain > best.gain + node.tie:
                missing_go_left = left_missing > 0 if missing else 2 * position > node.rows
                best = BestCut(gain, position, 0 if missing_go_left else 1)
    return best


@helper
def best_quantile_subset(
    running: RunningQuantile,
    entries: Ints,
    targets: Targets,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
    trace: Floats,
) -> BestCut:
    """Return the best cut along a category's levels, and leave it in `buffers.group_side`."""
    groups, start = gather_groups(entries, targets, node, buffers), 0
    for group in range(groups):
        end = start + buffers.group_rows[group]
        quantile = quantile_of(running, targets.pairs, entries[start:end])
        # The mean breaks ties, which are common where many targets are the same.
        total = quantile * buffers.group_weight[group] + 1e-9 * buffers.group_sums[group, 0]
        buffers.group_sums[group, 0], start = total, end
    put_in_order(groups, 0, True, buffers)
    _fill_group_gains(running, entries, groups, targets.pairs, node, limits, buffers)
    best, best_size, left_rows = -np.inf, 0, 0
    for size in range(1, groups):
        left_rows += buffers.group_rows[buffers.group_order[size - 1]]
        gain = running.gains[left_rows]
        if len(trace):
            trace[size] = gain
        if gain > best + node.tie:
            best, best_size = gain, size
    for place in range(groups):
        buffers.group_side[buffers.group_order[place]] = place >= best_size
    return subset_cut(best, groups, node, buffers)
