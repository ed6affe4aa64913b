"""Finds the best division of a category's levels into two sets, in one node.

With a numeric target or two classes, the best division is a cut along the levels in order of their
mean (Breiman et al., 1984). With more classes no such order exists.
"""

import numpy as np

from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow.criteria import Targets, deviance
from engine.grow.exact.search_state import BestCut, LeafLimits, SearchBuffers, clear, is_allowed
from engine.grow.node_stats import NodeStats, gain_by_class, gain_by_mean, gain_by_terms, term
from engine.native.arrays import Floats, Ints
from engine.native.heap import pop, push
from engine.native.jit import helper, inline

# With three or more classes, every subset is tried up to this many groups (the levels in the node,
# and its missing rows). Beyond that, the groups are ordered by each class's share in turn.
MAX_EXHAUSTIVE_GROUPS = 16
# With more classes than this, a cut's gain is first bounded from the classes that have just moved.
_FEW_CLASSES = 8


@helper
def gather_groups(entries: Ints, targets: Targets, node: NodeStats, buffers: SearchBuffers) -> int:
    """Add up the rows of each level into `buffers`, and return the number of groups."""
    group = -1
    for entry in entries:
        if group < 0 or rank_of(entry) != buffers.group_rank[group]:
            group += 1
            buffers.group_rank[group] = rank_of(entry)
            buffers.group_rows[group], buffers.group_weight[group] = 0, 0.0
            buffers.group_deviance[group], buffers.group_class_count[group] = 0.0, 0
            clear(buffers.group_sums[group])
        target, weight = targets.pairs[row_of(entry), 0], targets.pairs[row_of(entry), 1]
        buffers.group_rows[group] += 1
        buffers.group_weight[group] += weight
        if targets.by_mean:
            buffers.group_sums[group, 0] += weight * (target - node.mean)
            if not targets.has_classes:
                loss = deviance(targets.criterion, target - node.mean, node.mean)
                buffers.group_deviance[group] += weight * loss
        else:
            label = np.uint32(target)
            if targets.outputs > _FEW_CLASSES and weight and not buffers.group_sums[group, label]:
                buffers.group_classes[group, buffers.group_class_count[group]] = label
                buffers.group_class_count[group] += 1
            buffers.group_sums[group, label] += weight
    return group + 1


@helper
def split_gain(
    targets: Targets,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
    rows: int,
    weight: float,
) -> float:
    """Return the gain of the split whose left side is in `buffers.left_sums`.

    That side has these `rows` and this `weight`. A split that is not allowed gains minus infinity.
    """
    buffers.steps[0] += 2 * targets.outputs
    if not is_allowed(node, limits, rows, weight):
        return -np.inf
    if targets.by_mean:
        return gain_by_mean(targets, node, buffers.left_sums[0], weight)
    return gain_by_class(targets, node, buffers.class_weights, buffers.left_sums, weight)


@inline
def move_left(buffers: SearchBuffers, group: int, sign: int) -> tuple[int, float]:
    """Add a group to the left sums, or with sign -1 take it out. Return the change in size."""
    for output in range(len(buffers.left_sums)):
        buffers.left_sums[output] += sign * buffers.group_sums[group, output]
    return sign * buffers.group_rows[group], sign * buffers.group_weight[group]


@inline
def _move_classes(
    buffers: SearchBuffers, group: int, targets: Targets, left_terms: float, right_terms: float
) -> tuple[float, float]:
    """Add a group to the left sums, visiting only its classes. Return each side's terms."""
    buffers.steps[0] += 4 * buffers.group_class_count[group]
    for label in buffers.group_classes[group][: buffers.group_class_count[group]]:
        whole, before = buffers.class_weights[label], buffers.left_sums[label]
        after = buffers.left_sums[label] = before + buffers.group_sums[group, label]
        left_terms += term(targets, after) - term(targets, before)
        right_terms += term(targets, whole - after) - term(targets, whole - before)
    return left_terms, right_terms


@inline
def put_in_order(groups: int, output: int, by_mean: bool, buffers: SearchBuffers) -> None:
    """Sort the groups by their mean of this output, into `buffers.group_order`.

    The groups that have none of a class come first, and need no sorting.
    """
    placed = 0
    for group in range(groups):
        mean = buffers.group_sums[group, output] / buffers.group_weight[group]
        if by_mean or mean != 0:
            push(buffers.sorter, group, mean)
        else:
            buffers.group_order[placed] = group
            placed += 1
    for place in range(placed, groups):
        buffers.group_order[place] = pop(buffers.sorter)


@helper
def _try_every_subset(
    groups: int, targets: Targets, node: NodeStats, limits: LeafLimits, buffers: SearchBuffers
) -> float:
    """Return the best gain of any subset, and leave that subset in `buffers.group_side`.

    The subsets are visited in Gray-code order, so one group moves at a time. The last group stays
    on the right, since swapping the sides gives the same split.
    """
    clear(buffers.left_sums)
    best, best_members, members, left_rows, left_weight = -np.inf, 0, 0, 0, 0.0
    for step in range(1, 1 << (groups - 1)):
        group = 0
        while not (step >> group) & 1:
            group += 1
        members ^= 1 << group
        rows, weight = move_left(buffers, group, 1 if (members >> group) & 1 else -1)
        left_rows, left_weight = left_rows + rows, left_weight + weight
        gain = split_gain(targets, node, limits, buffers, left_rows, left_weight)
        if gain > best + node.tie:
            best, best_members = gain, members
    for group in range(groups):
        buffers.group_side[group] = 1 - ((best_members >> group) & 1)
    return best


@helper
def _try_orders(
    groups: int,
    targets: Targets,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
    trace: Floats,
) -> float:
    """Return the best gain of a cut along the groups in order of their mean.

    With three or more classes, the order of each class's share is tried. The best subset is left in
    `buffers.group_side`.
    """
    best = -np.inf
    has_tried_absent = False
    whole_terms = 0.0
    slack = 1e-9 * node.weight  # more than the running sums of terms can lose to rounding
    for label in range(targets.outputs if targets.outputs > _FEW_CLASSES else 0):
        whole_term = term(targets, buffers.class_weights[label])
        whole_terms, slack = whole_terms + whole_term, slack + 1e-9 * abs(whole_term)
    first_output = 1 if targets.outputs == 2 and not targets.by_mean else 0
    for output in range(first_output, 1 if targets.by_mean else targets.outputs):
        if not targets.by_mean and buffers.class_weights[output] == 0:
            if has_tried_absent:  # every class that is absent gives the same order
                continue
            has_tried_absent = True
        put_in_order(groups, output, targets.by_mean, buffers)
        clear(buffers.left_sums)
        best_size, left_rows, left_weight = 0, 0, 0.0
        left_terms, right_terms = slack, whole_terms + slack
        for size in range(1, groups):
            group = buffers.group_order[size - 1]
            left_rows += buffers.group_rows[group]
            left_weight += buffers.group_weight[group]
            if targets.outputs <= _FEW_CLASSES:
                move_left(buffers, group, 1)
            else:
                left_terms, right_terms = _move_classes(
                    buffers, group, targets, left_terms, right_terms
                )
                if gain_by_terms(targets, node, left_terms, right_terms, left_weight) < best:
                    continue
            gain = split_gain(targets, node, limits, buffers, left_rows, left_weight)
            if len(trace) and targets.outputs <= 2:
                trace[size] = gain
            if gain > best + node.tie:
                best, best_size = gain, size
        if best_size:
            for place in range(groups):
                buffers.group_side[buffers.group_order[place]] = place >= best_size
    return best


@helper
def best_subset(
    entries: Ints,
    targets: Targets,
    node: NodeStats,
    limits: LeafLimits,
    buffers: SearchBuffers,
    trace: Floats,
) -> BestCut:
    """Return the best cut of a category, and leave its subset in `buffers.group_side`."""
    groups = gather_groups(entries, targets, node, buffers)
    if targets.outputs > 2 and groups <= MAX_EXHAUSTIVE_GROUPS:
        gain = _try_every_subset(groups, targets, node, limits, buffers)
    else:
        gain = _try_orders(groups, targets, node, limits, buffers, trace)
    return subset_cut(gain, groups, node, buffers)


@inline
def subset_cut(gain: float, groups: int, node: NodeStats, buffers: SearchBuffers) -> BestCut:
    """Return the subset in `buffers.group_side` as a cut, with the side for missing values."""
    if buffers.group_rank[groups - 1] == MISSING_RANK:
        return BestCut(gain, groups, 1 if buffers.group_side[groups - 1] else 0)
    right_rows = 0
    for group in range(groups):
        right_rows += buffers.group_rows[group] * buffers.group_side[group]
    return BestCut(gain, groups, int(2 * right_rows >= node.rows))
