"""CART as a `Splitter`: two-way splits, with five treatments of missing values.

With "surrogate", "learn" and "impute" every row stays whole and a kernel can place it, so the
exact grower grows the tree. With "next_best" and "spread" the multiway grower does, by asking the
splitter about one node at a time, as the inspector and editing by hand always do. Both ways use
the same column search and the rules in `exact.policy`, and a test compares their trees.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.criteria import Criterion, new_targets
from engine.grow.exact import policy
from engine.grow.exact.grower import SORTING_SHARE, grow_exact
from engine.grow.exact.policy import ExactSettings
from engine.grow.exact.search_state import LeafLimits, SearchOptions
from engine.grow.exact.surrogates import (
    MAX_SURROGATES,
    PrimarySplit,
    agreements,
    best_surrogate_column,
    level_surrogate,
    threshold_surrogate,
)
from engine.grow.multiway.node_samples import NodeSamples, scan_column
from engine.grow.multiway.splitter import GrowthLimits, SplitCandidate, Splitter, first_best
from engine.grow.sorted_columns import cached_sorted_columns, midpoint, select_entries
from engine.native.arrays import Floats, Ints, Sides, frozen
from engine.native.jit import interpretable_kernel
from engine.tree.level_table import LevelTable
from engine.tree.routing import NodeRows
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Split, StopReason, Tree

# The treatments of missing values with which the exact grower grows the whole tree.
KERNEL_TREATMENTS = ("learn", "surrogate", "impute")

_NO_TRACE = np.zeros(0)
_SMALLEST_WEIGHT = 1e-120  # gains square the weights, and that must not underflow

_ColumnSearch = Callable[[NodeSamples, SearchOptions], list[SplitCandidate]]


@interpretable_kernel
def _number_surrogate(entries: Ints, primary: PrimarySplit) -> tuple[float, int, int]:
    agreed = threshold_surrogate(entries, primary, np.inf)[0]
    return threshold_surrogate(entries, primary, agreed) if agreed else (0.0, 0, 0)


@interpretable_kernel
def _category_surrogate(
    entries: Ints, primary: PrimarySplit, levels: Ints, sides: Sides
) -> tuple[float, int]:
    return level_surrogate(entries, primary, levels, sides)


class CARTSplitter(Splitter):
    """Splits a node in two by the cut that lowers the impurity most."""

    most_children = 2

    def __init__(
        self, training: Training, settings: ExactSettings, criterion: Criterion, missing: str
    ) -> None:
        super().__init__(training, GrowthLimits(*settings[:3]), criterion)
        if training.weights.max() < _SMALLEST_WEIGHT:
            raise InputError(
                f"Every weight is below {_SMALLEST_WEIGHT:g}, which is too small to compute gains "
                "with. Multiply the weights by a constant."
            )
        self.settings = settings._replace(surrogates=missing == "surrogate")
        self.missing = missing
        self.skips_missing = missing in ("surrogate", "next_best", "spread")

    @cached_property
    def fills(self) -> Floats:
        """The value that "impute" gives a missing cell of each column."""
        return self.training.typical_values()

    @cached_property
    def features(self) -> Floats:
        given = self.training.features
        if self.missing != "impute":
            return given
        return frozen(np.where(np.isnan(given), self.fills, given))

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        if self.missing not in KERNEL_TREATMENTS:
            return super().grow(portion, depth)
        training = self.training
        entries = None
        rows = slice(None) if len(portion.rows) == len(training.target) else portion.rows
        if training.has_cache and self.missing != "impute":
            # The entries select the rows, which keep their numbers in the whole table.
            rows = slice(None)
            with progress.portion(0, SORTING_SHARE):
                entries = select_entries(cached_sorted_columns(training), portion.rows)
        targets = new_targets(
            training.target[rows], training.weights[rows], self.criterion, training.outputs
        )
        settings = self.settings._replace(max_depth=max(0, self.settings.max_depth - depth))
        features = frozen(self.features[rows])
        tree = grow_exact(features, self.level_counts, targets, settings, entries)
        if self.missing != "impute":
            return tree
        # A missing value goes where its fill would, so the tree alone can route new rows.
        fallbacks = tree.nodes["fallback"].copy()
        for node in tree.split_order.tolist():
            fallbacks[node] = self._side_of_fill(tree.split_rule(node), fallbacks[node])
        return tree.with_nodes(fallback=fallbacks)

    def _side_of_fill(self, rule: Rule, otherwise: int) -> int:
        side = int(rule.answers(self.fills[rule.column : rule.column + 1])[0])
        return otherwise if side == NO_ANSWER else side

    def _side_with_more_rows(self, samples: NodeSamples, rule: Rule) -> int:
        """Return where the exact grower sends missing values if the node's rows do not say."""
        answers = self.answers(samples, rule)
        return int(2 * (answers == 0).sum() <= (answers != NO_ANSWER).sum())

    def search_options(self, samples: NodeSamples, column: int = 0) -> SearchOptions:
        leaf = self.settings.leaf
        if self.missing == "spread" and (size := samples.size) < len(samples.rows):
            # The search counts a fractional row as a whole one, so the least number of rows is
            # also stated as a weight, at the node's average weight per row.
            least = leaf.rows * samples.summary.weight / size * (1 - 1e-9)
            leaf = LeafLimits(leaf.rows, max(leaf.weight, least))
        return SearchOptions(leaf, self.skips_missing)

    def candidate(
        self, samples: NodeSamples, column: int, options: SearchOptions | None = None
    ) -> SplitCandidate | None:
        entries, levels = samples.entries[column], self.level_counts[column]
        options = options or self.search_options(samples)
        gain, position, missing_side = scan_column(
            entries, bool(levels), samples.targets, options, self.buffers, _NO_TRACE
        )
        if gain == -np.inf:
            return None
        if levels:
            listed = position - (self.buffers.group_rank[position - 1] == MISSING_RANK)
            rule = Rule(column, None, self._last_level_table(column, listed))
        elif entries[position] >> 32 == MISSING_RANK:
            rule = Rule(column, (), (0,))
        else:
            rule = Rule(column, (self._threshold(samples, column, position),), (0, 1))
        gain = max(gain, 0.0)
        missing_child = None if options.skips_missing or self.missing == "impute" else missing_side
        return SplitCandidate(rule, 2, missing_child, gain, gain / samples.summary.weight)

    def _last_level_table(self, column: int, listed: int) -> LevelTable:
        """Copy the first `listed` levels, with their sides, that the last search left behind."""
        levels, sides = self.buffers.group_rank[:listed], self.buffers.group_side[:listed]
        count = self.level_counts.item(column)
        return LevelTable(levels.copy(), sides.astype(np.int64), NO_ANSWER, count)

    def _threshold(self, samples: NodeSamples, column: int, position: int) -> float:
        """Return the threshold that has this many of the node's sorted rows below it."""
        low, high = samples.entries[column, position - 1 : position + 1].tolist()
        rows, features = samples.rows, self.features
        return midpoint(*(features.item(rows[entry & 0xFFFFFFFF], column) for entry in (low, high)))

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        return self._search_node(samples, self._search_all_columns)[0]

    def find_split(self, samples: NodeSamples, depth: int) -> SplitCandidate | StopReason:
        """Take the exact grower's steps, which search only the columns that are drawn."""
        if reason := policy.stop_before_search(self.settings, samples.summary, samples.size, depth):
            return StopReason(reason)
        found, options = self._search_node(samples, self._search_drawn_columns)
        return self.choose(samples, found) if found else self._why_no_split(samples, options)

    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        """Take the best of the candidates whose columns the node draws, if it gains enough."""
        if not candidates:
            return self._why_no_split(samples, self.search_options(samples))
        by_column = {candidate.rule.column: candidate for candidate in candidates}
        best_gain, best_column = -np.inf, -1
        for candidate in self._drawn(samples, by_column.get):
            gain, column = candidate.gain, candidate.rule.column
            if policy.beats_best(
                self.settings, samples.summary, gain, column, best_gain, best_column
            ):
                best_gain, best_column = gain, column
        reason = policy.stop_after_search(self.settings, samples.summary, best_gain)
        return StopReason(reason) if reason else by_column[best_column]

    def _search_node(
        self, samples: NodeSamples, search: _ColumnSearch
    ) -> tuple[list[SplitCandidate], SearchOptions]:
        """Search, if need be again with the missing rows. Also return the last options used."""
        options = self.search_options(samples)
        found = search(samples, options)
        gain = max((candidate.gain for candidate in found), default=0.0)
        if (
            options.skips_missing
            and policy.retries_with_missing(self.settings, samples.summary, gain)
            and samples.has_missing
        ):
            options = options._replace(skips_missing=False)
            found = search(samples, options)
        return found, options

    def _search_all_columns(
        self, samples: NodeSamples, options: SearchOptions
    ) -> list[SplitCandidate]:
        found = (self.candidate(samples, column, options) for column in self.columns())
        return [candidate for candidate in found if candidate]

    def _search_drawn_columns(
        self, samples: NodeSamples, options: SearchOptions
    ) -> list[SplitCandidate]:
        return self._drawn(samples, lambda column: self.candidate(samples, column, options))

    def _drawn(
        self, samples: NodeSamples, candidate_of: Callable[[int], SplitCandidate | None]
    ) -> list[SplitCandidate]:
        """Return the candidates of the columns that the node draws, in the order of the draw."""
        found: list[SplitCandidate] = []
        for tried, column in enumerate(self._column_order(samples)):
            if policy.has_tried_enough(self.settings, tried, bool(found)):
                break
            progress.checkpoint()
            if candidate := candidate_of(column):
                found.append(candidate)
        return found

    def _column_order(self, samples: NodeSamples) -> Iterable[int]:
        """Return the columns in the order in which the node tries them."""
        columns = len(self.level_counts)
        if not policy.shuffles_columns(self.settings, columns):
            return range(columns)
        path = samples.path
        if path is None:
            # Outside a growing tree the rows key the draw, so each resample of a node has its own.
            path = len(samples.rows), int(samples.rows.sum())
        return policy.column_order(self.settings.seed, path, columns).tolist()

    def _why_no_split(self, samples: NodeSamples, options: SearchOptions) -> StopReason:
        """Return why no column has an allowed cut under these options."""
        if samples.is_constant:
            return StopReason.IDENTICAL_ROWS
        leaf = self.settings.leaf
        any_weight = options._replace(limits=LeafLimits(leaf.rows, 0.0))
        if leaf.weight and self._search_all_columns(samples, any_weight):
            return StopReason.LEAF_WEIGHT
        return StopReason(policy.stop_without_split(samples.targets))

    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        if candidate.missing_child is None and self.missing == "learn":
            larger = self._side_with_more_rows(samples, candidate.rule)
            either_side = [
                self.score_split(samples, replace(candidate, missing_child=side))
                for side in (larger, 1 - larger)
            ]
            return first_best(either_side, samples.summary.tie / samples.summary.weight)
        groups = self.count_branches(samples, candidate)[0].without_missing()
        gain = 0.0
        if len(groups.ranks) > 1:
            before, after = self.impurities(samples, candidate, groups)
            gain = max(0.0, float(groups.weights @ (before - after)))
        return replace(candidate, gain=gain, score=gain / samples.summary.weight)

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        """Add the surrogates and the fallback that the treatment of missing values calls for."""
        split = super().complete_split(samples, candidate)
        if candidate.missing_child is not None:
            return split
        if self.missing == "spread":
            return split._replace(fallback=SPREAD)
        if self.missing == "impute":
            larger = self._side_with_more_rows(samples, candidate.rule)
            return split._replace(fallback=self._side_of_fill(candidate.rule, larger))
        primary = _primary_split(samples, self.answers(samples, candidate.rule))
        if not (primary.left and primary.right):
            return split
        find = self._surrogates if self.missing == "surrogate" else self._next_best_splits
        rules = (candidate.rule, *find(samples, candidate.rule.column, primary))
        answers = Split(rules, 2, NO_ANSWER, 0.0).answers(self.features, samples.rows)
        if (answers != NO_ANSWER).all():  # as in `place_missing_rows`
            primary = _primary_split(samples, answers)
        return Split(rules, 2, int(primary.left <= primary.right), candidate.gain)

    def _surrogates(
        self, samples: NodeSamples, primary_column: int, primary: PrimarySplit
    ) -> list[Rule]:
        """Return the splits on other columns that agree most with the primary, the best first."""
        agreed_by_column = np.zeros(len(self.level_counts))
        rules: dict[int, Rule] = {}
        for column, entries in enumerate(samples.entries):
            if column == primary_column:
                continue
            if self.level_counts[column]:
                agreed, listed = _category_surrogate(
                    entries, primary, self.buffers.group_rank, self.buffers.group_side
                )
                if agreed:
                    rules[column] = Rule(column, None, self._last_level_table(column, listed))
            else:
                agreed, position, low_side = _number_surrogate(entries, primary)
                if agreed:
                    cuts = (self._threshold(samples, column, position),)
                    rules[column] = Rule(column, cuts, (low_side, 1 - low_side))
            agreed_by_column[column] = agreed
        found = []
        for _ in range(min(len(rules), MAX_SURROGATES)):
            column = best_surrogate_column(agreed_by_column, primary)
            if agreed := agreed_by_column.item(column):
                found.append(_with_agreement(rules[column], agreed, primary))
            agreed_by_column[column] = 0.0
        return found

    def _next_best_splits(
        self, samples: NodeSamples, primary_column: int, primary: PrimarySplit
    ) -> list[Rule]:
        """Return the other columns' best splits, each with its sides turned to the primary's."""
        candidates = self._search_all_columns(samples, self.search_options(samples))
        rivals = [rival for rival in candidates if rival.rule.column != primary_column]
        found = []
        for rival in sorted(rivals, key=lambda rival: -rival.gain)[:MAX_SURROGATES]:
            rule = rival.rule
            answers = self.answers(samples, rule)
            # Positive where the two splits send a row the same way, and negative where not.
            agreeing = primary.signed_weights * ((answers == 0) * 1.0 - (answers == 1))
            same, opposite = agreeing[agreeing > 0].sum(), -agreeing[agreeing < 0].sum()
            if opposite > same and rule.cuts is None:
                rule = rule._replace(branches=replace(rule.table, children=1 - rule.table.children))
            elif opposite > same:
                rule = rule._replace(branches=tuple(1 - side for side in rule.branches))
            found.append(_with_agreement(rule, float(max(same, opposite)), primary))
        return found


def _primary_split(samples: NodeSamples, answers: Ints) -> PrimarySplit:
    left, right = samples.weights * (answers == 0), samples.weights * (answers == 1)
    return PrimarySplit(left - right, float(left.sum()), float(right.sum()))


def _with_agreement(rule: Rule, agreed: float, primary: PrimarySplit) -> Rule:
    agreement, adjusted = agreements(agreed, primary.left, primary.right)
    return rule._replace(agreement=agreement, adjusted=adjusted)
