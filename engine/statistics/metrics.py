"""Metrics of predicted classes and numbers. They follow scikit-learn's, on weighted rows.

Throughout, `target` holds each row's number or the index of its class. `outputs` has the shape
(rows, 1) for numbers, and `probabilities` the shape (rows, classes). A function with a plural name
returns a value for each row, for callers that add rows up in their own way.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import xlogy
from sklearn.metrics import r2_score

from engine.native.arrays import Flags, Floats, Ints

# A class or a number for each row, or a single one for all.
Predicted = Floats | Ints | float

# Probabilities that differ by less than this are tied, here and in the exports.
TIE_TOLERANCE = 1e-10
_MIN_PROBABILITY = np.finfo(np.float64).eps  # as in scikit-learn
_MIN_MEAN = 1e-30


def most_probable_class(probabilities: Floats) -> Ints:
    """Return each row's most probable class. The first wins a tie, even one blurred by rounding."""
    if probabilities.shape[1] == 2:  # numpy is ten times slower along so short an axis
        return (probabilities[:, 0] < probabilities[:, 1] - TIE_TOLERANCE).astype(np.int64)
    by_class = np.ascontiguousarray(probabilities.T)
    return (by_class >= by_class.max(axis=0) - TIE_TOLERANCE).argmax(axis=0)


def predictions(outputs: Floats, has_classes: bool) -> Floats | Ints:
    """Return what a model's outputs predict: each row's most probable class, or its number."""
    return most_probable_class(outputs) if has_classes else outputs[:, 0]


def negative_log(probabilities: Floats) -> Floats:
    """Return −log(p), with p kept above zero so that the result is finite."""
    return -np.log(np.clip(probabilities, _MIN_PROBABILITY, 1))


def log_losses(probabilities: Floats, target: Floats) -> Floats:
    """Return each row's log loss: −log of the probability given to its true class."""
    return negative_log(probabilities[np.arange(len(probabilities)), target.astype(np.int64)])


def log_losses_of_log_odds(log_odds: Floats, target: Floats) -> Floats:
    """Return `log_losses` for two classes, several times faster, from the second's log-odds."""
    wrong_log_odds = np.minimum(log_odds * (1 - 2 * target), -np.log(_MIN_PROBABILITY))
    return np.log(1 + np.exp(wrong_log_odds))


def prediction_errors(predicted: Predicted, target: Floats, has_classes: bool) -> Floats:
    """Return 1 or 0 for a wrong or right class, or else each row's squared error."""
    if has_classes:
        return np.not_equal(predicted, target) * 1.0
    return np.subtract(predicted, target) ** 2


def row_errors(outputs: Floats, target: Floats, has_classes: bool) -> Floats:
    """Return the `prediction_errors` of a model's outputs."""
    return prediction_errors(predictions(outputs, has_classes), target, has_classes)


def absolute_errors(outputs: Floats, target: Floats) -> Floats:
    """Return each row's distance between prediction and target."""
    return np.abs(outputs[:, 0] - target)


def deviances(predicted: Predicted, target: Floats, power: float) -> Floats:
    """Return each row's Tweedie deviance. A `power` of 1 is Poisson's, and 2 is the gamma deviance.

    A prediction of 0 or less counts as barely above 0, so that the result is finite.
    """
    mean = np.maximum(predicted, _MIN_MEAN)
    if power == 1:
        return 2 * (xlogy(target, target / mean) - target + mean)
    if power == 2:
        return 2 * (target / mean - np.log(target / mean) - 1)
    of_perfect = tweedie_log_losses(np.maximum(target, _MIN_MEAN), target, power)
    return 2 * np.maximum(tweedie_log_losses(mean, target, power) - of_perfect, 0)


def tweedie_log_losses(predicted: Predicted, target: Floats, power: float) -> Floats:
    """Return minus each row's Tweedie log-likelihood, without the terms of the target alone."""
    mean = np.maximum(predicted, _MIN_MEAN)
    if power == 1:
        return mean - target * np.log(mean)
    if power == 2:
        return target / mean + np.log(mean)
    return mean ** (1 - power) * (mean / (2 - power) - target / (1 - power))


def pinball_losses(predicted: Predicted, target: Floats, quantile: float) -> Floats:
    """Return each row's error, times `quantile` where too low and 1 − `quantile` where too high."""
    residuals = target - predicted
    return residuals * (quantile - (residuals < 0))


def huber_losses(residuals: Floats, delta: float) -> Floats:
    """Return half the square of each residual up to `delta`, continued as a straight line."""
    sizes = np.abs(residuals)
    capped = np.minimum(sizes, delta)
    return capped * (sizes - capped / 2)


def pseudo_huber_losses(residuals: Floats, delta: float) -> Floats:
    """Return the smooth form of `huber_losses`: δ² (√(1 + (residual / δ)²) − 1)."""
    return residuals**2 / (np.hypot(1, residuals / delta) + 1)


def error_rate(target: Floats, probabilities: Floats, weights: Floats) -> float:
    """Return the share of the rows whose most probable class is wrong."""
    return weighted_mean(row_errors(probabilities, target, True), weights)


def accuracy(target: Floats, probabilities: Floats, weights: Floats) -> float:
    """Return the share of the rows whose most probable class is right."""
    return weighted_mean(most_probable_class(probabilities) == target, weights)


def balanced_accuracy(target: Floats, probabilities: Floats, weights: Floats) -> float:
    """Return the plain mean of the accuracy on each class that is present."""
    classes = target.astype(np.int64)
    return accuracy(target, probabilities, weights / np.bincount(classes, weights)[classes])


def log_loss(target: Floats, probabilities: Floats, weights: Floats) -> float:
    """Return the mean of the rows' `log_losses`."""
    return weighted_mean(log_losses(probabilities, target), weights)


def auc(
    target: Floats, probabilities: Floats, weights: Floats, average: Literal["macro", "weighted"]
) -> float:
    """Return the area under the ROC curve, or NaN if the rows hold only one class.

    With three or more classes it is the mean of each class's area against the rest. In the
    "macro" mean all count alike, and in the "weighted" one each counts by the weight of its rows.
    """
    totals = np.bincount(target.astype(np.int64), weights, probabilities.shape[1]).astype(
        np.float64
    )
    labels = ranked_classes(totals)
    areas = [_area(target == label, probabilities[:, label], weights) for label in labels]
    return float(mean_of_areas(areas, totals[labels] if average == "weighted" else None))


def ranked_classes(totals: Floats) -> Ints:
    """Return the classes whose areas make up the AUC, given the weight of each class's rows."""
    present = np.flatnonzero(totals)
    if len(present) < 2:
        return present[:0]
    return present[1:] if len(totals) == 2 else present


def mean_of_areas(areas: Sequence[Floats | float], weights: Floats | None = None) -> Floats:
    """Return the mean over the classes of their areas under the ROC curve, or NaN without any."""
    return np.average(np.array(areas), axis=0, weights=weights) if areas else np.array(np.nan)


def _area(is_positive: Flags, scores: Floats, weights: Floats) -> float:
    """Return the share of the pairs of a positive and a negative row that are ranked rightly.

    It equals scikit-learn's `roc_auc_score`, which is too slow to be called for every member of an
    ensemble.
    """
    positives, positive_weights = _sorted_with_weights(scores[is_positive], weights[is_positive])
    beaten = _shares_below(positives, scores[~is_positive], weights[~is_positive])
    return weighted_mean(beaten, positive_weights)


def _shares_below(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """Return the share of the others' weight that lies below each score. A tie counts as half."""
    others, weights = _sorted_with_weights(others, weights)
    below = np.append(0, np.cumsum(weights))
    beaten, beaten_or_tied = (
        below[others.searchsorted(scores, side)] for side in ("left", "right")
    )
    return (beaten + beaten_or_tied) / 2 / below[-1]


def auc_contributions(target: Floats, probabilities: Floats, weights: Floats) -> Floats:
    """Return values by row whose mean is the macro AUC, and whose spread gives its uncertainty.

    They are DeLong's placement values, scaled by the size of each row's class.
    """
    labels = ranked_classes(
        np.bincount(target.astype(np.int64), weights, probabilities.shape[1]).astype(np.float64)
    )
    found = np.full(len(target), 0.0 if len(labels) else np.nan)
    for label in labels:
        for is_own, sign in ((target == label, 1), (target != label, -1)):
            scores = sign * probabilities[:, label]
            placements = _shares_below(scores[is_own], scores[~is_own], weights[~is_own])
            area = weighted_mean(placements, weights[is_own])
            found[is_own] += area + (placements - area) * weights.sum() / weights[is_own].sum()
    return found / max(len(labels), 1)


def brier_losses(probabilities: Floats, target: Floats) -> Floats:
    """Return each row's squared errors, summed over the classes. Two classes count once."""
    errors = probabilities - (target[:, None] == np.arange(probabilities.shape[1]))
    return (errors**2).sum(axis=1) / (2 if probabilities.shape[1] == 2 else 1)


def _sorted_with_weights(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    if not np.ptp(weights):  # sorting values is several times faster than sorting their indices
        return np.sort(scores), weights
    order = np.argsort(scores)
    return scores[order], weights[order]


def confusion_matrix(target: Floats, predicted: Ints, weights: Floats, classes: int) -> Floats:
    """Return the weight of the rows by true class (down) and predicted class (across)."""
    cells = target.astype(np.int64) * classes + predicted
    return np.bincount(cells, weights, classes**2).reshape(classes, classes).astype(np.float64)


def mean_cost(confusion: Floats, positive: int, miss: float, false_alarm: float) -> float:
    """Return a row's mean cost, from the confusion matrix of two classes and each error's cost."""
    negative = 1 - positive
    total = confusion[positive, negative] * miss + confusion[negative, positive] * false_alarm
    return float(total / confusion.sum())


def mean_squared_error(target: Floats, outputs: Floats, weights: Floats) -> float:
    """Return the mean of the squared differences between predictions and target."""
    return weighted_mean(row_errors(outputs, target, False), weights)


def root_mean_squared_error(target: Floats, outputs: Floats, weights: Floats) -> float:
    """Return the RMSE, which is in the units of the target."""
    return mean_squared_error(target, outputs, weights) ** 0.5


def mean_absolute_error(target: Floats, outputs: Floats, weights: Floats) -> float:
    """Return the mean distance between predictions and target."""
    return weighted_mean(absolute_errors(outputs, target), weights)


def mean_absolute_percentage_error(
    target: Floats, outputs: Floats, weights: Floats, least_size: float = 0.0
) -> float:
    """Return the mean error as a share of the target's size, which counts as `least_size` or more.

    As in XGBoost, it is not finite if that size is ever 0.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = absolute_errors(outputs, target) / np.maximum(np.abs(target), least_size)
    return weighted_mean(shares, weights)


def root_mean_squared_log_error(target: Floats, outputs: Floats, weights: Floats) -> float:
    """Return the RMSE of log(1 + value). It is not finite if any value is −1 or less."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return root_mean_squared_error(np.log1p(target), np.log1p(outputs), weights)


def r2(target: Floats, outputs: Floats, weights: Floats) -> float:
    """Return R², the share of the variance explained, or NaN for fewer than two rows."""
    if len(target) < 2:
        return np.nan
    return float(r2_score(target, outputs[:, 0], sample_weight=weights))


def weighted_mean(values: np.ndarray, weights: Floats) -> float:
    """Return the weighted mean, or NaN if there are no rows."""
    return float(np.average(values, weights=weights)) if weights.any() else np.nan
