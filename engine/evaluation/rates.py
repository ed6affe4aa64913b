"""Estimating a class's share or a mean among some rows, with a 95% confidence interval."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.problem.problem import Problem
from engine.tree.routing import NodeRows

_UPPER_TAIL = 0.975


@dataclass(frozen=True)
class Rate:
    """Holds a share or a mean and its interval. They are NaN if there are too few rows."""

    rows: float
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
            return cls(0.0, np.nan, np.nan, np.nan)
        weights = problem.weights[rows] * shares
        target = problem.target[rows]
        effective_rows = weights.sum() ** 2 / (weights**2).sum()
        values = (target == label) * 1.0 if problem.classes else target
        middle = mean = float(np.average(values, weights=weights))
        variance = np.average((values - mean) ** 2, weights=weights)
        half_width = np.nan
        if problem.classes:
            shrinkage = special.ndtri(_UPPER_TAIL) ** 2 / effective_rows
            middle = (mean + shrinkage / 2) / (1 + shrinkage)
            half_width = np.sqrt(shrinkage * variance + shrinkage**2 / 4) / (1 + shrinkage)
        elif effective_rows > 1.5:
            half_width = special.stdtrit(effective_rows - 1, _UPPER_TAIL) * np.sqrt(
                variance / (effective_rows - 1)
            )
        return cls(
            float(shares.sum()), mean, float(middle - half_width), float(middle + half_width)
        )

    def differs_from(self, other: "Rate") -> bool:
        """Tell whether Newcombe's interval for the difference of the two rates excludes 0."""
        low, high = sorted((self, other), key=lambda rate: rate.value)
        half_width = np.hypot(high.value - high.low, low.high - low.value)
        return bool(high.value - low.value > half_width + 1e-12 * abs(high.value))
