"""One boosting tree grown twice, with nothing changed but the order of the queue."""

from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.analysis.problem import Fit, Problem, fit
from engine.analysis.scoring import Scores, tree_scores
from engine.boosting.losses import predictions
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor
from engine.native.arrays import Floats, Ints
from engine.tree import timeline
from engine.tree.routing import land
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class Runner:
    fit: Fit
    tree: Tree
    outputs: Floats  # each node's prediction after the tree's full Newton step
    leaves: Ints
    timeline: Timeline
    scores: Scores


@dataclass(frozen=True)
class Race:
    level_wise: Runner
    leaf_wise: Runner

    @property
    def is_a_tie(self) -> bool:
        """Whether the finished trees group the training rows in the same way."""
        rows = self.level_wise.fit.problem.training_rows
        pairs = (
            self.level_wise.leaves[rows] * len(self.leaf_wise.tree) + self.leaf_wise.leaves[rows]
        )
        sizes = self.level_wise.tree.leaf_count, self.leaf_wise.tree.leaf_count
        return len(np.unique(pairs)) == sizes[0] == sizes[1]


def run_race(problem: Problem, **settings: float) -> Race:
    """For a numeric target or two classes. `settings` are XGBoost's, such as `max_leaves`."""
    with progress.portion(0, 0.5):
        level_wise = _run(problem, "depthwise", settings)
    with progress.portion(0.5, 1):
        return Race(level_wise, _run(problem, "lossguide", settings))


def _run(problem: Problem, policy: str, settings: dict[str, float]) -> Runner:
    style = XGBStyleClassifier if problem.classes else XGBStyleRegressor
    model = style(n_estimators=1, learning_rate=1.0, max_depth=0, grow_policy=policy)
    fitted = fit(problem, model.set_params(**settings))
    ensemble = fitted.model.ensemble_
    tree = ensemble.rounds[0][0]
    outputs = predictions(ensemble.loss, ensemble.start[:, None] + tree.value.T)
    landings, steps = land(tree, fitted.features), timeline.growth(tree)
    scores = tree_scores(problem, tree, landings, outputs, steps)
    return Runner(fitted, tree, outputs, landings.leaves, steps, scores)
