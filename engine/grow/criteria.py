"""What the exact search adds up, and the gain that follows from the sums.

Gain is the fall in weight × impurity. Gini on two classes is twice the squared error of a 0/1
target, so it shares regression's one running sum; other cases keep a sum per class.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from engine.data.sorting import row_of
from engine.grow.tree_builder import TIE
from engine.native.arrays import Floats, Ints, all_whole
from engine.native.jit import helper, inline

SQUARED_ERROR, GINI, ENTROPY = range(3)
CRITERIA = {"squared_error": SQUARED_ERROR, "gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}


class Targets(NamedTuple):
    pairs: Floats  # (rows, 2): the target or class number, and the weight, fetched together
    criterion: int
    outputs: int  # classes, or 1 for a number
    by_mean: bool  # one running sum is enough
    count_entropy: Floats  # n log2 n for whole counts; empty under other weights


class NodeStats(NamedTuple):
    """A node as a whole."""

    rows: int
    weight: float
    mean: float
    cost: float  # weight × impurity; exactly 0 when every target is the same
    score: float  # see `_score`
    tie: float
    unit: float  # a power of two near 1 / weight


def new_targets(target: Floats, weights: Floats, criterion: str, outputs: int) -> Targets:
    code = CRITERIA[criterion]
    are_counts = code == ENTROPY and weights.sum() <= len(target) and all_whole(weights)
    counts = np.arange(len(target) + 1.0 if are_counts else 0.0)
    by_mean = code == SQUARED_ERROR or (code == GINI and outputs == 2)
    table = counts * np.log2(np.maximum(counts, 1))
    return Targets(np.column_stack([target, weights]), code, outputs, by_mean, table)


def impurity_of(shares: Floats, criterion: str) -> Floats:
    """Of each row of class shares."""
    if CRITERIA[criterion] == GINI:
        return 1 - (shares**2).sum(axis=-1)
    return entr(shares).sum(axis=-1) / np.log(2)


@inline
def term(outcomes: Targets, weight: float) -> float:
    if outcomes.criterion == GINI:
        return weight * weight
    if len(outcomes.count_entropy):
        return outcomes.count_entropy[np.uint32(weight)]
    return weight * np.log2(weight) if weight > 0 else 0.0


@inline
def _score(outcomes: Targets, terms: float, weight: float) -> float:
    """Minus weight × impurity, up to a part that cancels between a parent and its children."""
    return terms / weight if outcomes.criterion == GINI else terms - term(outcomes, weight)


@helper
def summarise(entries: Ints, outcomes: Targets, class_weights: Floats) -> NodeStats:
    """Add up a node's rows. For classes, also fills `class_weights`."""
    has_classes = outcomes.criterion != SQUARED_ERROR
    for label in range(outcomes.outputs):
        class_weights[label] = 0.0
    first = outcomes.pairs[row_of(entries[0]), 0]
    weight = offset = 0.0
    is_pure = True
    for entry in entries:
        target, row_weight = outcomes.pairs[row_of(entry), 0], outcomes.pairs[row_of(entry), 1]
        weight += row_weight
        offset += row_weight * (target - first)
        is_pure &= target == first
        if has_classes:
            class_weights[np.uint32(target)] += row_weight
    mean = first + offset / weight
    cost = score = 0.0
    if has_classes:
        for label in range(outcomes.outputs):
            score += term(outcomes, class_weights[label])
        score = _score(outcomes, score, weight)
        cost = weight - score if outcomes.criterion == GINI else -score
    else:
        for entry in entries:
            row = row_of(entry)
            cost += outcomes.pairs[row, 1] * (outcomes.pairs[row, 0] - mean) ** 2
    cost = 0.0 if is_pure else max(cost, 0.0)
    tie = TIE * (weight if has_classes else cost)
    return NodeStats(
        len(entries), weight, mean, cost, score, tie, math.ldexp(1.0, -math.frexp(weight)[1])
    )


@inline
def gain_by_mean(outcomes: Targets, node: NodeStats, left_sum: float, left_weight: float) -> float:
    """`left_sum` adds weight × (target − the node's mean), which keeps large targets precise."""
    scale = 2.0 * node.weight if outcomes.criterion == GINI else node.weight
    # The unit changes no digit, but keeps the cube of a very large or small weight in range.
    sides = left_weight * (node.weight - left_weight) * node.unit
    return left_sum * left_sum * (scale * node.unit) / sides


@inline
def bar_for(outcomes: Targets, node: NodeStats, gain: float) -> float:
    """What `left_sum²` over the two sides' weights must nearly reach. It spares a division."""
    return gain * (1 - 1e-9) / (2.0 * node.weight if outcomes.criterion == GINI else node.weight)


@inline
def gain_by_class(
    outcomes: Targets, node: NodeStats, whole: Floats, left: Floats, left_weight: float
) -> float:
    left_terms = right_terms = 0.0
    for label in range(outcomes.outputs):
        left_terms += term(outcomes, left[label])
        right_terms += term(outcomes, whole[label] - left[label])
    return gain_by_terms(outcomes, node, left_terms, right_terms, left_weight)


@inline
def gain_by_terms(
    outcomes: Targets, node: NodeStats, left_terms: float, right_terms: float, left_weight: float
) -> float:
    """From each side's sum of `term` over the classes. It rises with both."""
    right_score = _score(outcomes, right_terms, node.weight - left_weight)
    return _score(outcomes, left_terms, left_weight) + right_score - node.score
