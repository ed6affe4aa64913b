"""The best cut of a column of numbers, read from its histogram.

A scan passes the value bins from one end, and scores a cut after each. The missing values, in the
last bin, stay with the bins that have not been passed. So scanning upwards tries them on the right,
and scanning downwards tries them on the left. Empty bins, which are most of a deep node's, only
repeat a cut and are left out.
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
from engine.native.arrays import Floats, Ints, signed
from engine.native.intrinsics import vector_max
from engine.native.jit import inline, kernel


class ScanBuffers(NamedTuple):
    """The running sums and the score after each bin that has rows, in the order of a scan."""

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
        score, cut, _ = _scan(bins, node, rules, downwards, scan)
        if not beats(score, best.score):
            continue
        while locates and beats(score, scan.scores[cut]):
            cut += 1
        gradient, hessian = scan.gradients[cut], scan.hessians[cut]
        passed = _bins_passed(bins, hessian, downwards) if locates else 0
        if hessian + bins[value_bins, 1] == node.hessian:
            # "Present against missing" always keeps the present values on the left.
            best = BinSplit(score, value_bins, 1, gradient, hessian, rules.l2)
        elif downwards:
            gradient, hessian = node.gradient - gradient, node.hessian - hessian
            best = BinSplit(score, value_bins - passed, 0, gradient, hessian, rules.l2)
        else:
            best = BinSplit(score, passed, 1, gradient, hessian, rules.l2)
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
) -> tuple[float, int, int]:
    """Fill `scan` for one direction. Return the best score, and the range of the allowed cuts."""
    cuts = _accumulate(bins, downwards, scan)
    first, end = _allowed_cuts(scan.hessians[:cuts], bins[-1, 1], node, rules, downwards)
    sums = node.gradient, node.hessian, node.rows, node.scale
    # With the constraints as constants, the loop loses its branches and is vectorised.
    if node.direction:
        direction = -node.direction if downwards else node.direction
        best = _score_cuts(
            scan, first, end, NodeTotals(*sums, node.low, node.high, direction), rules
        )
    elif node.low > -np.inf or node.high < np.inf:
        best = _score_cuts(scan, first, end, NodeTotals(*sums, node.low, node.high, 0), rules)
    else:
        best = _score_cuts(scan, first, end, NodeTotals(*sums, -np.inf, np.inf, 0), rules)
    return best, first, end


@inline
def _accumulate(bins: Ints, downwards: bool, scan: ScanBuffers) -> int:
    """Write the running sums after each value bin that has rows, and count those bins."""
    gradient = hessian = 0
    cuts = np.uint64(0)
    index, step = (len(bins) - 2, -1) if downwards else (0, 1)
    for _ in range(len(bins) - 1):
        added = bins[np.uint64(index), 1]
        gradient, hessian = gradient + bins[np.uint64(index), 0], hessian + added
        # After an empty bin, the next one overwrites these. That needs no branch.
        scan.gradients[cuts], scan.hessians[cuts] = gradient, hessian
        cuts += np.uint64(added != 0)
        index += step
    return signed(cuts)


@inline
def _bins_passed(bins: Ints, hessian: int, downwards: bool) -> int:
    """Count the value bins that a scan has passed when its running sum reaches this hessian."""
    passed = 0
    while hessian > 0:
        hessian -= bins[len(bins) - 2 - passed if downwards else passed, 1]
        passed += 1
    return passed


@inline
def _rows_between(hessians: Ints, first: int, end: int, node: NodeTotals) -> int:
    """Add up the estimated rows of a range of bins, given the running sums of their hessians."""
    rows = estimated_rows(hessians[0], node) if first == 0 < end else 0
    for cut in range(np.uint64(max(first, 1)), np.uint64(end)):
        rows += estimated_rows(hessians[cut] - hessians[cut - np.uint64(1)], node)
    return rows


@inline
def _first_reaching(hessians: Ints, least: int) -> int:
    """Return the first place at which the rising sums are at least this, or else their length."""
    low, high = 0, len(hessians)
    while low < high:
        middle = (low + high) >> 1
        is_below = hessians[np.uint64(middle)] < least
        low, high = (middle + 1, high) if is_below else (low, middle)
    return low


@inline
def _allowed_cuts(
    hessians: Ints, missing_hessian: int, node: NodeTotals, rules: SplitRules, downwards: bool
) -> tuple[int, int]:
    """Return the range of cuts that leave both children large enough.

    It is one range because the child that has been passed only grows along a scan.
    """
    # The scale is a power of two, so this limit is exact.
    least = max(int(np.ceil(min(rules.min_hessian / node.scale.hessian, 2.0**62))), 1)
    first, end = (
        _first_reaching(hessians, least),
        _first_reaching(hessians, node.hessian - least + 1),
    )
    if not rules.min_rows or first >= end:
        return first, end
    before, after = (
        _rows_between(hessians, 0, first + 1, node),
        _rows_between(hessians, end, len(hessians), node),
    )
    up_to_last = before + _rows_between(hessians, first + 1, end, node)
    # As in LightGBM, the right child's count is the sum over its bins, and the left has the rest.
    if not downwards:
        uncounted = node.rows - up_to_last - after - estimated_rows(missing_hessian, node)
        before, up_to_last = before + uncounted, up_to_last + uncounted
    while first < end and before < rules.min_rows:
        first += 1
        before += _rows_between(hessians, first, min(first + 1, end), node)
    while first < end and node.rows - up_to_last < rules.min_rows:
        end -= 1
        up_to_last -= _rows_between(hessians, end, end + 1, node)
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
        _, first, end = _scan(bins, node, rules, downwards, scan)
        for cut in range(first, end):
            passed = _bins_passed(bins, scan.hessians[cut], downwards)
            left_bins = len(bins) - 1 - passed if downwards else passed
            scores[left_bins] = max(scores[left_bins], scan.scores[cut])
    return node_score(node.gradient, node.hessian, node, rules.l1, rules.l2)
