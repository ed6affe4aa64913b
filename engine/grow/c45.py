"""C4.5 as Weka's J48 has it: gain ratio, thresholds on numbers, and gaps spread over all branches.

Sizes are weights throughout, so a piece of a row counts as a piece.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.data.ranking import GAP_RANK, row_of
from engine.data.training import Training
from engine.grow.cohort import Cohort, scan_column
from engine.grow.multiway import Limits, Offer, Splitter, first_best, is_constant
from engine.grow.search_state import LeafLimits, Search
from engine.grow.sorted_columns import count_present, midpoint
from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel
from engine.tree.pessimistic import with_rounding
from engine.tree.prices import error_costs
from engine.tree.routing import Portion
from engine.tree.shared_leaves import branch_per_level
from engine.tree.structure import SPREAD, Rule, Split, Stop, Tree

_EQUAL = 1e-6
_LEAST_STEP = 1e-5  # between the values on the two sides of a cut
_LARGEST_LEAST_SIDE = 25.0
_NEAR_ENOUGH = 1e-3  # to the average gain; and in errors, to a leaf's
_MANY_LEVELS = 0.3  # per training row


class GainRatio(NamedTuple):
    """In bits per unit of the node's weight."""

    gain: float  # on the present values, times their share of the weight
    cuts: int  # the thresholds that were tried; 0 on a category
    charge: float  # for choosing among them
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
    skips_gaps = True

    def __init__(self, training: Training, limits: Limits, least_branch: float) -> None:
        super().__init__(training, limits)
        self.least_branch = least_branch
        self._trace = np.full(len(training.target) + 1, -np.inf)
        # Columns with very many levels would lift the average gain out of the others' reach.
        is_ordinary = self.level_counts < _MANY_LEVELS * training.weights.sum() - _EQUAL
        self._counts_in_average = (is_ordinary | ~is_ordinary.any()).tolist()

    @cached_property
    def _distinct(self) -> list[Floats]:
        return [np.unique(values) for values in self.features.T]

    def offer(self, cohort: Cohort, column: int) -> Offer | None:
        entries, weight = cohort.entries[column], cohort.summary.weight
        if entries.item(0) >> 32 == entries.item(-1) >> 32:
            return None
        if levels := self.level_counts.item(column):
            groups, gain = self.count_levels(cohort, column)
            weights = groups.weights.tolist()
            known = weights[:-1] if groups.ranks[-1] == GAP_RANK else weights
            if sum(part > self.least_branch - _EQUAL for part in known) < 2:
                return None
            rule, branches = branch_per_level(column, groups.ranks[: len(known)], levels)
            offer = Offer(rule, branches, None, gain, spared=levels - branches)
            return self._rated(offer, weights, 0)

        pairs, trace = cohort.outcomes.pairs, self._trace
        known_weight = _known_weight(entries, pairs, weight)
        scan_column(
            entries, False, cohort.outcomes, self._search(known_weight), self.scratch, trace
        )
        gain, cuts, threshold, below = _pick_threshold(
            entries, self.features, cohort.rows, column, pairs, trace, _EQUAL * weight
        )
        if not gain:
            return None
        # The threshold is lowered to a value that occurs in the training table.
        distinct = self._distinct[column]
        threshold = distinct.item(distinct.searchsorted(threshold + _EQUAL, "right") - 1)
        offer = Offer(Rule(column, (threshold,), (0, 1)), 2, None, gain)
        return self._rated(offer, [below, known_weight - below, weight - known_weight], cuts)

    def _search(self, known_weight: float) -> Search:
        tenth = 0.1 * known_weight / self.training.outputs
        least = self.least_branch if tenth <= self.least_branch else min(tenth, _LARGEST_LEAST_SIDE)
        return Search(LeafLimits(1, least - _EQUAL), True)

    def search(self, cohort: Cohort, column: int) -> Search:
        entries, weight = cohort.entries[column], cohort.summary.weight
        return self._search(_known_weight(entries, cohort.outcomes.pairs, weight))

    @staticmethod
    def _rated(offer: Offer, branch_weights: list[float], cuts: int) -> Offer:
        """The gaps count as one more branch in the split information."""
        weight = sum(branch_weights)
        information = -sum(w * math.log2(w / weight) for w in branch_weights if w > _EQUAL) / weight
        charge = math.log2(cuts) / weight if cuts else 0.0
        offer.working = GainRatio(offer.gain / weight, cuts, charge, information)
        net = offer.gain / weight - charge
        offer.merit = net / information if information > _EQUAL else 0.0
        offer.is_eligible = not cuts or net > _EQUAL
        return offer

    def appraise(self, cohort: Cohort, offer: Offer) -> Offer:
        groups, gain = self.count_branches(cohort, offer)
        return self._rated(replace(offer, gain=gain), groups.weights.tolist(), 0)

    def offers(self, cohort: Cohort) -> list[Offer]:
        """Only a column with at least the average gain may win on its ratio."""
        found = super().offers(cohort)
        bar = self.average_gain(found) - _NEAR_ENOUGH
        for offer in found:
            offer.is_eligible &= offer.working.gain - offer.working.charge >= bar
        return found

    def average_gain(self, offers: list[Offer]) -> float:
        ratings = [o.working for o in offers if self._counts_in_average[o.rule.column]]
        gains = [r.gain - r.charge for r in ratings if not r.cuts or r.gain - r.charge > _EQUAL]
        return sum(gains) / len(gains) if gains else math.inf

    def verdict(self, cohort: Cohort, depth: int) -> Offer | Stop:
        if cohort.summary.cost and cohort.summary.weight < 2 * self.least_branch - _EQUAL:
            return Stop.SPLIT_WEIGHT
        return super().verdict(cohort, depth)

    def choose(self, cohort: Cohort, offers: list[Offer]) -> Offer | Stop:
        if not offers:
            return Stop.IDENTICAL_ROWS if is_constant(cohort) else Stop.LEAF_WEIGHT
        eligible = [offer for offer in offers if offer.is_eligible and offer.merit > _EQUAL]
        return first_best(eligible, _EQUAL) if eligible else Stop.SMALL_GAIN

    def settle(self, cohort: Cohort, offer: Offer) -> Split:
        fallback = SPREAD if offer.gap_child is None else offer.gap_child
        return Split((offer.rule,), offer.children, fallback, offer.gain)

    def grow(self, portion: Portion, depth: int = 0) -> Tree:
        """Even before pruning, a branch that corrects no training row is collapsed."""
        tree = super().grow(portion, depth)
        errors = error_costs(tree)
        slack = with_rounding(_NEAR_ENOUGH, tree.nodes["weight"])
        is_idle = tree.summed_upwards(errors * tree.is_leaf) >= errors - slack
        return tree.pruned(is_idle, Stop.NO_FEWER_ERRORS)
