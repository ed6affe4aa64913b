"""Building a `Problem` from a table and a `TaskSpec`, or saying why that cannot be done."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.data.cells.text import label_of
from engine.data.table import Table
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.problem.numeric_target import measure_for, weighted_target
from engine.problem.problem import Problem
from engine.problem.splits import hold_out
from engine.problem.task_spec import TaskSpec, guess_positive, guess_task
from engine.statistics.measures import ERROR_RATE

MIN_ROWS = 8
MAX_CLASSES = 100

# Once a class has more than this share of the rows, the other classes count as rare.
_MAX_SHARE_FOR_ACCURACY = 2 / 3


def build_problem(table: Table, task_spec: TaskSpec) -> Problem:
    """Select the table's usable rows and inputs, read its target, and hold some rows out."""
    name = task_spec.target
    frame, excluded_rows = usable_rows(table.frame, task_spec)
    _check_enough_rows(len(frame), excluded_rows)
    values = frame[name]
    _check_target(table, task_spec, values)
    columns = [column for column in table.kinds if task_spec.uses(table, column)]
    if not columns:
        raise InputError(
            f"There is no column to predict “{name}” from. On the Data page, check the separator "
            "and which columns are used."
        )

    has_classes = (
        values.dtype.kind not in "fiu" or (task_spec.task or guess_task(values)) == "classes"
    )
    values, weights = weighted_target(frame, task_spec, "the sample" if table.sampled_from else "")
    labels = class_labels(values) if has_classes else values.to_numpy(np.float64)
    target = pd.factorize(labels, sort=True)[0] if has_classes else labels
    split_values = None if task_spec.split == "random" else frame[task_spec.split_column]
    held_out = hold_out(split_values, task_spec, task_spec.held_out_share, target, has_classes)
    if has_classes and not (is_known := np.isin(target, target[~held_out])).all():
        excluded_rows["of a class that training never sees"] = int((~is_known).sum())
        frame, labels = frame[is_known], labels[is_known]
        held_out, weights = held_out[is_known], weights[is_known]
    if not held_out.any() or len(np.unique(labels[~held_out])) < (2 if has_classes else 1):
        raise InputError(
            f"The rows cannot be divided so that both parts have values of “{name}” to compare. "
            "Add rows, pick another target, or change the hold-out on the Data page."
        )

    classes: tuple[str, ...] = ()
    positive = 0
    if has_classes:  # numbered again, since a class may just have been excluded
        target, distinct = pd.factorize(labels, sort=True)
        classes = tuple(map(label_of, distinct))
    if len(classes) == 2:
        guess = guess_positive(classes, np.bincount(target))
        positive = classes.index(task_spec.positive) if task_spec.positive in classes else guess
    measure = ERROR_RATE if has_classes else measure_for(task_spec, labels)
    measure.check_target(target[~held_out])
    return Problem(
        task_spec=task_spec,
        inputs=frame[columns],
        labels=labels,
        target=np.asarray(target, np.float64),
        classes=classes,
        positive=positive,
        weights=weights,
        held_out=held_out,
        excluded_rows=excluded_rows,
        split_values=None if split_values is None else frame[split_values.name],
        sampled_from=table.sampled_from,
        is_scored_by_auc=has_classes and has_rare_class(target, weights * ~held_out),
        numeric_measure=measure,
    )


def has_rare_class(codes: NDArray[Any], weights: Floats) -> bool:
    """Tell whether one class is so common that accuracy says little."""
    commonest = np.bincount(codes.astype(np.int64), weights).max()
    return bool(commonest > _MAX_SHARE_FOR_ACCURACY * weights.sum())


def usable_rows(frame: pd.DataFrame, task_spec: TaskSpec) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return the rows that pass the filters and have a target and a weight.

    The second result counts the other rows, each under the first reason that excludes it.
    """
    passing = [row_filter.passes(frame[row_filter.column]) for row_filter in task_spec.filters]
    requirements = {
        "outside the filter": np.all([np.ones(len(frame), bool), *passing], axis=0),
        "without a target": frame[task_spec.target].notna().to_numpy(),
    }
    if column := task_spec.weight_column:
        if (frame[column] < 0).any():
            raise InputError(
                f"“{column}” has negative values. Pick another column for the weights."
            )
        requirements["with a weight of 0 or none"] = (frame[column] > 0).to_numpy()
    is_usable = np.ones(len(frame), bool)
    excluded_rows = {}
    for reason, is_met in requirements.items():
        if count := int((is_usable & ~is_met).sum()):
            excluded_rows[reason] = count
        is_usable &= is_met
    return (frame if is_usable.all() else frame[is_usable]), excluded_rows


def class_labels(values: pd.Series) -> NDArray[Any]:
    """Return a target's classes as integers if they are whole numbers, and otherwise as text."""
    codes, distinct = pd.factorize(values)
    if len(distinct) > MAX_CLASSES:
        remedy = "Predict it as a number" if values.dtype.kind in "fiu" else "Pick another target"
        raise InputError(
            f"“{values.name}” has {len(distinct):,} different labels, and the limit is "
            f"{MAX_CLASSES} classes. {remedy}."
        )
    if values.dtype.kind in "fiu" and (values % 1 == 0).all():
        return values.to_numpy(np.int64)
    return np.array([label_of(value) for value in distinct], object)[codes]


def _check_enough_rows(rows: int, excluded_rows: dict[str, int]) -> None:
    """Refuse a table with too few usable rows, and say what became of the others."""
    if rows < MIN_ROWS:
        reasons = "".join(f", {count:,} are {reason}" for reason, count in excluded_rows.items())
        remedy = (
            "Widen the filter"
            if "outside the filter" in excluded_rows
            else "Add rows, check the sheet and header row"
        )
        raise InputError(
            f"Only {rows} of the rows can be used{reasons}, and at least {MIN_ROWS} are "
            f"needed. {remedy}, or pick another target."
        )


def _check_target(table: Table, task_spec: TaskSpec, values: pd.Series) -> None:
    """Refuse a target that holds dates, or the same value in every usable row."""
    name = task_spec.target
    if table.kinds[name] == "date":
        raise InputError(f"“{name}” holds dates, which cannot be predicted. Pick another target.")
    if values.nunique() == 1:
        or_widen = ", or widen the filter" if task_spec.filters else ""
        raise InputError(
            f"“{name}” is “{label_of(values.iloc[0])}” in every row, so there is nothing to "
            f"predict. Pick another target{or_widen}."
        )
