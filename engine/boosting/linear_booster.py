"""XGBoost's linear booster (`gblinear`): each round is one pass of coordinate descent."""

from typing import Any

import numpy as np

from engine.boosting.learners import BoostingRound
from engine.boosting.linear_update import LinearUpdate, linear_terms
from engine.data.training import Training
from engine.grow.histogram.gain import soft_threshold
from engine.native.arrays import Floats, frozen
from engine.native.jit import kernel

# XGBoost leaves a coefficient alone when its rows have less hessian than this.
_MIN_HESSIAN = 1e-5


class LinearLearner:
    """Takes a Newton step on the constant, and then on each term, each shrunk by the rate."""

    def __init__(
        self, training: Training, rate: float, l1: float, l2: float, slopes: Floats | float
    ) -> None:
        """`slopes` are the sum of the rounds so far. The penalties are per unit of weight."""
        self._level_counts = training.schema.level_counts
        self._terms = linear_terms(training.features, self._level_counts).tocsc()
        self._rate = rate
        total_weight = training.weights.sum()
        self._penalties = l1 * total_weight, l2 * total_weight
        outputs = 1 if training.outputs == 2 else training.outputs
        self._slopes = np.zeros((outputs, self._terms.shape[1])) + slopes

    def fit(self, current: BoostingRound, scores: Floats) -> tuple[LinearUpdate, ...]:
        """Return an update for each output, and add its steps to `scores`."""
        terms, updates = self._terms, []
        matrix = frozen(terms.indptr), frozen(terms.indices), frozen(terms.data)
        for pairs, output_scores, slopes in zip(current.pairs, scores, self._slopes, strict=True):
            constant = -self._rate * pairs[:, 0].sum() / pairs[:, 1].sum()
            pairs[:, 0] += constant * pairs[:, 1]
            changes = np.zeros(len(slopes))
            _coordinate_descent(matrix, pairs, slopes, self._rate, *self._penalties, changes)
            slopes += changes
            output_scores += constant + terms @ changes
            updates.append(LinearUpdate(constant, changes, self._level_counts))
        return tuple(updates)


@kernel
def _coordinate_descent(
    matrix: tuple[Any, Any, Floats],
    pairs: Floats,
    slopes: Floats,
    rate: float,
    l1: float,
    l2: float,
    changes: Floats,
) -> None:
    """Fill `changes` term by term, updating the gradients after each. `matrix` is in CSC form."""
    starts, rows, values = matrix
    for term in range(len(slopes)):
        gradient = hessian = 0.0
        for entry in range(starts[term], starts[term + 1]):
            gradient += pairs[rows[entry], 0] * values[entry]
            hessian += pairs[rows[entry], 1] * values[entry] ** 2
        if hessian < _MIN_HESSIAN:
            continue
        best = soft_threshold(slopes[term] * hessian - gradient, l1) / (hessian + l2)
        changes[term] = rate * (best - slopes[term])
        for entry in range(starts[term], starts[term + 1]):
            pairs[rows[entry], 0] += pairs[rows[entry], 1] * values[entry] * changes[term]
