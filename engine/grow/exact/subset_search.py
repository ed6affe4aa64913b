"""The best two-way split of a category's levels in one node."""

import numpy as np

from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow.criteria import (
    NodeStats,
    Targets,
    gain_by_class,
    gain_by_mean,
    gain_by_terms,
    term,
)
from engine.grow.exact.search_state import BestCut, LeafLimits, SearchBuffers, clear, is_allowed
from engine.native.arrays import Floats, Ints
from engine.native.heap import pop, push
from engine.native.jit import helper, inline

# With three or more classes, every subset is tried up to this many groups (levels in the node,
# and its gaps). Beyond it the groups are ordered by each class's share in turn.
MAX_EXHAUSTIVE_GROUPS = 16
# With more classes than this, a cut's gain is first bounded from the classes that have just moved.
_FEW_CLASSES = 8


@helper
def gather_groups(entries: Ints, outcomes: Targets, node: NodeStats, scratch: SearchBuffers) -> int:
    group = -1
    for entry in entries:
        if group < 0 or rank_of(entry) != scratch.group_rank[group]:
            group += 1
            scratch.group_rank[group] = rank_of(entry)
            scratch.group_rows[group], scratch.group_weight[group] = 0, 0.0
            scratch.group_squares[group], scratch.group_class_count[group] = 0.0, 0
            clear(scratch.group_sums[group])
        target, weight = outcomes.pairs[row_of(entry), 0], outcomes.pairs[row_of(entry), 1]
        scratch.group_rows[group] += 1
        scratch.group_weight[group] += weight
        if outcomes.by_mean:
            scratch.group_sums[group, 0] += weight * (target - node.mean)
            scratch.group_squares[group] += weight * (target - node.mean) ** 2
        else:
            label = np.uint32(target)
            if outcomes.outputs > _FEW_CLASSES and weight and not scratch.group_sums[group, label]:
                scratch.group_classes[group, scratch.group_class_count[group]] = label
                scratch.group_class_count[group] += 1
            scratch.group_sums[group, label] += weight
    return group + 1


@helper
def _subset_gain(
    outcomes: Targets,
    node: NodeStats,
    limits: LeafLimits,
    scratch: SearchBuffers,
    rows: int,
    weight: float,
) -> float:
    scratch.steps[0] += 2 * outcomes.outputs
    if not is_allowed(node, limits, rows, weight):
        return -np.inf
    if outcomes.by_mean:
        return gain_by_mean(outcomes, node, scratch.left_sums[0], weight)
    return gain_by_class(outcomes, node, scratch.class_weights, scratch.left_sums, weight)


@inline
def _move_left(scratch: SearchBuffers, group: int, sign: int) -> tuple[int, float]:
    """Add a group to the left sums, or with sign -1 take it out. Returns its rows and weight."""
    for output in range(len(scratch.left_sums)):
        scratch.left_sums[output] += sign * scratch.group_sums[group, output]
    return sign * scratch.group_rows[group], sign * scratch.group_weight[group]


@inline
def _move_classes(
    scratch: SearchBuffers, group: int, outcomes: Targets, left_terms: float, right_terms: float
) -> tuple[float, float]:
    """Add a group to the left sums of its own classes alone. Returns each side's new terms."""
    scratch.steps[0] += 4 * scratch.group_class_count[group]
    for label in scratch.group_classes[group][: scratch.group_class_count[group]]:
        whole, before = scratch.class_weights[label], scratch.left_sums[label]
        after = scratch.left_sums[label] = before + scratch.group_sums[group, label]
        left_terms += term(outcomes, after) - term(outcomes, before)
        right_terms += term(outcomes, whole - after) - term(outcomes, whole - before)
    return left_terms, right_terms


@inline
def _put_in_order(groups: int, output: int, by_mean: bool, scratch: SearchBuffers) -> None:
    """By their mean of this output. Those with none of a class come first, and need no sorting."""
    placed = 0
    for group in range(groups):
        mean = scratch.group_sums[group, output] / scratch.group_weight[group]
        if by_mean or mean != 0:
            push(scratch.sorter, group, mean)
        else:
            scratch.group_order[placed] = group
            placed += 1
    for place in range(placed, groups):
        scratch.group_order[place] = pop(scratch.sorter)


@helper
def _try_every_subset(
    groups: int, outcomes: Targets, node: NodeStats, limits: LeafLimits, scratch: SearchBuffers
) -> float:
    """Walk the subsets in Gray-code order, one group moving at a time. The last stays right."""
    clear(scratch.left_sums)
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
    outcomes: Targets,
    node: NodeStats,
    limits: LeafLimits,
    scratch: SearchBuffers,
    trace: Floats,
) -> float:
    """Cut along the groups in order of mean; with three or more classes, of each class's share."""
    best, has_tried_absent = -np.inf, False
    whole_terms, slack = 0.0, 1e-9 * node.weight  # more than rounding takes from running terms
    for label in range(outcomes.outputs if outcomes.outputs > _FEW_CLASSES else 0):
        own = term(outcomes, scratch.class_weights[label])
        whole_terms, slack = whole_terms + own, slack + 1e-9 * abs(own)
    first_output = 1 if outcomes.outputs == 2 and not outcomes.by_mean else 0
    for output in range(first_output, 1 if outcomes.by_mean else outcomes.outputs):
        if not outcomes.by_mean and scratch.class_weights[output] == 0:
            if has_tried_absent:  # every class that is absent gives the same order
                continue
            has_tried_absent = True
        _put_in_order(groups, output, outcomes.by_mean, scratch)
        clear(scratch.left_sums)
        best_size, left_rows, left_weight = 0, 0, 0.0
        left_terms, right_terms = slack, whole_terms + slack
        for size in range(1, groups):
            group = scratch.group_order[size - 1]
            left_rows += scratch.group_rows[group]
            left_weight += scratch.group_weight[group]
            if outcomes.outputs <= _FEW_CLASSES:
                _move_left(scratch, group, 1)
            else:
                left_terms, right_terms = _move_classes(
                    scratch, group, outcomes, left_terms, right_terms
                )
                if gain_by_terms(outcomes, node, left_terms, right_terms, left_weight) < best:
                    continue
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
def best_subset(
    entries: Ints,
    outcomes: Targets,
    node: NodeStats,
    limits: LeafLimits,
    scratch: SearchBuffers,
    trace: Floats,
) -> BestCut:
    """Leaves the subset in `scratch.group_side`; the cut's position is the number of groups."""
    groups = gather_groups(entries, outcomes, node, scratch)
    if outcomes.outputs > 2 and groups <= MAX_EXHAUSTIVE_GROUPS:
        gain = _try_every_subset(groups, outcomes, node, limits, scratch)
    else:
        gain = _try_orders(groups, outcomes, node, limits, scratch, trace)
    if scratch.group_rank[groups - 1] == MISSING_RANK:
        return BestCut(gain, groups, 1 if scratch.group_side[groups - 1] else 0)
    right_rows = 0
    for group in range(groups):
        right_rows += scratch.group_rows[group] * scratch.group_side[group]
    return BestCut(gain, groups, int(2 * right_rows >= node.rows))
