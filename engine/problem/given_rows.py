"""A `Fit` on rows that a caller gives, for a model whose training rows are not at hand."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from engine.data.cells.levels import LevelMatcher
from engine.data.cells.text import label_of
from engine.data.reading.notes import examples, quote
from engine.errors import InputError
from engine.models.base import Estimator
from engine.models.checks import class_names, measure_of, positive_index
from engine.models.targets import read_labels, read_numeric_target, read_weights
from engine.models.threshold import threshold_of
from engine.native.arrays import Features, Floats, frozen
from engine.problem.building import has_rare_class
from engine.problem.numeric_target import measure_for
from engine.problem.problem import Fit, Problem
from engine.problem.provenance import provenance_of
from engine.problem.task_spec import TaskSpec, guess_positive


def fit_on_given_rows(
    model: Estimator, features: Features, y: Any, sample_weight: Any = None, target: str = ""
) -> Fit:
    """Pair a fitted model with encoded rows, all of which count as held out.

    `target` names the predicted column. By default it is the name that the model or `y` has for it.
    """
    classes = class_names(model)
    try:
        labels = read_labels(y, features.shape[0])
        values = _class_indexes(labels, classes) if classes else read_numeric_target(labels)
        weights = read_weights(sample_weight, np.ones(len(labels)))
    except ValueError as error:
        raise InputError(str(error)) from error
    provenance = provenance_of(model)
    task_spec = provenance.task_spec if provenance else TaskSpec(_name_of(y))
    if task_spec.exposure_column and sample_weight is None:
        raise InputError(
            f"This model predicts a rate per {quote(task_spec.exposure_column)}. Divide y by that "
            "column, and give the column as sample_weight, or open the model in the app."
        )
    rows = np.flatnonzero(weights)
    measure = measure_for(task_spec, values[rows]) if provenance else measure_of(model)
    measure.check_target(values[rows], rows)
    positive = 0
    if len(classes) == 2:
        counts = np.bincount(values.astype(np.int64), minlength=2)
        threshold = threshold_of(model)
        positive = threshold.label if threshold else guess_positive(classes, counts)
        if task_spec.positive in classes:
            positive = positive_index(model, task_spec.positive)
    problem = Problem(
        task_spec=replace(task_spec, target=target or task_spec.target),
        inputs=pd.DataFrame(index=rows),
        labels=labels[rows],
        target=values[rows],
        classes=classes,
        positive=positive,
        weights=weights[rows],
        held_out=np.ones(len(rows), bool),
        excluded_rows={},
        is_scored_by_auc=bool(classes) and has_rare_class(values[rows], weights[rows]),
        numeric_measure=measure,
    )
    dense = features.toarray() if sparse.issparse(features) else features
    return Fit(problem, model, frozen(dense[rows]))


def _name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else ""


def _class_indexes(labels: NDArray[Any], classes: tuple[str, ...]) -> Floats:
    """Return each label's place among the model's classes, in whatever form it is written."""
    codes, distinct = pd.factorize(labels)
    matcher = LevelMatcher(classes)
    matches = {text: matcher.match(text) for text in map(label_of, distinct)}
    if unknown := [text for text, match in matches.items() if match is None]:
        known = examples(classes)
        raise InputError(f"The target holds {quote(unknown[0])}, but the classes are {known}.")
    return np.array([classes.index(matches[label_of(one)]) for one in distinct], np.float64)[codes]
