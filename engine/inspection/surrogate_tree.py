"""A small tree that imitates any model, so that an ensemble too can be shown as segments."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.registry import family_of
from engine.models.threshold import threshold_of
from engine.native.arrays import frozen
from engine.problem.problem import Fit
from engine.statistics.metrics import accuracy, r2
from engine.tree.routing import leaves_of, values_of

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


def surrogate_tree_for(fit: Fit) -> SurrogateTree:
    """Fit a small tree to the model's predictions. A single tree stands for itself.

    Only the splits follow the model. Each node holds the true rate or mean of its training rows.
    """
    if family_of(fit.model).single_tree:
        return SurrogateTree(fit, None)
    problem = fit.problem
    training = fit.training
    classes = len(problem.classes)
    outputs = fit.model.outputs(fit.features)
    predicted = fit.model.decide(outputs) if classes > 2 else outputs[:, -1]
    limits: dict[str, Any] = {
        "max_depth": _DEPTH,
        "max_leaf_nodes": LEAVES,
        "min_samples_leaf": _LEAST_SHARE,
    }
    imitator = (CARTClassifier if classes > 2 else CARTRegressor)(**limits, missing="learn")
    target = frozen(predicted[problem.training_rows], np.float64)
    imitator.fit_prepared(
        replace(training, target=target, classes=training.classes if classes > 2 else None)
    )
    tree = imitator.tree_
    original = predicted[problem.held_out_rows]
    imitated = values_of(tree, frozen(fit.features[problem.held_out_rows]))
    evenly = np.ones(len(original))
    if classes > 2:
        fidelity = accuracy(original, imitated, evenly)
    else:
        fidelity = max(0.0, r2(original, imitated, evenly)) if np.ptp(original) else 1.0
    # Replace the imitated predictions in the nodes by the training rows' true rates or means.
    sums = np.zeros((len(tree), training.outputs))
    np.add.at(sums, leaves_of(tree, training.features), training.truth * training.weights[:, None])
    tree = replace(tree, value=tree.summed_upwards(sums) / tree.nodes["weight"][:, None])
    model = (CARTClassifier if classes else CARTRegressor)().with_tree(
        tree, np.zeros(len(tree), bool)
    )
    model.knowing(training.schema, training.classes)
    if threshold := threshold_of(fit.model):
        model.threshold_ = threshold
    return SurrogateTree(fit.of(model), fidelity)
