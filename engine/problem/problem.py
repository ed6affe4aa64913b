"""`Problem`, the rows that every page fits its models to, and `Fit`, a model fitted to them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from engine import memory, progress
from engine.caching import cached_property
from engine.data.encoding import encode
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Classifier, Estimator, Regressor
from engine.native.arrays import Flags, Floats, Ints
from engine.problem import memory_needs
from engine.problem.task_spec import TaskSpec
from engine.statistics.measures import ERROR_RATE, RMSE, ErrorMeasure


@dataclass(frozen=True, eq=False)
class Problem:
    """Holds the usable rows of a table, divided into training rows and held-out rows."""

    task_spec: TaskSpec
    inputs: pd.DataFrame  # indexed by position in the table
    labels: NDArray[Any]  # the target as it is passed to a model's `fit`
    target: Floats  # the target as a number, or as an index into `classes`
    classes: tuple[str, ...]  # empty for a numeric target
    positive: int  # the positive class if there are two classes, and otherwise 0
    weights: Floats  # from the weight column, or all ones
    held_out: Flags
    excluded_rows: dict[str, int]  # how many of the table's rows are not here, by reason
    split_values: pd.Series | None = None  # the dates or groups by which rows are held out
    validation: Flags | None = None  # rows that are used for pruning instead of growing
    sampled_from: int = 0  # if the table is a sample of a larger one, that one's number of rows
    # If the held-out rows have been taken out, the error message for whatever needs them.
    hold_out_hidden: str = ""
    # Whether one class is so common that accuracy says little, and so the AUC is the leading score.
    is_scored_by_auc: bool = False
    # Whether its model was not fitted here, and so may have learnt from the held-out rows too.
    is_fitted_elsewhere: bool = False
    numeric_measure: ErrorMeasure = RMSE  # matches the kind of number

    @property
    def measure(self) -> ErrorMeasure:
        """The measure by which predictions are scored."""
        return ERROR_RATE if self.classes else self.numeric_measure

    @property
    def target_name(self) -> str:
        return self.task_spec.target

    @property
    def predicted_name(self) -> str:
        """The name of what is predicted: the target, or the target per unit of its exposure."""
        exposure = self.task_spec.exposure_column
        return f"{self.target_name} per {exposure}" if exposure else self.target_name

    @property
    def is_weighted(self) -> bool:
        """Whether a weight column or balanced classes make some rows count more in a fit."""
        return bool(self.task_spec.weight_column or (self.task_spec.balanced and self.classes))

    @cached_property
    def in_training(self) -> Flags:
        """Marks the rows that are neither held out nor used for validation."""
        return ~self.held_out if self.validation is None else ~(self.held_out | self.validation)

    @cached_property
    def training_rows(self) -> Ints:
        return np.flatnonzero(self.in_training)

    @property
    def has_training_rows(self) -> bool:
        """False if these are only rows on which to measure a model that was fitted elsewhere."""
        return bool(len(self.training_rows))

    @cached_property
    def held_out_rows(self) -> Ints:
        self.require_hold_out()
        return np.flatnonzero(self.held_out)

    def require_hold_out(self) -> None:
        """Raise `InputError` if the held-out rows are hidden. Errors on them are then NaN."""
        if self.hold_out_hidden:
            raise InputError(self.hold_out_hidden)

    def truth(self, label: int) -> Floats:
        """Return a numeric target, or for classes 1 in the rows of `label` and 0 in the others."""
        return (self.target == label) * 1.0 if self.classes else self.target

    @property
    def perfect_outputs(self) -> Floats:
        """A perfect model's outputs: the target as a column, or the classes as 0 and 1."""
        return np.column_stack([self.truth(label) for label in range(len(self.classes) or 1)])

    @cached_property
    def fitting_weights(self) -> Floats:
        """Every row's weight in a fit: `weights`, scaled to balance the classes if that is on."""
        if not (self.task_spec.balanced and self.classes):
            return self.weights
        codes = self.target.astype(np.int64)
        totals = np.bincount(codes, self.weights * self.in_training)
        return self.weights * totals.sum() / (len(self.classes) * totals[codes])

    @property
    def training_data(self) -> tuple[pd.DataFrame, NDArray[Any], Floats]:
        """The arguments of a model's `fit`: X, y and the sample weights."""
        rows = self.training_rows
        return self.inputs.iloc[rows], self.labels[rows], self.fitting_weights[rows]

    @cached_property
    def encoded(self) -> tuple[Training, Floats]:
        """The encoded training rows, and the features of every row. All models share them."""
        encoder = Classifier() if self.classes else Regressor()
        training = encoder.prepare(*self.training_data)
        return training.with_cache(), encode(training.schema, self.inputs)


@dataclass(frozen=True, eq=False)
class Fit:
    """Holds a fitted model together with the problem that it was fitted to."""

    problem: Problem
    model: Estimator
    features: Floats  # of every row, including the held-out ones

    @property
    def training(self) -> Training:
        """The encoded rows that the model was fitted to."""
        return self.problem.encoded[0]

    def of(self, model: Estimator) -> "Fit":
        """Pair another model, which was fitted to the same rows, with this problem."""
        return replace(self, model=model)


def fit_model(problem: Problem, model: Estimator, training: Training | None = None) -> Fit:
    """Fit the model to the problem's training rows, or to `training` if that is a part of them.

    The model keeps the `TaskSpec` as its `framing_`.
    """
    if training is None:
        training = model.class_weighted(problem.encoded[0])
    _require_memory(model, training)
    model.fit_prepared(training)
    model.framing_ = problem.task_spec
    progress.report(1.0)
    return Fit(problem, model, problem.encoded[1])


def resize_ensemble(fitted: Fit, count: int) -> Fit:
    """Return the ensemble with members added or dropped, so that it has `count` of them."""
    if count > fitted.model.member_count:
        _require_memory(clone(fitted.model).set_params(n_estimators=count), fitted.training)
    return fitted.of(fitted.model.resized(fitted.training, count))


def _require_memory(model: Estimator, training: Training) -> None:
    """Declare the memory that the fit will take, so that a host can refuse it."""
    # The estimate reads settings that the fit has not checked yet. Only the app sets a guard, and
    # its settings are always valid.
    if memory.is_guarded():
        memory.require(*memory_needs.to_fit(model, training))


def sample_rows(rows: Ints, most: int) -> Ints:
    """Return a random sample of up to `most` rows, sorted, and the same one every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def one_against_rest(problem: Problem, label: int) -> Problem:
    """Return the two-class problem of telling this class from all the others."""
    is_label = (problem.target == label).astype(np.int64)
    classes = (f"not {problem.classes[label]}", problem.classes[label])
    return replace(problem, labels=is_label, target=is_label * 1.0, classes=classes, positive=1)


def subproblem(problem: Problem, rows: Ints, held_out: Flags) -> Problem:
    """Return the problem on only these rows. `held_out` has one flag for each of them."""
    values = problem.split_values
    return replace(
        problem,
        inputs=problem.inputs.iloc[rows],
        labels=problem.labels[rows],
        target=problem.target[rows],
        weights=problem.weights[rows],
        held_out=held_out,
        split_values=None if values is None else values.iloc[rows],
        validation=None,
        hold_out_hidden="",
    )


def without_held_out_rows(problem: Problem, message: str) -> Problem:
    """Return the problem on its training rows alone. Asking for the others raises `message`."""
    rows = np.flatnonzero(~problem.held_out)
    return replace(subproblem(problem, rows, np.zeros(len(rows), bool)), hold_out_hidden=message)


def scored_by_accuracy(problem: Problem) -> Problem:
    """Return the problem with misclassified rows as its error, however rare a class is."""
    return replace(problem, is_scored_by_auc=False) if problem.is_scored_by_auc else problem


def as_any_number(problem: Problem) -> Problem:
    """Return the problem with the RMSE as its error, whatever kind of number its target is."""
    return problem if problem.measure.loss_key is None else replace(problem, numeric_measure=RMSE)


def with_every_row(problem: Problem) -> Problem:
    """Return the problem with no row held out, for a final fit that is not scored."""
    return replace(problem, held_out=np.zeros(len(problem.target), bool), validation=None)
