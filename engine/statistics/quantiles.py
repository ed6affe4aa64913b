"""Quantiles of weighted values. The libraries differ in what they take between two values."""

from collections.abc import Callable

import numpy as np

from engine.native.arrays import Floats, Ints

# Takes values, their weights or None if all weigh the same, and a share from 0 to 1.
QuantileRule = Callable[[Floats, Floats | None, float], float]

# A sum of weights that is within this share of the wanted one counts as equal to it.
WEIGHT_TOLERANCE = 1e-10


def weighted_quantiles(
    values: Floats, weights: Floats, share: float, groups: Ints | None = None
) -> Floats:
    """Return each group's lowest value that has this share of its weight at or below it."""
    groups = np.zeros(len(values), np.int64) if groups is None else groups
    order = np.lexsort((values, groups))
    totals = np.bincount(groups, weights)
    # Each group's weights are scaled to add up to 1, so that a light group loses no precision.
    cumulative = np.cumsum((weights / totals[groups])[order])
    positions = np.searchsorted(cumulative, np.cumsum(totals > 0) - 1 + max(share - 1e-9, 1e-9))
    return values[order[np.minimum(positions, len(order) - 1)]]


def averaged_quantile(values: Floats, weights: Floats, share: float) -> float:
    """Return the middle of the values that have the least pinball loss, as a tree's leaf does."""
    ordered, cumulative = _sorted(values, weights)
    wanted = (share + np.array([-WEIGHT_TOLERANCE, WEIGHT_TOLERANCE])) * cumulative[-1]
    return float(ordered[np.minimum(cumulative.searchsorted(wanted), len(values) - 1)].mean())


def xgboost_quantile(values: Floats, weights: Floats | None, share: float) -> float:
    """Return the quantile as XGBoost defines it. It interpolates only between unweighted values."""
    if weights is None:
        return _at_position(values, share * (len(values) + 1) - 1)
    return float(weighted_quantiles(values, weights, share)[0])


def lightgbm_quantile(values: Floats, weights: Floats | None, share: float) -> float:
    """Return the quantile as LightGBM defines it. It interpolates only over weights from 1."""
    if weights is None:
        return _at_position(values, share * (len(values) - 1))
    ordered, cumulative = _sorted(values, weights)
    wanted = share * cumulative[-1]
    at = min(int(cumulative.searchsorted(wanted, "right")), len(values) - 1)
    if at in (0, len(values) - 1):
        return float(ordered[at])
    if cumulative[at] - cumulative[at - 1] < 1:
        return float(ordered[at - 1])
    return float(np.interp(wanted, cumulative[at - 1 : at + 1], ordered[at - 1 : at + 1]))


def _sorted(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the values in rising order, and the weight up to and including each."""
    order = np.argsort(values, kind="stable")
    return values[order], np.cumsum(weights[order])


def _at_position(values: Floats, position: float) -> float:
    """Interpolate at a fractional position among the sorted values, without sorting them all."""
    position = min(max(position, 0), len(values) - 1)
    below = int(position)
    parted = np.partition(values, below)
    above = parted[below + 1 :].min() if position > below else parted[below]
    return float(parted[below] + (position - below) * (above - parted[below]))
