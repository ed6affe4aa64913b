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
from engine.data.sorting import MISSING_RANK, rank_column, row_of
from engine.data.training import Training
from engine.grow.criteria import impurity_of, new_targets
from engine.grow.exact.search_state import (
    LeafLimits,
    SearchBuffers,
    SearchOptions,
    new_search_buffers,
)
from engine.grow.multiway.node_samples import (
    GroupSums,
    NodeSamples,
    count_groups,
    divide,
    groups_in,
    new_node_samples,
    scan_column,
)
from engine.grow.sorted_columns import sort_columns
from engine.grow.tree_builder import UNLIMITED
from engine.native.arrays import Floats, Ints, frozen
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.routing import NodeRows
from engine.tree.structure import NO_ANSWER, Rule, Split, StopReason, Tree


class GrowthLimits(NamedTuple):
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 0


@dataclass(slots=True)
class SplitCandidate:
    """A way to split on one column."""

    rule: Rule
    children: int
    missing_child: int | None  # None leaves the gaps to the algorithm's usual treatment
    gain: float = 0.0  # the fall in impurity, summed over the rows
    score: float = 0.0  # what the algorithm ranks columns by
    working: Any = None  # the algorithm's own figures
    is_eligible: bool = True
    spared: int = 0  # empty branches that share a leaf, and still count towards the most leaves


class GainCurve(NamedTuple):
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
    skips_missing = False  # whether columns are judged on their present values alone

    def __init__(self, training: Training, limits: GrowthLimits) -> None:
        self.training, self.limits = training, limits
        self.level_counts = training.schema.level_counts
        if training.classes is None:
            self.criterion = "squared_error"

    @abstractmethod
    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        """The column's best split, if it has any."""

    @abstractmethod
    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        """A given split, with its gain and merit filled in."""

    @abstractmethod
    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        """The offer to take, or why none is."""

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        found = (self.candidate(samples, column) for column in self.columns())
        return [candidate for candidate in found if candidate]

    def columns(self) -> Iterator[int]:
        """Every column, with a chance to cancel the work before each."""
        for column in range(len(self.level_counts)):
            progress.checkpoint()
            yield column

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        """Decide where the rows go that the offer's rule cannot answer: to the heaviest child."""
        fallback = candidate.missing_child
        if fallback is None:
            answers = self.answers(samples, candidate.rule)
            fallback = int(np.bincount(answers + 1, samples.weights, 2)[1:].argmax())
        return Split((candidate.rule,), candidate.children, fallback, candidate.gain)

    def search(self, samples: NodeSamples, column: int) -> SearchOptions:
        """How two-way cuts are judged."""
        return SearchOptions(LeafLimits(1, 0.0), self.skips_missing)

    @property
    def features(self) -> Floats:
        """The values that rules are fitted to."""
        return self.training.features

    @property
    def coded(self) -> tuple[Floats, Ints]:
        """What cohorts are sorted by, and each column's number of codes (0 for raw values)."""
        return self.features, self.level_counts

    @cached_property
    def scratch(self) -> SearchBuffers:
        return new_search_buffers(self.training.outputs, int(self.coded[1].max()))

    def samples(self, portion: NodeRows) -> NodeSamples:
        training, (coded, counts) = self.training, self.coded
        weights = training.weights[portion.rows] * portion.shares
        target = training.target[portion.rows]
        outcomes = new_targets(target, weights, self.criterion, training.outputs)
        with progress.listening(lambda _: None):
            return new_node_samples(portion, sort_columns(coded[portion.rows], counts), outcomes)

    def answers(self, samples: NodeSamples, rule: Rule) -> Ints:
        return rule.answers(self.features[samples.rows, rule.column])

    def impurity_of(self, shares: Floats) -> Floats:
        return impurity_of(shares, self.criterion)

    def count_levels(self, samples: NodeSamples, column: int) -> tuple[GroupSums, float]:
        """The column's levels in the cohort, and the gain of a branch for each."""
        entries, scratch = samples.entries[column], self.scratch
        count, gain = count_groups(
            entries, samples.outcomes, samples.summary, scratch, self.skips_missing
        )
        return groups_in(scratch, count), gain

    def count_branches(
        self, samples: NodeSamples, candidate: SplitCandidate
    ) -> tuple[GroupSums, float]:
        """As `count_levels`, for the offer's children. Rows that it leaves open count as gaps."""
        # Gaps that are given a side count as gaps, even where they would be filled in.
        features = self.features if candidate.missing_child is None else self.training.features
        answers = candidate.rule.answers(features[samples.rows, candidate.rule.column])
        answers[answers == NO_ANSWER] = (
            MISSING_RANK if candidate.missing_child is None else candidate.missing_child
        )
        entries = np.sort(answers << 32 | np.arange(len(answers)))
        scratch = new_search_buffers(self.training.outputs, candidate.children)
        outcomes = samples.outcomes._replace(by_mean=self.training.classes is None)
        count, gain = count_groups(entries, outcomes, samples.summary, scratch, True)
        return groups_in(scratch, count), gain

    def impurities(self, groups: GroupSums) -> tuple[float, Floats]:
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

    def curve(self, samples: NodeSamples, column: int) -> GainCurve:
        values = frozen(self.features[samples.rows, column])
        is_category, scratch = bool(self.level_counts[column]), self.scratch
        entries, trace = np.empty(len(values), np.int64), np.full(len(values) + 1, -np.inf)
        rank_column(values, is_category, entries)
        search = self.search(samples, column)
        _, groups, _ = scan_column(entries, is_category, samples.outcomes, search, scratch, trace)
        if is_category:
            is_ordered = samples.outcomes.outputs <= 2
            ranks = scratch.group_rank[
                scratch.group_order[:groups] if is_ordered else slice(groups)
            ]
            return GainCurve(
                np.where(ranks == MISSING_RANK, np.nan, ranks), trace[1 : groups * is_ordered]
            )
        places = np.flatnonzero(np.isfinite(trace))
        low, high = values[row_of(entries[places - 1])], values[row_of(entries[places])]
        return GainCurve(np.where(np.isnan(high), np.inf, low / 2 + high / 2), trace[places])

    def verdict(self, samples: NodeSamples, depth: int) -> SplitCandidate | StopReason:
        if samples.summary.cost == 0:
            return StopReason.PURE
        if depth >= self.limits.max_depth:
            return StopReason.MAX_DEPTH
        if samples.size < self.limits.split_rows - 1e-9:
            return StopReason.SPLIT_SIZE
        return self.choose(samples, self.candidates(samples))

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        """From a node that holds these rows and lies at this depth."""
        return grow_multiway(self, self.samples(portion), depth)

    def split_once(self, samples: NodeSamples, split: Split) -> Tree:
        twigs = [_twig(samples, -1, 0)]
        for child, _ in _add_children(self, twigs, 0, samples, split):
            twigs[child].stop = StopReason.BY_HAND if twigs[child].impurity else StopReason.PURE
        return assemble_tree(twigs)


def _twig(samples: NodeSamples, parent: int, depth: int) -> NodeSpec:
    weight, cost = samples.summary.weight, samples.summary.cost
    return NodeSpec(parent, depth, samples.size, weight, cost / weight, samples.value)


def _add_children(
    splitter: Splitter, twigs: list[NodeSpec], node: int, samples: NodeSamples, split: Split
) -> Iterator[tuple[int, NodeSamples]]:
    """Yields the children that have rows. One that has none predicts as its parent does."""
    twig = twigs[node]
    twig.split, twig.first_child = split, len(twigs)
    answers = split.answers(splitter.training.features, samples.rows)
    for child in divide(samples, answers, split.children):
        progress.checkpoint()
        if child:
            twigs.append(_twig(child, node, twig.depth + 1))
            yield len(twigs) - 1, child
        else:
            twigs.append(
                NodeSpec(node, twig.depth + 1, 0.0, 0.0, 0.0, twig.value, StopReason.NO_ROWS)
            )


def grow_multiway(splitter: Splitter, root: NodeSamples, root_depth: int) -> Tree:
    twigs, leaves, settled = [_twig(root, -1, 0)], 1, 0.0
    queue: list[tuple[float, int, NodeSamples, SplitCandidate]] = []
    fresh: Iterable[tuple[int, NodeSamples]] = [(0, root)]
    while True:
        for node, samples in fresh:
            verdict = splitter.verdict(samples, root_depth + twigs[node].depth)
            if isinstance(verdict, StopReason):
                twigs[node].stop = verdict
                settled += twigs[node].rows
            else:
                heapq.heappush(queue, (-verdict.gain, node, samples, verdict))
        if not queue:
            return assemble_tree(twigs)
        # Leaves are settled mostly at the end, so the share is taken generously.
        progress.report(max((settled / twigs[0].rows) ** 0.5, leaves / splitter.limits.max_leaves))
        _, node, samples, candidate = heapq.heappop(queue)
        added = candidate.children + candidate.spared - 1
        if leaves + added > splitter.limits.max_leaves:
            twigs[node].stop, fresh = StopReason.MAX_LEAVES, []
        else:
            leaves += added
            fresh = _add_children(
                splitter, twigs, node, samples, splitter.complete_split(samples, candidate)
            )


def first_best(candidates: list[SplitCandidate], tie: float) -> SplitCandidate:
    """The highest merit. A later column has to beat an earlier one by more than `tie`."""
    best = candidates[0]
    for candidate in candidates[1:]:
        if candidate.score > best.score + tie:
            best = candidate
    return best


def is_constant(samples: NodeSamples) -> bool:
    return bool((samples.entries[:, 0] >> 32 == samples.entries[:, -1] >> 32).all())
