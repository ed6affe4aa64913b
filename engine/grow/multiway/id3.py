"""ID3, which makes a branch for every level of the column with the highest information gain."""

from dataclasses import replace

import numpy as np

from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK
from engine.grow.multiway.level_splitter import LevelSplitter
from engine.grow.multiway.node_samples import NodeSamples, count_groups
from engine.grow.multiway.splitter import SplitCandidate, first_best
from engine.tree.shared_leaves import branch_per_bin, branch_per_level
from engine.tree.structure import StopReason

_MIN_GAIN_BITS = 1e-6  # Weka's test for a gain of zero


class ID3Splitter(LevelSplitter):
    """Splits a node as Quinlan's ID3 does, with the tolerances of Weka's Id3."""

    @cached_property
    def _has_missing(self) -> list[bool]:
        return [bool(np.isnan(values).any()) for values in self.features.T]

    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        """Make a branch for each level, and one for missing values if the column has any."""
        entries, buffers = samples.entries[column], self.buffers
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        count, gain = count_groups(entries, samples.targets, samples.summary, buffers, False)
        present = buffers.group_rank[: count - (entries.item(-1) >> 32 == MISSING_RANK)]
        levels, edges = self.coded[1].item(column), self.edges[column]
        if edges is None:
            rule, branches = branch_per_level(column, present, levels)
        else:
            rule, branches = branch_per_bin(column, present, edges)
        has_missing = self._has_missing[column]
        score = gain / samples.summary.weight
        missing_child = branches if has_missing else None
        children = branches + 1 if has_missing else branches
        shared = levels - branches
        return SplitCandidate(rule, children, missing_child, gain, score, shared_branches=shared)

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        fallback = self.complete_split(samples, candidate).fallback
        candidate = replace(candidate, missing_child=fallback)
        _, gain = self.count_branches(samples, candidate)
        return replace(candidate, gain=gain, score=gain / samples.summary.weight)

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        if not candidates:
            return StopReason.IDENTICAL_ROWS
        best = first_best(candidates, samples.summary.tie / samples.summary.weight)
        return best if best.score >= _MIN_GAIN_BITS else StopReason.SMALL_GAIN
