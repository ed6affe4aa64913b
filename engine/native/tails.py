"""Upper tails of the chi-square and F distributions, as natural logarithms, for use in kernels.

Kernels cannot call SciPy and still be cached. Logarithms also keep p-values apart that a large
table drives below the smallest float.
"""

import math

import numpy as np

from engine.native.jit import helper

_TINY = 1e-300


@helper
def log_chi_square_tail(statistic: float, freedom: int) -> float:
    """Return the log p-value of a chi-square statistic.

    For a whole number of degrees of freedom the tail is a finite sum.
    """
    half = statistic / 2
    if freedom < 1 or half <= 0:
        return 0.0
    total = -np.inf
    power = freedom % 2 / 2
    if power and half < 600:
        total = math.log(math.erfc(math.sqrt(half)))
    elif power:  # erfc's asymptotic series
        total = -half - math.log(math.pi * half) / 2 + math.log1p((1.5 / half - 1) / (2 * half))
    term = power * math.log(half) - half - math.lgamma(power + 1)
    for step in range(1, freedom // 2 + 1):
        total = np.logaddexp(total, term)
        term += math.log(half / (power + step))
    return min(total, 0.0)


@helper
def log_f_tail(
    between: float, within: float, between_freedom: float, within_freedom: float
) -> float:
    """Return the log p-value of an F test, from the sums of squares between and within groups."""
    if between <= 0 or between_freedom <= 0 or within_freedom <= 0:
        return 0.0
    a, b = within_freedom / 2, between_freedom / 2
    x, rest = max(within / (within + between), _TINY), between / (within + between)
    if x < (a + 1) / (a + b + 2):
        return _log_beta_fraction(a, b, x, rest)
    return math.log1p(-math.exp(_log_beta_fraction(b, a, rest, x)))


@helper
def _log_beta_fraction(a: float, b: float, x: float, rest: float) -> float:
    """Return the log of the regularised incomplete beta function at `x`.

    `rest` is 1 − x, computed without cancellation. The continued fraction is evaluated by Lentz's
    method.
    """
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 20_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        lower, upper = 1 / ((1 + term * lower) or _TINY), (1 + term / upper) or _TINY
        fraction *= upper * lower
        if step % 2 and abs(upper * lower - 1) < 1e-15:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return a * math.log(x) + b * math.log(rest) - log_beta - math.log(a * fraction)
