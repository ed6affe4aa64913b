"""A small tree that imitates any model, so that an ensemble too can be shown as segments."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.data.training import Training
from engine.inspection.chosen_segments import chosen_segments_of
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.checks import classes_of
from engine.models.registry import family_of
from engine.models.threshold import threshold_of
from engine.native.arrays import frozen
from engine.problem.problem import Fit
from engine.statistics.metrics import accuracy, r2
from engine.tree.estimating import with_values_from
from engine.tree.routing import values_of
from engine.tree.structure import Tree

LEAVES = 8
_DEPTH = 4
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class SurrogateTree:
    """Holds a tree that imitates a model, and how closely it does."""

    fit: Fit
    # Measured on the held-out rows. With three or more classes it is the share of the model's
    # predictions that the tree repeats, and otherwise the share of their variance that it explains.
    # It is None if the model is itself a tree.
    fidelity: float | None
    # Whether its nodes hold the model's mean predictions, for lack of the training rows.
    holds_predictions: bool = False


def surrogate_tree_for(fit: Fit, least_rows: int | None = None) -> SurrogateTree:
    """Return the model itself if it is a tree, or else the tree that it carries, or a new one.

    A new one is fitted to the model's predictions, with `least_rows` in each leaf or by default 2%
    of the rows. Only its splits follow the model: each node holds the true rate or mean of its
    training rows. A problem without training rows keeps its target out of the tree altogether.
    """
    if family_of(fit.model).single_tree:
        return SurrogateTree(fit, None)
    if (chosen := chosen_segments_of(fit.model)) and chosen.surrogate:
        return SurrogateTree(_as_fit(fit, chosen.surrogate), chosen.fidelity)
    problem = fit.problem
    has_many_classes = len(problem.classes) > 2
    outputs = fit.model.outputs(fit.features)
    predicted = fit.model.decide(outputs) if has_many_classes else outputs[:, -1]
    if problem.has_training_rows:
        rows, training = problem.training_rows, fit.training
    else:
        rows = problem.held_out_rows
        given = fit.features, problem.target, problem.weights
        training = Training(fit.model.schema_, *given, classes_of(fit.model), len(rows))
    limits: dict[str, Any] = {
        "max_depth": _DEPTH,
        "max_leaf_nodes": LEAVES,
        "min_samples_leaf": least_rows or _LEAST_SHARE,
    }
    imitator = (CARTClassifier if has_many_classes else CARTRegressor)(**limits, missing="learn")
    target = frozen(predicted[rows], np.float64)
    imitator.fit_prepared(
        replace(training, target=target, classes=training.classes if has_many_classes else None)
    )
    original = predicted[problem.held_out_rows]
    imitated = values_of(imitator.tree_, frozen(fit.features[problem.held_out_rows]))
    evenly = np.ones(len(original))
    if has_many_classes:
        fidelity = accuracy(original, imitated, evenly)
    else:
        fidelity = max(0.0, r2(original, imitated, evenly)) if np.ptp(original) else 1.0
    values = training.truth if problem.has_training_rows else outputs
    tree = with_values_from(imitator.tree_, training.features, values, training.weights)
    return SurrogateTree(_as_fit(fit, tree), float(fidelity), not problem.has_training_rows)


def _as_fit(fit: Fit, tree: Tree) -> Fit:
    """Return the tree as a fitted model, with the columns, classes and threshold of `fit`."""
    estimator = CARTClassifier if fit.problem.classes else CARTRegressor
    model = estimator().with_tree(tree)
    model.knowing(fit.model.schema_, classes_of(fit.model))
    if threshold := threshold_of(fit.model):
        model.threshold_ = threshold
    return fit.of(model)
