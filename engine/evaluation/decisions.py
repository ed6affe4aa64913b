"""Turning probabilities into decisions: confusion matrices, costs, gains and calibration.

Rows count by their weights throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from engine.models.base import Threshold
from engine.native.arrays import Flags, Floats, Ints
from engine.problem.problem import Problem
from engine.tree.stepwise import most_probable_class

THRESHOLDS = np.arange(1, 100) / 100
DEFAULT_THRESHOLD = 0.5
LARGEST_COST = 1e12


class ErrorCosts(NamedTuple):
    """Holds the cost of a false negative (`miss`) and of a false positive (`false_alarm`)."""

    miss: float
    false_alarm: float


def confusion(problem: Problem, rows: Ints, decided: Ints) -> Floats:
    """Return the confusion matrix, with true classes as rows and predicted ones as columns."""
    classes = len(problem.classes)
    cells = problem.target[rows].astype(np.int64) * classes + decided
    counts = np.bincount(cells, problem.weights[rows], classes**2)
    return counts.reshape(classes, classes).astype(np.float64)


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
        false, true, _ = metrics.roc_curve(
            self.truth, self.probabilities, sample_weight=self.weights
        )
        return false, true, float(metrics.auc(false, true))

    def precision_and_recall(self) -> tuple[Floats, Floats, float]:
        """Return the recalls, the precisions, and the average precision."""
        given = {"y_true": self.truth, "y_score": self.probabilities, "sample_weight": self.weights}
        precision, recall, _ = metrics.precision_recall_curve(**given)
        return recall[::-1], precision[::-1], float(metrics.average_precision_score(**given))

    def gains(self, shares: Floats) -> Floats:
        """Return the share of the class that lies in each top share of the rows.

        Rows with equal probabilities are taken in proportion.
        """
        false, true, _ = self.roc()
        return np.interp(shares, true * self.rate + false * (1 - self.rate), true)

    def calibration(self, bins: int = 10) -> tuple[Floats, Floats, Ints]:
        """Return the mean probability, the true share and the rows, in bins of about equal size."""
        edges = np.percentile(self.probabilities, np.linspace(0, 1, bins + 1) * 100)
        places = np.unique(np.searchsorted(edges[1:-1], self.probabilities), return_inverse=True)[1]
        totals = np.bincount(places, self.weights)
        predicted, true = (
            np.bincount(places, self.weights * v) / totals for v in (self.probabilities, self.truth)
        )
        return predicted, true, np.bincount(places)

    def brier(self) -> float:
        """Return the Brier score: the mean squared error of the probabilities."""
        return float(np.average((self.probabilities - self.truth) ** 2, weights=self.weights))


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
        found.append(mean_cost(confusion(problem, rows, decided), label, costs))
    return np.array(found)


def mean_cost(counts: Floats, label: int, costs: ErrorCosts) -> float:
    """Return the mean cost of a row, given a confusion matrix and its positive class."""
    total = counts[label, 1 - label] * costs.miss + counts[1 - label, label] * costs.false_alarm
    return float(total / counts.sum())


def cheapest_threshold(curve: Floats, costs: ErrorCosts) -> float:
    """Return the threshold with the lowest cost.

    In a tie, take the one nearest to the best threshold for perfectly calibrated probabilities.
    """
    ties = THRESHOLDS[curve <= curve.min() * (1 + 1e-9)]
    return float(ties[np.abs(ties - costs.false_alarm / (sum(costs) or 1)).argmin()])
