"""The multiway grower: best first, one cohort at a time, with any number of children.

An algorithm is a `Splitter`: what each column offers at a node, and which offer is taken. Growing,
explaining a split and editing by hand all ask it those same questions.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engine import progress
from engine.data.ranking import GAP_RANK, rank_column, row_of
from engine.data.training import Training
from engine.grow.cohort import (
    Cohort,
    Groups,
    count_groups,
    divide,
    groups_in,
    new_cohort,
    scan_column,
)
from engine.grow.impurity import impurity_of, new_outcomes
from engine.grow.sapling import UNLIMITED
from engine.grow.search_state import LeafLimits, Scratch, Search, new_scratch
from engine.grow.sorted_columns import sort_columns
from engine.native.arrays import Floats, Ints, frozen
from engine.tree.building import Twig, assemble
from engine.tree.routing import Portion
from engine.tree.structure import NO_ANSWER, Rule, Split, Stop, Tree


class Limits(NamedTuple):
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 0


@dataclass(slots=True)
class Offer:
    """A way to split on one column."""

    rule: Rule
    children: int
    gap_child: int | None  # None leaves the gaps to the algorithm's usual treatment
    gain: float = 0.0  # the fall in impurity, summed over the rows
    merit: float = 0.0  # what the algorithm ranks columns by
    working: Any = None  # the algorithm's own figures
    is_eligible: bool = True
    spared: int = 0  # empty branches that share a leaf, and still count towards the most leaves


class Curve(NamedTuple):
    """The gain of every allowed two-way cut of a column.

    On a number, `cuts` are thresholds, infinity being "present against missing". On a category
    they are the levels (NaN for gaps) in the order searched, `gains[i]` being the cut after
    `cuts[i]`; or there are no gains, when the search does not follow one order.
    """

    cuts: Floats
    gains: Floats


class Splitter(ABC):
    criterion = "entropy"
    most_children = UNLIMITED
    skips_gaps = False  # whether columns are judged on their present values alone

    def __init__(self, training: Training, limits: Limits) -> None:
        self.training, self.limits = training, limits
        self.level_counts = training.schema.level_counts
        if training.classes is None:
            self.criterion = "squared_error"

    @abstractmethod
    def offer(self, cohort: Cohort, column: int) -> Offer | None:
        """The column's best split, if it has any."""

    @abstractmethod
    def appraise(self, cohort: Cohort, offer: Offer) -> Offer:
        """A given split, with its gain and merit filled in."""

    @abstractmethod
    def choose(self, cohort: Cohort, offers: list[Offer]) -> Offer | Stop:
        """The offer to take, or why none is."""

    def offers(self, cohort: Cohort) -> list[Offer]:
        found = (self.offer(cohort, column) for column in self.columns())
        return [offer for offer in found if offer]

    def columns(self) -> Iterator[int]:
        """Every column, with a chance to cancel the work before each."""
        for column in range(len(self.level_counts)):
            progress.checkpoint()
            yield column

    def settle(self, cohort: Cohort, offer: Offer) -> Split:
        """Decide where the rows go that the offer's rule cannot answer: to the heaviest child."""
        fallback = offer.gap_child
        if fallback is None:
            answers = self.answers(cohort, offer.rule)
            fallback = int(np.bincount(answers + 1, cohort.weights, 2)[1:].argmax())
        return Split((offer.rule,), offer.children, fallback, offer.gain)

    def search(self, cohort: Cohort, column: int) -> Search:
        """How two-way cuts are judged."""
        return Search(LeafLimits(1, 0.0), self.skips_gaps)

    @property
    def features(self) -> Floats:
        """The values that rules are fitted to."""
        return self.training.features

    @property
    def coded(self) -> tuple[Floats, Ints]:
        """What cohorts are sorted by, and each column's number of codes (0 for raw values)."""
        return self.features, self.level_counts

    @cached_property
    def scratch(self) -> Scratch:
        return new_scratch(self.training.outputs, int(self.coded[1].max()))

    def cohort(self, portion: Portion) -> Cohort:
        training, (coded, counts) = self.training, self.coded
        weights = training.weights[portion.rows] * portion.shares
        target = training.target[portion.rows]
        outcomes = new_outcomes(target, weights, self.criterion, training.outputs)
        with progress.listening(lambda _: None):
            return new_cohort(portion, sort_columns(coded[portion.rows], counts), outcomes)

    def answers(self, cohort: Cohort, rule: Rule) -> Ints:
        return rule.answers(self.features[cohort.rows, rule.column])

    def impurity_of(self, shares: Floats) -> Floats:
        return impurity_of(shares, self.criterion)

    def count_levels(self, cohort: Cohort, column: int) -> tuple[Groups, float]:
        """The column's levels in the cohort, and the gain of a branch for each."""
        entries, scratch = cohort.entries[column], self.scratch
        count, gain = count_groups(
            entries, cohort.outcomes, cohort.summary, scratch, self.skips_gaps
        )
        return groups_in(scratch, count), gain

    def count_branches(self, cohort: Cohort, offer: Offer) -> tuple[Groups, float]:
        """As `count_levels`, for the offer's children. Rows that it leaves open count as gaps."""
        # Gaps that are given a side count as gaps, even where they would be filled in.
        features = self.features if offer.gap_child is None else self.training.features
        answers = offer.rule.answers(features[cohort.rows, offer.rule.column])
        answers[answers == NO_ANSWER] = GAP_RANK if offer.gap_child is None else offer.gap_child
        entries = np.sort(answers << 32 | np.arange(len(answers)))
        scratch = new_scratch(self.training.outputs, offer.children)
        outcomes = cohort.outcomes._replace(by_mean=self.training.classes is None)
        count, gain = count_groups(entries, outcomes, cohort.summary, scratch, True)
        return groups_in(scratch, count), gain

    def impurities(self, groups: Groups) -> tuple[float, Floats]:
        """Of the groups together, and of each."""
        weights = np.append(groups.weights.sum(), groups.weights)
        means = np.vstack([groups.sums.sum(axis=0), groups.sums]) / weights[:, None]
        if self.training.classes is None:
            squares = np.append(groups.squares.sum(), groups.squares) / weights
            found = np.where(
                squares - means[:, 0] ** 2 > 1e-12 * squares, squares - means[:, 0] ** 2, 0
            )
        else:
            found = self.impurity_of(means)
        return float(found[0]), found[1:]

    def curve(self, cohort: Cohort, column: int) -> Curve:
        values = frozen(self.features[cohort.rows, column])
        is_category, scratch = bool(self.level_counts[column]), self.scratch
        entries, trace = np.empty(len(values), np.int64), np.full(len(values) + 1, -np.inf)
        rank_column(values, is_category, entries)
        search = self.search(cohort, column)
        _, groups, _ = scan_column(entries, is_category, cohort.outcomes, search, scratch, trace)
        if is_category:
            is_ordered = cohort.outcomes.outputs <= 2
            ranks = scratch.group_rank[
                scratch.group_order[:groups] if is_ordered else slice(groups)
            ]
            return Curve(np.where(ranks == GAP_RANK, np.nan, ranks), trace[1 : groups * is_ordered])
        places = np.flatnonzero(np.isfinite(trace))
        low, high = values[row_of(entries[places - 1])], values[row_of(entries[places])]
        return Curve(np.where(np.isnan(high), np.inf, low / 2 + high / 2), trace[places])

    def verdict(self, cohort: Cohort, depth: int) -> Offer | Stop:
        if cohort.summary.cost == 0:
            return Stop.PURE
        if depth >= self.limits.max_depth:
            return Stop.MAX_DEPTH
        if cohort.size < self.limits.split_rows - 1e-9:
            return Stop.SPLIT_SIZE
        return self.choose(cohort, self.offers(cohort))

    def grow(self, portion: Portion, depth: int = 0) -> Tree:
        """From a node that holds these rows and lies at this depth."""
        return grow_multiway(self, self.cohort(portion), depth)

    def split_once(self, cohort: Cohort, split: Split) -> Tree:
        twigs = [_twig(cohort, -1, 0)]
        for child, _ in _add_children(self, twigs, 0, cohort, split):
            twigs[child].stop = Stop.BY_HAND if twigs[child].impurity else Stop.PURE
        return assemble(twigs)


def _twig(cohort: Cohort, parent: int, depth: int) -> Twig:
    weight, cost = cohort.summary.weight, cohort.summary.cost
    return Twig(parent, depth, cohort.size, weight, cost / weight, cohort.value)


def _add_children(
    splitter: Splitter, twigs: list[Twig], node: int, cohort: Cohort, split: Split
) -> Iterator[tuple[int, Cohort]]:
    """Yields the children that have rows. One that has none predicts as its parent does."""
    twig = twigs[node]
    twig.split, twig.first_child = split, len(twigs)
    answers = split.answers(splitter.training.features, cohort.rows)
    for child in divide(cohort, answers, split.children):
        progress.checkpoint()
        if child:
            twigs.append(_twig(child, node, twig.depth + 1))
            yield len(twigs) - 1, child
        else:
            twigs.append(Twig(node, twig.depth + 1, 0.0, 0.0, 0.0, twig.value, Stop.NO_ROWS))


def grow_multiway(splitter: Splitter, root: Cohort, root_depth: int) -> Tree:
    twigs, leaves, settled = [_twig(root, -1, 0)], 1, 0.0
    queue: list[tuple[float, int, Cohort, Offer]] = []
    fresh: Iterable[tuple[int, Cohort]] = [(0, root)]
    while True:
        for node, cohort in fresh:
            verdict = splitter.verdict(cohort, root_depth + twigs[node].depth)
            if isinstance(verdict, Stop):
                twigs[node].stop = verdict
                settled += twigs[node].rows
            else:
                heapq.heappush(queue, (-verdict.gain, node, cohort, verdict))
        if not queue:
            return assemble(twigs)
        # Leaves are settled mostly at the end, so the share is taken generously.
        progress.report(max((settled / twigs[0].rows) ** 0.5, leaves / splitter.limits.max_leaves))
        _, node, cohort, offer = heapq.heappop(queue)
        added = offer.children + offer.spared - 1
        if leaves + added > splitter.limits.max_leaves:
            twigs[node].stop, fresh = Stop.MAX_LEAVES, []
        else:
            leaves += added
            fresh = _add_children(splitter, twigs, node, cohort, splitter.settle(cohort, offer))


def first_best(offers: list[Offer], tie: float) -> Offer:
    """The highest merit. A later column has to beat an earlier one by more than `tie`."""
    best = offers[0]
    for offer in offers[1:]:
        if offer.merit > best.merit + tie:
            best = offer
    return best


def is_constant(cohort: Cohort) -> bool:
    return bool((cohort.entries[:, 0] >> 32 == cohort.entries[:, -1] >> 32).all())
