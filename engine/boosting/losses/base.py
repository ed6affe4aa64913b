"""`Loss`: what every loss of boosting provides. Raw scores have the shape (outputs, rows)."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.boosting.derivatives import KernelCode, KernelLoss, compute_derivatives
from engine.boosting.friedman import NodeResiduals, Residuals
from engine.boosting.links import (
    IDENTITY,
    LinkFunction,
)
from engine.native.arrays import Floats, frozen
from engine.statistics.measures import RMSE, ErrorMeasure


@dataclass(frozen=True)
class Loss:
    """What a loss must provide. The class describes it, and an instance holds a fit's numbers."""

    name: ClassVar[str]  # in saved models and in the `loss` setting, so it must never change
    label: ClassVar[str]  # in menus
    task: ClassVar[Literal["regression", "classification", "ranking"]] = "regression"
    link: ClassVar[LinkFunction] = IDENTITY
    # The kernel's branch for it. Without one, Newton boosting cannot fit the loss.
    kernel_code: ClassVar[KernelCode | None] = None
    # The name of the mean of `metric_by_row`. Without one, a fit is not checked for divergence.
    metric_name: ClassVar[str | None] = None
    # For the pages that explain a round: what its tree is fitted to, and whether that is in the
    # units of the target.
    gradient_label: ClassVar[str] = "the residuals"
    gradient_in_target_units: ClassVar[bool] = True
    # Whether its hessian says nothing, so that Newton boosting sets each leaf to a quantile.
    has_quantile_leaves: ClassVar[bool] = False
    # What it starts from, if that is not the best constant of its `measure`.
    start_label: ClassVar[str] = ""
    # A row's gradient and hessian as the pages write them, with p for the prediction.
    derivative_texts: ClassVar[tuple[str, str]] = "prediction − actual", "1"
    # What a tree's values add to, where "{output}" stands for the number of its output.
    score_label: ClassVar[str] = "the prediction"

    outputs: int = 1  # raw scores for each row
    hessian_factor: float = 1.0  # the libraries scale some losses' hessians, each in its way
    centred_start: bool = False  # whether softmax's starting scores add up to 0
    # The quantile to predict, or that of the residuals' sizes at which Huber's loss turns linear.
    quantile: float = 0.9
    delta: float = 1.0  # the size at which it turns linear, where that is fixed
    power: float = 1.5  # Tweedie's variance power

    @property
    def measure(self) -> ErrorMeasure:
        """For a numeric target, the measure that knows what it predicts and which targets suit."""
        return RMSE

    @property
    def kernel_parameter(self) -> float:
        """The number that its branch of the kernel needs, if any."""
        return 0.0

    @classmethod
    def outputs_for(cls, classes: int) -> int:
        """Count the raw scores for a target with so many classes, or 0 if it does not suit."""
        return 0 if classes else 1

    @property
    def class_count(self) -> int:
        """The number of classes that it predicts, or 0."""
        return max(self.outputs, 2) if self.task == "classification" else 0

    @property
    def has_valid_outputs(self) -> bool:
        """Whether `outputs` is a number of raw scores that this loss can have."""
        return self.outputs_for(self.class_count) == self.outputs > 0

    def predict(self, scores: Floats) -> Floats:
        """Turn raw scores into (rows, classes) probabilities, or (rows, 1) numbers."""
        return self.link.inverse(scores)

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        """Return the raw scores of the best constant prediction. By default, the mean's."""
        # Summed exactly, so that the result does not depend on the order of the rows.
        mean = math.fsum((target * weights).data) / math.fsum(weights.data)
        return np.array([self.link.score_of(mean)])

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        """Return each row's value of the metric called `metric_name`."""
        raise NotImplementedError

    # Newton boosting.

    def differentiate(
        self, target: Floats, weights: Floats, scores: Floats, pairs: Floats, threads: int
    ) -> Floats:
        """Fill `pairs` with weighted gradients and hessians. Return the largest size of each."""
        if self.kernel_code is None:
            raise NotImplementedError(f"The {self.name} loss has no kernel.")
        numbers = KernelLoss(
            self.kernel_code.value,
            self.outputs,
            float(self.hessian_factor),
            self.class_count > 0,
            float(self.kernel_parameter),
        )
        return compute_derivatives(numbers, target, weights, scores, pairs, threads)

    # Friedman's gradient boosting.

    def residuals(self, scores: Floats, target: Floats, weights: Floats) -> Residuals:
        """Return how far the predictions from these scores are from the target."""
        return Residuals(target, scores, target - self.predict(scores).T)

    def negative_gradients(self, residuals: Residuals) -> Floats:
        """Return what the next round's trees are fitted to, with the shape (outputs, rows)."""
        if self.task != "regression" or self.kernel_code is None:
            return residuals.values
        pairs, target = np.empty((*residuals.values.shape, 2)), frozen(residuals.target)
        self.differentiate(target, np.ones(len(target)), residuals.scores, pairs, 1)
        return -pairs[..., 0]

    def row_losses(self, residuals: Residuals) -> Floats:
        """Return each row's loss, on the scale of scikit-learn's `train_score_`."""
        raise NotImplementedError

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        """Return the step that each node would take as a leaf, before the learning rate."""
        raise NotImplementedError
