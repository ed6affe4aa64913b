"""A class's share or a mean among some rows, with its 95% interval."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.problem.problem import Problem
from engine.tree.routing import NodeRows

_UPPER_TAIL = 0.975


@dataclass(frozen=True)
class Rate:
    """NaN where there are too few rows."""

    rows: float
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, problem: Problem, portion: NodeRows, label: int) -> "Rate":
        """Wilson's interval for a share, Student's for a mean, on the effective number of rows."""
        rows, shares = portion
        if not len(rows):
            return cls(0.0, np.nan, np.nan, np.nan)
        weights, target = problem.weights[rows] * shares, problem.target[rows]
        size = weights.sum() ** 2 / (weights**2).sum()
        values = (target == label) * 1.0 if problem.classes else target
        middle = mean = float(np.average(values, weights=weights))
        variance, reach = np.average((values - mean) ** 2, weights=weights), np.nan
        if problem.classes:
            pull = special.ndtri(_UPPER_TAIL) ** 2 / size
            middle = (mean + pull / 2) / (1 + pull)
            reach = np.sqrt(pull * variance + pull**2 / 4) / (1 + pull)
        elif size > 1.5:
            reach = special.stdtrit(size - 1, _UPPER_TAIL) * np.sqrt(variance / (size - 1))
        return cls(float(shares.sum()), mean, float(middle - reach), float(middle + reach))

    def differs_from(self, other: "Rate") -> bool:
        """Newcombe's interval for the difference, made from the two intervals, leaves out 0."""
        low, high = sorted((self, other), key=lambda rate: rate.value)
        reach = np.hypot(high.value - high.low, low.high - low.value)
        return bool(high.value - low.value > reach + 1e-12 * abs(high.value))
