"""Finds the best split of one column in one node, by trying every cut.

Training and the inspector run this same code. The inspector also passes a `trace`, an array that is
filled with the gain of each cut.
"""

import numpy as np

from engine.data.sorting import rank_of, row_of
from engine.grow.criteria import Targets
from engine.grow.exact.quantile_search import best_quantile_subset, best_quantile_threshold
from engine.grow.exact.search_state import BestCut, SearchBuffers, SearchOptions, clear, is_allowed
from engine.grow.exact.subset_search import best_subset
from engine.grow.node_stats import NodeStats, gain_by_class, gain_by_mean, skip_threshold, summarise
from engine.grow.running_quantile import RunningQuantile
from engine.grow.sorted_columns import count_present
from engine.native.arrays import Floats, Ints
from engine.native.intrinsics import PREFETCH_DISTANCE, prefetch
from engine.native.jit import inline


@inline
def best_cut(
    entries: Ints,
    is_category: bool,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
    trace: Floats,
) -> BestCut:
    """Return the column's best cut. `buffers.class_weights` must hold the node's."""
    judged = count_present(entries) if options.skips_missing else len(entries)
    if not judged:
        return BestCut(-np.inf, 0, 0)
    if judged < len(entries):
        node = summarise_present(entries[:judged], targets, buffers)
    cut = _search(
        entries[:judged], is_category, targets, node, options, buffers, trace, targets.quantile
    )
    if judged < len(entries):
        restore_class_weights(buffers)
    return cut


@inline
def _search(
    entries: Ints,
    is_category: bool,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    buffers: SearchBuffers,
    trace: Floats,
    quantile: RunningQuantile | None,
) -> BestCut:
    """Run the search that suits the column and the criterion."""
    if quantile is not None:
        if is_category:
            return best_quantile_subset(
                quantile, entries, targets, node, options.limits, buffers, trace
            )
        return best_quantile_threshold(
            quantile, entries, targets.pairs, node, options.limits, trace
        )
    if is_category:
        return best_subset(entries, targets, node, options.limits, buffers, trace)
    sums = buffers.class_weights, buffers.left_sums
    return _best_threshold(entries, targets, node, options, sums, trace)


@inline
def summarise_present(present: Ints, targets: Targets, buffers: SearchBuffers) -> NodeStats:
    """Add up the rows that have a value, after saving the class weights of the whole node."""
    for label in range(targets.outputs):
        buffers.saved_class_weights[label] = buffers.class_weights[label]
    return summarise(present, targets, buffers.class_weights)


@inline
def restore_class_weights(buffers: SearchBuffers) -> None:
    """Put back the class weights that `summarise_present` saved."""
    for label in range(len(buffers.class_weights)):
        buffers.class_weights[label] = buffers.saved_class_weights[label]


@inline
def _best_threshold(
    entries: Ints,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    sums: tuple[Floats, Floats],
    trace: Floats,
) -> BestCut:
    """Return the best cut of a number. `trace[n]` gets the gain of the cut after `n` entries."""
    # A constant lets the compiler make a tight loop of each case.
    if targets.by_mean:
        return _scan(entries, targets, node, options, sums, trace, True)
    return _scan(entries, targets, node, options, sums, trace, False)


@inline
def _scan(
    entries: Ints,
    targets: Targets,
    node: NodeStats,
    options: SearchOptions,
    sums: tuple[Floats, Floats],
    trace: Floats,
    by_mean: bool,
) -> BestCut:
    """Move the sorted rows to the left side one at a time, and measure the cut after each.

    That is done with the missing rows on the right, and then, if there are any, on the left.
    `sums` are the node's class weights, and a buffer for those of the left side.
    """
    class_weights, left_sums = sums
    pairs = targets.pairs
    present = count_present(entries)
    missing = node.rows - present
    last = np.uint64(len(entries) - 1)
    best = BestCut(-np.inf, 0, 0)
    skip = skip_threshold(targets, node, options.floor)
    for left_missing in range(0, missing + 1, max(missing, 1)):
        clear(left_sums[: 0 if by_mean else len(left_sums)])
        left_sum = left_weight = 0.0
        for entry in entries[present : present + left_missing]:
            left_sum, left_weight = add_row(
                entry, targets, node, left_sum, left_weight, left_sums, by_mean
            )
        # With missing rows on the right, the cut after the last value separates them from the rest.
        for at in range(present - (left_missing == missing)):
            ahead = min(np.uint64(at + PREFETCH_DISTANCE), last)
            prefetch(pairs, (row_of(entries[ahead]), 0))
            entry = entries[np.uint64(at)]
            left_sum, left_weight = add_row(
                entry, targets, node, left_sum, left_weight, left_sums, by_mean
            )
            if by_mean and left_sum * left_sum < skip * left_weight * (node.weight - left_weight):
                continue
            left_rows = left_missing + at + 1
            is_between_equals = rank_of(entries[np.uint64(at + 1)]) == rank_of(entry)
            if is_between_equals or not is_allowed(node, options.limits, left_rows, left_weight):
                continue
            if by_mean:
                gain = gain_by_mean(targets, node, left_sum, left_weight)
            else:
                gain = gain_by_class(targets, node, class_weights, left_sums, left_weight)
            if len(trace):
                trace[at + 1] = max(trace[at + 1], gain)
            if gain > best.gain + node.tie:
                missing_go_left = left_missing > 0 if missing else 2 * left_rows > node.rows
                best = BestCut(gain, at + 1, 0 if missing_go_left else 1)
                skip = skip if len(trace) else skip_threshold(targets, node, gain)
    return best


@inline
def add_row(
    entry: int,
    targets: Targets,
    node: NodeStats,
    total: float,
    weight: float,
    class_weights: Floats,
    by_mean: bool,
) -> tuple[float, float]:
    """Add a row to one side's `total` or to its class weights. Return its new total and weight."""
    target, row_weight = targets.pairs[row_of(entry), 0], targets.pairs[row_of(entry), 1]
    if by_mean:
        return total + row_weight * (target - node.mean), weight + row_weight
    class_weights[np.uint32(target)] += row_weight
    return total, weight + row_weight
