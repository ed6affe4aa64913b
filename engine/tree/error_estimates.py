"""C4.5's pessimistic estimate of the errors that a branch would make on the rows sent down it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from engine.native.arrays import Flags, Floats, Ints
from engine.native.jit import helper, inline, kernel
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import TreeArrays, child_for

EQUAL = 1e-6  # Weka's test for equal weights


class ConfidenceFactor(NamedTuple):
    """C4.5's confidence factor, with the quantile that a kernel cannot compute."""

    confidence: float
    deviations: float  # the normal quantile of 1 − confidence


def confidence_factor(confidence: float) -> ConfidenceFactor:
    return ConfidenceFactor(float(confidence), float(-ndtri(confidence)))


@helper
def estimated_errors(weight: float, errors: float, factor: ConfidenceFactor) -> float:
    """Return the upper confidence bound on a leaf's errors, as Weka's J48 computes it."""
    if weight < EQUAL:
        return 0.0
    z = factor.deviations
    at_least_one = max(errors, 1.0)
    bound = max(weight, at_least_one)
    if at_least_one + 0.5 < weight:
        rate = (at_least_one + 0.5) / weight
        margin = z * math.sqrt(rate * (1 - rate) / weight + (z / (2 * weight)) ** 2)
        bound = weight * (rate + z * z / (2 * weight) + margin) / (1 + z * z / weight)
    # The normal approximation fails below one error, so there it is joined to the exact bound.
    without_errors = weight * (1 - factor.confidence ** (1 / weight))
    return bound if errors >= 1 else without_errors + errors * (bound - without_errors)


@inline
def _leaf_errors(class_weights: Floats, factor: ConfidenceFactor) -> float:
    weight = most = 0.0
    for label in range(len(class_weights)):
        weight += class_weights[label]
        most = max(most, class_weights[label])
    return estimated_errors(weight, weight - most, factor)


class PruningData(NamedTuple):
    """The training rows, as the kernel takes them."""

    features: Floats
    target: Floats
    weights: Floats
    shared_columns: Ints  # by node: see `shared_leaves`


class PruningBuffers(NamedTuple):
    """The sums at each node, and a stack that holds the rows of the nodes being visited.

    A node's rows are the slice `start:end` of the three `stack_` arrays.
    """

    class_weights: Floats
    rows: Floats
    present_weight: Floats
    start: Ints
    end: Ints
    open_nodes: Ints
    stack_rows: Ints
    stack_shares: Floats
    stack_answers: Ints
    level_weights: Floats  # by level and class, the spread rows last; zero between uses


def new_pruning_buffers(tree: Tree, room: int, levels: int) -> PruningBuffers:
    """Allocate the buffers, with `room` rows on the stack."""
    by_node = [np.zeros(len(tree), kind) for kind in (float, float, int, int, int)]
    stack = [np.zeros(room, kind) for kind in (int, float, int)]
    by_level = np.zeros((levels + 1, tree.value.shape[1]))
    return PruningBuffers._make([np.zeros(tree.value.shape), *by_node, *stack, by_level])


@kernel
def estimate_branch(
    arrays: TreeArrays,
    cut: Flags,
    top: int,
    data: PruningData,
    buffers: PruningBuffers,
    factor: ConfidenceFactor,
) -> float:
    """Send the rows of `top` down its branch, and return the estimated errors of the leaves.

    A node marked in `cut` counts as a leaf. Returns NaN if the stack is too small.
    """
    estimate = 0.0
    waiting = 1
    buffers.open_nodes[0] = top
    while waiting:
        waiting -= 1
        at = buffers.open_nodes[waiting]
        sums = buffers.class_weights[at]
        buffers.rows[at] = 0.0
        for label in range(len(sums)):
            sums[label] = 0.0
        for place in range(buffers.start[at], buffers.end[at]):
            row, share = buffers.stack_rows[place], buffers.stack_shares[place]
            sums[int(data.target[row])] += share * data.weights[row]
            buffers.rows[at] += share
        node = arrays.nodes[at]
        if data.shared_columns[at] >= 0:
            estimate += _shared_leaf_errors(at, data, buffers, factor)
        elif cut[at] or not node.child_count:
            estimate += _leaf_errors(sums, factor)
        elif _fill_children(arrays, at, data, buffers):
            for child in range(node.first_child, node.first_child + node.child_count):
                buffers.open_nodes[waiting] = child
                waiting += 1
        else:
            return np.nan
    return estimate


@helper
def _shared_leaf_errors(
    at: int, data: PruningData, buffers: PruningBuffers, factor: ConfidenceFactor
) -> float:
    """Return the estimate for a shared leaf, as if each level that arrives had its own."""
    column = data.shared_columns[at]
    spread = buffers.level_weights[-1]
    present_weight = estimate = 0.0
    for place in range(buffers.start[at], buffers.end[at]):
        row = buffers.stack_rows[place]
        level = data.features[row, column]
        weight = buffers.stack_shares[place] * data.weights[row]
        slot = -1 if np.isnan(level) else int(level)
        buffers.level_weights[slot, int(data.target[row])] += weight
        present_weight += 0.0 if np.isnan(level) else weight
    for row in buffers.stack_rows[buffers.start[at] : buffers.end[at]]:
        if np.isnan(data.features[row, column]):
            continue
        sums = buffers.level_weights[int(data.features[row, column])]
        weight = 0.0
        for label in range(len(sums)):
            weight += sums[label]
        if weight:  # the level's first row; its sums are cleared so that it counts once
            for label in range(len(sums)):
                sums[label] += spread[label] * (weight / present_weight)
            estimate += _leaf_errors(sums, factor)
            for label in range(len(sums)):
                sums[label] = 0.0
    for label in range(len(spread)):
        spread[label] = 0.0
    return estimate


@helper
def _fill_children(arrays: TreeArrays, at: int, data: PruningData, buffers: PruningBuffers) -> bool:
    """Put the children's rows on the stack, above the node's. Return whether they fit.

    Nothing above the node's own rows is still needed.
    """
    node = arrays.nodes[at]
    spread = 0
    present_weight = 0.0
    first, last = node.first_child, node.first_child + node.child_count
    for child in range(first, last):
        buffers.present_weight[child], buffers.end[child] = 0.0, 0
    for place in range(buffers.start[at], buffers.end[at]):
        row = buffers.stack_rows[place]
        answer = buffers.stack_answers[place] = child_for(arrays, node, data.features[row])
        if answer == SPREAD:
            spread += 1
        else:
            weight = buffers.stack_shares[place] * data.weights[row]
            buffers.present_weight[first + answer] += weight
            buffers.end[first + answer] += 1  # for now a count of the child's rows
            present_weight += weight
    top = buffers.end[at]
    for child in range(first, last):
        size = buffers.end[child] + spread
        buffers.start[child] = buffers.end[child] = top
        top += size
    if top > len(buffers.stack_rows):
        return False
    for place in range(buffers.start[at], buffers.end[at]):
        answer = buffers.stack_answers[place]
        low, high = (0, node.child_count) if answer == SPREAD else (answer, answer + 1)
        for child in range(first + low, first + high):
            part = 1.0
            if answer == SPREAD and present_weight:
                part = buffers.present_weight[child] / present_weight
            elif answer == SPREAD:
                part = 1 / node.child_count
            buffers.stack_rows[buffers.end[child]] = buffers.stack_rows[place]
            buffers.stack_shares[buffers.end[child]] = buffers.stack_shares[place] * part
            buffers.end[child] += 1
    return True
