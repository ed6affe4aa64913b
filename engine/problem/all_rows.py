"""Putting the question that was explored on a sample to every row of a large table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from engine.data.reading.large import LargeTable
from engine.distributed.sources import Batch, FileSource
from engine.errors import InputError
from engine.problem.problem import Problem, class_labels, usable_rows
from engine.problem.task_spec import TaskSpec

ONLY_HISTOGRAMS = (
    "Only XGBoost-style and LightGBM-style boosting, with trees and histograms, can be fitted to "
    "a table that is read in chunks."
)


def can_fit_all_rows(model: Any) -> bool:
    return bool(getattr(model, "takes_parts", False))


def fit_all_rows(table: LargeTable, problem: Problem, tested: Any, client: Any = None) -> Any:
    """A model like the `tested` one, which was fitted to the sample. No row is held out.

    If that one stopped early, this one gets as many rounds.
    """
    if not can_fit_all_rows(tested):
        raise InputError(ONLY_HISTOGRAMS)
    task_spec, inputs, model = problem.task_spec, list(problem.inputs), clone(tested)
    stoppers = [name for name in model.get_params() if name.startswith("early_stopping")]
    model.set_params(n_estimators=tested.member_count, **dict.fromkeys(stoppers))
    others = [
        task_spec.target,
        task_spec.weight_column,
        *(test.column for test in task_spec.filters),
    ]
    names = list(dict.fromkeys([*inputs, *filter(None, others)]))
    # Classes are balanced by their shares in the sample.
    factors = problem.fitting_weights / problem.weights
    balancing = (
        dict(zip(problem.labels, factors, strict=True))
        if task_spec.balanced and problem.classes
        else {}
    )
    take = partial(_batch, task_spec, inputs, bool(problem.classes), balancing)
    model.fit(FileSource(table, names, take, client), None)
    model.framing_ = task_spec
    return model


def _batch(
    task_spec: TaskSpec,
    inputs: list[str],
    has_classes: bool,
    balancing: dict[Any, float],
    frame: pd.DataFrame,
) -> Batch:
    frame, _ = usable_rows(frame, task_spec)
    labels = class_labels(frame[task_spec.target]) if has_classes else frame[task_spec.target]
    weights = (
        frame[task_spec.weight_column].to_numpy(np.float64)
        if task_spec.weight_column
        else np.ones(len(frame))
    )
    if balancing:
        weights = weights * pd.Series(labels).map(balancing).fillna(1.0).to_numpy()
    return frame[inputs], labels, weights
