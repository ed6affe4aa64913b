"""The best cut of a column of numbers, read from its histogram.

A scan passes the value bins from one end, and scores a cut after each. The missing values, in the
last bin, stay with the bins that have not been passed. So scanning upwards tries them on the right,
and scanning downwards tries them on the left.
"""

from typing import NamedTuple

import numpy as np

from engine.grow.histogram.gain import (
    BinSplit,
    NodeTotals,
    SplitRules,
    beats,
    children_score,
    estimated_rows,
    is_allowed,
    newton_step,
    no_split,
    node_score,
)
from engine.grow.histogram.rows import GradientScale
from engine.native.arrays import Floats, Ints
from engine.native.intrinsics import vector_max
from engine.native.jit import inline, kernel


class ScanBuffers(NamedTuple):
    """The running sums and the score after each bin, in the order of a scan."""

    gradients: Ints
    hessians: Ints
    scores: Floats


def new_scan_buffers(*shape: int) -> ScanBuffers:
    return ScanBuffers(np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape))


@inline
def best_cut(
    bins: Ints,
    node: NodeTotals,
    rules: SplitRules,
    missing_left_first: bool,
    scan: ScanBuffers,
    locates: bool,
) -> BinSplit:
    """Return the best cut, scanning in both directions if the node has missing values.

    Unless `locates` is set, only the score of the result is right, which saves a pass.
    """
    value_bins = len(bins) - 1
    best = no_split()
    for attempt in range(1 + (bins[value_bins, 1] > 0)):
        downwards = missing_left_first != (attempt == 1)
        score = _scan(bins, node, rules, downwards, scan)
        if not beats(score, best.score):
            continue
        cut = 0
        while locates and beats(score, scan.scores[cut]):
            cut += 1
        gradient, hessian = scan.gradients[cut], scan.hessians[cut]
        if hessian + bins[value_bins, 1] == node.hessian:
            # "Present against missing" always keeps the present values on the left.
            best = BinSplit(score, value_bins, 1, gradient, hessian, rules.l2)
        elif downwards:
            gradient, hessian = node.gradient - gradient, node.hessian - hessian
            best = BinSplit(score, value_bins - 1 - cut, 0, gradient, hessian, rules.l2)
        else:
            best = BinSplit(score, cut + 1, 1, gradient, hessian, rules.l2)
    return best


@inline
def best_score_of_few_bins(
    histogram: Ints, first_bin: int, missing_bin: int, node: NodeTotals, rules: SplitRules
) -> float:
    """Return `best_cut`'s score in one pass, for a column with no missing values or constraint.

    With only a few bins this is quicker than the passes of a full scan.
    """
    best = -np.inf
    gradient = hessian = rows = 0
    for step in range(1, missing_bin - first_bin):
        index = np.uint64(missing_bin - step)
        gradient, hessian = gradient + histogram[index, 0], hessian + histogram[index, 1]
        rows += estimated_rows(histogram[index, 1], node)
        if is_allowed(hessian, rows, node, rules):
            best = max(best, children_score(gradient, hessian, node, rules.l1, rules.l2))
    return best


@inline
def _scan(
    bins: Ints, node: NodeTotals, rules: SplitRules, downwards: bool, scan: ScanBuffers
) -> float:
    """Fill `scan` for one direction, and return the best score."""
    rows = _accumulate(bins, node, rules.min_rows > 0, downwards, scan)
    first, end = _allowed_cuts(bins, rows, node, rules, downwards, scan)
    sums = node.gradient, node.hessian, node.rows, node.scale
    if node.direction:
        direction = -node.direction if downwards else node.direction
        constrained = NodeTotals(*sums, node.low, node.high, direction)
        return _score_cuts(scan, first, end, constrained, rules)
    # With the constraints as constants, the loop loses its branches and is vectorised.
    if node.low > -np.inf or node.high < np.inf:
        return _score_cuts(scan, first, end, NodeTotals(*sums, node.low, node.high, 0), rules)
    return _score_cuts(scan, first, end, NodeTotals(*sums, -np.inf, np.inf, 0), rules)


@inline
def _accumulate(
    bins: Ints, node: NodeTotals, needs_rows: bool, downwards: bool, scan: ScanBuffers
) -> int:
    """Write the running sums. Return the estimated rows of all the value bins, if needed."""
    gradient = hessian = rows = 0
    index, step = (len(bins) - 2, -1) if downwards else (0, 1)
    for cut in range(len(bins) - 1):
        gradient += bins[np.uint64(index), 0]
        hessian += bins[np.uint64(index), 1]
        scan.gradients[cut], scan.hessians[cut] = gradient, hessian
        index += step
    if needs_rows:  # from the running sums, which unlike the bins lie side by side in memory
        rows = estimated_rows(scan.hessians[0], node)
        for cut in range(len(bins) - 2):
            rows += estimated_rows(scan.hessians[cut + 1] - scan.hessians[cut], node)
    return rows


@inline
def _bin_before(cut: int, value_bins: int, downwards: bool) -> np.uint64:
    """Return the last bin that a scan passes before this cut."""
    return np.uint64(value_bins - 1 - cut if downwards else cut)


@inline
def _allowed_cuts(
    bins: Ints, rows: int, node: NodeTotals, rules: SplitRules, downwards: bool, scan: ScanBuffers
) -> tuple[int, int]:
    """Return the range of cuts that leave both children large enough, and rule out the others.

    It is one range because the child that has been passed only grows along a scan. Empty bins at
    either end are left out too, since they only repeat a cut.
    """
    value_bins = len(bins) - 1
    # As in LightGBM, the right child's count is the sum over its bins, and the left has the rest.
    passed = 0 if downwards else node.rows - rows - estimated_rows(bins[value_bins, 1], node)
    rows += passed
    first, end = 0, value_bins
    while first < end:
        hessian = bins[_bin_before(first, value_bins, downwards), 1]
        if hessian:
            passed += estimated_rows(hessian, node)
            if is_allowed(scan.hessians[np.uint64(first)], passed, node, rules):
                break
        scan.scores[np.uint64(first)] = -np.inf
        first += 1
    while first < end:
        hessian = bins[_bin_before(end - 1, value_bins, downwards), 1]
        if hessian:
            if is_allowed(scan.hessians[np.uint64(end - 1)], rows, node, rules):
                break
            rows -= estimated_rows(hessian, node)
        end -= 1
        scan.scores[np.uint64(end)] = -np.inf
    return first, end


@inline
def _score_cuts(
    scan: ScanBuffers, first: int, end: int, node: NodeTotals, rules: SplitRules
) -> float:
    """Write the score of each cut in a range, and return the best."""
    best = -np.inf
    for cut in range(np.uint64(first), np.uint64(end)):
        gradient, hessian = scan.gradients[cut], scan.hessians[cut]
        score = children_score(gradient, hessian, node, rules.l1, rules.l2)
        if node.direction and node.direction * _step_difference(gradient, hessian, node, rules) < 0:
            score = -np.inf
        scan.scores[cut] = score
        best = vector_max(best, score)
    return best


@inline
def _step_difference(gradient: int, hessian: int, node: NodeTotals, rules: SplitRules) -> float:
    """Return the other child's step, less that of the child with these sums."""
    other = newton_step(node.gradient - gradient, node.hessian - hessian, node, rules.l1, rules.l2)
    return other - newton_step(gradient, hessian, node, rules.l1, rules.l2)


def cut_gains(bins: Ints, rows: int, scale: GradientScale, rules: SplitRules) -> Floats:
    """Return the gain of a cut after each number of bins, for pages that show the search."""
    gradient, hessian = bins.sum(axis=0).tolist()
    node = NodeTotals(gradient, hessian, rows, scale, -rules.max_step, rules.max_step)
    scores = np.full(len(bins), -np.inf)
    parent_score = _score_every_cut(bins, node, rules, new_scan_buffers(len(bins)), scores)
    return scores - parent_score


@kernel
def _score_every_cut(
    bins: Ints, node: NodeTotals, rules: SplitRules, scan: ScanBuffers, scores: Floats
) -> float:
    """Write each cut's score, with missing values on the better side. Return the node's own."""
    for attempt in range(1 + (bins[-1, 1] > 0)):
        downwards = rules.missing_left_first != (attempt == 1)
        _scan(bins, node, rules, downwards, scan)
        for cut in range(len(bins) - 1):
            index = len(bins) - 2 - cut if downwards else cut
            if bins[index, 1]:
                left_bins = index if downwards else index + 1
                scores[left_bins] = max(scores[left_bins], scan.scores[cut])
    return node_score(node.gradient, node.hessian, node, rules.l1, rules.l2)
