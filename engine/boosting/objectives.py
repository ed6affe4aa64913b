"""Objectives, which turn the current scores into each round's gradients and hessians."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from engine.boosting.losses import Loss
from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Floats

# Takes the scores, an array of shape (outputs, rows, 2) and a number of threads. It fills the array
# with weighted gradients and hessians, and returns the largest size of each.
Objective = Callable[[Floats, Floats, int], Floats]
# Takes the scores and that array, and fills it without regard to the rows' weights.
UnweightedObjective = Callable[[Floats, Floats], None]


def built_in(loss: Loss, training: Training) -> Objective:
    """Return the objective of a loss that has a kernel."""
    return partial(loss.differentiate, training.target, training.weights)


def weighted(unweighted: UnweightedObjective, training: Training) -> Objective:
    """Return an objective that multiplies each row's derivatives by its weight."""

    def fill(scores: Floats, pairs: Floats, threads: int) -> Floats:
        unweighted(scores, pairs)
        pairs *= training.weights[:, None]
        return np.array([np.abs(pairs[..., 0]).max(), pairs[..., 1].max()])

    return fill


def custom(function: Callable[..., Any], training: Training) -> UnweightedObjective:
    """Wrap a user's `function(y_true, raw_scores) -> (gradients, hessians)`, and check it."""

    def fill(scores: Floats, pairs: Floats) -> None:
        raw_scores = (scores[0] if len(scores) == 1 else scores.T).copy()
        result = function(training.target.copy(), raw_scores)
        try:
            for part, values in zip((0, 1), result, strict=True):
                pairs[..., part] = np.reshape(values, scores.T.shape).T
        except (TypeError, ValueError) as error:
            raise InputError(
                f"objective must return gradients and hessians, each of shape {raw_scores.shape}."
            ) from error
        if not (np.isfinite(pairs).all() and pairs[..., 1].min() >= 0 and pairs[..., 1].any()):
            raise InputError(
                "objective must return finite values, with hessians that are not negative or all 0."
            )

    return fill
