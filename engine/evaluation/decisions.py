"""Turning probabilities into decisions: confusion matrices, costs, gains and calibration.

Rows count by their weights throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.models.threshold import Threshold
from engine.native.arrays import Flags, Floats, Ints
from engine.problem.problem import Problem
from engine.statistics import calibration, curves
from engine.statistics.metrics import confusion_matrix, mean_cost, most_probable_class

# The thresholds on offer are finer at both ends, where very unequal costs put the cheapest. At 0,
# every row is predicted to be positive.
_TAIL = np.array([0.00001, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.007])
THRESHOLDS = np.concatenate([[0], _TAIL, np.arange(1, 100) / 100, np.round(1 - _TAIL[::-1], 5)])
DEFAULT_THRESHOLD = 0.5
LARGEST_COST = 1e12


class ErrorCosts(NamedTuple):
    """Holds the cost of a false negative (`miss`) and of a false positive (`false_alarm`)."""

    miss: float
    false_alarm: float


def confusion(problem: Problem, rows: Ints, decided: Ints) -> Floats:
    """Return the confusion matrix, with true classes as rows and predicted ones as columns."""
    target, weights = problem.target[rows], problem.weights[rows]
    return confusion_matrix(target, decided, weights, len(problem.classes))


@dataclass(frozen=True, eq=False)
class ClassPredictions:
    """Holds some rows' predicted probabilities of one class, and which rows are in it."""

    probabilities: Floats
    truth: Flags
    weights: Floats

    @classmethod
    def of(cls, problem: Problem, rows: Ints, outputs: Floats, label: int) -> "ClassPredictions":
        return cls(outputs[:, label], problem.target[rows] == label, problem.weights[rows])

    @property
    def rate(self) -> float:
        """The share of the rows that are in the class."""
        return float(np.average(self.truth, weights=self.weights))

    def roc(self) -> tuple[Floats, Floats, float]:
        """Return the false and the true positive rates, and the area under their curve."""
        return curves.roc_curve(self.truth, self.probabilities, self.weights)

    def precision_and_recall(self) -> tuple[Floats, Floats, float]:
        """Return the recalls, the precisions, and the average precision."""
        return curves.precision_recall_curve(self.truth, self.probabilities, self.weights)

    def gains(self, shares: Floats) -> Floats:
        """Return the share of the class that lies in each top share of the rows.

        Rows with equal probabilities are taken in proportion.
        """
        return curves.cumulative_gains(self.truth, self.probabilities, self.weights, shares)

    def calibration(self, bins: int = 10) -> tuple[Floats, Floats, Ints]:
        """Return the mean probability, the true share and the rows, in bins of about equal size."""
        return calibration.calibration_curve(self.truth, self.probabilities, self.weights, bins)

    def brier(self) -> float:
        """Return the Brier score: the mean squared error of the probabilities."""
        return calibration.brier_score(self.truth, self.probabilities, self.weights)


def cost_curve(problem: Problem, rows: Ints, outputs: Floats, costs: ErrorCosts) -> Floats:
    """Return the mean cost of a row at each of the `THRESHOLDS`, for two classes."""
    label = problem.positive
    found = []
    for threshold in THRESHOLDS.tolist():
        decided = (
            most_probable_class(outputs)
            if threshold == DEFAULT_THRESHOLD
            else Threshold(label, threshold).decide(outputs)
        )
        found.append(mean_cost(confusion(problem, rows, decided), label, *costs))
    return np.array(found)


def cheapest_threshold(curve: Floats, costs: ErrorCosts) -> float:
    """Return the threshold with the lowest cost.

    In a tie, take the one nearest to the best threshold for perfectly calibrated probabilities.
    """
    ties = THRESHOLDS[curve <= curve.min() * (1 + 1e-9)]
    return float(ties[np.abs(ties - costs.false_alarm / (sum(costs) or 1)).argmin()])
