"""ID3: a branch for every level of the column with the highest information gain."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.grow.cohort import Cohort, count_groups
from engine.grow.levels import LevelSplitter
from engine.grow.multiway import Offer, first_best
from engine.tree.structure import Rule, Stop

_LEAST_BITS = 1e-6  # Weka's test for a gain of zero


class ID3Splitter(LevelSplitter):
    @cached_property
    def _splits(self) -> list[tuple[Rule, int, int | None]]:
        """By column. Gaps are one more level, in a column that has any."""
        splits = []
        has_gaps = [bool(np.isnan(values).any()) for values in self.features.T]
        for column, levels in enumerate(self.coded[1].tolist()):
            rule = self.rule(column, [[level] for level in range(levels)])
            splits.append((rule, levels + has_gaps[column], levels if has_gaps[column] else None))
        return splits

    def offer(self, cohort: Cohort, column: int) -> Offer | None:
        entries = cohort.entries[column]
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        _, gain = count_groups(entries, cohort.outcomes, cohort.summary, self.scratch, False)
        return Offer(*self._splits[column], gain, gain / cohort.summary.weight)

    def appraise(self, cohort: Cohort, offer: Offer) -> Offer:
        offer = replace(offer, gap_child=self.settle(cohort, offer).fallback)
        _, gain = self.count_branches(cohort, offer)
        return replace(offer, gain=gain, merit=gain / cohort.summary.weight)

    def choose(self, cohort: Cohort, offers: list[Offer]) -> Offer | Stop:
        if not offers:
            return Stop.IDENTICAL_ROWS
        best = first_best(offers, cohort.summary.tie / cohort.summary.weight)
        return best if best.merit >= _LEAST_BITS else Stop.SMALL_GAIN
