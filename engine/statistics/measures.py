"""The measures of error by which pages score a model: for classes, and for each kind of number.

A measure knows each row's error, how a mean of those is reported, and which constant is best.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.errors import InputError
from engine.native.arrays import Floats, Ints
from engine.statistics import metrics
from engine.statistics.metrics import Predicted
from engine.statistics.quantiles import averaged_quantile

LossKey = Literal["poisson", "gamma", "tweedie", "quantile"]


@dataclass(frozen=True)
class ErrorMeasure:
    """What every measure provides. Unless it says otherwise, the mean is its best constant."""

    has_classes: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """Its name on screen."""
        raise NotImplementedError

    @property
    def meaning(self) -> str:
        """What it measures, as the start of a sentence."""
        raise NotImplementedError

    @property
    def loss_key(self) -> LossKey | None:
        """The loss that a model needs in order to lower it, unless every model's default does."""
        return None

    @property
    def statistic(self) -> str:
        """The name of its best constant, which is what a model that lowers it predicts."""
        return "mean"

    def errors(self, predicted: Predicted, target: Floats) -> Floats:
        """Return each row's error, given its predicted class or number."""
        return metrics.prediction_errors(predicted, target, self.has_classes)

    def reported(self, mean_errors: Floats) -> Floats:
        """Turn means of `errors` into what is reported."""
        return mean_errors

    def best_constant(self, target: Floats, weights: Floats) -> float:
        """Return the one prediction that gives these rows the least error."""
        return float(np.average(target, weights=weights))

    def check_target(self, target: Floats, rows: Ints | None = None) -> None:
        """Refuse a target that it cannot measure. `rows` are the rows' positions in their table."""

    def row_errors(self, outputs: Floats, target: Floats) -> Floats:
        """Return the `errors` of a model's outputs."""
        return self.errors(metrics.predictions(outputs, self.has_classes), target)

    def of_sums(self, sums: Floats, weight: float) -> Floats:
        """Return the reported error from weighted sums of errors, over rows of this weight."""
        # A sum that was found by subtraction can be rounded to below zero.
        return self.reported(np.maximum(sums, 0) / (weight or np.nan))

    def of_predictions(self, predicted: Predicted, target: Floats, weights: Floats) -> float:
        """Return the reported error of predicted classes or numbers."""
        mean = metrics.weighted_mean(self.errors(predicted, target), weights)
        return float(self.reported(np.asarray(mean)))

    def __call__(self, target: Floats, outputs: Floats, weights: Floats) -> float:
        """Return the reported error of a model's outputs, as the functions of `metrics` do."""
        return self.of_predictions(metrics.predictions(outputs, self.has_classes), target, weights)


class _ErrorRate(ErrorMeasure):
    has_classes = True
    name = "error"
    meaning = "The share of rows predicted wrongly"
    statistic = "commonest class"

    def best_constant(self, target: Floats, weights: Floats) -> float:
        return float(np.bincount(target.astype(np.int64), weights).argmax())


class _RootMeanSquaredError(ErrorMeasure):
    name = "RMSE"
    meaning = "The typical size of an error"

    def reported(self, mean_errors: Floats) -> Floats:
        return np.sqrt(mean_errors)


ERROR_RATE, RMSE = _ErrorRate(), _RootMeanSquaredError()


@dataclass(frozen=True)
class Deviance(ErrorMeasure):
    """The Tweedie deviance. Its `power` is 1 for counts and 2 for amounts that are never 0."""

    power: float

    @property
    def name(self) -> str:
        return "gamma deviance" if self.loss_key == "gamma" else f"{self.loss_key.title()} deviance"

    @property
    def loss_key(self) -> LossKey:
        return "poisson" if self.power == 1 else "gamma" if self.power == 2 else "tweedie"

    @property
    def meaning(self) -> str:
        return "The mean error, with larger misses allowed where the prediction is larger"

    def errors(self, predicted: Predicted, target: Floats) -> Floats:
        return metrics.deviances(predicted, target, self.power)

    def check_target(self, target: Floats, rows: Ints | None = None) -> None:
        is_refused = target <= 0 if self.power == 2 else target < 0
        if is_refused.any():
            at = int(is_refused.argmax())
            row = 1 + (at if rows is None else int(rows[at]))
            needs = "above 0" if self.power == 2 else "of 0 or more"
            raise InputError(
                f"The target is {target[at]:g} in row {row:,}, counting from 1. The {self.name} "
                f"needs values {needs}."
            )
        if not target.any():
            raise InputError(f"The target is always 0. The {self.name} needs a value above 0.")


POISSON_DEVIANCE, GAMMA_DEVIANCE = Deviance(1.0), Deviance(2.0)
TWEEDIE_DEVIANCE = Deviance(1.5)  # the default power in XGBoost and in LightGBM


@dataclass(frozen=True)
class PinballLoss(ErrorMeasure):
    """The loss that is least at a quantile of the target."""

    quantile: float

    @property
    def name(self) -> str:
        return "pinball loss"

    @property
    def loss_key(self) -> LossKey:
        return "quantile"

    @property
    def meaning(self) -> str:
        under, over = f"{self.quantile:.3g}", f"{1 - self.quantile:.3g}"
        return f"The mean error, times {under} where too low and {over} where too high"

    @property
    def statistic(self) -> str:
        return "median" if self.quantile == 0.5 else f"{100 * self.quantile:.4g}% quantile"

    def errors(self, predicted: Predicted, target: Floats) -> Floats:
        return metrics.pinball_losses(predicted, target, self.quantile)

    def best_constant(self, target: Floats, weights: Floats) -> float:
        return averaged_quantile(target, weights, self.quantile)
