"""How chances turn into decisions: confusion, costs, gains and calibration, on weighted rows."""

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
    miss: float
    false_alarm: float


def confusion(problem: Problem, rows: Ints, decided: Ints) -> Floats:
    """True classes down, predicted ones across."""
    classes = len(problem.classes)
    cells = problem.target[rows].astype(np.int64) * classes + decided
    counts = np.bincount(cells, problem.weights[rows], classes**2)
    return counts.reshape(classes, classes).astype(np.float64)


@dataclass(frozen=True, eq=False)
class ClassPredictions:
    """Some rows' chances of one class."""

    chances: Floats
    truth: Flags
    weights: Floats

    @classmethod
    def of(cls, problem: Problem, rows: Ints, outputs: Floats, label: int) -> "ClassPredictions":
        return cls(outputs[:, label], problem.target[rows] == label, problem.weights[rows])

    @property
    def rate(self) -> float:
        return float(np.average(self.truth, weights=self.weights))

    def roc(self) -> tuple[Floats, Floats, float]:
        """False and true positive rates, and the area under them."""
        false, true, _ = metrics.roc_curve(self.truth, self.chances, sample_weight=self.weights)
        return false, true, float(metrics.auc(false, true))

    def precision_and_recall(self) -> tuple[Floats, Floats, float]:
        """Recall, precision, and the average precision."""
        given = {"y_true": self.truth, "y_score": self.chances, "sample_weight": self.weights}
        precision, recall, _ = metrics.precision_recall_curve(**given)
        return recall[::-1], precision[::-1], float(metrics.average_precision_score(**given))

    def gains(self, shares: Floats) -> Floats:
        """The part of the class that lies in each top share of the rows. Ties are taken evenly."""
        false, true, _ = self.roc()
        return np.interp(shares, true * self.rate + false * (1 - self.rate), true)

    def calibration(self, bins: int = 10) -> tuple[Floats, Floats, Ints]:
        """In bins of like size: the mean chance, the true share, and the rows."""
        edges = np.percentile(self.chances, np.linspace(0, 1, bins + 1) * 100)
        places = np.unique(np.searchsorted(edges[1:-1], self.chances), return_inverse=True)[1]
        totals = np.bincount(places, self.weights)
        said, true = (
            np.bincount(places, self.weights * v) / totals for v in (self.chances, self.truth)
        )
        return said, true, np.bincount(places)

    def brier(self) -> float:
        return float(np.average((self.chances - self.truth) ** 2, weights=self.weights))


def cost_curve(problem: Problem, rows: Ints, outputs: Floats, costs: ErrorCosts) -> Floats:
    """Of two classes: the mean cost of a row at each of the `THRESHOLDS`."""
    label, found = problem.positive, []
    for chance in THRESHOLDS.tolist():
        decided = (
            most_probable_class(outputs)
            if chance == DEFAULT_THRESHOLD
            else Threshold(label, chance).decide(outputs)
        )
        found.append(mean_cost(confusion(problem, rows, decided), label, costs))
    return np.array(found)


def mean_cost(counts: Floats, label: int, costs: ErrorCosts) -> float:
    total = counts[label, 1 - label] * costs.miss + counts[1 - label, label] * costs.false_alarm
    return float(total / counts.sum())


def cheapest_threshold(curve: Floats, costs: ErrorCosts) -> float:
    """Of thresholds that cost the same, the nearest to the best for chances that are true."""
    ties = THRESHOLDS[curve <= curve.min() * (1 + 1e-9)]
    return float(ties[np.abs(ties - costs.false_alarm / (sum(costs) or 1)).argmin()])
