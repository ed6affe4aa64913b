"""Estimating a class's share or a mean among some rows, with a 95% confidence interval."""

from dataclasses import dataclass

import numpy as np

from engine.problem.problem import Problem
from engine.statistics.uncertainty import student_interval, wilson_interval
from engine.tree.routing import NodeRows


@dataclass(frozen=True)
class Rate:
    """Holds a share or a mean and its interval. They are NaN if there are too few rows."""

    rows: float
    weight: float  # of the rows
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, problem: Problem, node_rows: NodeRows, label: int) -> "Rate":
        """Estimate the share of class `label`, or the mean of a numeric target, among these rows.

        A share gets Wilson's interval and a mean gets Student's, both on the effective number of
        rows that the weights give.
        """
        rows, shares = node_rows
        if not len(rows):
            return cls(0.0, 0.0, np.nan, np.nan, np.nan)
        weights = problem.weights[rows] * shares
        target = problem.target[rows]
        size = float(shares.sum()), float(weights.sum())
        if problem.classes:
            return cls(*size, *wilson_interval((target == label) * 1.0, weights))
        return cls(*size, *student_interval(target, weights))

    @property
    def total(self) -> float:
        """The weight of the rows that are in the class, or the weighted sum of the target."""
        return self.weight * self.value if self.weight else 0.0

    def differs_from(self, other: "Rate") -> bool:
        """Tell whether Newcombe's interval for the difference of the two rates excludes 0."""
        low, high = sorted((self, other), key=lambda rate: rate.value)
        half_width = np.hypot(high.value - high.low, low.high - low.value)
        return bool(high.value - low.value > half_width + 1e-12 * abs(high.value))
