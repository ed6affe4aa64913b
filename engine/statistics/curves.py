"""Curves that show how well the probabilities of one class rank the rows.

Throughout, `truth` marks the rows of that class, and `probabilities` holds one number for each row.
"""

import numpy as np
from sklearn import metrics

from engine.native.arrays import Flags, Floats


def roc_curve(truth: Flags, probabilities: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """Return the false positive rates, the true positive rates, and the area under the curve."""
    false_rates, true_rates, _ = metrics.roc_curve(truth, probabilities, sample_weight=weights)
    return false_rates, true_rates, float(metrics.auc(false_rates, true_rates))


def precision_recall_curve(
    truth: Flags, probabilities: Floats, weights: Floats
) -> tuple[Floats, Floats, float]:
    """Return the recall in rising order, the precision, and the average precision."""
    given = {"y_true": truth, "y_score": probabilities, "sample_weight": weights}
    precision, recall, _ = metrics.precision_recall_curve(**given)
    return recall[::-1], precision[::-1], float(metrics.average_precision_score(**given))


def cumulative_gains(
    truth: Flags, probabilities: Floats, weights: Floats, shares: Floats
) -> Floats:
    """Return the part of the class that lies in each top share of the rows.

    Rows of equal probability are taken evenly.
    """
    false_rates, true_rates, _ = roc_curve(truth, probabilities, weights)
    rate = float(np.average(truth, weights=weights))
    return np.interp(shares, true_rates * rate + false_rates * (1 - rate), true_rates)
