"""The losses of a residual, for which the raw score is the prediction itself."""

import numpy as np

from engine.boosting.derivatives import KernelCode
from engine.boosting.friedman import NodeResiduals, Residuals
from engine.boosting.losses.base import Loss
from engine.native.arrays import Floats
from engine.statistics import metrics
from engine.statistics.measures import PinballLoss
from engine.statistics.quantiles import weighted_quantiles

_MIN_START_HESSIAN = 1e-6  # XGBoost's


class SquaredError(Loss):
    """(y − score)², whose best constant and leaf values are means."""

    name = "squared_error"
    label = "Squared"
    kernel_code = KernelCode.SQUARED_ERROR
    metric_name = "mean squared error"

    def negative_gradients(self, residuals: Residuals) -> Floats:
        return residuals.values

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return metrics.prediction_errors(scores[0], target, has_classes=False)

    def row_losses(self, residuals: Residuals) -> Floats:
        return residuals.values[0] ** 2

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        return nodes.tree.value[:, 0]  # a regression tree already holds the mean residuals


class QuantileLoss(Loss):
    """The pinball loss, whose best constant and leaf values are quantiles."""

    name = "quantile"
    label = "Quantile"
    kernel_code = KernelCode.QUANTILE
    metric_name = "pinball loss"
    gradient_label = "the weighted signs of the residuals"
    gradient_in_target_units = False
    has_quantile_leaves = True
    derivative_texts = "1 if too high, less the quantile", "1"

    @property
    def measure(self) -> PinballLoss:
        return PinballLoss(self.quantile)

    @property
    def kernel_parameter(self) -> float:
        return self.quantile

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        return _quantile(target, weights, self.measure.quantile)

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return self.measure.errors(scores[0], target)

    def negative_gradients(self, residuals: Residuals) -> Floats:
        return np.where(residuals.values < 0, self.quantile - 1, self.quantile)

    def row_losses(self, residuals: Residuals) -> Floats:
        return self.metric_by_row(residuals.scores, residuals.target)

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        return nodes.quantile(self.measure.quantile)


class AbsoluteError(QuantileLoss):
    """|y − score|, whose best constant and leaf values are medians."""

    name = "absolute_error"
    label = "Absolute"
    kernel_code = KernelCode.ABSOLUTE_ERROR
    metric_name = "mean absolute error"
    gradient_label = "the signs of the residuals"

    @property
    def measure(self) -> PinballLoss:
        return PinballLoss(0.5)

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return np.abs(target - scores[0])

    def negative_gradients(self, residuals: Residuals) -> Floats:
        return np.sign(residuals.values)


class HuberLoss(Loss):
    """Squared error for residuals up to δ, and absolute error beyond. Each round sets δ anew."""

    name = "huber"
    start_label = "the median"
    label = "Huber"
    gradient_label = "the capped residuals"

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        return _quantile(target, weights, 0.5)

    def residuals(self, scores: Floats, target: Floats, weights: Floats) -> Residuals:
        values = target - scores
        delta = weighted_quantiles(np.abs(values[0]), weights, self.quantile)[0]
        return Residuals(target, scores, values, delta)

    def negative_gradients(self, residuals: Residuals) -> Floats:
        return np.clip(residuals.values, -residuals.huber_delta, residuals.huber_delta)

    def row_losses(self, residuals: Residuals) -> Floats:
        return metrics.huber_losses(residuals.values[0], residuals.huber_delta)

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        """Start from the median, and add the mean of the capped deviations from it."""
        medians, delta = nodes.quantile(0.5), nodes.residuals.huber_delta
        return medians + nodes.mean(np.clip(nodes.values - medians[nodes.nodes], -delta, delta))


class FixedHuberLoss(Loss):
    """LightGBM's Huber loss, whose δ is a setting and whose hessian is taken to be 1."""

    name = "fixed_huber"
    label = "Huber"
    kernel_code = KernelCode.HUBER
    metric_name = "Huber loss"
    gradient_label = "the capped residuals"

    @property
    def kernel_parameter(self) -> float:
        return self.delta

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return metrics.huber_losses(target - scores[0], self.delta)


class PseudoHuberLoss(FixedHuberLoss):
    """XGBoost's smooth form of Huber's loss, which has a true hessian."""

    name = "pseudo_huber"
    start_label = "one Newton step from 0"
    label = "Pseudo-Huber"
    kernel_code = KernelCode.PSEUDO_HUBER
    metric_name = "pseudo-Huber loss"
    gradient_label = "the smoothly capped residuals"

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        """Take one Newton step from 0, as XGBoost does. It overshoots if δ is small."""
        pairs = np.empty((1, len(target), 2))
        self.differentiate(target, weights, np.zeros((1, len(target))), pairs, 1)
        gradient, hessian = pairs[0].sum(axis=0)
        return np.array([-gradient / max(hessian, _MIN_START_HESSIAN)])

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return metrics.pseudo_huber_losses(target - scores[0], self.delta)


def _quantile(target: Floats, weights: Floats, share: float) -> Floats:
    """Return a quantile as an array of one. As in scikit-learn, only equal weights interpolate."""
    if weights.min() == weights.max():
        return np.quantile(target, share, keepdims=True)
    return weighted_quantiles(target, weights, share)
