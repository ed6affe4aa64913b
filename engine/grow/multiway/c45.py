"""C4.5 as Weka's J48 has it: gain ratio, thresholds on numbers, and fractional rows.

A row with a missing value is spread over all the branches. Sizes are therefore weights throughout,
so that a fraction of a row counts as that fraction.
"""

import math
from dataclasses import replace

import numpy as np

from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK, row_of
from engine.data.training import Training
from engine.grow.exact.search_state import LeafLimits, SearchOptions
from engine.grow.multiway.node_samples import NodeSamples, scan_column
from engine.grow.multiway.split_details import GainRatio
from engine.grow.multiway.splitter import GrowthLimits, SplitCandidate, Splitter, first_best
from engine.grow.sorted_columns import count_present, midpoint
from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel
from engine.tree.cost_complexity import error_costs
from engine.tree.pessimistic import with_rounding
from engine.tree.routing import NodeRows
from engine.tree.shared_leaves import branch_per_level
from engine.tree.structure import SPREAD, Rule, Split, StopReason, Tree

_EQUAL = 1e-6  # Weka takes two numbers this close as equal
_MIN_STEP = 1e-5  # between the values on the two sides of a cut
_MAX_MIN_SIDE = 25.0  # the least weight on each side of a cut is raised no further than this
_TOLERANCE = 1e-3  # in comparing with the average gain, and with a leaf's errors
_MANY_LEVELS = 0.3  # a column with this many levels per training row has very many


@kernel
def _present_weight(entries: Ints, pairs: Floats, weight: float) -> float:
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
    """Choose a threshold from the gains that a scan has traced, and clear the trace.

    Returns the best gain, the number of cuts tried, the best threshold and the weight below it.
    """
    cuts = 0
    best = threshold = below = best_below = 0.0
    for at in range(1, len(entries)):
        below += pairs[row_of(entries[at - 1]), 1]
        if gains[at] > -np.inf:
            low = features[rows[row_of(entries[at - 1])], column]
            high = features[rows[row_of(entries[at])], column]
            if low + _MIN_STEP < high:
                cuts += 1
                if gains[at] > best + tie:
                    best, threshold, best_below = gains[at], midpoint(low, high), below
            gains[at] = -np.inf  # ready for the next scan
    return best, cuts, threshold, best_below


class C45Splitter(Splitter):
    """Splits a node by the highest gain ratio among the columns of at least average gain."""

    skips_missing = True

    def __init__(self, training: Training, limits: GrowthLimits, min_branch_weight: float) -> None:
        super().__init__(training, limits)
        self.min_branch_weight = min_branch_weight
        self._trace = np.full(len(training.target) + 1, -np.inf)
        # Columns with very many levels would lift the average gain out of the others' reach.
        is_ordinary = self.level_counts < _MANY_LEVELS * training.weights.sum() - _EQUAL
        self._counts_in_average = (is_ordinary | ~is_ordinary.any()).tolist()

    @cached_property
    def _distinct(self) -> list[Floats]:
        return [np.unique(values) for values in self.features.T]

    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        """Make a branch for each level of a category, or cut a number at its best threshold."""
        entries, weight = samples.entries[column], samples.summary.weight
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        if levels := self.level_counts.item(column):
            groups, gain = self.count_levels(samples, column)
            weights = groups.weights.tolist()
            known = weights[:-1] if groups.ranks[-1] == MISSING_RANK else weights
            if sum(part > self.min_branch_weight - _EQUAL for part in known) < 2:
                return None
            rule, branches = branch_per_level(column, groups.ranks[: len(known)], levels)
            candidate = SplitCandidate(
                rule, branches, None, gain, shared_branches=levels - branches
            )
            return self._with_gain_ratio(candidate, weights, 0)

        pairs, trace = samples.targets.pairs, self._trace
        present_weight = _present_weight(entries, pairs, weight)
        scan_column(
            entries, False, samples.targets, self._options_for(present_weight), self.buffers, trace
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
        branch_weights = [below, present_weight - below, weight - present_weight]
        return self._with_gain_ratio(candidate, branch_weights, cuts)

    def _options_for(self, present_weight: float) -> SearchOptions:
        """Require a tenth of the weight per class on each side of a cut, within bounds."""
        tenth = 0.1 * present_weight / self.training.outputs
        least = (
            self.min_branch_weight if tenth <= self.min_branch_weight else min(tenth, _MAX_MIN_SIDE)
        )
        return SearchOptions(LeafLimits(1, least - _EQUAL), True)

    def search_options(self, samples: NodeSamples, column: int) -> SearchOptions:
        entries, weight = samples.entries[column], samples.summary.weight
        return self._options_for(_present_weight(entries, samples.targets.pairs, weight))

    @staticmethod
    def _with_gain_ratio(
        candidate: SplitCandidate, branch_weights: list[float], cuts: int
    ) -> SplitCandidate:
        """Fill in the score. The split information counts missing rows as a branch."""
        weight = sum(branch_weights)
        information = -sum(w * math.log2(w / weight) for w in branch_weights if w > _EQUAL) / weight
        mdl_penalty = math.log2(cuts) / weight if cuts else 0.0
        candidate.details = GainRatio(candidate.gain / weight, cuts, mdl_penalty, information)
        net = candidate.gain / weight - mdl_penalty
        candidate.score = net / information if information > _EQUAL else 0.0
        candidate.is_eligible = not cuts or net > _EQUAL
        return candidate

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        groups, gain = self.count_branches(samples, candidate)
        return self._with_gain_ratio(replace(candidate, gain=gain), groups.weights.tolist(), 0)

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        """Mark as eligible only the columns that have at least the average gain."""
        found = super().candidates(samples)
        min_gain = self.average_gain(found) - _TOLERANCE
        for candidate in found:
            candidate.is_eligible &= candidate.details_as(GainRatio).net_gain >= min_gain
        return found

    def average_gain(self, candidates: list[SplitCandidate]) -> float:
        """Return the average gain of the useful splits, less their penalties."""
        counted = (one for one in candidates if self._counts_in_average[one.rule.column])
        ratios = [one.details_as(GainRatio) for one in counted]
        gains = [ratio.net_gain for ratio in ratios if not ratio.cuts or ratio.net_gain > _EQUAL]
        return sum(gains) / len(gains) if gains else math.inf

    def find_split(self, samples: NodeSamples, depth: int) -> SplitCandidate | StopReason:
        if samples.summary.cost and samples.summary.weight < 2 * self.min_branch_weight - _EQUAL:
            return StopReason.SPLIT_WEIGHT
        return super().find_split(samples, depth)

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        if not candidates:
            return StopReason.IDENTICAL_ROWS if samples.is_constant else StopReason.LEAF_WEIGHT
        eligible = [one for one in candidates if one.is_eligible and one.score > _EQUAL]
        return first_best(eligible, _EQUAL) if eligible else StopReason.SMALL_GAIN

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        fallback = SPREAD if candidate.missing_child is None else candidate.missing_child
        return Split((candidate.rule,), candidate.children, fallback, candidate.gain)

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        """Grow the tree, then collapse each branch that corrects no training error.

        J48 does this even when it does not prune.
        """
        tree = super().grow(portion, depth)
        errors = error_costs(tree)
        slack = with_rounding(_TOLERANCE, tree.nodes["weight"])
        is_useless = tree.summed_upwards(errors * tree.is_leaf) >= errors - slack
        return tree.pruned(is_useless, StopReason.NO_FEWER_ERRORS)
