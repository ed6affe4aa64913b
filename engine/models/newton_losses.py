"""How Newton boosting's `objective` setting becomes a loss, its start and its leaves' values.

A style lists its library's names for the losses, and says which settings hold their parameters.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from engine.boosting import objectives
from engine.boosting.eval_metrics import MetricParameters
from engine.boosting.learners import TreeRules
from engine.boosting.losses import AbsoluteError, Loss, SquaredError
from engine.data.training import Training
from engine.distributed.learner import DistributedTraining
from engine.errors import InputError
from engine.models.additive import AdditiveModel
from engine.models.fit_arguments import NAME_OR_FUNCTION
from engine.models.settings import Control, NumberRange, checked_settings, menu, setting
from engine.native.arrays import Floats
from engine.statistics.measures import PinballLoss
from engine.statistics.quantiles import QuantileRule

Settings = dict[str, Any]

# Both libraries multiply the Poisson hessian by e to this power, unless they are told otherwise.
POISSON_MAX_DELTA_STEP = 0.7


@dataclass(frozen=True)
class LibraryNames:
    """What a library calls one loss, the metric that it reports for it, and the loss's settings."""

    objectives: tuple[str, ...]
    metric: str  # in which "{power}" stands for Tweedie's
    settings: tuple[str, ...] = ()  # those that have no effect on the losses that do not list them


def objective_setting(absolute: str = "", huber: str = "") -> Any:
    """Declare `objective`. The app offers the two robust losses if their names are given."""
    help = (
        "The library’s name for a loss, or `f(y_true, raw_scores)` that returns gradients and "
        "hessians. Absolute error and Huber’s loss are pulled less by outliers than squared error."
    )
    names = {None: SquaredError.label, absolute: AbsoluteError.label, huber: "Huber"}
    return setting(
        None, "Loss", help, NAME_OR_FUNCTION, None, control=menu(names) if huber else None
    )


def delta_setting(default: float, objective: str, more_help: str = "") -> Any:
    """Declare the size of residual at which the Huber loss of this name turns linear."""
    help = f"Residuals beyond this size, in the target’s units, count as outliers.{more_help}"
    stops = tuple(10.0**power for power in range(-2, 7))
    control = Control(stops, 1.0, needs=("objective", objective))
    return setting(default, "Huber’s δ", help, NumberRange(above=True), control=control)


def power_setting() -> Any:
    """Declare `tweedie_variance_power`."""
    help = "For the Tweedie loss. Near 1 it is like Poisson’s, and near 2 like the gamma loss."
    return setting(1.5, "Variance power", help, NumberRange(1, 2, below=True))


@dataclass(kw_only=True, eq=False, repr=False)
class NewtonLosses(AdditiveModel):
    """The part of Newton boosting that depends on the loss."""

    # The losses that the style offers.
    _LOSS_NAMES: ClassVar[Mapping[type[Loss], LibraryNames]]
    # How its library takes a quantile, for the start and the leaves of the losses that need one.
    _QUANTILE: ClassVar[QuantileRule]
    # `mape` divides an error by the target's size, or by this if it is larger.
    _MAPE_FLOOR: ClassVar[float] = 0.0

    objective: Any = objective_setting()

    def _loss_of_kind(self, kind: type[Loss]) -> Loss:
        """Return a loss of this kind, with the parameters that the style's settings give it."""
        return kind()

    def _regression_loss(self) -> Loss:
        for kind, names in self._LOSS_NAMES.items():
            if kind.task == "regression" and self.objective in names.objectives:
                return self._loss_of_kind(kind)
        return SquaredError()

    def _metric_parameters(self) -> MetricParameters:
        loss = self._loss_of_kind(SquaredError)  # any kind carries all the parameters
        return MetricParameters(loss.quantile, loss.delta, loss.power, self._MAPE_FLOOR)

    def _default_metric(self, loss: Loss) -> str:
        return self._LOSS_NAMES[type(loss)].metric.format(power=f"{loss.power:g}")

    def _check_objective(self, loss: Loss) -> None:
        """Refuse an objective's name unless it is that of a loss that suits the target."""
        known = [
            name
            for other, names in self._LOSS_NAMES.items()
            if other is type(loss) or other.task == loss.task == "regression"
            for name in names.objectives
        ]
        if isinstance(self.objective, str) and self.objective not in known:
            listed = " or ".join(map(repr, known))
            raise InputError(f"objective must be {listed} here, not {self.objective!r}.")

    def _warn_of_unused_settings(self, loss: Loss) -> None:
        """Warn of a loss's setting that is changed while neither that loss nor a metric uses it."""
        if loss.task != "regression" or self.eval_metric or getattr(self, "metric", None):
            return
        settings, used = checked_settings(self), self._LOSS_NAMES[type(loss)].settings
        for names in self._LOSS_NAMES.values():
            for name in set(names.settings) - set(used):
                if settings[name] != getattr(type(self), name):
                    message = f"{name} has no effect without objective={names.objectives[0]!r}."
                    warnings.warn(message, stacklevel=2)
                    return

    def _check_target(self, training: Training) -> None:
        if isinstance(training, DistributedTraining):
            self._measure.check_target(*training.lowest_and_mean())
        else:
            super()._check_target(training)

    def _check_loss_takes_parts(self) -> None:
        if self._regression_loss().has_quantile_leaves:
            raise InputError(
                f"objective={self.objective!r} sets each leaf to a quantile of its rows, and so "
                "needs them in memory. Fit to a sample, or use Huber’s loss."
            )

    def _objective(self, training: Training) -> objectives.Objective:
        """Return what computes these rows' gradients and hessians."""
        if callable(self.objective):
            return objectives.weighted(objectives.custom(self.objective, training), training)
        return objectives.built_in(self._loss(training), training)

    def _quantile_for(self, loss: Loss, values: Floats, weights: Floats | None) -> float:
        assert isinstance(loss.measure, PinballLoss)
        return type(self)._QUANTILE(values, weights, loss.measure.quantile)

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        if callable(self.objective):
            return np.zeros(loss.outputs)
        if loss.has_quantile_leaves:
            return np.array([self._quantile_for(loss, training.target, training.unequal_weights)])
        return loss.starting_scores(training.target, training.weights)

    def _with_leaf_step(self, rules: TreeRules, loss: Loss) -> TreeRules:
        """Return the rules with quantiles for the leaves' values, if the loss needs those."""
        if not loss.has_quantile_leaves:
            return rules
        if any(rules.directions):
            raise InputError(
                f"objective={self.objective!r} sets each leaf to a quantile of its rows, which "
                "cannot keep to monotone_constraints."
            )
        return replace(rules, leaf_step=partial(self._quantile_for, loss))
