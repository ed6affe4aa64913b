"""The best split of one column, read from its histogram. No rows are needed.

With T the L1 soft threshold, a node scores T(G)² / (H + λ), and a split gains the children's
scores less the parent's. What XGBoost and LightGBM do differently is a `SplitRules` record.
"""

from typing import NamedTuple

import numpy as np

from engine.grow.histogram.rows import GradientScale
from engine.grow.tree_builder import TIE
from engine.native.arrays import Floats, Ints
from engine.native.intrinsics import vector_max
from engine.native.jit import inline, kernel


class CategoryRules(NamedTuple):
    one_against_rest: int  # levels up to which only a single level is split off
    smoothing: float  # levels are ordered by G / (H + smoothing)
    min_level_rows: float  # rarer levels stay on the right
    max_levels: int  # on the left
    up_to_half: bool  # of the node's levels on the left
    extra_l2: float
    min_group_rows: int
    learns_gaps: bool  # beside a single level; otherwise, and beside a run, they go right
    # In place of smoothing, every level is ordered by the step that it would take as a leaf. That
    # is 0 if it is too light for one, or has no rows in the node.
    orders_by_step: bool


class SplitRules(NamedTuple):
    l1: float
    l2: float
    min_hessian: float
    min_rows: int  # checked on counts estimated from the hessians, as LightGBM does
    gaps_left_first: bool  # which side is tried first, and so wins a tie
    unseen_gap_is_zero: bool  # otherwise it goes right
    categories: CategoryRules
    forgets_columns: bool = False  # one that offers a node no gain is not tried below it


class Totals(NamedTuple):
    """A node as a whole."""

    gradient: int
    hessian: int
    rows: int
    units: GradientScale
    # Under monotone constraints: the range of a step, and how the column's steps must run.
    low: float = -np.inf
    high: float = np.inf
    direction: int = 0


class Found(NamedTuple):
    score: float  # of both children; minus infinity when no split is allowed
    position: int  # bins on the left; in a category, levels on the left
    missing_side: int
    left_gradient: int
    left_hessian: int
    l2: float  # that the children's values are to use


@inline
def nothing_found() -> Found:
    return Found(-np.inf, 0, 0, 0, 0, 0.0)


@inline
def shrunk(gradient: float, l1: float) -> float:
    return gradient - min(max(gradient, -l1), l1)


@inline
def newton_step(gradient: int, hessian: int, node: Totals, l1: float, l2: float) -> float:
    """−T(G) / (H + λ), within the node's range."""
    step = -shrunk(gradient * node.units.gradient, l1) / (hessian * node.units.hessian + l2)
    return min(max(step, node.low), node.high)


@inline
def node_score(gradient: int, hessian: int, node: Totals, l1: float, l2: float) -> float:
    """Twice the fall in the loss that the node's step promises."""
    pull, curvature = shrunk(gradient * node.units.gradient, l1), hessian * node.units.hessian + l2
    if node.low == -np.inf and node.high == np.inf:
        return pull * pull / curvature
    step = newton_step(gradient, hessian, node, l1, l2)
    return -step * (2 * pull + curvature * step)


@inline
def beats(score: float, best: float) -> bool:
    return score > max(best * (1 + TIE), best * (1 - TIE))


@inline
def estimated_rows(hessian: int, node: Totals) -> int:
    return int(hessian * (node.rows / node.hessian) + 0.5)


@inline
def is_allowed(hessian: int, rows: int, node: Totals, rules: SplitRules) -> bool:
    lighter = min(hessian, node.hessian - hessian)
    has_rows = (rules.min_rows == 0) | (min(rows, node.rows - rows) >= rules.min_rows)
    return (lighter > 0) & (lighter * node.units.hessian >= rules.min_hessian) & has_rows


@inline
def children_score(gradient: int, hessian: int, node: Totals, l1: float, l2: float) -> float:
    """For one child's sums, the other having the rest."""
    other = node_score(node.gradient - gradient, node.hessian - hessian, node, l1, l2)
    return node_score(gradient, hessian, node, l1, l2) + other


@inline
def _rise(gradient: int, hessian: int, node: Totals, rules: SplitRules) -> float:
    """From this child's step to the other's."""
    other = newton_step(node.gradient - gradient, node.hessian - hessian, node, rules.l1, rules.l2)
    return other - newton_step(gradient, hessian, node, rules.l1, rules.l2)


class Sweep(NamedTuple):
    """A column's running sums and scores, in the order of a scan."""

    gradients: Ints
    hessians: Ints
    scores: Floats


def new_sweep(*shape: int) -> Sweep:
    return Sweep(np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape))


@inline
def _bin_at(place: int, count: int, downwards: bool) -> np.uint64:
    return np.uint64(count - 1 - place if downwards else place)


@inline
def _run_sums(bins: Ints, node: Totals, counts_rows: bool, downwards: bool, sweep: Sweep) -> int:
    """Returns the estimated rows of the value bins."""
    gradient = hessian = rows = 0
    at, step = (len(bins) - 2, -1) if downwards else (0, 1)
    for place in range(len(bins) - 1):
        gradient, hessian = gradient + bins[np.uint64(at), 0], hessian + bins[np.uint64(at), 1]
        sweep.gradients[place], sweep.hessians[place], at = gradient, hessian, at + step
    if counts_rows:  # from the sums, which vector lanes can load without a gather
        rows = estimated_rows(sweep.hessians[0], node)
        for place in range(len(bins) - 2):
            rows += estimated_rows(sweep.hessians[place + 1] - sweep.hessians[place], node)
    return rows


@inline
def _allowed_places(
    bins: Ints, rows: int, node: Totals, rules: SplitRules, downwards: bool, sweep: Sweep
) -> tuple[int, int]:
    """One child only grows along a scan, so the cuts that leave both large enough lie together.

    Empty bins at either end are left out too, since they only repeat a cut.
    """
    count = len(bins) - 1
    # The right child's count is the sum over its bins, and the left's is what remains.
    passed = 0 if downwards else node.rows - rows - estimated_rows(bins[count, 1], node)
    first, end, rows = 0, count, passed + rows
    while first < end:
        hessian = bins[_bin_at(first, count, downwards), 1]
        if hessian:
            passed += estimated_rows(hessian, node)
            if is_allowed(sweep.hessians[np.uint64(first)], passed, node, rules):
                break
        sweep.scores[np.uint64(first)], first = -np.inf, first + 1
    while first < end:
        hessian = bins[_bin_at(end - 1, count, downwards), 1]
        if hessian:
            if is_allowed(sweep.hessians[np.uint64(end - 1)], rows, node, rules):
                break
            rows -= estimated_rows(hessian, node)
        sweep.scores[np.uint64(end - 1)], end = -np.inf, end - 1
    return first, end


@inline
def _score_places(sweep: Sweep, first: int, end: int, node: Totals, rules: SplitRules) -> float:
    """Returns the best."""
    top = -np.inf
    for place in range(np.uint64(first), np.uint64(end)):
        gradient, hessian = sweep.gradients[place], sweep.hessians[place]
        score = children_score(gradient, hessian, node, rules.l1, rules.l2)
        if node.direction and node.direction * _rise(gradient, hessian, node, rules) < 0:
            score = -np.inf
        sweep.scores[place], top = score, vector_max(top, score)
    return top


@inline
def best_bin_cut(
    bins: Ints, node: Totals, rules: SplitRules, gaps_left_first: bool, sweep: Sweep, locates: bool
) -> Found:
    """Scan upwards, leaving the gaps (the last bin) on the right; downwards, on the left.

    Unless it `locates` the cut, only the score is right.
    """
    value_bins = len(bins) - 1
    best = nothing_found()
    for turn in range(1 + (bins[value_bins, 1] > 0)):
        downwards = gaps_left_first != (turn == 1)
        top = _scan(bins, node, rules, downwards, sweep)
        if not beats(top, best.score):
            continue
        place = 0
        while locates and beats(top, sweep.scores[place]):
            place += 1
        gradient, hessian = sweep.gradients[place], sweep.hessians[place]
        if hessian + bins[value_bins, 1] == node.hessian:
            # "Present against missing" always keeps the present values on the left.
            best = Found(top, value_bins, 1, gradient, hessian, rules.l2)
        elif downwards:
            gradient, hessian = node.gradient - gradient, node.hessian - hessian
            best = Found(top, value_bins - 1 - place, 0, gradient, hessian, rules.l2)
        else:
            best = Found(top, place + 1, 1, gradient, hessian, rules.l2)
    return best


@inline
def glance(bins: Ints, first: int, gap_bin: int, node: Totals, rules: SplitRules) -> float:
    """`best_bin_cut`'s score where there are no gaps. It is quicker for a few bins."""
    top, gradient, hessian, rows = -np.inf, 0, 0, 0
    for step in range(1, gap_bin - first):
        at = np.uint64(gap_bin - step)
        gradient, hessian = gradient + bins[at, 0], hessian + bins[at, 1]
        rows += estimated_rows(bins[at, 1], node)
        if is_allowed(hessian, rows, node, rules):
            top = max(top, children_score(gradient, hessian, node, rules.l1, rules.l2))
    return top


@inline
def _scan(bins: Ints, node: Totals, rules: SplitRules, downwards: bool, sweep: Sweep) -> float:
    rows = _run_sums(bins, node, rules.min_rows > 0, downwards, sweep)
    first, end = _allowed_places(bins, rows, node, rules, downwards, sweep)
    sums = node.gradient, node.hessian, node.rows, node.units
    if node.direction or node.low > -np.inf or node.high < np.inf:
        direction = -node.direction if downwards else node.direction
        return _score_places(
            sweep, first, end, Totals(*sums, node.low, node.high, direction), rules
        )
    # With the bounds as constants, the loop loses its branches and runs in vector lanes.
    return _score_places(sweep, first, end, Totals(*sums, -np.inf, np.inf, 0), rules)


def cut_gains(bins: Ints, rows: int, units: GradientScale, rules: SplitRules) -> Floats:
    """The gain of a cut after each number of bins."""
    trace, (gradient, hessian) = np.full(len(bins), -np.inf), bins.sum(axis=0).tolist()
    own = _trace(bins, Totals(gradient, hessian, rows, units), rules, new_sweep(len(bins)), trace)
    return trace - own


@kernel
def _trace(bins: Ints, node: Totals, rules: SplitRules, sweep: Sweep, trace: Floats) -> float:
    for turn in range(1 + (bins[-1, 1] > 0)):
        downwards = rules.gaps_left_first != (turn == 1)
        _scan(bins, node, rules, downwards, sweep)
        for place in range(len(bins) - 1):
            at = len(bins) - 2 - place if downwards else place
            if bins[at, 1]:
                trace[at + (not downwards)] = max(trace[at + (not downwards)], sweep.scores[place])
    return node_score(node.gradient, node.hessian, node, rules.l1, rules.l2)
