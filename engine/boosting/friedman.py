"""One round of Friedman's gradient boosting (2001).

A regression tree is fitted to the loss's negative gradient, which settles only its shape. Each node
then takes the step that suits the loss: a mean, a median, Huber's estimate or one Newton step.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.boosting.losses import (
    ABSOLUTE_ERROR,
    HUBER,
    LOGISTIC,
    SOFTMAX,
    SQUARED_ERROR,
    Loss,
    predictions,
    quantiles,
)
from engine.native.arrays import Floats
from engine.tree.routing import LeafAssignments
from engine.tree.structure import Tree

_LEAST_CURVATURE = 1e-150
_SMALLEST_CHANCE = 1e-300


@dataclass(frozen=True)
class Residuals:
    """How far the rows' present scores are from their target."""

    loss: Loss
    residuals: Floats  # (outputs, rows): the target less the prediction, or 1 or 0 less the chance
    reach: float = np.inf  # residuals beyond it pull no harder

    @classmethod
    def of(cls, loss: Loss, scores: Floats, target: Floats, weights: Floats) -> "Residuals":
        outputs = predictions(loss, scores).T
        if loss.kind in (LOGISTIC, SOFTMAX):
            residuals = (target == np.arange(len(outputs))[:, None]) - outputs
            return cls(loss, residuals[-loss.outputs :])
        if loss.kind != HUBER:
            return cls(loss, target - outputs)
        reach = quantiles(np.abs(target - outputs[0]), weights, loss.quantile)[0]
        return cls(loss, target - outputs, reach)

    @property
    def negative_gradients(self) -> Floats:
        if self.loss.kind == ABSOLUTE_ERROR:
            return np.sign(self.residuals)
        return np.clip(self.residuals, -self.reach, self.reach)

    def mean_loss(self, weights: Floats) -> float:
        """On scikit-learn's scale, where the two-class log loss is doubled."""
        sizes = np.abs(self.residuals).max(axis=0)
        if self.loss.kind in (LOGISTIC, SOFTMAX):
            surprise = -np.log(np.maximum(1 - sizes, _SMALLEST_CHANCE))
            losses = surprise * (2 if self.loss.kind == LOGISTIC else 1)
        elif self.loss.kind == HUBER:
            within = np.minimum(sizes, self.reach)
            losses = within * (sizes - within / 2)
        else:
            losses = sizes**2 if self.loss.kind == SQUARED_ERROR else sizes
        return float(np.average(losses, weights=weights))

    def stepped(
        self, tree: Tree, assignments: LeafAssignments, weights: Floats, output: int, rate: float
    ) -> Tree:
        """The tree with each node's value replaced by its step times `rate`."""
        if self.loss.kind == SQUARED_ERROR:
            return replace(tree, value=tree.value * rate)
        visits = assignments.of(weights > 0).upwards(tree)
        rows, nodes, shares = map(np.concatenate, zip(*visits, strict=True))
        residuals, weights = self.residuals[output, rows], weights[rows] * shares

        def mean(values: Floats) -> Floats:
            return np.bincount(nodes, weights * values, len(tree)) / tree.nodes["weight"]

        if self.loss.kind in (LOGISTIC, SOFTMAX):
            curvatures = mean(np.abs(residuals) * (1 - np.abs(residuals)))
            steps = mean(residuals) / np.where(curvatures < _LEAST_CURVATURE, np.inf, curvatures)
            if self.loss.kind == SOFTMAX:
                steps *= 1 - 1 / self.loss.outputs
        else:
            steps = quantiles(residuals, weights, 0.5, nodes)
            if self.loss.kind == HUBER:
                steps = steps + mean(np.clip(residuals - steps[nodes], -self.reach, self.reach))
        return replace(tree, value=steps[:, None] * rate)
