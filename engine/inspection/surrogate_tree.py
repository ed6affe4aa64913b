"""A small tree that follows any model, so that an ensemble too has segments and paths."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.single_tree import SingleTree
from engine.native.arrays import frozen
from engine.problem.problem import Fit
from engine.tree.routing import leaves_of, values_of

LEAVES = 8
_DEPTH = 4
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class SurrogateTree:
    fit: Fit
    # On held-out rows: the share of the model's classes that it repeats, or else the share of the
    # variance in the model's predictions that it explains. None for a model that is itself a tree.
    fidelity: float | None


def surrogate_tree_for(fit: Fit) -> SurrogateTree:
    """Its splits are fitted to the model's predictions. Its nodes hold the rows' true rates."""
    if isinstance(fit.model, SingleTree):
        return SurrogateTree(fit, None)
    problem, training, classes = fit.problem, fit.training, len(fit.problem.classes)
    outputs = fit.model.outputs(fit.features)
    said = fit.model.decide(outputs) if classes > 2 else outputs[:, -1]
    sizes: dict[str, Any] = {
        "max_depth": _DEPTH,
        "max_leaf_nodes": LEAVES,
        "min_samples_leaf": _LEAST_SHARE,
    }
    mimic = (CARTClassifier if classes > 2 else CARTRegressor)(**sizes, missing="learn")
    target = frozen(said[problem.training_rows], np.float64)
    mimic.fit_prepared(
        replace(training, target=target, classes=training.classes if classes > 2 else None)
    )
    tree, held_out = mimic.tree_, frozen(fit.features[problem.held_out_rows])
    wanted, repeated = said[problem.held_out_rows], values_of(tree, held_out)
    if classes > 2:
        fidelity = float(np.mean(repeated.argmax(axis=1) == wanted))
    else:
        missed = np.mean((repeated[:, 0] - wanted) ** 2)
        fidelity = max(0.0, 1 - missed / wanted.var()) if np.ptp(wanted) else 1.0
    sums = np.zeros((len(tree), training.outputs))
    np.add.at(sums, leaves_of(tree, training.features), training.truth * training.weights[:, None])
    tree = replace(tree, value=tree.summed_upwards(sums) / tree.nodes["weight"][:, None])
    model: Any = (CARTClassifier if classes else CARTRegressor)().with_tree(
        tree, np.zeros(len(tree), bool)
    )
    model.knowing(training.schema, training.classes)
    if hasattr(fit.model, "threshold_"):
        model.threshold_ = fit.model.threshold_
    return SurrogateTree(fit.of(model), fidelity)
