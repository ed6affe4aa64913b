"""Standard errors and 95% confidence intervals of estimates from weighted rows or from folds.

A weight says how much a row matters, not how many rows it stands for. The uncertainty therefore
follows Kish's effective number of rows.
"""

import numpy as np
from scipy import special

from engine.native.arrays import Floats

_UPPER_TAIL = 0.975


def effective_rows(weights: Floats) -> float:
    """Return the number of equally weighted rows that would give a mean as precise."""
    return weights.sum() ** 2 / (weights**2).sum()


def wilson_interval(outcomes: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the share of the outcomes that are 1 and not 0, and the ends of its interval."""
    share, variance = _mean_and_variance(outcomes, weights)
    shrinkage = special.ndtri(_UPPER_TAIL) ** 2 / effective_rows(weights)
    middle = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * variance + shrinkage**2 / 4) / (1 + shrinkage)
    return share, float(middle - half_width), float(middle + half_width)


def student_interval(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the mean and the ends of its t interval, which are NaN for about one row."""
    mean, variance = _mean_and_variance(values, weights)
    if not (freedom := effective_rows(weights) - 1) > 0.5:
        return mean, np.nan, np.nan
    half_width = float(special.stdtrit(freedom, _UPPER_TAIL) * np.sqrt(variance / freedom))
    return mean, mean - half_width, mean + half_width


def standard_error_of_sums(sums: Floats, sums_of_squares: Floats, weights: Floats) -> Floats:
    """Return the standard errors of weighted sums over some rows, given those of the squares."""
    weight = weights.sum()
    scale = (weights**2).sum() / weight
    return np.sqrt(scale * np.maximum(sums_of_squares - sums**2 / weight, 0))


def least_significant_difference(deviation: float, folds: int) -> float:
    """Return the smallest mean difference over folds that a paired t test finds significant.

    `deviation` is the standard deviation of the folds' differences. The standard error has Nadeau
    and Bengio's correction, because folds share training rows.
    """
    standard_error = deviation * np.sqrt(1 / folds + 1 / (folds - 1))
    return float(special.stdtrit(folds - 1, _UPPER_TAIL) * standard_error)


def _mean_and_variance(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.average((values - mean) ** 2, weights=weights))
