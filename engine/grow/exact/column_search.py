"""The best split of one column in one node, trying every cut.

Training and "why this split?" run this same code; the latter passes a `trace` to be filled with
the gain of each cut.
"""

import numpy as np

from engine.data.sorting import rank_of, row_of
from engine.grow.criteria import NodeStats, Targets, bar_for, gain_by_class, gain_by_mean, summarise
from engine.grow.exact.search_state import BestCut, SearchBuffers, SearchOptions, clear, is_allowed
from engine.grow.exact.subset_search import best_subset
from engine.grow.sorted_columns import count_present
from engine.native.arrays import Floats, Ints
from engine.native.intrinsics import PREFETCH_DISTANCE, prefetch
from engine.native.jit import helper, inline


@helper
def _best_threshold(
    entries: Ints,
    outcomes: Targets,
    node: NodeStats,
    search: SearchOptions,
    sums: tuple[Floats, Floats],
    trace: Floats,
) -> BestCut:
    """Try the gaps on the right, then on the left. `trace[n]` is the cut after `n` entries."""
    # A constant lets the compiler make a tight loop of each case.
    if outcomes.by_mean:
        return _scan(entries, outcomes, node, search, sums, trace, True)
    return _scan(entries, outcomes, node, search, sums, trace, False)


@inline
def _scan(
    entries: Ints,
    outcomes: Targets,
    node: NodeStats,
    search: SearchOptions,
    sums: tuple[Floats, Floats],
    trace: Floats,
    by_mean: bool,
) -> BestCut:
    """`sums` are by class: the node's, and room for the left side's."""
    pairs, (class_weights, left_sums) = outcomes.pairs, sums
    present = count_present(entries)
    gaps, last = node.rows - present, np.uint64(len(entries) - 1)
    best, bar = BestCut(-np.inf, 0, 0), bar_for(outcomes, node, search.floor)
    for left_gaps in range(0, gaps + 1, max(gaps, 1)):
        clear(left_sums[: 0 if by_mean else len(left_sums)])
        left_sum = left_weight = 0.0
        for entry in entries[present : present + left_gaps]:
            left_sum, left_weight = _add(
                entry, outcomes, node, left_sum, left_weight, left_sums, by_mean
            )
        # With gaps on the right, the cut after the last present value is "present against missing".
        for at in range(present - (left_gaps == gaps)):
            ahead = min(np.uint64(at + PREFETCH_DISTANCE), last)
            prefetch(pairs, (row_of(entries[ahead]), 0))
            entry = entries[np.uint64(at)]
            left_sum, left_weight = _add(
                entry, outcomes, node, left_sum, left_weight, left_sums, by_mean
            )
            if by_mean and left_sum * left_sum < bar * left_weight * (node.weight - left_weight):
                continue
            left_rows = left_gaps + at + 1
            is_between_equals = rank_of(entries[np.uint64(at + 1)]) == rank_of(entry)
            if is_between_equals or not is_allowed(node, search.limits, left_rows, left_weight):
                continue
            if by_mean:
                gain = gain_by_mean(outcomes, node, left_sum, left_weight)
            else:
                gain = gain_by_class(outcomes, node, class_weights, left_sums, left_weight)
            if len(trace):
                trace[at + 1] = max(trace[at + 1], gain)
            if gain > best.gain + node.tie:
                gaps_go_left = left_gaps > 0 if gaps else 2 * left_rows > node.rows
                best = BestCut(gain, at + 1, 0 if gaps_go_left else 1)
                bar = bar if len(trace) else bar_for(outcomes, node, gain)
    return best


@inline
def _add(
    entry: int,
    outcomes: Targets,
    node: NodeStats,
    total: float,
    weight: float,
    sums: Floats,
    by_mean: bool,
) -> tuple[float, float]:
    """One more row on the left. Returns the new total and weight."""
    target, own = outcomes.pairs[row_of(entry), 0], outcomes.pairs[row_of(entry), 1]
    if by_mean:
        return total + own * (target - node.mean), weight + own
    sums[np.uint32(target)] += own
    return total, weight + own


@inline
def best_cut(
    entries: Ints,
    is_category: bool,
    outcomes: Targets,
    node: NodeStats,
    search: SearchOptions,
    scratch: SearchBuffers,
    trace: Floats,
) -> BestCut:
    judged = count_present(entries) if search.skips_missing else len(entries)
    if not judged:
        return BestCut(-np.inf, 0, 0)
    if judged < len(entries):
        for label in range(outcomes.outputs):
            scratch.node_weights[label] = scratch.class_weights[label]
        node = summarise(entries[:judged], outcomes, scratch.class_weights)
    if is_category:
        cut = best_subset(entries[:judged], outcomes, node, search.limits, scratch, trace)
    else:
        sums = scratch.class_weights, scratch.left_sums
        cut = _best_threshold(entries[:judged], outcomes, node, search, sums, trace)
    for label in range(outcomes.outputs if judged < len(entries) else 0):
        scratch.class_weights[label] = scratch.node_weights[label]
    return cut
