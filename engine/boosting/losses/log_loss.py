"""The losses whose raw scores are log-odds, and the loss for ranking."""

import numpy as np

from engine.boosting.derivatives import KernelCode
from engine.boosting.friedman import NodeResiduals, Residuals
from engine.boosting.links import (
    LOGIT,
    MULTINOMIAL_LOGIT,
    SEPARATE_LOGITS,
)
from engine.boosting.losses.base import Loss
from engine.native.arrays import Floats
from engine.statistics import metrics

_MIN_CLASS_SHARE = 1e-16
_MIN_NODE_HESSIAN = 1e-150
_MIN_PROBABILITY = 1e-300


class _LogLoss(Loss):
    """What the log losses for two classes and for more have in common."""

    label = "Log loss"
    task = "classification"
    metric_name = "log loss"
    derivative_texts = "p − y", "p(1 − p)"
    gradient_in_target_units = False

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return metrics.log_losses(self.predict(scores), target)

    def residuals(self, scores: Floats, target: Floats, weights: Floats) -> Residuals:
        probabilities = self.predict(scores).T
        is_class = target == np.arange(len(probabilities))[:, None]
        return Residuals(target, scores, (is_class - probabilities)[-self.outputs :])

    def row_losses(self, residuals: Residuals) -> Floats:
        # The largest residual of a row is 1 less the probability of its true class.
        true_class = 1 - np.abs(residuals.values).max(axis=0)
        return -np.log(np.maximum(true_class, _MIN_PROBABILITY))

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        """Take one Newton step, or none where the hessian has vanished."""
        sizes = np.abs(nodes.values)
        hessians = nodes.mean(sizes * (1 - sizes))
        return nodes.mean(nodes.values) / np.where(hessians < _MIN_NODE_HESSIAN, np.inf, hessians)

    def _log_class_shares(self, target: Floats, weights: Floats) -> Floats:
        shares = np.bincount(target.astype(np.int64), weights, self.class_count) / weights.sum()
        return np.log(np.maximum(shares, _MIN_CLASS_SHARE))


class LogisticLoss(_LogLoss):
    """The log loss of two classes. The one raw score is the log-odds of the second."""

    name = "logistic"
    link = LOGIT
    score_label = "the log-odds of class 1"
    kernel_code = KernelCode.LOGISTIC

    @classmethod
    def outputs_for(cls, classes: int) -> int:
        return 1 if classes == 2 else 0

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        logs = self._log_class_shares(target, weights)
        return logs[1:] - logs[0]

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return metrics.log_losses_of_log_odds(scores[0], target)

    def row_losses(self, residuals: Residuals) -> Floats:
        return 2 * super().row_losses(residuals)  # scikit-learn reports the deviance


class SoftmaxLoss(_LogLoss):
    """The log loss of several classes, with a raw score for each."""

    name = "softmax"
    link = MULTINOMIAL_LOGIT
    score_label = "the score of class {output}"
    kernel_code = KernelCode.SOFTMAX

    @classmethod
    def outputs_for(cls, classes: int) -> int:
        return classes if classes > 1 else 0

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        logs = self._log_class_shares(target, weights)
        return logs - logs.mean() if self.centred_start else logs

    def leaf_values(self, nodes: NodeResiduals) -> Floats:
        """Scale the Newton step by (K − 1) / K, as Friedman does for K classes."""
        return super().leaf_values(nodes) * (1 - 1 / self.outputs)


class RankingLoss(Loss):
    """LambdaRank's loss. Its gradients depend on pairs of rows, and come from `lambdarank.py`."""

    name = "ranking"
    label = "LambdaRank"
    task = "ranking"
    score_label = "the score"

    def starting_scores(self, target: Floats, weights: Floats) -> Floats:
        return np.zeros(1)


class CrossEntropyLoss(Loss):
    """An imported model's log loss of a number from 0 to 1, whose log-odds is the raw score."""

    name = "cross_entropy"
    label = "Cross-entropy"
    link = SEPARATE_LOGITS
    score_label = "the log-odds of the prediction"


class OneVsRestLoss(Loss):
    """An imported model's log loss for each class alone. Probabilities need not add up to 1."""

    name = "one_vs_rest"
    label = "One against the rest"
    task = "classification"
    link = SEPARATE_LOGITS
    score_label = "the log-odds of class {output}"

    @classmethod
    def outputs_for(cls, classes: int) -> int:
        return classes if classes > 1 else 0
