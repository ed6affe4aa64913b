"""C4.5 as Weka's J48 has it: gain ratio, thresholds on numbers, and gaps spread over all branches.

Sizes are weights throughout, so a piece of a row counts as a piece.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.data.sorting import MISSING_RANK, row_of
from engine.data.training import Training
from engine.grow.exact.search_state import LeafLimits, SearchOptions
from engine.grow.multiway.node_samples import NodeSamples, scan_column
from engine.grow.multiway.splitter import (
    GrowthLimits,
    SplitCandidate,
    Splitter,
    first_best,
    is_constant,
)
from engine.grow.sorted_columns import count_present, midpoint
from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel
from engine.tree.cost_complexity import error_costs
from engine.tree.pessimistic import with_rounding
from engine.tree.routing import NodeRows
from engine.tree.shared_leaves import branch_per_level
from engine.tree.structure import SPREAD, Rule, Split, StopReason, Tree

_EQUAL = 1e-6
_LEAST_STEP = 1e-5  # between the values on the two sides of a cut
_LARGEST_LEAST_SIDE = 25.0
_NEAR_ENOUGH = 1e-3  # to the average gain; and in errors, to a leaf's
_MANY_LEVELS = 0.3  # per training row


class GainRatio(NamedTuple):
    """In bits per unit of the node's weight."""

    gain: float  # on the present values, times their share of the weight
    cuts: int  # the thresholds that were tried; 0 on a category
    mdl_penalty: float  # for choosing among them
    split_information: float


@kernel
def _known_weight(entries: Ints, pairs: Floats, weight: float) -> float:
    for entry in entries[count_present(entries) :]:
        weight -= pairs[row_of(entry), 1]
    return weight


@kernel
def _pick_threshold(
    entries: Ints,
    features: Floats,
    rows: Ints,
    column: int,
    pairs: Floats,
    gains: Floats,
    tie: float,
) -> tuple[float, int, float, float]:
    """From a scan's trace: the best gain, the cuts tried, the best one, and the weight below it."""
    best, cuts, threshold, below, best_below = 0.0, 0, 0.0, 0.0, 0.0
    for at in range(1, len(entries)):
        below += pairs[row_of(entries[at - 1]), 1]
        if gains[at] > -np.inf:
            low = features[rows[row_of(entries[at - 1])], column]
            high = features[rows[row_of(entries[at])], column]
            if low + _LEAST_STEP < high:
                cuts += 1
                if gains[at] > best + tie:
                    best, threshold, best_below = gains[at], midpoint(low, high), below
            gains[at] = -np.inf  # ready for the next scan
    return best, cuts, threshold, best_below


class C45Splitter(Splitter):
    skips_missing = True

    def __init__(self, training: Training, limits: GrowthLimits, least_branch: float) -> None:
        super().__init__(training, limits)
        self.least_branch = least_branch
        self._trace = np.full(len(training.target) + 1, -np.inf)
        # Columns with very many levels would lift the average gain out of the others' reach.
        is_ordinary = self.level_counts < _MANY_LEVELS * training.weights.sum() - _EQUAL
        self._counts_in_average = (is_ordinary | ~is_ordinary.any()).tolist()

    @cached_property
    def _distinct(self) -> list[Floats]:
        return [np.unique(values) for values in self.features.T]

    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        entries, weight = samples.entries[column], samples.summary.weight
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        if levels := self.level_counts.item(column):
            groups, gain = self.count_levels(samples, column)
            weights = groups.weights.tolist()
            known = weights[:-1] if groups.ranks[-1] == MISSING_RANK else weights
            if sum(part > self.least_branch - _EQUAL for part in known) < 2:
                return None
            rule, branches = branch_per_level(column, groups.ranks[: len(known)], levels)
            candidate = SplitCandidate(rule, branches, None, gain, spared=levels - branches)
            return self._rated(candidate, weights, 0)

        pairs, trace = samples.outcomes.pairs, self._trace
        known_weight = _known_weight(entries, pairs, weight)
        scan_column(
            entries, False, samples.outcomes, self._search(known_weight), self.scratch, trace
        )
        gain, cuts, threshold, below = _pick_threshold(
            entries, self.features, samples.rows, column, pairs, trace, _EQUAL * weight
        )
        if not gain:
            return None
        # The threshold is lowered to a value that occurs in the training table.
        distinct = self._distinct[column]
        threshold = distinct.item(distinct.searchsorted(threshold + _EQUAL, "right") - 1)
        candidate = SplitCandidate(Rule(column, (threshold,), (0, 1)), 2, None, gain)
        return self._rated(candidate, [below, known_weight - below, weight - known_weight], cuts)

    def _search(self, known_weight: float) -> SearchOptions:
        tenth = 0.1 * known_weight / self.training.outputs
        least = self.least_branch if tenth <= self.least_branch else min(tenth, _LARGEST_LEAST_SIDE)
        return SearchOptions(LeafLimits(1, least - _EQUAL), True)

    def search(self, samples: NodeSamples, column: int) -> SearchOptions:
        entries, weight = samples.entries[column], samples.summary.weight
        return self._search(_known_weight(entries, samples.outcomes.pairs, weight))

    @staticmethod
    def _rated(candidate: SplitCandidate, branch_weights: list[float], cuts: int) -> SplitCandidate:
        """The gaps count as one more branch in the split information."""
        weight = sum(branch_weights)
        information = -sum(w * math.log2(w / weight) for w in branch_weights if w > _EQUAL) / weight
        mdl_penalty = math.log2(cuts) / weight if cuts else 0.0
        candidate.working = GainRatio(candidate.gain / weight, cuts, mdl_penalty, information)
        net = candidate.gain / weight - mdl_penalty
        candidate.score = net / information if information > _EQUAL else 0.0
        candidate.is_eligible = not cuts or net > _EQUAL
        return candidate

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        groups, gain = self.count_branches(samples, candidate)
        return self._rated(replace(candidate, gain=gain), groups.weights.tolist(), 0)

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        """Only a column with at least the average gain may win on its ratio."""
        found = super().candidates(samples)
        bar = self.average_gain(found) - _NEAR_ENOUGH
        for candidate in found:
            candidate.is_eligible &= candidate.working.gain - candidate.working.mdl_penalty >= bar
        return found

    def average_gain(self, candidates: list[SplitCandidate]) -> float:
        ratings = [o.working for o in candidates if self._counts_in_average[o.rule.column]]
        gains = [
            r.gain - r.mdl_penalty for r in ratings if not r.cuts or r.gain - r.mdl_penalty > _EQUAL
        ]
        return sum(gains) / len(gains) if gains else math.inf

    def verdict(self, samples: NodeSamples, depth: int) -> SplitCandidate | StopReason:
        if samples.summary.cost and samples.summary.weight < 2 * self.least_branch - _EQUAL:
            return StopReason.SPLIT_WEIGHT
        return super().verdict(samples, depth)

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        if not candidates:
            return StopReason.IDENTICAL_ROWS if is_constant(samples) else StopReason.LEAF_WEIGHT
        eligible = [
            candidate
            for candidate in candidates
            if candidate.is_eligible and candidate.score > _EQUAL
        ]
        return first_best(eligible, _EQUAL) if eligible else StopReason.SMALL_GAIN

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        fallback = SPREAD if candidate.missing_child is None else candidate.missing_child
        return Split((candidate.rule,), candidate.children, fallback, candidate.gain)

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        """Even before pruning, a branch that corrects no training row is collapsed."""
        tree = super().grow(portion, depth)
        errors = error_costs(tree)
        slack = with_rounding(_NEAR_ENOUGH, tree.nodes["weight"])
        is_idle = tree.summed_upwards(errors * tree.is_leaf) >= errors - slack
        return tree.pruned(is_idle, StopReason.NO_FEWER_ERRORS)
