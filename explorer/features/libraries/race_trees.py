"""Growing one boosting tree twice, level-wise and leaf-wise, with nothing else changed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.boosting.learners import TreeLearner
from engine.evaluation.scoring import ScoreCurves, staged_scores
from engine.models.newton_boosting import NewtonBoosting
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem
from engine.tree import timeline
from engine.tree.routing import leaves_of
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline
from explorer.features.libraries.boosting_fits import InspectedRound, xgb_model

# Smaller trees seldom differ in shape, and larger ones are hard to read side by side.
_READABLE_BUDGETS = range(7, 14)


@dataclass(frozen=True)
class RaceTree:
    """Holds one of the two trees, with its scores after each split."""

    fit: Fit  # the earlier rounds, and this tree with a learning rate of 1
    tree: Tree
    candidates: Floats  # the gain of each node's best split, made or not
    leaves: Ints  # the leaf of every row
    timeline: Timeline
    scores: ScoreCurves

    def queue(self, step: int) -> list[int]:
        """Return the leaves that can still be split at this step, in the order of their turns."""
        steps = self.timeline
        is_open = (steps.leaf_from <= step) & (step < steps.leaf_until) & (self.candidates > 0)
        nodes = np.flatnonzero(is_open)
        if self.fit.model.grow_policy == "lossguide":
            nodes = nodes[np.argsort(-self.candidates[nodes], kind="stable")]
        return nodes.tolist()

    def depth_at(self, leaves: int) -> int:
        """Return the depth that the tree had reached when it had this many leaves."""
        split_depths = self.tree.nodes["depth"][self.tree.split_order[: leaves - 1]]
        return int(split_depths.max(initial=-1)) + 1


@dataclass(frozen=True)
class Race:
    """Holds the two trees that were grown from the same gradients."""

    level_wise: RaceTree
    leaf_wise: RaceTree
    number: int  # the round of boosting, counted from 1

    @property
    def is_a_tie(self) -> bool:
        """Whether the finished trees group the training rows in the same way."""
        rows = self.level_wise.fit.problem.training_rows
        pairs = (
            self.level_wise.leaves[rows] * len(self.leaf_wise.tree) + self.leaf_wise.leaves[rows]
        )
        sizes = self.level_wise.tree.leaf_count, self.leaf_wise.tree.leaf_count
        return len(np.unique(pairs)) == sizes[0] == sizes[1]


def run_race(problem: Problem, number: int = 1, **settings: float) -> Race:
    """Grow the tree of round `number` in both ways, after the same earlier level-wise rounds.

    The target must be a number or two classes.
    """
    settings = {"max_depth": 0, **settings}
    with progress.portion(0, 0.6):
        inspected = InspectedRound.of(problem, settings, number)
    trees = []
    for at, policy in enumerate(("depthwise", "lossguide")):
        with progress.portion(0.6 + 0.2 * at, 0.8 + 0.2 * at):
            trees.append(
                _grow_tree(
                    inspected, xgb_model(problem, settings, grow_policy=policy, learning_rate=1.0)
                )
            )
    return Race(trees[0], trees[1], number)


def contrasting_budget(problem: Problem) -> int:
    """Return the smallest readable number of leaves at which the two depths differ most."""
    race = run_race(problem, max_leaves=_READABLE_BUDGETS[-1])
    return max(
        _READABLE_BUDGETS,
        key=lambda leaves: race.leaf_wise.depth_at(leaves) - race.level_wise.depth_at(leaves),
    )


def _grow_tree(inspected: InspectedRound, model: NewtonBoosting) -> RaceTree:
    """Add one round to the earlier ones with this model, and score its tree split by split."""
    training = inspected.fit.training
    booster = model.knowing(training.schema, training.classes).begin(training, inspected.earlier)
    booster.advance()
    model.ensemble_ = ensemble = booster.ensemble
    (tree,) = ensemble.trees[-1]
    problem = inspected.fit.problem
    leaves = leaves_of(tree, inspected.fit.features)
    steps = timeline.growth(tree)

    def stages() -> Iterator[Floats]:
        for step in range(steps.last + 1):
            values = tree.value[:, 0].copy()
            for node in tree.split_order[step:].tolist():
                values[tree.children(node)] = values[node]
            yield ensemble.loss.predict((inspected.scores_before + values[leaves])[None])

    scores = staged_scores(problem, stages(), steps.last + 1)
    assert isinstance(booster.learner, TreeLearner)
    best_gains = booster.learner.grower.offered_gains
    return RaceTree(inspected.fit.of(model), tree, best_gains, leaves, steps, scores)
