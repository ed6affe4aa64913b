"""The scores by which models are compared. They follow scikit-learn's, on weighted rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import metrics

from engine.boosting.eval_metrics import auc
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Problem
from engine.tree.stepwise import log_losses, most_probable_class


@dataclass(frozen=True)
class Scorer:
    name: str
    meaning: str
    sign: int  # 1 if higher is better, and −1 if lower
    score: Callable[[Floats, Floats, Floats], float]  # of the target, the outputs and the weights
    is_share: bool = False

    def on(self, problem: Problem, rows: Ints, outputs: Floats) -> float:
        """NaN where these rows cannot tell."""
        return float(self.score(problem.target[rows], outputs, problem.weights[rows]))


def _accuracy(target: Floats, chances: Floats, weights: Floats) -> float:
    return float(np.average(most_probable_class(chances) == target, weights=weights))


def _balanced_accuracy(target: Floats, chances: Floats, weights: Floats) -> float:
    codes = target.astype(np.int64)
    return _accuracy(target, chances, weights / np.bincount(codes, weights)[codes])


def _log_loss(target: Floats, chances: Floats, weights: Floats) -> float:
    return float(np.average(log_losses(chances, target), weights=weights))


def _of_numbers(metric: Callable[..., float], fewest: int = 1) -> Callable[..., float]:
    def score(target: Floats, outputs: Floats, weights: Floats) -> float:
        is_enough = len(target) >= fewest
        return metric(target, outputs[:, 0], sample_weight=weights) if is_enough else np.nan

    return score


_AUC = Scorer(
    "AUC",
    "How often a row of a class gets a higher chance of it than a row of another.",
    1,
    partial(auc, average="macro"),
)
_MACRO_AUC = replace(
    _AUC,
    name="macro AUC",
    meaning="The plain mean of each class’s AUC against the rest, so a rare class counts in full.",
)
_ACCURACY = Scorer("accuracy", "The share of rows predicted rightly.", 1, _accuracy, True)
_MORE = (
    Scorer("balanced accuracy", "The mean of each class’s accuracy.", 1, _balanced_accuracy, True),
    Scorer("log loss", "How surprised the model is by the true classes.", -1, _log_loss),
)
_OF_NUMBERS = (
    Scorer("RMSE", "Root mean squared error.", -1, _of_numbers(metrics.root_mean_squared_error)),
    Scorer("MAE", "The mean size of the errors.", -1, _of_numbers(metrics.mean_absolute_error)),
    Scorer("R²", "The share of the variance explained.", 1, _of_numbers(metrics.r2_score, 2)),
)


def scorers_for(problem: Problem) -> dict[str, Scorer]:
    """Return them by their names in links, the usual one first.

    Accuracy cannot tell models apart where one of two classes is rare.
    """
    if not problem.classes:
        return {one.name: one for one in _OF_NUMBERS}
    first = {"AUC": _AUC, "accuracy": _ACCURACY}
    if len(problem.classes) > 2:
        first = {"accuracy": _ACCURACY, "AUC": _MACRO_AUC}
    return first | {one.name: one for one in _MORE}
