"""One node of a fitted tree: its rows, and the splits that the training search finds for them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.editing.edits import candidate_at
from engine.evaluation.rates import Rate
from engine.grow.multiway.node_samples import NodeSamples
from engine.grow.multiway.splitter import SplitCandidate, Splitter
from engine.models.single_tree import rank_candidates
from engine.native.arrays import Flags
from engine.problem.problem import Fit
from engine.tree.routing import LeafAssignments, NodeRows, rows_at_node
from engine.tree.structure import StopReason, Tree

RESAMPLES = 100


@dataclass(frozen=True)
class SplitStability:
    """Holds the splits that were found in bootstrap resamples of a node's rows."""

    winners: Counter[int | None]  # how often each column was chosen; None counts no split
    candidates: dict[int, list[SplitCandidate]]  # by column, its best split in each resample


class NodeDetails:
    """Repeats the split search at one node, with the model's own splitter.

    The splitter has buffers that it writes to, so an instance must be used by one thread only.
    """

    def __init__(self, fit: Fit, tree: Tree, assignments: LeafAssignments, node: int) -> None:
        self.fit = fit
        self.tree = tree
        self.node = node
        # The problem's rows that reach the node, including held-out ones.
        self.portion = rows_at_node(tree, assignments, node)

    @cached_property
    def splitter(self) -> Splitter:
        return self.fit.model.splitter(self.fit.training)

    @cached_property
    def samples(self) -> NodeSamples:
        """The node's training rows as the splitter takes them. The node must have some."""
        rows, shares = self._rows_among(self.fit.problem.in_training)
        return self.splitter.samples(
            NodeRows(np.searchsorted(self.fit.problem.training_rows, rows), shares)
        )

    @cached_property
    def candidates(self) -> list[SplitCandidate]:
        """Each column's best split, the best first."""
        return (
            rank_candidates(self.splitter.candidates(self.samples))
            if self.tree.nodes["rows"][self.node]
            else []
        )

    @cached_property
    def chosen_split(self) -> SplitCandidate | None:
        """The split that the node has, or None for a leaf.

        A split that was made by hand or raised in pruning may not be among the candidates.
        """
        if self.tree.is_leaf[self.node]:
            return None
        actual = candidate_at(self.tree, self.node, self.splitter)
        fallback = self.tree.nodes["fallback"][self.node]
        for candidate in self.candidates:
            if candidate.rule == actual.rule and candidate.missing_child in (None, fallback):
                return candidate
        return self.splitter.score_split(self.samples, actual)

    @property
    def label(self) -> int:
        """The class whose rate is reported: the positive one of two, or else the predicted one."""
        problem = self.fit.problem
        return (
            int(self.tree.value[self.node].argmax())
            if len(problem.classes) > 2
            else problem.positive
        )

    def rate(self, among: Flags) -> Rate:
        """Return the rate or the mean among those of the node's rows that are marked."""
        return Rate.of(self.fit.problem, self._rows_among(among), self.label)

    def stability(self, resamples: int = RESAMPLES) -> SplitStability:
        """Search for the best split again in bootstrap resamples of the node's rows."""
        generator = np.random.default_rng(self.fit.problem.task_spec.seed)
        size = len(self.samples.rows)
        found = SplitStability(Counter(), {})
        for done in range(resamples):
            progress.report(done / resamples)
            drawn = np.sort(generator.integers(size, size=size))
            samples = self.splitter.samples(
                NodeRows(self.samples.rows[drawn], self.samples.shares[drawn])
            )
            candidates = self.splitter.candidates(samples) if samples.summary.cost else []
            chosen = self.splitter.choose(samples, candidates) if candidates else StopReason.PURE
            found.winners[None if isinstance(chosen, StopReason) else chosen.rule.column] += 1
            for candidate in candidates:
                found.candidates.setdefault(candidate.rule.column, []).append(candidate)
        return found

    def _rows_among(self, among: Flags) -> NodeRows:
        is_kept = among[self.portion.rows]
        return NodeRows(self.portion.rows[is_kept], self.portion.shares[is_kept])
