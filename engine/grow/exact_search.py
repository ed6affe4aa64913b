"""The best split of one column in one node, trying every cut.

Training and "why this split?" run this same code; the latter passes a `trace` to be filled with
the gain of each cut.
"""

from typing import NamedTuple

import numpy as np

from engine.data.ranking import GAP_RANK, rank_of, row_of
from engine.grow.impurity import Outcomes, Summary, bar_for, gain_by_class, gain_by_mean, summarise
from engine.grow.sorted_columns import count_present
from engine.native.arrays import Floats, Ints, Sides
from engine.native.heap import Heap, new_heap, pop, push
from engine.native.intrinsics import PREFETCH_DISTANCE, prefetch
from engine.native.jit import helper, inline

# With three or more classes, every subset is tried up to this many groups (levels in the node,
# and its gaps). Beyond it the groups are ordered by each class's share in turn.
MAX_EXHAUSTIVE_GROUPS = 16


class LeafLimits(NamedTuple):
    rows: int
    weight: float


class Search(NamedTuple):
    limits: LeafLimits
    skips_gaps: bool  # judge a column on its present values, or else try its gaps on each side
    floor: float = -np.inf  # a cut that gains less may be passed over


class Cut(NamedTuple):
    gain: float  # minus infinity when no cut is allowed
    position: int  # entries, or groups, on the left
    gap_side: int  # where the node's gaps go; with none, the side with more rows


class Scratch(NamedTuple):
    """Buffers for a search. A group is a level present in the node, or its gaps."""

    class_weights: Floats
    node_weights: Floats  # the same, put aside while the gaps are left out
    left_sums: Floats
    group_rank: Ints
    group_rows: Ints
    group_weight: Floats
    group_sums: Floats  # by class, or of the target less the node's mean
    group_squares: Floats
    group_order: Ints
    group_side: Sides  # the best subset, after a search of a category
    sorter: Heap


def new_scratch(outputs: int, most_levels: int) -> Scratch:
    groups = most_levels + 1
    return Scratch(
        np.zeros(outputs),
        np.zeros(outputs),
        np.zeros(outputs),
        np.zeros(groups, np.int64),
        np.zeros(groups, np.int64),
        np.zeros(groups),
        np.zeros((groups, outputs)),
        np.zeros(groups),
        np.zeros(groups, np.int64),
        np.zeros(groups, np.int8),
        new_heap(groups),
    )


@inline
def _is_allowed(node: Summary, limits: LeafLimits, left_rows: int, left_weight: float) -> bool:
    lighter = min(left_weight, node.weight - left_weight)
    fewer = min(left_rows, node.rows - left_rows)
    return fewer >= limits.rows and lighter >= limits.weight and lighter > 0


@inline
def _clear(sums: Floats) -> None:
    for at in range(len(sums)):
        sums[at] = 0.0


@helper
def _best_threshold(
    entries: Ints,
    outcomes: Outcomes,
    node: Summary,
    search: Search,
    sums: tuple[Floats, Floats],
    trace: Floats,
) -> Cut:
    """Try the gaps on the right, then on the left. `trace[n]` is the cut after `n` entries."""
    # A constant lets the compiler make a tight loop of each case.
    if outcomes.by_mean:
        return _scan(entries, outcomes, node, search, sums, trace, True)
    return _scan(entries, outcomes, node, search, sums, trace, False)


@inline
def _scan(
    entries: Ints,
    outcomes: Outcomes,
    node: Summary,
    search: Search,
    sums: tuple[Floats, Floats],
    trace: Floats,
    by_mean: bool,
) -> Cut:
    """`sums` are by class: the node's, and room for the left side's."""
    pairs, (class_weights, left_sums) = outcomes.pairs, sums
    present = count_present(entries)
    gaps, last = node.rows - present, np.uint64(len(entries) - 1)
    best, bar = Cut(-np.inf, 0, 0), bar_for(outcomes, node, search.floor)
    for left_gaps in range(0, gaps + 1, max(gaps, 1)):
        _clear(left_sums[: 0 if by_mean else len(left_sums)])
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
            if is_between_equals or not _is_allowed(node, search.limits, left_rows, left_weight):
                continue
            if by_mean:
                gain = gain_by_mean(outcomes, node, left_sum, left_weight)
            else:
                gain = gain_by_class(outcomes, node, class_weights, left_sums, left_weight)
            if len(trace):
                trace[at + 1] = max(trace[at + 1], gain)
            if gain > best.gain + node.tie:
                gaps_go_left = left_gaps > 0 if gaps else 2 * left_rows > node.rows
                best = Cut(gain, at + 1, 0 if gaps_go_left else 1)
                bar = bar if len(trace) else bar_for(outcomes, node, gain)
    return best


@inline
def _add(
    entry: int,
    outcomes: Outcomes,
    node: Summary,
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


@helper
def gather_groups(entries: Ints, outcomes: Outcomes, node: Summary, scratch: Scratch) -> int:
    group = -1
    for entry in entries:
        if group < 0 or rank_of(entry) != scratch.group_rank[group]:
            group += 1
            scratch.group_rank[group] = rank_of(entry)
            scratch.group_rows[group], scratch.group_weight[group] = 0, 0.0
            scratch.group_squares[group] = 0.0
            _clear(scratch.group_sums[group])
        target, weight = outcomes.pairs[row_of(entry), 0], outcomes.pairs[row_of(entry), 1]
        scratch.group_rows[group] += 1
        scratch.group_weight[group] += weight
        if outcomes.by_mean:
            scratch.group_sums[group, 0] += weight * (target - node.mean)
            scratch.group_squares[group] += weight * (target - node.mean) ** 2
        else:
            scratch.group_sums[group, np.uint32(target)] += weight
    return group + 1


@helper
def _subset_gain(
    outcomes: Outcomes,
    node: Summary,
    limits: LeafLimits,
    scratch: Scratch,
    rows: int,
    weight: float,
) -> float:
    if not _is_allowed(node, limits, rows, weight):
        return -np.inf
    if outcomes.by_mean:
        return gain_by_mean(outcomes, node, scratch.left_sums[0], weight)
    return gain_by_class(outcomes, node, scratch.class_weights, scratch.left_sums, weight)


@inline
def _move_left(scratch: Scratch, group: int, sign: int) -> tuple[int, float]:
    """Add a group to the left sums, or with sign -1 take it out. Returns its rows and weight."""
    for output in range(len(scratch.left_sums)):
        scratch.left_sums[output] += sign * scratch.group_sums[group, output]
    return sign * scratch.group_rows[group], sign * scratch.group_weight[group]


@helper
def _try_every_subset(
    groups: int, outcomes: Outcomes, node: Summary, limits: LeafLimits, scratch: Scratch
) -> float:
    """Walk the subsets in Gray-code order, one group moving at a time. The last stays right."""
    _clear(scratch.left_sums)
    best, best_members, members, left_rows, left_weight = -np.inf, 0, 0, 0, 0.0
    for step in range(1, 1 << (groups - 1)):
        group = 0
        while not (step >> group) & 1:
            group += 1
        members ^= 1 << group
        rows, weight = _move_left(scratch, group, 1 if (members >> group) & 1 else -1)
        left_rows, left_weight = left_rows + rows, left_weight + weight
        gain = _subset_gain(outcomes, node, limits, scratch, left_rows, left_weight)
        if gain > best + node.tie:
            best, best_members = gain, members
    for group in range(groups):
        scratch.group_side[group] = 1 - ((best_members >> group) & 1)
    return best


@helper
def _try_orders(
    groups: int,
    outcomes: Outcomes,
    node: Summary,
    limits: LeafLimits,
    scratch: Scratch,
    trace: Floats,
) -> float:
    """Cut along the groups in order of mean; with three or more classes, of each class's share."""
    best = -np.inf
    first_output = 1 if outcomes.outputs == 2 and not outcomes.by_mean else 0
    for output in range(first_output, 1 if outcomes.by_mean else outcomes.outputs):
        for group in range(groups):
            mean = scratch.group_sums[group, output] / scratch.group_weight[group]
            push(scratch.sorter, group, mean)
        for place in range(groups):
            scratch.group_order[place] = pop(scratch.sorter)
        _clear(scratch.left_sums)
        best_size, left_rows, left_weight = 0, 0, 0.0
        for size in range(1, groups):
            rows, weight = _move_left(scratch, scratch.group_order[size - 1], 1)
            left_rows, left_weight = left_rows + rows, left_weight + weight
            gain = _subset_gain(outcomes, node, limits, scratch, left_rows, left_weight)
            if len(trace) and outcomes.outputs <= 2:
                trace[size] = gain
            if gain > best + node.tie:
                best, best_size = gain, size
        if best_size:
            for place in range(groups):
                scratch.group_side[scratch.group_order[place]] = place >= best_size
    return best


@helper
def _best_subset(
    entries: Ints,
    outcomes: Outcomes,
    node: Summary,
    limits: LeafLimits,
    scratch: Scratch,
    trace: Floats,
) -> Cut:
    """Leaves the subset in `scratch.group_side`; the cut's position is the number of groups."""
    groups = gather_groups(entries, outcomes, node, scratch)
    if outcomes.outputs > 2 and groups <= MAX_EXHAUSTIVE_GROUPS:
        gain = _try_every_subset(groups, outcomes, node, limits, scratch)
    else:
        gain = _try_orders(groups, outcomes, node, limits, scratch, trace)
    if scratch.group_rank[groups - 1] == GAP_RANK:
        return Cut(gain, groups, 1 if scratch.group_side[groups - 1] else 0)
    right_rows = 0
    for group in range(groups):
        right_rows += scratch.group_rows[group] * scratch.group_side[group]
    return Cut(gain, groups, int(2 * right_rows >= node.rows))


@inline
def best_cut(
    entries: Ints,
    is_category: bool,
    outcomes: Outcomes,
    node: Summary,
    search: Search,
    scratch: Scratch,
    trace: Floats,
) -> Cut:
    judged = count_present(entries) if search.skips_gaps else len(entries)
    if not judged:
        return Cut(-np.inf, 0, 0)
    if judged < len(entries):
        for label in range(outcomes.outputs):
            scratch.node_weights[label] = scratch.class_weights[label]
        node = summarise(entries[:judged], outcomes, scratch.class_weights)
    if is_category:
        cut = _best_subset(entries[:judged], outcomes, node, search.limits, scratch, trace)
    else:
        sums = scratch.class_weights, scratch.left_sums
        cut = _best_threshold(entries[:judged], outcomes, node, search, sums, trace)
    for label in range(outcomes.outputs if judged < len(entries) else 0):
        scratch.class_weights[label] = scratch.node_weights[label]
    return cut
