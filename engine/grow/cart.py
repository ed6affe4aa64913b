"""CART's two-way splits, and its five treatments of gaps.

Three of them keep each row whole and place it within one kernel, so the exact grower grows the
tree. The other two go through the multiway grower, on the same search.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine import progress
from engine.data.sorting import MISSING_RANK
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.criteria import new_targets
from engine.grow.exact.grower import SORTING_SHARE, ExactSettings, grow_exact
from engine.grow.exact.search_state import LeafLimits, SearchOptions
from engine.grow.exact.surrogates import (
    MOST_SURROGATES,
    PrimarySplit,
    merits,
    mimic_by_levels,
    mimic_by_threshold,
)
from engine.grow.multiway.node_samples import NodeSamples, scan_column
from engine.grow.multiway.splitter import (
    GrowthLimits,
    SplitCandidate,
    Splitter,
    first_best,
    is_constant,
)
from engine.grow.sorted_columns import cached_sorted_columns, midpoint, select_entries
from engine.grow.tree_builder import TIE
from engine.native.arrays import Floats, Ints, Sides, frozen
from engine.native.jit import kernel
from engine.tree.level_table import LevelTable
from engine.tree.routing import NodeRows
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Split, StopReason, Tree

_NO_TRACE = np.zeros(0)
_SMALLEST_WEIGHT = 1e-120  # gains square the weights, and that must not underflow


@kernel
def _mimic_number(entries: Ints, poll: PrimarySplit) -> tuple[float, int, int]:
    agreed = mimic_by_threshold(entries, poll, np.inf)[0]
    return mimic_by_threshold(entries, poll, agreed) if agreed else (0.0, 0, 0)


@kernel
def _mimic_category(
    entries: Ints, poll: PrimarySplit, levels: Ints, sides: Sides
) -> tuple[float, int]:
    return mimic_by_levels(entries, poll, levels, sides)


class CARTSplitter(Splitter):
    most_children = 2

    def __init__(
        self, training: Training, settings: ExactSettings, criterion: str, missing: str
    ) -> None:
        super().__init__(training, GrowthLimits(*settings[:3]))
        if training.weights.max() < _SMALLEST_WEIGHT:
            raise InputError(
                f"Every weight is below {_SMALLEST_WEIGHT:g}, which is too small to compute gains "
                "with. Multiply the weights by a constant."
            )
        self.settings = settings._replace(surrogates=missing == "surrogate")
        self.criterion, self.missing = criterion, missing
        self.skips_missing = missing in ("surrogate", "next_best", "spread")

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

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        if self.missing in ("next_best", "spread"):
            return super().grow(portion, depth)
        training, entries = self.training, None
        rows = slice(None) if len(portion.rows) == len(training.target) else portion.rows
        if training.has_cache and self.missing != "impute":
            with progress.portion(0, SORTING_SHARE):
                rows, entries = (
                    slice(None),
                    select_entries(cached_sorted_columns(training), portion.rows),
                )
        outcomes = new_targets(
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

    def search(self, samples: NodeSamples, column: int = 0) -> SearchOptions:
        leaf = self.settings.leaf
        if self.missing == "spread" and (size := samples.size) < len(samples.rows):
            # Pieces of rows count as pieces. The search sees only weights, at the node's average.
            least = leaf.rows * samples.summary.weight / size * (1 - 1e-9)
            leaf = LeafLimits(leaf.rows, max(leaf.weight, least))
        return SearchOptions(leaf, self.skips_missing)

    def candidate(
        self, samples: NodeSamples, column: int, search: SearchOptions | None = None
    ) -> SplitCandidate | None:
        entries, levels, scratch = samples.entries[column], self.level_counts[column], self.scratch
        search = search or self.search(samples)
        gain, position, missing_side = scan_column(
            entries, bool(levels), samples.outcomes, search, scratch, _NO_TRACE
        )
        if gain == -np.inf:
            return None
        if levels:
            listed = position - (scratch.group_rank[position - 1] == MISSING_RANK)
            rule = Rule(column, None, self._table_in_scratch(column, listed))
        elif entries[position] >> 32 == MISSING_RANK:
            rule = Rule(column, (), (0,))
        else:
            rule = Rule(column, (self._threshold(samples, column, position),), (0, 1))
        gain = max(gain, 0.0)
        missing_child = None if search.skips_missing or self.missing == "impute" else missing_side
        return SplitCandidate(rule, 2, missing_child, gain, gain / samples.summary.weight)

    def _table_in_scratch(self, column: int, listed: int) -> LevelTable:
        """The first `listed` levels that the last search left in the scratch, with their sides."""
        levels, sides = self.scratch.group_rank[:listed], self.scratch.group_side[:listed]
        count = self.level_counts.item(column)
        return LevelTable(levels.copy(), sides.astype(np.int64), NO_ANSWER, count)

    def _threshold(self, samples: NodeSamples, column: int, position: int) -> float:
        low, high = samples.entries[column, position - 1 : position + 1].tolist()
        rows, features = samples.rows, self.features
        return midpoint(*(features.item(rows[entry & 0xFFFFFFFF], column) for entry in (low, high)))

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        found = self._offers(samples, search := self.search(samples))
        is_idle = all(candidate.gain <= samples.summary.tie for candidate in found)
        has_missing = (samples.entries[:, -1] >> 32 == MISSING_RANK).any()
        if is_idle and has_missing and search.skips_missing and not self.settings.must_gain:
            # The present values say nothing, but being empty may.
            return self._offers(samples, search._replace(skips_missing=False))
        return found

    def _offers(self, samples: NodeSamples, search: SearchOptions) -> list[SplitCandidate]:
        found = (self.candidate(samples, column, search) for column in self.columns())
        return [candidate for candidate in found if candidate]

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        settings, tie = self.settings, samples.summary.tie
        if not candidates:
            if is_constant(samples) and samples.size >= 2 * settings.leaf.rows:
                return StopReason.IDENTICAL_ROWS
            search = SearchOptions(LeafLimits(settings.leaf.rows, 0.0), self.skips_missing)
            is_light = settings.leaf.weight and self._offers(samples, search)
            return StopReason.LEAF_WEIGHT if is_light else StopReason.LEAF_SIZE
        if settings.columns_per_split < len(self.level_counts):
            key = [settings.seed, len(samples.rows), int(samples.rows.sum())]
            turns = np.random.default_rng(key).permutation(len(self.level_counts))
            last = max(
                settings.columns_per_split - 1, min(turns[o.rule.column] for o in candidates)
            )
            candidates = [
                candidate for candidate in candidates if turns[candidate.rule.column] <= last
            ]
        best = first_best(candidates, tie / samples.summary.weight)
        if best.gain + tie < settings.min_gain or (settings.must_gain and best.gain <= tie):
            return StopReason.SMALL_GAIN
        return best

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        if candidate.missing_child is None and self.missing == "learn":
            answers = self.answers(samples, candidate.rule)
            larger = int(2 * (answers == 0).sum() <= (answers != NO_ANSWER).sum())
            sides = [
                self.score_split(samples, replace(candidate, missing_child=s))
                for s in (larger, 1 - larger)
            ]
            return first_best(sides, samples.summary.tie / samples.summary.weight)
        groups, gain = self.count_branches(samples, candidate)[0].without_missing(), 0.0
        if len(groups.ranks) > 1:
            before, after = self.impurities(groups)
            gain = max(0.0, float(groups.weights @ (before - after)))
        return replace(candidate, gain=gain, score=gain / samples.summary.weight)

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        split = super().complete_split(samples, candidate)
        if candidate.missing_child is not None:
            return split
        if self.missing == "spread":
            return split._replace(fallback=SPREAD)
        if self.missing == "impute":
            return split._replace(fallback=self._side_of_fill(candidate.rule, split.fallback))
        poll = self._poll(samples, self.answers(samples, candidate.rule))
        if not (poll.left and poll.right):
            return split
        find = self._surrogates if self.missing == "surrogate" else self._runners_up
        rules = (candidate.rule, *find(samples, candidate.rule.column, poll)[:MOST_SURROGATES])
        answers = Split(rules, 2, NO_ANSWER, 0.0).answers(self.features, samples.rows)
        if (answers != NO_ANSWER).all():  # see `place_gaps`
            poll = self._poll(samples, answers)
        return Split(rules, 2, int(poll.left <= poll.right), candidate.gain)

    @staticmethod
    def _poll(samples: NodeSamples, answers: Ints) -> PrimarySplit:
        left, right = samples.weights * (answers == 0), samples.weights * (answers == 1)
        return PrimarySplit(left - right, float(left.sum()), float(right.sum()))

    def _surrogates(self, samples: NodeSamples, own: int, poll: PrimarySplit) -> list[Rule]:
        found, scratch = [], self.scratch
        for column, entries in enumerate(samples.entries):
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
                    cuts = (self._threshold(samples, column, position),)
                    found.append(Rule(column, cuts, (low, 1 - low), *merits(agreed, *poll[1:])))
        return sorted(found, key=lambda rule: -round(rule.agreement / TIE))

    def _runners_up(self, samples: NodeSamples, own: int, poll: PrimarySplit) -> list[Rule]:
        """The other columns' best splits, each turned to agree with the chosen one."""
        rivals = [o for o in self._offers(samples, self.search(samples)) if o.rule.column != own]
        found = []
        for rival in sorted(rivals, key=lambda candidate: -candidate.gain)[:MOST_SURROGATES]:
            rule, answers = rival.rule, self.answers(samples, rival.rule)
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
