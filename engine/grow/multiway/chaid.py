"""CHAID (Kass, 1980): merge each column's levels, then split on the most significant column.

In the tests of significance, a weight counts as that many rows.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK
from engine.data.training import Training
from engine.grow.multiway.chaid_merging import (
    MergeBuffers,
    MergeRules,
    compare_groups,
    merge_levels,
    new_merge_buffers,
)
from engine.grow.multiway.level_splitter import LevelSplitter
from engine.grow.multiway.node_samples import GroupSums, NodeSamples
from engine.grow.multiway.split_details import Significance
from engine.grow.multiway.splitter import GrowthLimits, SplitCandidate, first_best
from engine.tree.structure import StopReason


class ChaidSettings(NamedTuple):
    """CHAID's own settings. `CHAID` describes them."""

    alpha_merge: float
    alpha_split: float
    bonferroni: bool
    leaf_rows: int
    max_bins: int


@lru_cache(maxsize=4096)
def count_groupings(levels: int, groups: int, is_ordered: bool, has_missing: bool) -> int:
    """Return Kass's Bonferroni multiplier: the ways of merging the levels into groups.

    Missing values count as one of the levels, and in an ordered column may join any group.
    """
    if not is_ordered:
        total, choices = 0, 1
        for unused in range(groups):
            progress.checkpoint()
            total += (-1) ** unused * choices * (groups - unused) ** levels
            choices = choices * (groups - unused) // (unused + 1)
        return total // math.factorial(groups)
    if not has_missing:
        return math.comb(levels - 1, groups - 1)
    return math.comb(levels - 2, groups - 2) + groups * math.comb(levels - 2, groups - 1)


class ChaidSplitter(LevelSplitter):
    """Splits a node on the column whose merged levels have the lowest adjusted p-value."""

    def __init__(self, training: Training, limits: GrowthLimits, settings: ChaidSettings) -> None:
        super().__init__(training, limits, settings.max_bins)
        self.settings = settings
        self._by_mean = training.classes is None

    @cached_property
    def _merge_buffers(self) -> MergeBuffers:
        return new_merge_buffers(int(self.coded[1].max()) + 1)

    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        """Merge the column's levels, and test the groups that are left."""
        groups, _ = self.count_levels(samples, column)
        levels = groups.ranks.tolist()
        settings, buffers = self.settings, self._merge_buffers
        if len(levels) < 2:
            return None
        is_ordered = self.edges[column] is not None
        rules = MergeRules(
            math.log(settings.alpha_merge), settings.leaf_rows, is_ordered, self._by_mean
        )
        made, stay_apart = merge_levels(groups, rules, buffers)
        merges = tuple(buffers.merges[:made].tolist())
        members = [[level] for level in levels]
        for kept, joined, *_ in merges:
            members[kept] += members[joined]
            members[joined] = []
        members = [sorted(group) for group in members if group]
        missing_child = next(
            (at for at, group in enumerate(members) if group[-1] == MISSING_RANK), None
        )
        present = [[level for level in group if level != MISSING_RANK] for group in members]
        rule = self.rule(column, [group for group in present if group])
        ways = count_groupings(len(levels), len(members), is_ordered, missing_child is not None)
        details = Significance(
            *compare_groups(groups, self._by_mean, buffers.members),
            log_multiplier=math.log(ways) if settings.bonferroni else 0.0,
            levels=tuple(levels),
            merges=merges,
            smallest_child=min(filter(None, groups.rows.tolist())),
        )
        score = -(details.log_p + details.log_multiplier)
        return SplitCandidate(rule, len(members), missing_child, 0.0, score, details, stay_apart)

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        """Test given groups, which need no adjustment since they were not searched for."""
        fallback = self.complete_split(samples, candidate).fallback
        candidate = replace(candidate, missing_child=fallback)
        groups, gain = self.count_branches(samples, candidate)
        details = self._significance(groups)
        return replace(candidate, gain=gain, score=-details.log_p, details=details)

    def _significance(self, groups: GroupSums) -> Significance:
        members = np.zeros(len(groups.rows) + 1, np.int64)
        return Significance(*compare_groups(groups, self._by_mean, members))

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        if not candidates:
            return StopReason.IDENTICAL_ROWS
        tests = (candidate.details_as(Significance) for candidate in candidates)
        if all(test.smallest_child < self.settings.leaf_rows for test in tests):
            return StopReason.LEAF_SIZE
        eligible = [candidate for candidate in candidates if candidate.is_eligible]
        if not eligible:
            return StopReason.NOT_SIGNIFICANT
        best = first_best(eligible, 1e-10)
        if max(best.score, 0.0) < -math.log(self.settings.alpha_split):
            return StopReason.NOT_SIGNIFICANT
        return replace(best, gain=self.count_branches(samples, best)[1])
