"""The `Splitter` that describes an algorithm, and the multiway grower that runs one.

A splitter answers two questions about a node: what is each column's best split, and which of those
is taken. Growing a tree, explaining a split and editing by hand all ask those same questions.

The multiway grower works best first, one node at a time, with any number of children per split.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK, rank_column, row_of
from engine.data.training import Training
from engine.grow.criteria import (
    ENTROPY,
    SQUARED_ERROR,
    ClassCriterion,
    Criterion,
    new_targets,
)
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
    groups_in,
    new_node_samples,
    scan_column,
    split_samples,
)
from engine.grow.multiway.split_details import GainRatio, Significance
from engine.grow.sorted_columns import sort_columns
from engine.grow.tree_builder import UNLIMITED
from engine.native.arrays import Floats, Ints, frozen
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.routing import NodeRows
from engine.tree.structure import NO_ANSWER, Rule, Split, StopReason, Tree

Details = TypeVar("Details", GainRatio, Significance)


class GrowthLimits(NamedTuple):
    """The limits on a tree's size that every algorithm has."""

    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 0  # the fewest rows that a node needs in order to be split


@dataclass(slots=True)
class SplitCandidate:
    """One way to split a node on one column."""

    rule: Rule
    children: int
    missing_child: int | None  # None leaves missing values to the algorithm's usual treatment
    gain: float = 0.0  # the fall in impurity, summed over the rows
    score: float = 0.0  # what the algorithm ranks columns by
    details: GainRatio | Significance | None = None  # C4.5's or CHAID's own figures
    is_eligible: bool = True
    # The empty branches that were saved by sharing a leaf. They still count towards `max_leaves`.
    shared_branches: int = 0

    def details_as(self, kind: type[Details]) -> Details:
        """Return the details, where the caller knows which algorithm made the candidate."""
        assert isinstance(self.details, kind)
        return self.details


class GainCurve(NamedTuple):
    """The gain of every allowed two-way cut of a column.

    On a number, `cuts` are thresholds, and infinity is the split of present from missing. On a
    category they are the levels (NaN for missing) in the order searched, and `gains[i]` belongs
    to the cut after `cuts[i]`. There are no gains if the search did not follow one order.
    """

    cuts: Floats
    gains: Floats


class Splitter(ABC):
    """An algorithm with its settings, ready to be asked about any node of one training table."""

    most_children = UNLIMITED
    skips_missing = False  # whether columns are judged on their present values alone

    def __init__(
        self, training: Training, limits: GrowthLimits, criterion: Criterion | None = None
    ) -> None:
        self.training = training
        self.limits = limits
        self.level_counts = training.schema.level_counts
        self.criterion = criterion or (SQUARED_ERROR if training.classes is None else ENTROPY)

    @abstractmethod
    def candidate(self, samples: NodeSamples, column: int) -> SplitCandidate | None:
        """Return the column's best split, if it has any."""

    @abstractmethod
    def score_split(self, samples: NodeSamples, candidate: SplitCandidate) -> SplitCandidate:
        """Return a given split, such as one made by hand, with its gain and score filled in."""

    @abstractmethod
    def choose(
        self, samples: NodeSamples, candidates: list[SplitCandidate]
    ) -> SplitCandidate | StopReason:
        """Return the candidate to take, or why none is taken."""

    def candidates(self, samples: NodeSamples) -> list[SplitCandidate]:
        """Return the best split of every column that has one."""
        found = (self.candidate(samples, column) for column in self.columns())
        return [candidate for candidate in found if candidate]

    def find_split(self, samples: NodeSamples, depth: int) -> SplitCandidate | StopReason:
        """Return the split that the algorithm makes at this node, or why it makes none."""
        if samples.summary.cost == 0:
            return StopReason.PURE
        if depth >= self.limits.max_depth:
            return StopReason.MAX_DEPTH
        if samples.size < self.limits.split_rows - 1e-9:
            return StopReason.SPLIT_SIZE
        return self.choose(samples, self.candidates(samples))

    def complete_split(self, samples: NodeSamples, candidate: SplitCandidate) -> Split:
        """Decide where the rows go that the rule cannot answer: by default, the heaviest child."""
        fallback = candidate.missing_child
        if fallback is None:
            answers = self.answers(samples, candidate.rule)
            fallback = int(np.bincount(answers + 1, samples.weights, 2)[1:].argmax())
        return Split((candidate.rule,), candidate.children, fallback, candidate.gain)

    def grow(self, portion: NodeRows, depth: int = 0) -> Tree:
        """Grow the tree below a node that holds these rows and lies at this depth."""
        return grow_multiway(self, self.samples(portion), depth)

    def split_once(self, samples: NodeSamples, split: Split) -> Tree:
        """Return the tree that has this one split, as made by hand."""
        nodes = [_node_spec(samples, -1, 0)]
        for child, _ in _add_children(self, nodes, 0, samples, split):
            nodes[child].stop = StopReason.BY_HAND if nodes[child].impurity else StopReason.PURE
        return assemble_tree(nodes)

    def columns(self) -> Iterator[int]:
        """Yield every column's number, and let the work be cancelled before each."""
        for column in range(len(self.level_counts)):
            progress.checkpoint()
            yield column

    def search_options(self, samples: NodeSamples, column: int) -> SearchOptions:
        """Return how the algorithm judges two-way cuts of this column."""
        return SearchOptions(LeafLimits(1, 0.0), self.skips_missing)

    @property
    def features(self) -> Floats:
        """The values that rules are fitted to."""
        return self.training.features

    @property
    def coded(self) -> tuple[Floats, Ints]:
        """The values that rows are sorted by, and each column's number of codes (0 if raw)."""
        return self.features, self.level_counts

    @cached_property
    def buffers(self) -> SearchBuffers:
        """The arrays that this splitter's searches write to, one after another."""
        return new_search_buffers(self.training.outputs, int(self.coded[1].max()))

    def samples(self, portion: NodeRows) -> NodeSamples:
        """Sort and add up a node's rows, ready for its search."""
        training = self.training
        coded, counts = self.coded
        weights = training.weights[portion.rows] * portion.shares
        target = training.target[portion.rows]
        targets = new_targets(target, weights, self.criterion, training.outputs)
        with progress.listening(lambda _: None):
            return new_node_samples(portion, sort_columns(coded[portion.rows], counts), targets)

    def answers(self, samples: NodeSamples, rule: Rule) -> Ints:
        """Return the child to which a rule sends each of the node's rows, or NO_ANSWER."""
        return rule.answers(self.features[samples.rows, rule.column])

    def impurity_of(self, shares: Floats) -> Floats:
        """Return the impurity of each row of class shares."""
        assert isinstance(self.criterion, ClassCriterion)
        return self.criterion.impurity(shares)

    def count_levels(self, samples: NodeSamples, column: int) -> tuple[GroupSums, float]:
        """Add up each of the column's levels. Also return the gain that `count_groups` gives."""
        count, gain = count_groups(
            samples.entries[column],
            samples.targets,
            samples.summary,
            self.buffers,
            self.skips_missing,
        )
        return groups_in(self.buffers, count), gain

    def _branches(self, samples: NodeSamples, candidate: SplitCandidate) -> Ints:
        """Return the child to which a split sends each row, or MISSING_RANK if it has none."""
        rule, missing_child = candidate.rule, candidate.missing_child
        # A split that names a child for missing values sends them there, rather than imputing.
        features = self.features if missing_child is None else self.training.features
        answers = rule.answers(features[samples.rows, rule.column])
        answers[answers == NO_ANSWER] = MISSING_RANK if missing_child is None else missing_child
        return answers

    def count_branches(
        self, samples: NodeSamples, candidate: SplitCandidate
    ) -> tuple[GroupSums, float]:
        """Do as `count_levels` for a split's children. Rows that get no child count as missing."""
        answers = self._branches(samples, candidate)
        entries = np.sort(answers << 32 | np.arange(len(answers)))
        buffers = new_search_buffers(self.training.outputs, candidate.children)
        targets = samples.targets._replace(by_mean=not samples.targets.has_classes)
        count, gain = count_groups(entries, targets, samples.summary, buffers, True)
        return groups_in(buffers, count), gain

    def impurities(
        self, samples: NodeSamples, candidate: SplitCandidate, groups: GroupSums
    ) -> tuple[float, Floats]:
        """Return the impurity of some of a split's branches taken together, and that of each."""
        weights = np.append(groups.weights.sum(), groups.weights)
        if isinstance(self.criterion, ClassCriterion):
            sums = np.vstack([groups.sums.sum(axis=0), groups.sums])
            found = self.impurity_of(sums / weights[:, None])
        else:
            branches, pairs = self._branches(samples, candidate), samples.targets.pairs
            parts = [np.isin(branches, groups.ranks), *(branches == one for one in groups.ranks)]
            found = np.array([self.criterion.root_cost(*pairs[part].T) for part in parts]) / weights
            found = np.where(found > 1e-12 * found[0], found, 0)
        return float(found[0]), found[1:]

    def curve(self, samples: NodeSamples, column: int) -> GainCurve:
        """Return the gain of every allowed two-way cut of a column."""
        values = frozen(self.features[samples.rows, column])
        is_category = bool(self.level_counts[column])
        entries = np.empty(len(values), np.int64)
        rank_column(values, is_category, entries)
        trace = np.full(len(values) + 1, -np.inf)
        options, buffers = self.search_options(samples, column), self.buffers
        _, groups, _ = scan_column(entries, is_category, samples.targets, options, buffers, trace)
        if is_category:
            is_ordered = samples.targets.outputs <= 2
            ranks = buffers.group_rank[
                buffers.group_order[:groups] if is_ordered else slice(groups)
            ]
            gains = trace[1:groups] if is_ordered else trace[:0]
            return GainCurve(np.where(ranks == MISSING_RANK, np.nan, ranks), gains)
        places = np.flatnonzero(np.isfinite(trace))
        low, high = values[row_of(entries[places - 1])], values[row_of(entries[places])]
        return GainCurve(np.where(np.isnan(high), np.inf, low / 2 + high / 2), trace[places])


def first_best(candidates: list[SplitCandidate], tie: float) -> SplitCandidate:
    """Return the highest score. A later column has to beat an earlier one by more than `tie`."""
    best = candidates[0]
    for candidate in candidates[1:]:
        if candidate.score > best.score + tie:
            best = candidate
    return best


def grow_multiway(splitter: Splitter, root: NodeSamples, root_depth: int) -> Tree:
    """Grow a tree by always making the waiting split that gains most."""
    nodes = [_node_spec(root, -1, 0)]
    leaves = 1
    finished_rows = 0.0
    max_leaves = splitter.limits.max_leaves
    queue: list[tuple[float, int, NodeSamples, SplitCandidate]] = []
    new_leaves: Iterable[tuple[int, NodeSamples]] = [(0, replace(root, path=()))]
    while True:
        for node, samples in new_leaves:
            found = splitter.find_split(samples, root_depth + nodes[node].depth)
            if isinstance(found, StopReason):
                nodes[node].stop = found
                finished_rows += nodes[node].rows
            else:
                heapq.heappush(queue, (-found.gain, node, samples, found))
        if not queue:
            return assemble_tree(nodes)
        # Most leaves are finished near the end, so the square root keeps the progress bar moving.
        progress.report(max((finished_rows / nodes[0].rows) ** 0.5, leaves / max_leaves))
        _, node, samples, candidate = heapq.heappop(queue)
        added = candidate.children + candidate.shared_branches - 1
        if leaves + added > max_leaves:
            nodes[node].stop = StopReason.MAX_LEAVES
            new_leaves = []
        else:
            leaves += added
            split = splitter.complete_split(samples, candidate)
            new_leaves = _add_children(splitter, nodes, node, samples, split)


def _node_spec(samples: NodeSamples, parent: int, depth: int) -> NodeSpec:
    weight, cost = samples.summary.weight, samples.summary.cost
    return NodeSpec(parent, depth, samples.size, weight, cost / weight, samples.value)


def _add_children(
    splitter: Splitter, nodes: list[NodeSpec], node: int, samples: NodeSamples, split: Split
) -> Iterator[tuple[int, NodeSamples]]:
    """Append a split's children to `nodes`, and yield those that have rows.

    A child that has none predicts as its parent does.
    """
    parent = nodes[node]
    parent.split = split
    parent.first_child = len(nodes)
    answers = split.answers(splitter.training.features, samples.rows)
    depth = parent.depth + 1
    for child in split_samples(samples, answers, split.children):
        progress.checkpoint()
        if child:
            nodes.append(_node_spec(child, node, depth))
            yield len(nodes) - 1, child
        else:
            nodes.append(NodeSpec(node, depth, 0.0, 0.0, 0.0, parent.value, StopReason.NO_ROWS))
