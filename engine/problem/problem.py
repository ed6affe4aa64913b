"""A table with a question put to it: what every page fits its models to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from engine import memory, progress
from engine.analysis import needs
from engine.data import holdout
from engine.data.cells.text import label_of
from engine.data.encoding import encode
from engine.data.reading.table import Table
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Classifier, Regressor
from engine.native.arrays import Flags, Floats, Ints
from engine.problem.task_spec import TaskSpec, guess_positive, guess_task

MIN_ROWS = 8
MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Problem:
    task_spec: TaskSpec
    inputs: pd.DataFrame  # indexed by position in the table
    labels: NDArray[Any]  # the target as models are given it
    target: Floats  # the same as a number, or an index into `classes`
    classes: tuple[str, ...]  # empty for a numeric target
    positive: int  # of two classes, the one that rates speak of; otherwise 0
    weights: Floats  # from the weight column, or ones
    held_out: Flags
    excluded_rows: dict[str, int]  # rows of the table that are not here, by reason
    split_values: pd.Series | None = None  # the dates or groups by which rows are held out
    validation: Flags | None = None  # rows kept back from growing, to prune with
    sampled_from: int = 0  # the rows of the large table, if this is posed on a sample of it

    @property
    def target_name(self) -> str:
        return self.task_spec.target

    @property
    def is_weighted(self) -> bool:
        return bool(self.task_spec.weight_column or (self.task_spec.balanced and self.classes))

    @cached_property
    def in_training(self) -> Flags:
        return ~self.held_out if self.validation is None else ~(self.held_out | self.validation)

    @cached_property
    def training_rows(self) -> Ints:
        return np.flatnonzero(self.in_training)

    @cached_property
    def held_out_rows(self) -> Ints:
        return np.flatnonzero(self.held_out)

    def truth(self, label: int) -> Floats:
        """The target, or 1 in the rows of this class and 0 in the others."""
        return (self.target == label) * 1.0 if self.classes else self.target

    @cached_property
    def fitting_weights(self) -> Floats:
        """Of every row: `weights`, times what balances the classes of the training rows."""
        if not (self.task_spec.balanced and self.classes):
            return self.weights
        codes = self.target.astype(np.int64)
        totals = np.bincount(codes, self.weights * self.in_training)
        return self.weights * totals.sum() / (len(self.classes) * totals[codes])

    @property
    def training_data(self) -> tuple[pd.DataFrame, NDArray[Any], Floats]:
        """The arguments of a model's `fit`."""
        rows = self.training_rows
        return self.inputs.iloc[rows], self.labels[rows], self.fitting_weights[rows]

    @cached_property
    def encoded(self) -> tuple[Training, Floats]:
        """The training rows and the features of every row, which all models share."""
        reader = Classifier() if self.classes else Regressor()
        training = reader.prepare(*self.training_data)
        return training.with_cache(), encode(training.schema, self.inputs)


@dataclass(frozen=True, eq=False)
class Fit:
    problem: Problem
    model: Any  # its `framing_` says what it was asked, and its schema how the file was read
    features: Floats  # of every row, held-out ones too

    @property
    def training(self) -> Training:
        """The rows as the model was fitted to them."""
        return self.problem.encoded[0]

    def of(self, model: Any) -> "Fit":
        """Another model on the same rows."""
        return replace(self, model=model)


def fit_model(problem: Problem, model: Any) -> Fit:
    return _fitted(problem, model, model.class_weighted(problem.encoded[0]))


def fit_with_eval_set(problem: Problem, model: Any, share: float) -> Fit:
    """With this share of the training rows kept back, to be scored after each round."""
    ((rows, kept),) = inner_splits(problem, share)
    training = model.class_weighted(problem.encoded[0])
    training = replace(training.only(rows), eval_sets=(training.only(kept),))
    return _fitted(problem, model, training)


def _require_memory(model: Any, training: Training) -> None:
    # Only the app's own settings are sure to be valid before the fit has checked them.
    if memory.is_guarded():
        memory.require(*needs.to_fit(model, training))


def _fitted(problem: Problem, model: Any, training: Training) -> Fit:
    _require_memory(model, training)
    model.fit_prepared(training).framing_ = problem.task_spec
    progress.report(1.0)
    return Fit(problem, model, problem.encoded[1])


def resize_ensemble(fitted: Fit, count: int) -> Fit:
    """An ensemble with members added or dropped."""
    if count > fitted.model.member_count:
        _require_memory(clone(fitted.model).set_params(n_estimators=count), fitted.training)
    return fitted.of(fitted.model.resized(fitted.training, count))


def sample_rows(rows: Ints, most: int) -> Ints:
    """In their order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def build_problem(table: Table, task_spec: TaskSpec) -> Problem:
    name = task_spec.target
    frame, excluded_rows = usable_rows(table.frame, task_spec)
    _check_enough(len(frame), excluded_rows)
    values = frame[name]
    if table.kinds[name] == "date":
        raise InputError(f"“{name}” holds dates, which cannot be predicted. Pick another target.")
    if values.nunique() == 1:
        raise InputError(
            f"“{name}” is “{label_of(values.iloc[0])}” in every row, so there is nothing to "
            f"predict. Pick another target{', or widen the filter' * bool(task_spec.filters)}."
        )
    columns = [column for column in table.kinds if task_spec.uses(table, column)]
    if not columns:
        raise InputError(
            f"There is no column to predict “{name}” from. On the Data page, check the separator "
            "and which columns are used."
        )
    has_classes = (
        values.dtype.kind not in "fiu" or (task_spec.task or guess_task(values)) == "classes"
    )
    labels = class_labels(values) if has_classes else values.to_numpy(np.float64)
    target = pd.factorize(labels, sort=True)[0] if has_classes else labels
    split_values = None if task_spec.split == "random" else frame[task_spec.split_column]
    held_out = _kept_back(split_values, task_spec, task_spec.held_out_share, target, has_classes)
    if has_classes and not (is_known := np.isin(target, target[~held_out])).all():
        excluded_rows["of a class that training never sees"] = int((~is_known).sum())
        frame, labels, held_out = frame[is_known], labels[is_known], held_out[is_known]
    if not held_out.any() or len(np.unique(labels[~held_out])) < 1 + has_classes:
        raise InputError(
            f"The rows cannot be divided so that both parts have values of “{name}” to compare. "
            "Add rows, pick another target, or change the hold-out on the Data page."
        )
    classes, positive = tuple[str, ...](), 0
    if has_classes:
        target, found = pd.factorize(labels, sort=True)
        classes = tuple(map(label_of, found))
    if len(classes) == 2:
        guess = guess_positive(classes, np.bincount(target))
        positive = classes.index(task_spec.positive) if task_spec.positive in classes else guess
    weights = frame[task_spec.weight_column] if task_spec.weight_column else np.ones(len(frame))
    target, weights = np.asarray(target, np.float64), np.asarray(weights, np.float64)
    rows = frame[columns], labels, target, classes, positive, weights, held_out
    splitting = None if split_values is None else frame[split_values.name]
    return Problem(task_spec, *rows, excluded_rows, splitting, sampled_from=table.sampled_from)


def usable_rows(frame: pd.DataFrame, task_spec: TaskSpec) -> tuple[pd.DataFrame, dict[str, int]]:
    passing = [test.passes(frame[test.column]) for test in task_spec.filters]
    needs = {
        "outside the filter": np.all([np.ones(len(frame), bool), *passing], axis=0),
        "without a target": frame[task_spec.target].notna().to_numpy(),
    }
    if column := task_spec.weight_column:
        if (frame[column] < 0).any():
            raise InputError(
                f"“{column}” has negative values. Pick another column for the weights."
            )
        needs["with a weight of 0 or none"] = (frame[column] > 0).to_numpy()
    kept, excluded_rows = np.ones(len(frame), bool), {}
    for reason, is_met in needs.items():
        if lost := int((kept & ~is_met).sum()):
            excluded_rows[reason] = lost
        kept &= is_met
    return (frame if kept.all() else frame[kept]), excluded_rows


def _check_enough(rows: int, excluded_rows: dict[str, int]) -> None:
    if rows < MIN_ROWS:
        lost_rows = "".join(f", {count:,} are {reason}" for reason, count in excluded_rows.items())
        remedy = (
            "Widen the filter"
            if "outside the filter" in excluded_rows
            else "Add rows, check the sheet and header row"
        )
        raise InputError(
            f"Only {rows} of the rows can be used{lost_rows}, and at least {MIN_ROWS} are "
            f"needed. {remedy}, or pick another target."
        )


def class_labels(values: pd.Series) -> NDArray[Any]:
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


def _kept_back(
    values: pd.Series | None,
    task_spec: TaskSpec,
    share: float,
    target: NDArray[Any],
    has_classes: bool,
) -> Flags:
    if task_spec.split == "date":
        return holdout.latest(values, share)
    if task_spec.split == "group":
        return holdout.by_group(values, share, task_spec.seed)
    return holdout.at_random(target, has_classes, share, task_spec.seed)


def _training_split_values(problem: Problem) -> pd.Series | None:
    values = problem.split_values
    return None if values is None else values.iloc[problem.training_rows]


def with_validation(problem: Problem, share: float) -> Problem:
    """Keep back this share of the training rows, in the way in which others were held out."""
    rows, has_classes = problem.training_rows, bool(problem.classes)
    target, validation = problem.target[rows], np.zeros(len(problem.target), bool)
    kept = _kept_back(
        _training_split_values(problem), problem.task_spec, share, target, has_classes
    )
    validation[rows] = kept & np.isin(target, target[~kept]) if has_classes else kept
    if not validation.any():
        raise InputError(
            "The training rows cannot be divided to give a validation part. Raise its share, "
            "change the hold-out on the Data page, or prune another way."
        )
    return replace(problem, validation=validation)


def fold_numbers(problem: Problem, count: int) -> Ints:
    """Each training row's fold. Groups stay whole, and dates go in unbroken periods."""
    values, seed = _training_split_values(problem), problem.task_spec.seed
    if values is None:
        folds = holdout.even_folds(problem.target[problem.training_rows], count, seed)
    else:
        folds = holdout.group_folds(
            values, count, None if problem.task_spec.split == "date" else seed
        )
    if folds.min() == folds.max():
        raise InputError(
            f"The training rows share one value of “{problem.task_spec.split_column}”, so they "
            "cannot be cross-validated. Change the hold-out on the Data page."
        )
    return folds


def inner_splits(problem: Problem, cv: float) -> list[tuple[Ints, Ints]]:
    """This many folds of the training rows, or this share of them, divided as the hold-out is."""
    if cv < 1:
        kept = with_validation(problem, cv).validation
        assert kept is not None
        parts = [kept[problem.training_rows]]
    else:
        folds = fold_numbers(problem, int(cv))
        parts = [folds == fold for fold in np.unique(folds)]
    return [(np.flatnonzero(~part), np.flatnonzero(part)) for part in parts]


def one_against_rest(problem: Problem, label: int) -> Problem:
    """The same rows, asking only whether each is of this class."""
    is_it = (problem.target == label).astype(np.int64)
    classes = (f"not {problem.classes[label]}", problem.classes[label])
    return replace(problem, labels=is_it, target=is_it * 1.0, classes=classes, positive=1)


def subproblem(problem: Problem, rows: Ints, held_out: Flags) -> Problem:
    """Only these rows, of which those marked are held out."""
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
    )


def with_every_row(problem: Problem) -> Problem:
    """For a final fit, which nothing is left to score."""
    return replace(problem, held_out=np.zeros(len(problem.target), bool))
