"""The losses for counts and amounts, whose raw score is the logarithm of the prediction."""

from engine.boosting.derivatives import KernelCode
from engine.boosting.links import (
    LOG,
)
from engine.boosting.losses.base import Loss
from engine.native.arrays import Floats
from engine.statistics.measures import Deviance


class TweedieLoss(Loss):
    """The Tweedie deviance, for amounts that are often exactly 0."""

    name = "tweedie"
    label = "Tweedie"
    link = LOG
    kernel_code = KernelCode.TWEEDIE
    metric_name = "Tweedie deviance"
    derivative_texts = "√p − y / √p", "(√p + y / √p) / 2"  # at the app's power of 1.5
    gradient_label = "the scaled residuals"
    gradient_in_target_units = False
    score_label = "the logarithm of the prediction"

    @property
    def measure(self) -> Deviance:
        return Deviance(self.power)

    @property
    def kernel_parameter(self) -> float:
        return self.power

    def metric_by_row(self, scores: Floats, target: Floats) -> Floats:
        return self.measure.row_errors(self.predict(scores), target)


class PoissonLoss(TweedieLoss):
    """The Poisson deviance, for counts. Both libraries enlarge its hessian, to take safer steps."""

    name = "poisson"
    label = "Poisson"
    kernel_code = KernelCode.POISSON
    metric_name = "Poisson deviance"
    derivative_texts = "p − y", "p × exp(0.7)"  # with the libraries' default safeguard
    gradient_label = "the residuals"

    @property
    def measure(self) -> Deviance:
        return Deviance(1.0)


class GammaLoss(TweedieLoss):
    """The gamma deviance, for amounts above 0."""

    name = "gamma"
    label = "Gamma"
    kernel_code = KernelCode.GAMMA
    metric_name = "gamma deviance"
    derivative_texts = "1 − y / p", "y / p"
    gradient_label = "the relative residuals"

    @property
    def measure(self) -> Deviance:
        return Deviance(2.0)
