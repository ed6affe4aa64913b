"""The `eval_metric` setting: XGBoost's and LightGBM's names for metrics, and users' functions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.statistics import curves, metrics
from engine.statistics.measures import GAMMA_DEVIANCE, ErrorMeasure, PinballLoss
from engine.statistics.ndcg import mean_ndcg


@dataclass(frozen=True)
class MetricValue:
    """One metric's value on one set of rows."""

    name: str
    value: float
    higher_is_better: bool = False

    @property
    def cost(self) -> float:
        """The value, with its sign changed if need be so that lower is better."""
        return -self.value if self.higher_is_better else self.value


# Scores a model's outputs for some rows.
EvalMetric = Callable[[Training, Floats], MetricValue]


def _weighted_auc(target: Floats, probabilities: Floats, weights: Floats) -> float:
    """Return the AUC, with the mean over classes that XGBoost takes."""
    if np.isnan(area := metrics.auc(target, probabilities, weights, "weighted")):
        raise InputError("auc needs two classes among the rows that it scores.")
    return area


def _ranked_classes(name: str, target: Floats, probabilities: Floats) -> list[int]:
    """Return the classes that a precision-recall metric is the mean over."""
    counts = np.bincount(target.astype(np.int64), minlength=probabilities.shape[1])
    if not (labels := metrics.ranked_classes(counts.astype(np.float64)).tolist()):
        raise InputError(f"{name} needs two classes among the rows that it scores.")
    return labels


def _aucpr(target: Floats, probabilities: Floats, weights: Floats) -> float:
    areas = [
        curves.precision_recall_area(target == label, probabilities[:, label], weights)
        for label in _ranked_classes("aucpr", target, probabilities)
    ]
    return float(np.mean(areas))


def _average_precision(target: Floats, probabilities: Floats, weights: Floats) -> float:
    precisions = [
        curves.precision_recall_curve(target == label, probabilities[:, label], weights)[2]
        for label in _ranked_classes("average_precision", target, probabilities)
    ]
    return float(np.mean(precisions))


_Metric = Callable[[Floats, Floats, Floats], float]
_MetricsByNames = dict[tuple[str, ...], _Metric]
_FOR_NUMBERS: _MetricsByNames = {
    ("rmse",): metrics.root_mean_squared_error,
    ("l2", "mse"): metrics.mean_squared_error,
    ("mae", "l1"): metrics.mean_absolute_error,
    ("rmsle",): metrics.root_mean_squared_log_error,
    ("r2",): metrics.r2,
}
_FOR_CLASSES: _MetricsByNames = {
    ("logloss", "mlogloss", "binary_logloss", "multi_logloss"): metrics.log_loss,
    ("error", "merror", "binary_error", "multi_error"): metrics.error_rate,
    ("auc",): _weighted_auc,
    ("aucpr",): _aucpr,
    ("average_precision",): _average_precision,
}
_HIGHER_IS_BETTER = ("auc", "aucpr", "average_precision", "r2")


class MetricParameters(NamedTuple):
    """The settings of a model on which some metrics depend."""

    quantile: float
    delta: float  # of Huber's loss
    power: float  # Tweedie's
    mape_floor: float  # `mape` divides an error by the target's size, or by this if it is larger


def _with_parameters(parameters: MetricParameters) -> _MetricsByNames:
    """Return the metrics for numbers that belong to a loss, or that depend on a setting."""

    def mean_of(by_row: Callable[[Floats, Floats], Floats]) -> _Metric:
        return lambda target, outputs, weights: metrics.weighted_mean(
            by_row(outputs[:, 0], target), weights
        )

    quantile, delta, power, mape_floor = parameters
    log_losses = metrics.tweedie_log_losses
    return {
        ("mape",): partial(metrics.mean_absolute_percentage_error, least_size=mape_floor),
        ("quantile",): PinballLoss(quantile),
        ("huber",): mean_of(lambda guess, y: metrics.huber_losses(y - guess, delta)),
        ("mphe",): mean_of(lambda guess, y: metrics.pseudo_huber_losses(y - guess, delta)),
        ("poisson",): mean_of(partial(log_losses, power=1)),
        ("poisson-nloglik",): mean_of(lambda guess, y: log_losses(guess, y, 1) + gammaln(y + 1)),
        ("gamma", "gamma-nloglik"): mean_of(partial(log_losses, power=2)),
        ("gamma-deviance",): GAMMA_DEVIANCE,
        # LightGBM's is the sum over the rows.
        ("gamma_deviance",): lambda y, outputs, weights: (
            GAMMA_DEVIANCE(y, outputs, weights) * weights.sum()
        ),
        ("tweedie", f"tweedie-nloglik@{power:g}"): mean_of(partial(log_losses, power=power)),
    }


def metric_for(
    given: str | Callable[..., Any], training: Training, parameters: MetricParameters
) -> EvalMetric:
    """Return the metric for a name or a function, if it suits the task of these rows."""
    if isinstance(given, ErrorMeasure):
        return lambda rows, outputs: MetricValue(
            given.name, given(rows.target, outputs, rows.weights)
        )
    if callable(given):
        return lambda rows, outputs: _call_custom(given, rows, outputs)
    if training.queries is not None:
        return _ranking_metric(given)
    if found := re.fullmatch(r"tweedie-nloglik@(1(?:\.\d+)?)", given):
        parameters = parameters._replace(power=float(found[1]))
    known = _FOR_CLASSES
    if training.classes is None:
        known = _FOR_NUMBERS | _with_parameters(parameters)
    if not (metric := next((known[names] for names in known if given in names), None)):
        listed = ", ".join(repr(name) for names in known for name in names)
        raise InputError(f"eval_metric must be a function or one of {listed}, not {given!r}.")
    return lambda rows, outputs: MetricValue(
        given, metric(rows.target, outputs, rows.weights), given in _HIGHER_IS_BETTER
    )


def _ranking_metric(name: str) -> EvalMetric:
    """Return NDCG, to the depth that the name gives after an "@"."""
    if not (found := re.fullmatch(r"ndcg(?:@([1-9]\d{0,8}))?", name)):
        raise InputError(f"eval_metric must be 'ndcg' or like 'ndcg@10' here, not {name!r}.")
    depth = int(found[1] or 2**31)

    def evaluate(rows: Training, outputs: Floats) -> MetricValue:
        assert rows.queries is not None
        value = mean_ndcg(rows.target, outputs[:, 0], rows.weights, rows.queries, depth)
        return MetricValue(name, value, higher_is_better=True)

    return evaluate


def _call_custom(function: Callable[..., Any], rows: Training, outputs: Floats) -> MetricValue:
    """Call a user's metric.

    It returns a cost, as for XGBoost, or (name, value, higher is better), as for LightGBM.
    """
    result = function(rows.target.copy(), outputs[:, -1] if outputs.shape[1] <= 2 else outputs)
    if not isinstance(result, tuple):
        result = getattr(function, "__name__", "metric"), result
    try:
        return MetricValue(str(result[0]), float(result[1]), *map(bool, result[2:]))
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            "eval_metric must return a number, or (name, value, higher_is_better)."
        ) from error
