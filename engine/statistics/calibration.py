"""Calibration: whether the predicted probabilities of one class match how often it occurs.

Throughout, `truth` marks the rows of that class, and `probabilities` holds one number for each row.
"""

import numpy as np

from engine.native.arrays import Flags, Floats, Ints


def calibration_curve(
    truth: Flags, probabilities: Floats, weights: Floats, bins: int = 10
) -> tuple[Floats, Floats, Ints]:
    """Return each bin's mean probability, observed share of the class, and number of rows.

    The bins are quantiles of the probabilities. Empty ones are left out.
    """
    edges = np.percentile(probabilities, np.linspace(0, 1, bins + 1) * 100)
    row_bins = np.unique(np.searchsorted(edges[1:-1], probabilities), return_inverse=True)[1]
    totals = np.bincount(row_bins, weights)
    predicted = np.bincount(row_bins, weights * probabilities) / totals
    observed = np.bincount(row_bins, weights * truth) / totals
    return predicted, observed, np.bincount(row_bins)


def brier_score(truth: Flags, probabilities: Floats, weights: Floats) -> float:
    """Return the mean squared difference between the probabilities and the outcomes, 1 or 0."""
    return float(np.average((probabilities - truth) ** 2, weights=weights))
