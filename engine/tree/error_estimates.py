"""C4.5's estimate of the errors that a branch would make, given the rows that are sent down it."""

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
    confidence: float
    deviations: float  # the normal quantile of 1 − confidence


def confidence_factor(confidence: float) -> ConfidenceFactor:
    return ConfidenceFactor(float(confidence), float(-ndtri(confidence)))


@helper
def estimated_errors(weight: float, errors: float, caution: ConfidenceFactor) -> float:
    if weight < EQUAL:
        return 0.0
    z, at_least_one = caution.deviations, max(errors, 1.0)
    bound = max(weight, at_least_one)
    if at_least_one + 0.5 < weight:
        rate = (at_least_one + 0.5) / weight
        reach = z * math.sqrt(rate * (1 - rate) / weight + (z / (2 * weight)) ** 2)
        bound = weight * (rate + z * z / (2 * weight) + reach) / (1 + z * z / weight)
    # The normal approximation fails below one error, so there it is joined to the exact bound.
    with_none = weight * (1 - caution.confidence ** (1 / weight))
    return bound if errors >= 1 else with_none + errors * (bound - with_none)


@inline
def _leaf_errors(class_weights: Floats, caution: ConfidenceFactor) -> float:
    weight = most = 0.0
    for label in range(len(class_weights)):
        weight, most = weight + class_weights[label], max(most, class_weights[label])
    return estimated_errors(weight, weight - most, caution)


class PruningData(NamedTuple):
    features: Floats
    target: Floats
    weights: Floats
    shared_columns: Ints  # by node: see `shared_leaves`


class PruningBuffers(NamedTuple):
    """Where rows are poured: sums and a slice of the stack by node, and the stack of rows."""

    class_weights: Floats
    rows: Floats
    known: Floats
    start: Ints
    end: Ints
    open_nodes: Ints
    stack_rows: Ints
    stack_shares: Floats
    stack_answers: Ints
    level_weights: Floats  # by level and class, and last for the spread rows; zero between uses


def new_pruning_buffers(tree: Tree, room: int, levels: int) -> PruningBuffers:
    by_node = [np.zeros(len(tree), kind) for kind in (float, float, int, int, int)]
    stack = [np.zeros(room, kind) for kind in (int, float, int)]
    by_level = np.zeros((levels + 1, tree.value.shape[1]))
    return PruningBuffers._make([np.zeros(tree.value.shape), *by_node, *stack, by_level])


@kernel
def pour(
    routes: TreeArrays,
    cut: Flags,
    top: int,
    data: PruningData,
    basin: PruningBuffers,
    caution: ConfidenceFactor,
) -> float:
    """Send `top`'s slice down afresh. Returns its leaves' estimate, or NaN if out of room."""
    estimate, waiting = 0.0, 1
    basin.open_nodes[0] = top
    while waiting:
        waiting -= 1
        at = basin.open_nodes[waiting]
        sums = basin.class_weights[at]
        basin.rows[at] = 0.0
        for label in range(len(sums)):
            sums[label] = 0.0
        for place in range(basin.start[at], basin.end[at]):
            row, share = basin.stack_rows[place], basin.stack_shares[place]
            sums[int(data.target[row])] += share * data.weights[row]
            basin.rows[at] += share
        node = routes.nodes[at]
        if data.shared_columns[at] >= 0:
            estimate += _by_level(at, data, basin, caution)
        elif cut[at] or not node.child_count:
            estimate += _leaf_errors(sums, caution)
        elif _fill_children(routes, at, data, basin):
            for child in range(node.first_child, node.first_child + node.child_count):
                basin.open_nodes[waiting] = child
                waiting += 1
        else:
            return np.nan
    return estimate


@helper
def _by_level(
    at: int, data: PruningData, basin: PruningBuffers, caution: ConfidenceFactor
) -> float:
    """The estimate of a shared leaf, which is that of a leaf for each level that arrives."""
    column, spread, known, estimate = data.shared_columns[at], basin.level_weights[-1], 0.0, 0.0
    for place in range(basin.start[at], basin.end[at]):
        row = basin.stack_rows[place]
        level, weight = data.features[row, column], basin.stack_shares[place] * data.weights[row]
        basin.level_weights[-1 if np.isnan(level) else int(level), int(data.target[row])] += weight
        known += 0.0 if np.isnan(level) else weight
    for row in basin.stack_rows[basin.start[at] : basin.end[at]]:
        if np.isnan(data.features[row, column]):
            continue
        sums, weight = basin.level_weights[int(data.features[row, column])], 0.0
        for label in range(len(sums)):
            weight += sums[label]
        if weight:
            for label in range(len(sums)):
                sums[label] += spread[label] * (weight / known)
            estimate += _leaf_errors(sums, caution)
            for label in range(len(sums)):
                sums[label] = 0.0
    for label in range(len(spread)):
        spread[label] = 0.0
    return estimate


@helper
def _fill_children(routes: TreeArrays, at: int, data: PruningData, basin: PruningBuffers) -> bool:
    """Stack the children's rows above the node's own, which are the topmost still needed."""
    node, spread, known = routes.nodes[at], 0, 0.0
    first, last = node.first_child, node.first_child + node.child_count
    for child in range(first, last):
        basin.known[child], basin.end[child] = 0.0, 0
    for place in range(basin.start[at], basin.end[at]):
        row = basin.stack_rows[place]
        answer = basin.stack_answers[place] = child_for(routes, node, data.features[row])
        if answer == SPREAD:
            spread += 1
        else:
            basin.known[first + answer] += basin.stack_shares[place] * data.weights[row]
            basin.end[first + answer] += 1
            known += basin.stack_shares[place] * data.weights[row]
    top = basin.end[at]
    for child in range(first, last):
        size = basin.end[child] + spread
        basin.start[child] = basin.end[child] = top
        top += size
    if top > len(basin.stack_rows):
        return False
    for place in range(basin.start[at], basin.end[at]):
        answer = basin.stack_answers[place]
        low, high = (0, node.child_count) if answer == SPREAD else (answer, answer + 1)
        for child in range(first + low, first + high):
            part = 1.0
            if answer == SPREAD:
                part = basin.known[child] / known if known else 1 / node.child_count
            basin.stack_rows[basin.end[child]] = basin.stack_rows[place]
            basin.stack_shares[basin.end[child]] = basin.stack_shares[place] * part
            basin.end[child] += 1
    return True
