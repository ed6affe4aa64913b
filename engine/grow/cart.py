"""CART's two-way splits, and its five treatments of gaps.

Three of them keep each row whole and place it within one kernel, so the exact grower grows the
tree. The other two go through the multiway grower, on the same search.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine import progress
from engine.data.ranking import GAP_RANK
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.cohort import Cohort, scan_column
from engine.grow.exact import SORTING_SHARE, ExactSettings, grow_exact
from engine.grow.impurity import new_outcomes
from engine.grow.multiway import Limits, Offer, Splitter, first_best, is_constant
from engine.grow.sapling import TIE
from engine.grow.search_state import LeafLimits, Search
from engine.grow.sorted_columns import entries_among, midpoint, sorted_once
from engine.grow.surrogates import (
    MOST_SURROGATES,
    Poll,
    merits,
    mimic_by_levels,
    mimic_by_threshold,
)
from engine.native.arrays import Floats, Ints, Sides, frozen
from engine.native.jit import kernel
from engine.tree.level_table import LevelTable
from engine.tree.routing import Portion
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Split, Stop, Tree

_NO_TRACE = np.zeros(0)
_SMALLEST_WEIGHT = 1e-120  # gains square the weights, and that must not underflow


@kernel
def _mimic_number(entries: Ints, poll: Poll) -> tuple[float, int, int]:
    agreed = mimic_by_threshold(entries, poll, np.inf)[0]
    return mimic_by_threshold(entries, poll, agreed) if agreed else (0.0, 0, 0)


@kernel
def _mimic_category(entries: Ints, poll: Poll, levels: Ints, sides: Sides) -> tuple[float, int]:
    return mimic_by_levels(entries, poll, levels, sides)


class CARTSplitter(Splitter):
    most_children = 2

    def __init__(
        self, training: Training, settings: ExactSettings, criterion: str, missing: str
    ) -> None:
        super().__init__(training, Limits(*settings[:3]))
        if training.weights.max() < _SMALLEST_WEIGHT:
            raise InputError(
                f"Every weight is below {_SMALLEST_WEIGHT:g}, which is too small to compute gains "
                "with. Multiply the weights by a constant."
            )
        self.settings = settings._replace(surrogates=missing == "surrogate")
        self.criterion, self.missing = criterion, missing
        self.skips_gaps = missing in ("surrogate", "next_best", "spread")

    @cached_property
    def fills(self) -> Floats:
        return self.training.typical_values()

    @cached_property
    def features(self) -> Floats:
        given = self.training.features
        return (
            frozen(np.where(np.isnan(given), self.fills, given))
            if self.missing == "impute"
            else given
        )

    def grow(self, portion: Portion, depth: int = 0) -> Tree:
        if self.missing in ("next_best", "spread"):
            return super().grow(portion, depth)
        training, entries = self.training, None
        rows = slice(None) if len(portion.rows) == len(training.target) else portion.rows
        if training.has_shelf and self.missing != "impute":
            with progress.portion(0, SORTING_SHARE):
                rows, entries = slice(None), entries_among(sorted_once(training), portion.rows)
        outcomes = new_outcomes(
            training.target[rows], training.weights[rows], self.criterion, training.outputs
        )
        settings = self.settings._replace(max_depth=max(0, self.settings.max_depth - depth))
        features = frozen(self.features[rows])
        tree = grow_exact(features, self.level_counts, outcomes, settings, entries)
        if self.missing != "impute":
            return tree
        # A gap goes where its fill would, so the tree alone routes new rows.
        fallbacks = tree.nodes["fallback"].copy()
        for node in tree.split_order.tolist():
            fallbacks[node] = self._side_of_fill(tree.split_rule(node), fallbacks[node])
        return tree.with_nodes(fallback=fallbacks)

    def _side_of_fill(self, rule: Rule, otherwise: int) -> int:
        side = int(rule.answers(self.fills[rule.column : rule.column + 1])[0])
        return otherwise if side == NO_ANSWER else side

    def search(self, cohort: Cohort, column: int = 0) -> Search:
        leaf = self.settings.leaf
        if self.missing == "spread" and (size := cohort.size) < len(cohort.rows):
            # Pieces of rows count as pieces. The search sees only weights, at the node's average.
            least = leaf.rows * cohort.summary.weight / size * (1 - 1e-9)
            leaf = LeafLimits(leaf.rows, max(leaf.weight, least))
        return Search(leaf, self.skips_gaps)

    def offer(self, cohort: Cohort, column: int, search: Search | None = None) -> Offer | None:
        entries, levels, scratch = cohort.entries[column], self.level_counts[column], self.scratch
        search = search or self.search(cohort)
        gain, position, gap_side = scan_column(
            entries, bool(levels), cohort.outcomes, search, scratch, _NO_TRACE
        )
        if gain == -np.inf:
            return None
        if levels:
            listed = position - (scratch.group_rank[position - 1] == GAP_RANK)
            rule = Rule(column, None, self._table_in_scratch(column, listed))
        elif entries[position] >> 32 == GAP_RANK:
            rule = Rule(column, (), (0,))
        else:
            rule = Rule(column, (self._threshold(cohort, column, position),), (0, 1))
        gain = max(gain, 0.0)
        gap_child = None if search.skips_gaps or self.missing == "impute" else gap_side
        return Offer(rule, 2, gap_child, gain, gain / cohort.summary.weight)

    def _table_in_scratch(self, column: int, listed: int) -> LevelTable:
        """The first `listed` levels that the last search left in the scratch, with their sides."""
        levels, sides = self.scratch.group_rank[:listed], self.scratch.group_side[:listed]
        count = self.level_counts.item(column)
        return LevelTable(levels.copy(), sides.astype(np.int64), NO_ANSWER, count)

    def _threshold(self, cohort: Cohort, column: int, position: int) -> float:
        low, high = cohort.entries[column, position - 1 : position + 1].tolist()
        rows, features = cohort.rows, self.features
        return midpoint(*(features.item(rows[entry & 0xFFFFFFFF], column) for entry in (low, high)))

    def offers(self, cohort: Cohort) -> list[Offer]:
        found = self._offers(cohort, search := self.search(cohort))
        is_idle = all(offer.gain <= cohort.summary.tie for offer in found)
        has_gaps = (cohort.entries[:, -1] >> 32 == GAP_RANK).any()
        if is_idle and has_gaps and search.skips_gaps and not self.settings.must_gain:
            # The present values say nothing, but being empty may.
            return self._offers(cohort, search._replace(skips_gaps=False))
        return found

    def _offers(self, cohort: Cohort, search: Search) -> list[Offer]:
        found = (self.offer(cohort, column, search) for column in self.columns())
        return [offer for offer in found if offer]

    def choose(self, cohort: Cohort, offers: list[Offer]) -> Offer | Stop:
        settings, tie = self.settings, cohort.summary.tie
        if not offers:
            if is_constant(cohort) and cohort.size >= 2 * settings.leaf.rows:
                return Stop.IDENTICAL_ROWS
            search = Search(LeafLimits(settings.leaf.rows, 0.0), self.skips_gaps)
            is_light = settings.leaf.weight and self._offers(cohort, search)
            return Stop.LEAF_WEIGHT if is_light else Stop.LEAF_SIZE
        if settings.columns_per_split < len(self.level_counts):
            key = [settings.seed, len(cohort.rows), int(cohort.rows.sum())]
            turns = np.random.default_rng(key).permutation(len(self.level_counts))
            last = max(settings.columns_per_split - 1, min(turns[o.rule.column] for o in offers))
            offers = [offer for offer in offers if turns[offer.rule.column] <= last]
        best = first_best(offers, tie / cohort.summary.weight)
        if best.gain + tie < settings.min_gain or (settings.must_gain and best.gain <= tie):
            return Stop.SMALL_GAIN
        return best

    def appraise(self, cohort: Cohort, offer: Offer) -> Offer:
        if offer.gap_child is None and self.missing == "learn":
            answers = self.answers(cohort, offer.rule)
            larger = int(2 * (answers == 0).sum() <= (answers != NO_ANSWER).sum())
            sides = [
                self.appraise(cohort, replace(offer, gap_child=s)) for s in (larger, 1 - larger)
            ]
            return first_best(sides, cohort.summary.tie / cohort.summary.weight)
        groups, gain = self.count_branches(cohort, offer)[0].without_gaps(), 0.0
        if len(groups.ranks) > 1:
            before, after = self.impurities(groups)
            gain = max(0.0, float(groups.weights @ (before - after)))
        return replace(offer, gain=gain, merit=gain / cohort.summary.weight)

    def settle(self, cohort: Cohort, offer: Offer) -> Split:
        split = super().settle(cohort, offer)
        if offer.gap_child is not None:
            return split
        if self.missing == "spread":
            return split._replace(fallback=SPREAD)
        if self.missing == "impute":
            return split._replace(fallback=self._side_of_fill(offer.rule, split.fallback))
        poll = self._poll(cohort, self.answers(cohort, offer.rule))
        if not (poll.left and poll.right):
            return split
        find = self._surrogates if self.missing == "surrogate" else self._runners_up
        rules = (offer.rule, *find(cohort, offer.rule.column, poll)[:MOST_SURROGATES])
        answers = Split(rules, 2, NO_ANSWER, 0.0).answers(self.features, cohort.rows)
        if (answers != NO_ANSWER).all():  # see `place_gaps`
            poll = self._poll(cohort, answers)
        return Split(rules, 2, int(poll.left <= poll.right), offer.gain)

    @staticmethod
    def _poll(cohort: Cohort, answers: Ints) -> Poll:
        left, right = cohort.weights * (answers == 0), cohort.weights * (answers == 1)
        return Poll(left - right, float(left.sum()), float(right.sum()))

    def _surrogates(self, cohort: Cohort, own: int, poll: Poll) -> list[Rule]:
        found, scratch = [], self.scratch
        for column, entries in enumerate(cohort.entries):
            if column == own:
                continue
            if self.level_counts[column]:
                agreed, listed = _mimic_category(
                    entries, poll, scratch.group_rank, scratch.group_side
                )
                if agreed:
                    table = self._table_in_scratch(column, listed)
                    found.append(Rule(column, None, table, *merits(agreed, *poll[1:])))
            else:
                agreed, position, low = _mimic_number(entries, poll)
                if agreed:
                    cuts = (self._threshold(cohort, column, position),)
                    found.append(Rule(column, cuts, (low, 1 - low), *merits(agreed, *poll[1:])))
        return sorted(found, key=lambda rule: -round(rule.agreement / TIE))

    def _runners_up(self, cohort: Cohort, own: int, poll: Poll) -> list[Rule]:
        """The other columns' best splits, each turned to agree with the chosen one."""
        rivals = [o for o in self._offers(cohort, self.search(cohort)) if o.rule.column != own]
        found = []
        for rival in sorted(rivals, key=lambda offer: -offer.gain)[:MOST_SURROGATES]:
            rule, answers = rival.rule, self.answers(cohort, rival.rule)
            leanings = poll.votes * ((answers == 0) * 1.0 - (answers == 1))
            same, opposite = leanings[leanings > 0].sum(), -leanings[leanings < 0].sum()
            branches = rule.branches
            if opposite > same and rule.cuts is None:
                branches = replace(rule.table, children=1 - rule.table.children)
            elif opposite > same:
                branches = tuple(1 - side for side in branches)
            agreed = float(max(same, opposite))
            found.append(Rule(rule.column, rule.cuts, branches, *merits(agreed, *poll[1:])))
        return found
