"""Refits MARS at each step of its forward or backward pass, and scores it against a tree."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.evaluation.scoring import ErrorCurve, staged_scores
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.mars import MARS
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit
from engine.tree.routing import values_of
from engine.tree.structure import Tree


@dataclass(frozen=True, eq=False)
class MARSPass:
    """The model at each step of one pass of MARS, each beside a tree of the same size.

    A term has one coefficient, as a leaf has one value, so each tree has as many leaves as its
    model has terms.
    """

    fit: Fit
    is_backward: bool
    models: list[MARS]
    sizes: Ints  # the number of terms at each step
    chosen: int  # the step at which the pass ends up: the last, or the one with the lowest GCV
    error: ErrorCurve
    trees: list[Tree]
    tree_error: Floats  # on the held-out rows

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        return (model.outputs(features) for model in self.models)

    def staged_tree_outputs(self, features: Floats) -> Iterator[Floats]:
        return (values_of(tree, features) for tree in self.trees)


def replay_pass(fit: Fit, backward: bool) -> MARSPass:
    """Refit a MARS model with the terms of each step of its forward or its backward pass."""
    problem, model = fit.problem, fit.model
    subsets = model.subsets_ if backward else [tuple(range(n)) for n in model.forward_.sizes]
    sizes = np.array([len(subset) for subset in subsets])
    models = []
    with progress.portion(0, 0.7):
        for subset in subsets:
            models.append(model.with_terms(fit.training, subset))
            progress.report(len(models) / len(subsets))
    cart = CARTClassifier if problem.classes else CARTRegressor
    with progress.portion(0.7, 0.8):
        largest = cart(max_leaf_nodes=max(2, int(sizes.max()))).fit_prepared(fit.training).tree_
    trees = [largest.first_splits(size - 1) for size in sizes]
    with progress.portion(0.8, 0.9):
        outputs = (one.outputs(fit.features) for one in models)
        error = staged_scores(problem, outputs, len(models)).error
    with progress.portion(0.9, 1):
        tree_outputs = (values_of(tree, fit.features) for tree in trees)
        tree_error = staged_scores(problem, tree_outputs, len(trees)).error.held_out
    chosen = subsets.index(model.subset_) if backward else len(subsets) - 1
    return MARSPass(fit, backward, models, sizes, chosen, error, trees, tree_error)
