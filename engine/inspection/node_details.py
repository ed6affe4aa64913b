"""One node of a fitted tree: its rows, and what the training search finds among them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine import progress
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
    """Over resamples of a node's rows, drawn with replacement."""

    winners: Counter[int | None]  # by column; None for no split
    candidates: dict[
        int, list[SplitCandidate]
    ]  # each column's best split in each resample that had one


class NodeDetails:
    """Its splitter has working space, so one study serves one thread."""

    def __init__(self, fit: Fit, tree: Tree, assignments: LeafAssignments, node: int) -> None:
        self.fit, self.tree, self.node = fit, tree, node
        self.portion = rows_at_node(
            tree, assignments, node
        )  # of the problem's rows, held out or not

    @cached_property
    def splitter(self) -> Splitter:
        return self.fit.model.splitter(self.fit.training)

    @cached_property
    def samples(self) -> NodeSamples:
        """Only for a node that has training rows."""
        rows, shares = self._part(self.fit.problem.in_training)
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
    def made(self) -> SplitCandidate | None:
        """The node's own split. One made by hand or raised may be none of the offers."""
        if self.tree.is_leaf[self.node]:
            return None
        own, fallback = (
            candidate_at(self.tree, self.node, self.splitter),
            self.tree.nodes["fallback"],
        )
        for candidate in self.candidates:
            if candidate.rule == own.rule and candidate.missing_child in (
                None,
                fallback[self.node],
            ):
                return candidate
        return self.splitter.score_split(self.samples, own)

    @property
    def label(self) -> int:
        """The class that rates speak of: of two the positive one, of more the one predicted."""
        problem = self.fit.problem
        return (
            int(self.tree.value[self.node].argmax())
            if len(problem.classes) > 2
            else problem.positive
        )

    def rate(self, among: Flags) -> Rate:
        return Rate.of(self.fit.problem, self._part(among), self.label)

    def stability(self, resamples: int = RESAMPLES) -> SplitStability:
        generator, size = (
            np.random.default_rng(self.fit.problem.task_spec.seed),
            len(self.samples.rows),
        )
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

    def _part(self, among: Flags) -> NodeRows:
        kept = among[self.portion.rows]
        return NodeRows(self.portion.rows[kept], self.portion.shares[kept])
