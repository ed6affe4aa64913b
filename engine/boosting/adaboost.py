"""AdaBoost's arithmetic: SAMME for classes (Zhu and others), and R2 for numbers (Drucker)."""

from dataclasses import dataclass

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel
from engine.tree.stepwise import row_errors

_LIGHTEST = float(np.finfo(np.float64).eps)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class RoundEvaluation:
    """Of one round's tree."""

    losses: Floats  # by row, from 0 to 1
    error: float  # their weighted mean
    estimator_weight: float  # 0 if the tree does no better than chance
    weights: Floats  # for the next round, adding up to 1


def evaluate_round(
    outputs: Floats, target: Floats, weights: Floats, loss: str, rate: float
) -> RoundEvaluation:
    """`loss` is "wrong" for classes, or how R2 shapes each miss as a share of the largest."""
    if loss == "wrong":
        losses = row_errors(outputs, target, True)
    else:
        sizes = np.abs(outputs[:, 0] - target)
        sizes /= sizes.max() or 1.0
        losses = {"linear": sizes, "square": sizes**2, "exponential": -np.expm1(-sizes)}[loss]
    error, wrong_answers = float(weights @ losses / weights.sum()), max(outputs.shape[1] - 1, 1)
    if error <= 0:
        return RoundEvaluation(losses, 0.0, 1.0, weights)
    if error >= wrong_answers / (wrong_answers + 1) - 1e-12:
        return RoundEvaluation(losses, error, 0.0, weights)
    estimator_weight = rate * float(np.log((1 - error) / error * wrong_answers))
    # The rows that went well are shrunk, which comes to the same and cannot overflow.
    changed = weights * np.exp(estimator_weight * (losses - losses.max()))
    return RoundEvaluation(
        losses, error, estimator_weight, np.maximum(changed / changed.sum(), _LIGHTEST)
    )


def running_medians(guesses: Floats, says: Floats) -> Floats:
    """Replace each round's guesses, of shape (rounds, rows), by the weighted median so far."""
    batch = max(1, _CELLS_AT_ONCE // len(says))
    for start in range(0, guesses.shape[1], batch):
        by_row = guesses[:, start : start + batch].T
        order = np.ascontiguousarray(np.argsort(by_row, axis=1))
        chosen = np.empty_like(order)
        _follow_medians(order, says, np.empty(len(says), np.int64), chosen)
        by_row[:] = np.take_along_axis(by_row, chosen, axis=1)
    return guesses


@kernel
def _follow_medians(order: Ints, says: Floats, ranks: Ints, chosen: Ints) -> None:
    """A pointer walks the sorted guesses, of which only the rounds so far have any weight."""
    for row in range(len(order)):
        rounds = order[row]
        for rank in range(len(rounds)):
            ranks[rounds[rank]] = rank
        place, below, total = ranks[0], 0.0, 0.0
        for latest in range(len(rounds)):
            total += says[latest]
            below += says[latest] * (ranks[latest] < place)
            half = total * (0.5 - 1e-12)
            while place and below >= half:
                place -= 1
                below -= says[rounds[place]] * (rounds[place] <= latest)
            while place + 1 < len(rounds):
                own = says[rounds[place]] * (rounds[place] <= latest)
                if below + own >= half:
                    break
                place, below = place + 1, below + own
            chosen[row, latest] = rounds[place]
