"""The formulas for a node's value and a split's gain, and the rules that limit a split.

With G and H the sums of a node's gradients and hessians, and T the L1 soft threshold, the node's
value is −T(G) / (H + λ) and its score is T(G)² / (H + λ). A split gains the children's scores less
the parent's. What XGBoost and LightGBM do differently is a `SplitRules` record.
"""

from typing import NamedTuple

import numpy as np

from engine.grow.histogram.rows import GradientScale
from engine.grow.tree_builder import TIE
from engine.native.jit import inline


class CategoryRules(NamedTuple):
    """How the levels of a category may be divided."""

    one_against_rest: int  # up to this many levels, only a single level is split off
    smoothing: float  # levels are ordered by G / (H + smoothing)
    min_level_rows: float  # rarer levels stay on the right
    max_levels: int  # the most that go left
    up_to_half: bool  # whether at most half of the node's levels go left
    extra_l2: float  # added to λ when a run of levels is split off
    min_group_rows: int  # the fewest rows on the right, and between one cut tried and the next
    learns_missing: bool  # whether missing values may join a single level; otherwise they go right
    # In place of smoothing, every level is ordered by the step that it would take as a leaf. That
    # is 0 if it is too light for one, or has no rows in the node.
    orders_by_step: bool


class SplitRules(NamedTuple):
    """The penalties and limits of a split, and each library's treatment of missing values."""

    l1: float
    l2: float
    min_hessian: float
    min_rows: int  # checked on counts estimated from the hessians, as LightGBM does
    missing_left_first: bool  # which side is tried first, and so wins a tie
    # In a column that had no missing values, a new one goes where 0 does. Otherwise it goes right.
    unseen_missing_is_zero: bool
    categories: CategoryRules
    drops_columns: bool = False  # a column that offers a node no gain is not tried below it
    max_step: float = np.inf  # the largest size of a node's value, before the learning rate


class NodeTotals(NamedTuple):
    """The sums over all of a node's rows, in fixed point, and the constraints on its children."""

    gradient: int
    hessian: int
    rows: int
    scale: GradientScale
    # The range of a step, and under a monotone constraint whether the steps must rise (1) or fall
    # (−1) along the column being searched.
    low: float = -np.inf
    high: float = np.inf
    direction: int = 0


class BinSplit(NamedTuple):
    """The best split of one column, in terms of its bins."""

    score: float  # of both children; minus infinity when no split is allowed
    position: int  # how many bins go left
    missing_side: int
    left_gradient: int
    left_hessian: int
    l2: float  # the λ of the children's values


@inline
def no_split() -> BinSplit:
    return BinSplit(-np.inf, 0, 0, 0, 0, 0.0)


@inline
def soft_threshold(gradient: float, l1: float) -> float:
    """Move the gradient towards 0 by `l1`, but not past it."""
    return gradient - min(max(gradient, -l1), l1)


@inline
def newton_step(gradient: int, hessian: int, node: NodeTotals, l1: float, l2: float) -> float:
    """Return −T(G) / (H + λ), kept within the node's range."""
    step = -soft_threshold(gradient * node.scale.gradient, l1) / (hessian * node.scale.hessian + l2)
    return min(max(step, node.low), node.high)


@inline
def node_score(gradient: int, hessian: int, node: NodeTotals, l1: float, l2: float) -> float:
    """Return twice the fall in the loss that a leaf with these sums is expected to bring."""
    slope = soft_threshold(gradient * node.scale.gradient, l1)
    curvature = hessian * node.scale.hessian + l2
    if node.low == -np.inf and node.high == np.inf:
        return slope * slope / curvature
    step = newton_step(gradient, hessian, node, l1, l2)
    return -step * (2 * slope + curvature * step)


@inline
def children_score(gradient: int, hessian: int, node: NodeTotals, l1: float, l2: float) -> float:
    """Return the score of both children, given the sums of one. The other has the rest."""
    other = node_score(node.gradient - gradient, node.hessian - hessian, node, l1, l2)
    return node_score(gradient, hessian, node, l1, l2) + other


@inline
def beats(score: float, best: float) -> bool:
    """Tell whether a score is above the best so far by more than a rounding error."""
    return score > max(best * (1 + TIE), best * (1 - TIE))


@inline
def estimated_rows(hessian: int, node: NodeTotals) -> int:
    """Estimate a number of rows from their share of the node's hessian. Bins hold no counts."""
    return int(hessian * (node.rows / node.hessian) + 0.5)


@inline
def is_allowed(hessian: int, rows: int, node: NodeTotals, rules: SplitRules) -> bool:
    """Tell whether both children are large enough, given the hessian and the rows of one."""
    lighter = min(hessian, node.hessian - hessian)
    has_rows = (rules.min_rows == 0) | (min(rows, node.rows - rows) >= rules.min_rows)
    return (lighter > 0) & (lighter * node.scale.hessian >= rules.min_hessian) & has_rows
