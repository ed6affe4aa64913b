"""CHAID's merging of one column's levels, in one kernel.

The two groups that differ least in the target are merged, until every pair that may be merged
differs significantly. Then a group that is too small joins the one most like it, and merging goes
on. In an ordered column only neighbours may be merged, but gaps float: they may join any group.
"""

import math
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK
from engine.grow.multiway.node_samples import GroupSums
from engine.native.arrays import Floats, Ints, Records, signed
from engine.native.jit import helper, inline, kernel
from engine.native.tails import log_chi_square_tail, log_f_tail

MERGE = np.dtype(
    [("kept", np.int64), ("joined", np.int64), ("log_p", np.float64), ("was_small", np.int64)]
)
_STALE, _NOBODY = -1, -2
_SAME = 1e-12  # of two logarithms of p-values, the first of which then wins
_PAUSED, _APART, _TOGETHER = range(3)


class MergeRules(NamedTuple):
    log_alpha: float
    least_rows: int
    is_ordered: bool
    by_mean: bool
    # The sums that are gone through between two returns to Python, where a fit can be ended.
    steps_per_call: int = 1_000_000


class MergeBuffers(NamedTuple):
    """By group. Each remembers its likest later group, or a bound once that has changed."""

    members: Ints  # the groups being tested
    partner: Ints
    likeness: Floats
    merges: Records
    steps: Ints  # one element: the work done since the last return to Python


def new_merge_buffers(groups: int) -> MergeBuffers:
    members, partner = np.zeros((2, groups + 2), np.int64)
    return MergeBuffers(
        members, partner, np.zeros(groups), np.zeros(groups, MERGE), np.zeros(1, np.int64)
    )


@inline
def _is_surely_below(statistic: float, bar: float) -> bool:
    """Whether log p is below the bar, for a statistic on one degree of freedom.

    Its root t has tails no heavier than Cauchy's, so log p ≤ −2 atan(t) / π ≤ −2 t / π (1 + t).
    """
    share = -math.pi / 2 * (bar - 1e-9)
    return share < 1 and statistic * (1 - share) ** 2 > share * share


@inline
def _test(
    groups: GroupSums, members: Ints, by_mean: bool, bar: float
) -> tuple[float, float, float, float]:
    """Whether these groups differ: log p, the statistic, and its one or two degrees of freedom.

    A log p below the `bar` may be given as minus infinity, which spares working it out.
    """
    weight = statistic = 0.0
    for group in members:
        weight += groups.weights[group]
    if by_mean:
        total = squares = between = 0.0
        for group in members:
            total, squares = total + groups.sums[group, 0], squares + groups.squares[group]
        for group in members:
            size = groups.weights[group]
            between += size * (groups.sums[group, 0] / size - total / weight) ** 2
        within = squares - total * total / weight - between
        # What is left of a sum of squares at this size is rounding.
        between = between if between > 1e-13 * squares else 0.0
        within = within if within > 1e-13 * squares else 0.0
        freedom, other = len(members) - 1.0, weight - len(members)
        if between and other > 0:
            statistic = between / freedom / (within / other)
        if freedom == 1 and other >= 1 and _is_surely_below(statistic, bar):
            return -np.inf, statistic, freedom, other
        return log_f_tail(between, within, freedom, other), statistic, freedom, other
    classes = 0
    for label in range(groups.sums.shape[1]):
        total = 0.0
        for group in members:
            total += groups.sums[group, label]
        if total > 0:
            classes += 1
            for group in members:
                expected = total * groups.weights[group] / weight
                statistic += (groups.sums[group, label] - expected) ** 2 / expected
    degrees = (classes - 1) * (len(members) - 1)
    statistic = statistic if statistic > 1e-26 * weight else 0.0  # the rounding of huge weights
    if degrees == 1 and _is_surely_below(statistic, bar):
        return -np.inf, statistic, 1.0, 0.0
    return log_chi_square_tail(statistic, degrees), statistic, degrees * 1.0, 0.0


@helper
def _find_partner(
    group: int,
    first: int,
    groups: GroupSums,
    rules: MergeRules,
    space: MergeBuffers,
    most_rows: int,
) -> tuple[int, float]:
    """The likest group from `first` on with which it may be merged, and their log p."""
    pair, partner, likeness = space.members[:2], _NOBODY, -np.inf
    between = 0  # the groups still standing between the two
    for other in range(first, group):
        between += groups.rows[other] > 0
    for other in range(first, len(groups.rows)):
        if other == group or not groups.rows[other]:
            continue
        between -= other < group
        floats = groups.ranks[max(group, other)] == MISSING_RANK
        is_near = floats or not between or not rules.is_ordered
        between += other > group
        if is_near and groups.rows[group] + groups.rows[other] <= most_rows:
            pair[0], pair[1] = group, other
            log_p = _test(groups, pair, rules.by_mean, likeness)[0]
            space.steps[0] += groups.sums.shape[1]
            if log_p > likeness + _SAME:
                partner, likeness = other, log_p
            if likeness + _SAME >= 0:  # no later pair can beat a p-value of 1
                break
    return partner, likeness


@helper
def _likest(groups: GroupSums, rules: MergeRules, space: MergeBuffers, most_rows: int) -> int:
    """The first group of the likest pair, or _NOBODY if it is time to return to Python."""
    while space.steps[0] < rules.steps_per_call:
        best, bar = 0, space.likeness[0] + _SAME
        for group in range(len(groups.rows)):
            if space.likeness[group] > bar:
                best, bar = group, space.likeness[group] + _SAME
            if bar >= 0:
                break
        space.steps[0] += len(groups.rows) // 8
        if space.partner[best] != _STALE:
            return best
        found = _find_partner(best, best + 1, groups, rules, space, most_rows)
        space.partner[best], space.likeness[best] = found
    return _NOBODY


@helper
def _merge(
    kept: int, joined: int, groups: GroupSums, rules: MergeRules, space: MergeBuffers
) -> None:
    groups.rows[kept] += groups.rows[joined]
    groups.weights[kept] += groups.weights[joined]
    groups.squares[kept] += groups.squares[joined]
    for output in range(groups.sums.shape[1]):
        groups.sums[kept, output] += groups.sums[joined, output]
    groups.rows[joined] = 0
    space.partner[joined], space.likeness[joined] = _NOBODY, -np.inf
    space.partner[kept], space.likeness[kept] = _STALE, 0.0
    pair = space.members[:2]
    for group in range(joined):
        if groups.rows[group] and group != kept:
            if space.partner[group] == kept or space.partner[group] == joined:
                space.partner[group] = _STALE
            if group < kept:
                pair[0], pair[1] = group, kept
                log_p = _test(groups, pair, rules.by_mean, space.likeness[group])[0]
                space.steps[0] += groups.sums.shape[1]
                if log_p > space.likeness[group] - _SAME:
                    space.partner[group], space.likeness[group] = _STALE, log_p


def merge_levels(groups: GroupSums, rules: MergeRules, space: MergeBuffers) -> tuple[int, bool]:
    """Merges the groups in place, down to two at the least, and lists the merges.

    Returns their number, and whether the groups that are left may stay apart.
    """
    space.partner[: len(groups.rows)], space.likeness[: len(groups.rows)] = _STALE, 0.0
    made, state = _merge_some(groups, rules, space, 0)
    while state == _PAUSED:
        progress.checkpoint()
        made, state = _merge_some(groups, rules, space, made)
    return made, state == _APART


@kernel
def _merge_some(
    groups: GroupSums, rules: MergeRules, space: MergeBuffers, made: int
) -> tuple[int, int]:
    """Go on after `made` merges. Returns their new number, and why it has stopped."""
    count, rows, space.steps[0] = len(groups.rows), 0, 0
    for group in range(count):
        rows += groups.rows[group]
    while True:
        # A merge must leave enough rows outside it for another child.
        most_rows = rows - rules.least_rows if count - made > 2 else rows
        kept = _likest(groups, rules, space, most_rows)
        if kept == _NOBODY:
            return made, _PAUSED
        joined, log_p = space.partner[kept], space.likeness[kept]
        was_small = joined == _NOBODY or log_p < rules.log_alpha
        if was_small:
            kept = -1
            for group in range(count):
                if groups.rows[group] and (kept < 0 or groups.rows[group] < groups.rows[kept]):
                    kept = group
            if groups.rows[kept] >= rules.least_rows:
                return made, _APART
            joined, log_p = _find_partner(kept, signed(0), groups, rules, space, rows)
        if count - made <= 2:
            return made, _TOGETHER
        merge = space.merges[made]
        merge.kept, merge.joined = min(kept, joined), max(kept, joined)
        merge.log_p, merge.was_small = log_p, was_small
        _merge(merge.kept, merge.joined, groups, rules, space)
        made += 1
        if count - made == 2:  # the last pair is tested whatever its size
            for group in range(count):
                if groups.rows[group]:
                    space.partner[group], space.likeness[group] = _STALE, 0.0


@kernel
def compare_groups(
    groups: GroupSums, by_mean: bool, members: Ints
) -> tuple[float, float, float, float]:
    """`_test` of all the groups that have rows. `members` is room for their numbers."""
    count = 0
    for group in range(len(groups.rows)):
        members[count] = group
        count += groups.rows[group] > 0
    return _test(groups, members[:count], by_mean, -np.inf)
