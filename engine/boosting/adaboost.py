"""AdaBoost's arithmetic: SAMME for classes (Zhu and others), and R2 for numbers (Drucker)."""

from dataclasses import dataclass

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel
from engine.statistics.metrics import absolute_errors, row_errors

_MIN_ROW_WEIGHT = float(np.finfo(np.float64).eps)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class RoundEvaluation:
    """How well one round's tree did, and the weights that follow from that."""

    losses: Floats  # by row, from 0 to 1
    error: float  # their weighted mean
    estimator_weight: float  # 0 if the tree does no better than guessing
    weights: Floats  # the rows' weights for the next round, which add up to 1


def evaluate_round(
    outputs: Floats, target: Floats, weights: Floats, loss: str, rate: float
) -> RoundEvaluation:
    """Score a tree's outputs on the weighted rows, and reweight the rows.

    `loss` is "wrong" for classes. For numbers it is "linear", "square" or "exponential": the
    function that R2 applies to each absolute error, taken as a share of the largest.
    """
    if loss == "wrong":
        losses = row_errors(outputs, target, True)
    else:
        sizes = absolute_errors(outputs, target)
        sizes /= sizes.max() or 1.0
        losses = {"linear": sizes, "square": sizes**2, "exponential": -np.expm1(-sizes)}[loss]
    error = float(weights @ losses / weights.sum())
    other_classes = max(outputs.shape[1] - 1, 1)
    if error <= 0:
        return RoundEvaluation(losses, 0.0, 1.0, weights)
    if error >= other_classes / (other_classes + 1) - 1e-12:
        return RoundEvaluation(losses, error, 0.0, weights)
    estimator_weight = rate * float(np.log((1 - error) / error * other_classes))
    # Shrinking the rows that went well equals raising the others, and cannot overflow.
    changed = weights * np.exp(estimator_weight * (losses - losses.max()))
    next_weights = np.maximum(changed / changed.sum(), _MIN_ROW_WEIGHT)
    return RoundEvaluation(losses, error, estimator_weight, next_weights)


def running_medians(predictions: Floats, estimator_weights: Floats) -> Floats:
    """Replace each round's predictions by the weighted median of the rounds so far.

    `predictions` has the shape (rounds, rows), and is changed in place.
    """
    rounds = len(estimator_weights)
    batch = max(1, _CELLS_AT_ONCE // rounds)
    for start in range(0, predictions.shape[1], batch):
        by_row = predictions[:, start : start + batch].T
        order = np.ascontiguousarray(np.argsort(by_row, axis=1))
        medians = np.empty_like(order)
        _find_medians(order, estimator_weights, np.empty(rounds, np.int64), medians)
        by_row[:] = np.take_along_axis(by_row, medians, axis=1)
    return predictions


@kernel
def _find_medians(order: Ints, weights: Floats, ranks: Ints, medians: Ints) -> None:
    """For each row and number of rounds, write which round's prediction is the median.

    `order` sorts each row's rounds by their predictions. A position moves along that order as
    rounds are added, and the rounds that have not been added yet count as having no weight.
    """
    for row in range(len(order)):
        rounds = order[row]
        for rank in range(len(rounds)):
            ranks[rounds[rank]] = rank
        position = ranks[0]
        below = total = 0.0
        for latest in range(len(rounds)):
            total += weights[latest]
            below += weights[latest] * (ranks[latest] < position)
            half = total * (0.5 - 1e-12)
            while position and below >= half:
                position -= 1
                below -= weights[rounds[position]] * (rounds[position] <= latest)
            while position + 1 < len(rounds):
                weight = weights[rounds[position]] * (rounds[position] <= latest)
                if below + weight >= half:
                    break
                position += 1
                below += weight
            medians[row, latest] = rounds[position]
