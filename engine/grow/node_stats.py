"""A node's sums, its leaf value, and the gain of a split, under any criterion."""

import math
from typing import NamedTuple

import numpy as np

from engine.data.sorting import row_of
from engine.grow.criteria import Targets, class_cost, class_purity, class_term, deviance
from engine.grow.running_quantile import RunningQuantile, quantile_of, row_cost
from engine.grow.tree_builder import TIE
from engine.native.arrays import Floats, Ints
from engine.native.jit import helper, inline

# A side with less than this share of the node's total holds only zeros, but for rounding.
_ZERO_SHARE = 1e-11


class NodeStats(NamedTuple):
    """The sums over all the rows of a node."""

    rows: int
    weight: float
    mean: float  # or the quantile, under a criterion that predicts one
    cost: float  # weight × impurity; exactly 0 when every target is the same
    purity: float  # see `ClassCriterion`
    tie: float  # two gains that differ by no more than this are equal
    rescale: float  # a power of two near 1 / weight


@inline
def term(targets: Targets, weight: float) -> float:
    """Return the criterion's term for a class of this weight."""
    return class_term(targets.criterion, targets, weight)


@helper
def summarise(entries: Ints, targets: Targets, class_weights: Floats) -> NodeStats:
    """Add up a node's rows. For a class target, also fill in `class_weights`."""
    for label in range(targets.outputs):
        class_weights[label] = 0.0
    # The mean is measured from the first target, which keeps it precise far from zero.
    first = targets.pairs[row_of(entries[0]), 0]
    weight = offset = 0.0
    is_pure = True
    for entry in entries:
        target, row_weight = targets.pairs[row_of(entry), 0], targets.pairs[row_of(entry), 1]
        weight += row_weight
        offset += row_weight * (target - first)
        is_pure &= target == first
        if targets.has_classes:
            class_weights[np.uint32(target)] += row_weight
    mean = first + offset / weight
    cost = purity = 0.0
    if targets.has_classes:
        terms = 0.0
        for label in range(targets.outputs):
            terms += term(targets, class_weights[label])
        purity = class_purity(targets.criterion, targets, terms, weight)
        cost = class_cost(targets.criterion, purity, weight)
    else:
        mean, cost = _numeric_leaf(entries, targets, mean, targets.quantile)
    cost = 0.0 if is_pure else max(cost, 0.0)
    tie = TIE * (weight if targets.has_classes else cost)
    rescale = math.ldexp(1.0, -math.frexp(weight)[1])
    return NodeStats(len(entries), weight, mean, cost, purity, tie, rescale)


@inline
def _numeric_leaf(
    entries: Ints, targets: Targets, mean: float, quantile: RunningQuantile | None
) -> tuple[float, float]:
    """Return what a leaf of these rows predicts for a numeric target, and its cost."""
    pairs, cost = targets.pairs, 0.0
    if quantile is not None:
        value = quantile_of(quantile, pairs, entries)
        for entry in entries:
            cost += pairs[row_of(entry), 1] * row_cost(quantile, pairs[row_of(entry), 0] - value)
        return value, cost
    for entry in entries:
        residual = pairs[row_of(entry), 0] - mean
        cost += pairs[row_of(entry), 1] * deviance(targets.criterion, residual, mean)
    return mean, cost


@inline
def write_leaf_value(targets: Targets, node: NodeStats, class_weights: Floats, out: Floats) -> None:
    """Write what the node predicts as a leaf: each class's share, or the mean."""
    for output in range(targets.outputs):
        out[output] = class_weights[output] / node.weight if targets.has_classes else node.mean


@inline
def gain_by_mean(targets: Targets, node: NodeStats, left_sum: float, left_weight: float) -> float:
    """Return a split's gain from the left side's sum of weight × (target − the node's mean)."""
    right_weight = node.weight - left_weight
    if not targets.variance_factor:
        lower_total = min(node.mean * left_weight + left_sum, node.mean * right_weight - left_sum)
        if targets.needs_positive_mean and lower_total <= _ZERO_SHARE * node.mean * node.weight:
            return -np.inf
        left = deviance(targets.criterion, left_sum / left_weight, node.mean)
        right = deviance(targets.criterion, -left_sum / right_weight, node.mean)
        return left_weight * left + right_weight * right
    # A power of two changes no digit, and keeps the cube of an extreme weight in range.
    factor = targets.variance_factor * node.weight * node.rescale
    return left_sum * left_sum * factor / (left_weight * right_weight * node.rescale)


@inline
def skip_threshold(targets: Targets, node: NodeStats, gain: float) -> float:
    """Return a t such that a cut with left_sum² < t × left weight × right weight gains less.

    That test needs no division, and passes over most cuts. It is 0, which passes over none, if
    the criterion is not a multiple of the variance.
    """
    if not targets.variance_factor:
        return 0.0
    return gain * (1 - 1e-9) / (targets.variance_factor * node.weight)


@inline
def gain_by_class(
    targets: Targets, node: NodeStats, whole: Floats, left: Floats, left_weight: float
) -> float:
    """Return a split's gain from the class weights of the whole node and of its left side."""
    left_terms = right_terms = 0.0
    for label in range(targets.outputs):
        left_terms += term(targets, left[label])
        right_terms += term(targets, whole[label] - left[label])
    return gain_by_terms(targets, node, left_terms, right_terms, left_weight)


@inline
def gain_by_terms(
    targets: Targets, node: NodeStats, left_terms: float, right_terms: float, left_weight: float
) -> float:
    """Return a split's gain from each side's sum of `term`. It rises with both sums."""
    left = class_purity(targets.criterion, targets, left_terms, left_weight)
    right = class_purity(targets.criterion, targets, right_terms, node.weight - left_weight)
    return left + right - node.purity
