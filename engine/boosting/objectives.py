"""Where each round's gradients and hessians come from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.boosting.losses import Derivatives, Loss, differentiate
from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Floats

# Given scores and a count of threads, it fills the pairs and returns the largest size of each.
Objective = Callable[[Floats, Floats, int], Floats]
# The same without weights, threads or sizes.
Unweighted = Callable[[Floats, Floats], None]


def built_in(loss: Loss, training: Training) -> Objective:
    def fill(scores: Floats, pairs: Floats, threads: int) -> Floats:
        rows = Derivatives(training.target, training.weights, scores, pairs, np.zeros((threads, 2)))
        differentiate(loss, rows, threads)
        return rows.largest.max(axis=0)

    return fill


def weighted(unweighted: Unweighted, training: Training) -> Objective:
    def fill(scores: Floats, pairs: Floats, threads: int) -> Floats:
        unweighted(scores, pairs)
        pairs *= training.weights[:, None]
        return np.array([np.abs(pairs[..., 0]).max(), pairs[..., 1].max()])

    return fill


def custom(function: Callable[..., Any], training: Training) -> Unweighted:
    """From `function(y_true, raw_scores) -> (gradients, hessians)`."""

    def fill(scores: Floats, pairs: Floats) -> None:
        shown = (scores[0] if len(scores) == 1 else scores.T).copy()
        given = function(training.target.copy(), shown)
        try:
            for part, values in zip((0, 1), given, strict=True):
                pairs[..., part] = np.reshape(values, scores.T.shape).T
        except (TypeError, ValueError) as error:
            raise InputError(
                f"objective must return gradients and hessians, each of shape {shown.shape}."
            ) from error
        if not (np.isfinite(pairs).all() and pairs[..., 1].min() >= 0 and pairs[..., 1].any()):
            raise InputError(
                "objective must return finite values, with hessians that are not negative or all 0."
            )

    return fill
