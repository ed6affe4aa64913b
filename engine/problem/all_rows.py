"""Fitting a model that was explored on a sample to every row of a large table."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import clone

from engine.data.reading.large import LargeTable
from engine.distributed.sources import Batch, FileSource
from engine.errors import InputError
from engine.models.base import Estimator
from engine.models.registry import family_of
from engine.problem.building import class_labels, usable_rows
from engine.problem.numeric_target import weighted_target
from engine.problem.problem import Problem
from engine.problem.task_spec import TaskSpec

ONLY_HISTOGRAMS = (
    "Only XGBoost-style and LightGBM-style boosting, with trees and histograms, can be fitted to "
    "a table that is read in chunks, and not for a quantile or with absolute error."
)


def can_fit_all_rows(model: Estimator) -> bool:
    """Tell whether the model, with its present settings, can be fitted in chunks."""
    return family_of(model).fits_in_chunks and bool(model.takes_parts)


def with_its_rounds(fitted: Estimator) -> Estimator:
    """Return an unfitted copy of a booster, with as many rounds as it has and no early stopping."""
    model = clone(fitted)
    stopping = [name for name in model.get_params() if name.startswith("early_stopping")]
    return model.set_params(n_estimators=fitted.member_count, **dict.fromkeys(stopping))


def fit_all_rows(
    table: LargeTable, problem: Problem, sample_model: Estimator, client: Any = None
) -> Estimator:
    """Fit a model with the settings of `sample_model` to every row, with none held out.

    If that model stopped early on the sample, this one gets as many rounds as it did. `client` is a
    Dask client, if the work is to be done on a cluster.
    """
    if not can_fit_all_rows(sample_model):
        raise InputError(ONLY_HISTOGRAMS)
    if sample_model.schema_.choices.steps:
        raise InputError(
            "A table with derived or joined columns cannot be fitted in chunks. Add those columns "
            "to the file itself."
        )
    task_spec = problem.task_spec
    inputs = list(problem.inputs)
    model = with_its_rounds(sample_model)
    names = list(dict.fromkeys([*inputs, *task_spec.needed_columns]))
    # Classes are balanced by their shares in the sample.
    factors = problem.fitting_weights / problem.weights
    class_factors = (
        dict(zip(problem.labels, factors, strict=True))
        if task_spec.balanced and problem.classes
        else {}
    )
    to_batch = partial(_to_batch, task_spec, inputs, bool(problem.classes), class_factors)
    model.fit(FileSource(table, names, to_batch, client), None)
    model.framing_ = task_spec
    return model


def _to_batch(
    task_spec: TaskSpec,
    inputs: list[str],
    has_classes: bool,
    class_factors: dict[Any, float],
    frame: pd.DataFrame,
) -> Batch:
    """Turn one chunk of the table into the X, y and weights of its usable rows."""
    frame, _ = usable_rows(frame, task_spec)
    # The fit itself refuses a negative count, and knows its row in the whole table.
    values, weights = weighted_target(frame, replace(task_spec, task=None), "one of its chunks")
    labels = class_labels(values) if has_classes else values
    if class_factors:
        weights = weights * pd.Series(labels).map(class_factors).fillna(1.0).to_numpy()
    return frame[inputs], labels, weights
