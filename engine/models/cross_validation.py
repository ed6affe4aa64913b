"""Folds, and choosing a price per leaf by them as rpart's cp table does."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from engine import progress
from engine.data.holdout import at_random, even_folds
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import draw_seed
from engine.native.arrays import Floats, Ints, frozen
from engine.tree import timeline
from engine.tree.cost_complexity import AlphaFunction
from engine.tree.routing import assign_leaves
from engine.tree.stepwise import predictions_by_step, row_errors
from engine.tree.structure import Tree


@dataclass(frozen=True)
class CrossValidatedErrors:
    """By step of rising price: the weight misclassified or the squared error, over all folds."""

    errors: Floats
    spreads: Floats  # their standard errors

    @property
    def minimum(self) -> int:
        """The step of the smallest tree with the lowest error."""
        return self._last_within(self.errors.min())

    @property
    def one_standard_error(self) -> int:
        return self._last_within(self.errors.min() + self.spreads[self.minimum])

    def _last_within(self, bar: float) -> int:
        return int(np.flatnonzero(self.errors <= bar + 1e-9 * self.errors.max())[-1])


def cross_validate(
    training: Training,
    folds: Ints,
    grow: Callable[[Training], Tree],
    pricings: list[AlphaFunction],
    alphas: Floats,
) -> list[CrossValidatedErrors]:
    """For each pricing. `folds` numbers each row's fold, and `alphas` are the steps' prices.

    A fold's tree is priced midway (geometrically) through a step, in proportion to its weight.
    """
    middles = np.append(np.sqrt(alphas[:-1] * alphas[1:]), np.inf)
    sums, weight = np.zeros((len(pricings), 2, len(alphas))), training.weights.sum()
    numbers, has_classes = np.unique(folds), training.classes is not None
    for done, fold in enumerate(numbers):
        part, tested = training.only(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        with progress.part(done, len(numbers)):
            tree = grow(part)
        assignments = assign_leaves(tree, frozen(training.features[tested]))
        for pricing, totals in zip(pricings, sums, strict=True):
            steps = timeline.pruning(tree, pricing(tree), middles * (part.weights.sum() / weight))
            for rows, starts, ends, outputs in predictions_by_step(
                tree, tree.value, assignments, steps
            ):
                missed = row_errors(outputs, training.target[tested[rows]], has_classes)
                for power in (1, 2):
                    amounts = training.weights[tested[rows]] * missed**power
                    totals[power - 1] += steps.over_spans(starts, ends, amounts)
    # A weight says how much a row matters, not how sure it is, so the spread goes by the rows.
    scale = (training.weights**2).sum() / weight
    return [
        CrossValidatedErrors(
            np.maximum(errors, 0), np.sqrt(scale * np.maximum(squares - errors**2 / weight, 0))
        )
        for errors, squares in sums
    ]


def fold_numbers(training: Training, cv: Any, random_state: Any) -> Ints:
    """`cv` is a number of folds, each with the target's distribution, or a splitter."""
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= (rows := len(training.target)):
            raise InputError(f"cv must be 2 or more, and no more than n_samples = {rows}.")
        return even_folds(training.target, int(cv), draw_seed(random_state or 0))
    # A splitter counts the rows as they were given, those of no weight too.
    target = training.expand_to_given_rows(training.target, 0)
    groups = (
        None if training.queries is None else training.expand_to_given_rows(training.queries, -1)
    )
    folds, visits = np.zeros((2, len(target)), np.int64)
    try:
        for fold, (_, tested) in enumerate(check_cv(cv).split(target[:, None], target, groups)):
            folds[tested] = fold
            visits[tested] += 1
    except (ValueError, IndexError) as error:
        raise InputError(f"cv does not fit these rows: {error}") from error
    folds = folds if training.places is None else folds[training.places]
    if (visits != 1).any() or not np.ptp(folds):
        raise InputError("cv must make two folds or more, and test each row exactly once.")
    return folds


def validation_split(training: Training, share: float, seed: int) -> tuple[Ints, Ints]:
    """The rows to fit, and about this share of them kept back."""
    kept_back = at_random(training.target, training.classes is not None, share, seed)
    if kept_back.all() or not kept_back.any():
        raise InputError(f"{share:g} of n_samples = {len(kept_back)} cannot be kept back.")
    return np.flatnonzero(~kept_back), np.flatnonzero(kept_back)
