"""Assigns rows to folds, and cross-validates the complexity penalty as rpart's cp table does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from engine import progress
from engine.data.holdout import at_random, even_folds
from engine.data.training import Training
from engine.errors import InputError
from engine.models.settings import draw_seed
from engine.native.arrays import Floats, Ints, frozen
from engine.statistics.uncertainty import standard_error_of_sums
from engine.tree import timeline
from engine.tree.cost_complexity import AlphaFunction
from engine.tree.routing import LeafAssignments, assign_leaves
from engine.tree.stepwise import predictions_by_step
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class CrossValidatedErrors:
    """The errors over all folds, at each step of a rising complexity penalty."""

    errors: Floats  # such as the weight misclassified, or the squared error
    spreads: Floats  # their standard errors

    @property
    def minimum(self) -> int:
        """The step of the smallest tree with the lowest error."""
        return self._last_within(self.errors.min())

    @property
    def one_standard_error(self) -> int:
        """The step of the smallest tree within one standard error of the lowest error."""
        return self._last_within(self.errors.min() + self.spreads[self.minimum])

    def _last_within(self, limit: float) -> int:
        return int(np.flatnonzero(self.errors <= limit + 1e-9 * self.errors.max())[-1])


class FoldTree(NamedTuple):
    """The tree that was grown without one fold, and where that fold's rows end up in it."""

    tree: Tree
    tested: Ints  # the fold's rows, among the training rows
    assignments: LeafAssignments  # of those rows, numbered within the fold
    timelines: list[Timeline]  # one for each method of pruning


def fold_trees(
    training: Training,
    folds: Ints,
    grow: Callable[[Training], Tree],
    alpha_functions: list[AlphaFunction],
    alphas: Floats,
) -> Iterator[FoldTree]:
    """Grow a tree for each fold, and prune it step by step with each method.

    `folds` holds each row's fold, and `alphas` the penalty at which each step begins. A fold's tree
    is pruned at the geometric middle of a step, scaled by the fold's share of the weight.
    """
    middles = np.append(np.sqrt(alphas[:-1] * alphas[1:]), np.inf)
    numbers = np.unique(folds)
    for done, fold in enumerate(numbers):
        part, tested = training.only(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        with progress.part(done, len(numbers)):
            tree = grow(part)
        scaled = middles * (part.weights.sum() / training.weights.sum())
        timelines = [
            timeline.pruning(tree, alphas_of(tree), scaled) for alphas_of in alpha_functions
        ]
        yield FoldTree(
            tree, tested, assign_leaves(tree, frozen(training.features[tested])), timelines
        )


def summed_errors(
    training: Training, trees: Iterable[FoldTree], row_errors: Callable[[Floats, Floats], Floats]
) -> list[CrossValidatedErrors]:
    """Add up the errors of the folds' trees at each step, for each method of pruning.

    `row_errors` takes some rows' outputs and their target.
    """

    def sums_of(fold: FoldTree, steps: Timeline) -> Floats:
        """Return the sums of the errors, and of their squares."""
        sums = np.zeros((2, steps.last + 1))
        spans = predictions_by_step(fold.tree, fold.tree.value, fold.assignments, steps)
        for rows, starts, ends, outputs in spans:
            errors = row_errors(outputs, training.target[fold.tested[rows]])
            for power in (1, 2):
                amounts = training.weights[fold.tested[rows]] * errors**power
                sums[power - 1] += steps.over_spans(starts, ends, amounts)
        return sums

    by_fold = [[sums_of(fold, steps) for steps in fold.timelines] for fold in trees]
    return [
        CrossValidatedErrors(
            np.maximum(errors, 0), standard_error_of_sums(errors, squares, training.weights)
        )
        for errors, squares in np.sum(by_fold, axis=0)
    ]


def fold_numbers(training: Training, cv: Any, random_state: Any) -> Ints:
    """Return each row's fold. `cv` is a number of stratified folds, or a scikit-learn splitter."""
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
    """Return the rows to fit, and about this share of the rows to validate on."""
    is_validation = at_random(training.target, training.classes is not None, share, seed)
    if is_validation.all() or not is_validation.any():
        raise InputError(f"{share:g} of n_samples = {len(is_validation)} cannot be kept back.")
    return np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
