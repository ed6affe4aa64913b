"""The constant prediction that any useful model has to beat."""

import numpy as np

from engine.problem.problem import Problem
from engine.statistics.metrics import mean_error


def baseline(problem: Problem) -> tuple[float, float]:
    """Return the best constant prediction, and its error on the held-out rows.

    For classes these are the commonest class's index and the share misclassified. For a numeric
    target they are the mean and the root mean squared error.
    """
    target = problem.target
    training_weights = problem.weights * ~problem.held_out
    held_out_weights = problem.weights * problem.held_out
    if problem.classes:
        guess = float(np.bincount(target.astype(np.int64), training_weights).argmax())
    else:
        guess = float(np.average(target, weights=training_weights))
    return guess, mean_error(guess, target, held_out_weights, bool(problem.classes))
