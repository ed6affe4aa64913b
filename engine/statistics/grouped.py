"""Summed errors of groups of rows that share one prediction, such as the nodes of a tree.

They are computed from a few sums for each group. Those sums add up from children to their parents,
so the rows are passed over only once, whatever the number of nodes.
"""

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.statistics.metrics import most_probable_class, negative_log


def class_weights(groups: Ints, target: Floats, weights: Floats, shape: tuple[int, ...]) -> Floats:
    """Return the weight of each class in each group, in the `shape` (groups, classes)."""
    count, classes = shape
    cells = groups * classes + target.astype(np.int64)
    return np.bincount(cells, weights, count * classes).reshape(shape).astype(np.float64)


def misclassified(class_weights: Floats, probabilities: Floats) -> Floats:
    """Return the weight of each group's rows that are not in its most probable class."""
    predicted = most_probable_class(probabilities)
    return class_weights.sum(axis=1) - class_weights[np.arange(len(predicted)), predicted]


def summed_log_losses(class_weights: Floats, probabilities: Floats) -> Floats:
    """Return each group's weighted sum of its rows' log losses."""
    return (class_weights * negative_log(probabilities)).sum(axis=1)


def moments(groups: Ints, target: Floats, weights: Floats, count: int) -> Floats:
    """Return each group's weighted sums of 1, the target and its square, as three columns."""
    return np.column_stack([np.bincount(groups, weights * target**n, count) for n in range(3)])


def summed_squared_errors(moments: Floats, predicted: Floats) -> Floats:
    """Return each group's weighted sum of its rows' squared errors.

    It is precise only if the target is centred near zero, and the predictions are shifted alike.
    """
    weight, total, squares = moments.T
    return squares - 2 * predicted * total + weight * predicted**2
