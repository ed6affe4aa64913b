"""CHAID's merging of one column's levels.

The two groups that differ least in the target are merged, until every pair that may be merged
differs significantly. Then a group that is too small joins the one most like it, and merging goes
on. In an ordered column only neighbours may be merged, but missing values may join any group.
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
_STALE, _NO_PARTNER = -1, -2  # a partner that must be searched for again, and none at all
_SAME = 1e-12  # two log p-values this close are a tie, which the first wins
_PAUSED, _APART, _TOGETHER = range(3)


class MergeRules(NamedTuple):
    """When groups may and must be merged."""

    log_alpha: float
    min_rows: int
    is_ordered: bool
    by_mean: bool  # an F test of a numeric target, rather than a chi-square test of classes
    # The work done between two returns to Python, where a fit can be ended.
    steps_per_call: int = 1_000_000


class MergeBuffers(NamedTuple):
    """The arrays that merging writes to.

    Each group remembers its partner, the later group most like it, and their log p. When the
    partner is stale, that log p is only an upper bound.
    """

    members: Ints  # the groups being tested
    partner: Ints
    best_log_p: Floats
    merges: Records
    steps: Ints  # one element: the work done since the last return to Python


def new_merge_buffers(groups: int) -> MergeBuffers:
    members, partner = np.zeros((2, groups + 2), np.int64)
    return MergeBuffers(
        members, partner, np.zeros(groups), np.zeros(groups, MERGE), np.zeros(1, np.int64)
    )


@inline
def _is_surely_below(statistic: float, bound: float) -> bool:
    """Return whether log p is surely below the bound, on one degree of freedom.

    The statistic's root t has tails no heavier than Cauchy's, so
    log p ≤ −2 atan(t) / π ≤ −2 t / π (1 + t).
    """
    share = -math.pi / 2 * (bound - 1e-9)
    return share < 1 and statistic * (1 - share) ** 2 > share * share


@inline
def _test_groups(
    groups: GroupSums, members: Ints, by_mean: bool, bound: float
) -> tuple[float, float, float, float]:
    """Test whether these groups differ. Return log p, the statistic and its degrees of freedom.

    A log p below `bound` may be returned as minus infinity, which saves computing it.
    """
    weight = statistic = 0.0
    for group in members:
        weight += groups.weights[group]
    if by_mean:
        total = squares = between = 0.0
        for group in members:
            total, squares = total + groups.sums[group, 0], squares + groups.deviances[group]
        for group in members:
            size = groups.weights[group]
            between += size * (groups.sums[group, 0] / size - total / weight) ** 2
        within = squares - total * total / weight - between
        # A sum of squares that is this small is only rounding error.
        between = between if between > 1e-13 * squares else 0.0
        within = within if within > 1e-13 * squares else 0.0
        freedom, other = len(members) - 1.0, weight - len(members)
        if between and other > 0:
            statistic = between / freedom / (within / other)
        if freedom == 1 and other >= 1 and _is_surely_below(statistic, bound):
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
    if degrees == 1 and _is_surely_below(statistic, bound):
        return -np.inf, statistic, 1.0, 0.0
    return log_chi_square_tail(statistic, degrees), statistic, degrees * 1.0, 0.0


@helper
def _find_partner(
    group: int,
    first: int,
    groups: GroupSums,
    rules: MergeRules,
    buffers: MergeBuffers,
    max_rows: int,
) -> tuple[int, float]:
    """Return the most similar group from `first` on that may be merged, and their log p."""
    pair = buffers.members[:2]
    partner, best_log_p = _NO_PARTNER, -np.inf
    between = 0  # the unmerged groups that lie between the two
    for other in range(first, group):
        between += groups.rows[other] > 0
    for other in range(first, len(groups.rows)):
        if other == group or not groups.rows[other]:
            continue
        between -= other < group
        involves_missing = groups.ranks[max(group, other)] == MISSING_RANK
        is_near = involves_missing or not between or not rules.is_ordered
        between += other > group
        if is_near and groups.rows[group] + groups.rows[other] <= max_rows:
            pair[0], pair[1] = group, other
            log_p = _test_groups(groups, pair, rules.by_mean, best_log_p)[0]
            buffers.steps[0] += groups.sums.shape[1]
            if log_p > best_log_p + _SAME:
                partner, best_log_p = other, log_p
            if best_log_p + _SAME >= 0:  # no later pair can beat a p-value of 1
                break
    return partner, best_log_p


@helper
def _most_similar(
    groups: GroupSums, rules: MergeRules, buffers: MergeBuffers, max_rows: int
) -> int:
    """Return the first of the most similar pair, or _NO_PARTNER to return to Python."""
    while buffers.steps[0] < rules.steps_per_call:
        best, bound = 0, buffers.best_log_p[0] + _SAME
        for group in range(len(groups.rows)):
            if buffers.best_log_p[group] > bound:
                best, bound = group, buffers.best_log_p[group] + _SAME
            if bound >= 0:
                break
        buffers.steps[0] += len(groups.rows) // 8
        if buffers.partner[best] != _STALE:
            return best
        found = _find_partner(best, best + 1, groups, rules, buffers, max_rows)
        buffers.partner[best], buffers.best_log_p[best] = found
    return _NO_PARTNER


@helper
def _merge(
    kept: int, joined: int, groups: GroupSums, rules: MergeRules, buffers: MergeBuffers
) -> None:
    """Add the group `joined` to `kept`, and mark the partners that this may have changed."""
    groups.rows[kept] += groups.rows[joined]
    groups.weights[kept] += groups.weights[joined]
    groups.deviances[kept] += groups.deviances[joined]
    for output in range(groups.sums.shape[1]):
        groups.sums[kept, output] += groups.sums[joined, output]
    groups.rows[joined] = 0
    buffers.partner[joined], buffers.best_log_p[joined] = _NO_PARTNER, -np.inf
    buffers.partner[kept], buffers.best_log_p[kept] = _STALE, 0.0
    pair = buffers.members[:2]
    for group in range(joined):
        if groups.rows[group] and group != kept:
            if buffers.partner[group] == kept or buffers.partner[group] == joined:
                buffers.partner[group] = _STALE
            if group < kept:
                pair[0], pair[1] = group, kept
                log_p = _test_groups(groups, pair, rules.by_mean, buffers.best_log_p[group])[0]
                buffers.steps[0] += groups.sums.shape[1]
                if log_p > buffers.best_log_p[group] - _SAME:
                    buffers.partner[group], buffers.best_log_p[group] = _STALE, log_p


def merge_levels(groups: GroupSums, rules: MergeRules, buffers: MergeBuffers) -> tuple[int, bool]:
    """Merge the groups in place, down to two at the least, and list the merges in `buffers`.

    Returns the number of merges, and whether the groups that are left may stay apart.
    """
    buffers.partner[: len(groups.rows)], buffers.best_log_p[: len(groups.rows)] = _STALE, 0.0
    made, state = _merge_some(groups, rules, buffers, 0)
    while state == _PAUSED:
        progress.checkpoint()
        made, state = _merge_some(groups, rules, buffers, made)
    return made, state == _APART


@kernel
def _merge_some(
    groups: GroupSums, rules: MergeRules, buffers: MergeBuffers, made: int
) -> tuple[int, int]:
    """Go on after `made` merges. Return their new number, and why the kernel has stopped."""
    buffers.steps[0] = 0
    count = len(groups.rows)
    rows = 0
    for group in range(count):
        rows += groups.rows[group]
    while True:
        # A merge must leave enough rows outside it for another child.
        max_rows = rows - rules.min_rows if count - made > 2 else rows
        kept = _most_similar(groups, rules, buffers, max_rows)
        if kept == _NO_PARTNER:
            return made, _PAUSED
        joined, log_p = buffers.partner[kept], buffers.best_log_p[kept]
        was_small = joined == _NO_PARTNER or log_p < rules.log_alpha
        if was_small:
            kept = -1
            for group in range(count):
                if groups.rows[group] and (kept < 0 or groups.rows[group] < groups.rows[kept]):
                    kept = group
            if groups.rows[kept] >= rules.min_rows:
                return made, _APART
            joined, log_p = _find_partner(kept, signed(0), groups, rules, buffers, rows)
        if count - made <= 2:
            return made, _TOGETHER
        merge = buffers.merges[made]
        merge.kept, merge.joined = min(kept, joined), max(kept, joined)
        merge.log_p, merge.was_small = log_p, was_small
        _merge(merge.kept, merge.joined, groups, rules, buffers)
        made += 1
        if count - made == 2:  # the last pair is tested whatever its size
            for group in range(count):
                if groups.rows[group]:
                    buffers.partner[group], buffers.best_log_p[group] = _STALE, 0.0


@kernel
def compare_groups(
    groups: GroupSums, by_mean: bool, members: Ints
) -> tuple[float, float, float, float]:
    """Test all the groups that have rows. `members` is a buffer for their numbers."""
    count = 0
    for group in range(len(groups.rows)):
        members[count] = group
        count += groups.rows[group] > 0
    return _test_groups(groups, members[:count], by_mean, -np.inf)
