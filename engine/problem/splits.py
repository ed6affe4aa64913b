"""Dividing a problem's rows into a held-out part, a validation part, or folds.

Every division follows the user's choice for the hold-out: at random, by date or by group.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.data import holdout
from engine.errors import InputError
from engine.native.arrays import Flags, Ints
from engine.problem.problem import Problem
from engine.problem.task_spec import TaskSpec


def hold_out(
    split_values: pd.Series | None,
    task_spec: TaskSpec,
    share: float,
    target: NDArray[Any],
    has_classes: bool,
) -> Flags:
    """Mark about this share of the rows as held out. `split_values` are their dates or groups."""
    if task_spec.split == "date":
        return holdout.latest(split_values, share)
    if task_spec.split == "group":
        return holdout.by_group(split_values, share, task_spec.seed)
    return holdout.at_random(target, has_classes, share, task_spec.seed)


def _training_split_values(problem: Problem) -> pd.Series | None:
    values = problem.split_values
    return None if values is None else values.iloc[problem.training_rows]


def with_validation(problem: Problem, share: float) -> Problem:
    """Return the problem with this share of its training rows set aside for validation."""
    rows = problem.training_rows
    target = problem.target[rows]
    has_classes = bool(problem.classes)
    chosen = hold_out(
        _training_split_values(problem), problem.task_spec, share, target, has_classes
    )
    if has_classes:  # a class must be seen in training to be predicted at all
        chosen = chosen & np.isin(target, target[~chosen])
    if not chosen.any():
        raise InputError(
            "The training rows cannot be divided to give a validation part. Raise its share, "
            "change the hold-out on the Data page, or prune another way."
        )
    validation = np.zeros(len(problem.target), bool)
    validation[rows] = chosen
    return replace(problem, validation=validation)


def fold_numbers(problem: Problem, count: int) -> Ints:
    """Return each training row's fold. Groups stay whole, and dates form unbroken periods."""
    values = _training_split_values(problem)
    seed = problem.task_spec.seed
    if values is None:
        folds = holdout.even_folds(problem.target[problem.training_rows], count, seed)
    else:
        is_by_date = problem.task_spec.split == "date"
        folds = holdout.group_folds(values, count, None if is_by_date else seed)
    if folds.min() == folds.max():
        raise InputError(
            f"The training rows share one value of “{problem.task_spec.split_column}”, so they "
            "cannot be cross-validated. Change the hold-out on the Data page."
        )
    return folds


def inner_splits(problem: Problem, cv: float) -> list[tuple[Ints, Ints]]:
    """Divide the training rows into (train, test) pairs, as scikit-learn's `cv` takes them.

    `cv` is a number of folds, or if it is below 1 the share of the rows in a single test part.
    The indices count among the training rows.
    """
    if cv < 1:
        validation = with_validation(problem, cv).validation
        assert validation is not None
        parts = [validation[problem.training_rows]]
    else:
        folds = fold_numbers(problem, int(cv))
        parts = [folds == fold for fold in np.unique(folds)]
    return [(np.flatnonzero(~part), np.flatnonzero(part)) for part in parts]
