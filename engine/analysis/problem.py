"""A table, a target and a hold-out split: what every page fits its models to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine import progress
from engine.data.encoding import label_of
from engine.data.reading import Table
from engine.errors import InputError
from engine.native.arrays import Flags, Floats, Ints

MIN_ROWS = 8
MAX_CLASSES = 50
# A target of whole numbers with no more values than this, each well repeated, is read as classes.
_MOST_CODED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Problem:
    target_name: str
    inputs: pd.DataFrame  # indexed by position in the table
    labels: NDArray[Any]  # the target as models are given it
    target: Floats  # the same as a number, or an index into `classes`
    classes: tuple[str, ...]  # empty for a numeric target
    held_out: Flags

    @cached_property
    def training_rows(self) -> Ints:
        return np.flatnonzero(~self.held_out)

    @property
    def training_data(self) -> tuple[pd.DataFrame, NDArray[Any]]:
        return self.inputs.iloc[self.training_rows], self.labels[self.training_rows]


@dataclass(frozen=True, eq=False)
class Fit:
    problem: Problem
    model: Any
    features: Floats  # of every row, held-out ones too


def fit(problem: Problem, model: Any) -> Fit:
    model.fit(*problem.training_data)
    progress.report(1.0)
    return Fit(problem, model, model.encode(problem.inputs))


def pose(table: Table, target_name: str, held_out_share: float = 0.25, seed: int = 0) -> Problem:
    """Rows without a target are left out."""
    frame = table.frame.reset_index(drop=True)
    frame = frame[frame[target_name].notna()]
    columns = [name for name in table.usable_columns if name != target_name]
    if len(frame) < MIN_ROWS:
        raise InputError(
            f"Only {len(frame)} of the rows have a value for “{target_name}”, and at least "
            f"{MIN_ROWS} are needed. Add rows, or pick another target."
        )
    values = frame[target_name]
    distinct = values.nunique()
    if distinct == 1:
        raise InputError(
            f"“{target_name}” is “{label_of(values.iloc[0])}” in every row, so there is nothing to "
            "predict. Pick another target."
        )
    if not columns:
        raise InputError(
            f"There is no column to predict “{target_name}” from. Add one of numbers or categories."
        )
    if _holds_classes(values, distinct):
        if distinct > MAX_CLASSES:
            raise InputError(
                f"“{target_name}” has {distinct:,} different labels, and the limit is "
                f"{MAX_CLASSES} classes. Pick another target."
            )
        labels = _class_labels(values)
        target, found = pd.factorize(labels, sort=True)
        classes = tuple(map(label_of, found))
    else:
        labels = target = values.to_numpy(np.float64)
        classes = ()
    held_out = hold_out(target, bool(classes), held_out_share, seed)
    if not held_out.any():
        raise InputError(
            f"Hardly any value of “{target_name}” occurs twice, so no row can be held out. "
            "Add rows, or pick another target."
        )
    return Problem(target_name, frame[columns], labels, target * 1.0, classes, held_out)


def _holds_classes(values: pd.Series, distinct: int) -> bool:
    if values.dtype.kind not in "fiu" or distinct == 2:
        return True
    return distinct <= min(_MOST_CODED_CLASSES, len(values) / 5) and (values % 1 == 0).all()


def _class_labels(values: pd.Series) -> NDArray[Any]:
    if values.dtype.kind in "fiu" and (values % 1 == 0).all():
        return values.to_numpy(np.int64)
    codes, distinct = pd.factorize(values)
    return np.array([label_of(value) for value in distinct], object)[codes]


def hold_out(target: NDArray[Any], has_classes: bool, share: float, seed: int) -> Flags:
    """Take rows at even steps through the target's order, so both parts have its distribution."""
    generator = np.random.default_rng(seed)
    shuffled = generator.permutation(len(target))
    order = shuffled[np.argsort(target[shuffled], kind="stable")]
    marks = np.floor(np.arange(len(target) + 1) * share + generator.random())
    held_out = np.zeros(len(target), bool)
    held_out[order] = np.diff(marks) > 0
    if has_classes:
        # A class must be seen in training to be predicted at all.
        held_out &= np.isin(target, target[~held_out])
    return held_out


def one_against_rest(problem: Problem, label: int) -> Problem:
    """The same rows, asking only whether each is of this class."""
    is_it = (problem.target == label).astype(np.int64)
    classes = (f"not {problem.classes[label]}", problem.classes[label])
    return Problem(
        problem.target_name, problem.inputs, is_it, is_it * 1.0, classes, problem.held_out
    )
