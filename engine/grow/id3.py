"""ID3: a branch for every level of the column with the highest information gain."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.data.ranking import GAP_RANK
from engine.grow.cohort import Cohort, count_groups
from engine.grow.levels import LevelSplitter
from engine.grow.multiway import Offer, first_best
from engine.tree.shared_leaves import branch_per_bin, branch_per_level
from engine.tree.structure import Stop

_LEAST_BITS = 1e-6  # Weka's test for a gain of zero


class ID3Splitter(LevelSplitter):
    @cached_property
    def _has_gaps(self) -> list[bool]:
        return [bool(np.isnan(values).any()) for values in self.features.T]

    def offer(self, cohort: Cohort, column: int) -> Offer | None:
        """Gaps are one more level, in a column that has any."""
        entries, scratch = cohort.entries[column], self.scratch
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        count, gain = count_groups(entries, cohort.outcomes, cohort.summary, scratch, False)
        present = scratch.group_rank[: count - (entries.item(-1) >> 32 == GAP_RANK)]
        levels, edges = self.coded[1].item(column), self.edges[column]
        if edges is None:
            rule, branches = branch_per_level(column, present, levels)
        else:
            rule, branches = branch_per_bin(column, present, edges)
        has_gaps, merit = self._has_gaps[column], gain / cohort.summary.weight
        gap_child = branches if has_gaps else None
        return Offer(rule, branches + has_gaps, gap_child, gain, merit, spared=levels - branches)

    def appraise(self, cohort: Cohort, offer: Offer) -> Offer:
        offer = replace(offer, gap_child=self.settle(cohort, offer).fallback)
        _, gain = self.count_branches(cohort, offer)
        return replace(offer, gain=gain, merit=gain / cohort.summary.weight)

    def choose(self, cohort: Cohort, offers: list[Offer]) -> Offer | Stop:
        if not offers:
            return Stop.IDENTICAL_ROWS
        best = first_best(offers, cohort.summary.tie / cohort.summary.weight)
        return best if best.merit >= _LEAST_BITS else Stop.SMALL_GAIN
