"""One boosting tree grown twice, with nothing changed but the order of the queue."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import progress
from engine.boosting.losses import predictions
from engine.evaluation.scoring import ScoreCurves, staged_scores
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem
from engine.tree import timeline
from engine.tree.routing import leaves_of
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline
from explorer.features.libraries.boosting_fits import InspectedRound, xgb_model


@dataclass(frozen=True)
class RaceTree:
    fit: Fit  # the earlier rounds, and this tree with a full step
    tree: Tree
    candidates: Floats  # the gain of each node's best split, made or not
    leaves: Ints
    timeline: Timeline
    scores: ScoreCurves

    def queue(self, step: int) -> list[int]:
        """The leaves that have a split to make, in the order in which they would make it."""
        steps = self.timeline
        is_open = (steps.leaf_from <= step) & (step < steps.leaf_until) & (self.candidates > 0)
        nodes = np.flatnonzero(is_open)
        if self.fit.model.grow_policy == "lossguide":
            nodes = nodes[np.argsort(-self.candidates[nodes], kind="stable")]
        return nodes.tolist()


@dataclass(frozen=True)
class Race:
    level_wise: RaceTree
    leaf_wise: RaceTree
    number: int  # of the round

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
    """For a numeric target or two classes. Both trees follow the same level-wise rounds."""
    settings = {"max_depth": 0, **settings}
    with progress.portion(0, 0.6):
        probe = InspectedRound.of(problem, settings, number)
    runners = []
    for at, policy in enumerate(("depthwise", "lossguide")):
        with progress.portion(0.6 + 0.2 * at, 0.8 + 0.2 * at):
            runners.append(
                _run(probe, xgb_model(problem, settings, grow_policy=policy, learning_rate=1.0))
            )
    return Race(runners[0], runners[1], number)


def _run(probe: InspectedRound, model: Any) -> RaceTree:
    training = probe.fit.training
    booster = model.knowing(training.schema, training.classes).begin(training, probe.earlier)
    booster.advance()
    model.ensemble_ = ensemble = booster.ensemble
    (tree,), problem = ensemble.rounds[-1], probe.fit.problem
    leaves, steps = leaves_of(tree, probe.fit.features), timeline.growth(tree)

    def stages() -> Iterator[Floats]:
        for step in range(steps.last + 1):
            values = tree.value[:, 0].copy()
            for node in tree.split_order[step:].tolist():
                values[tree.children(node)] = values[node]
            yield predictions(ensemble.loss, (probe.scores_before + values[leaves])[None])

    scores = staged_scores(problem, stages(), steps.last + 1)
    candidates = booster.learner.grower.offered_gains
    return RaceTree(probe.fit.of(model), tree, candidates, leaves, steps, scores)
