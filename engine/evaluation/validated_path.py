"""How big should this tree be? Its prices, cross-validated on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.data.training import Training
from engine.editing.edits import Edit, TreeEditor
from engine.editing.steps import ALPHA_FUNCTIONS, PruningMethod, alpha_unit
from engine.models.cross_validation import CrossValidatedErrors, cross_validate
from engine.native.arrays import Floats
from engine.problem.problem import Fit, fold_numbers
from engine.tree import timeline
from engine.tree.cost_complexity import alpha_steps
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class ValidatedPath:
    """By step. Step 0 is the whole tree, and each later one is the tree at a higher price."""

    method: PruningMethod
    prices: Floats  # as they are quoted
    timeline: Timeline
    validated: CrossValidatedErrors
    folds: int
    # The share misclassified or the root mean squared error; and one standard error either way.
    error: Floats
    low: Floats
    high: Floats

    def step_at(self, price: float | None) -> int:
        return 0 if price is None else int(np.searchsorted(self.prices, price, "right")) - 1


def cross_validate_paths(
    fit: Fit, edits: Sequence[Edit], methods: Sequence[PruningMethod], folds: int
) -> list[ValidatedPath]:
    """The methods share their steps. `fit` has had the edits made, and so has each fold's tree."""
    tree, training = fit.model.tree_, fit.training
    priced = [ALPHA_FUNCTIONS[method](tree) for method in methods]
    alphas = alpha_steps(np.concatenate([prices[~tree.is_leaf] for prices in priced]))

    def grow(part: Training) -> Tree:
        editor = TreeEditor(fit.model, part)
        return editor.replayed(editor.automatic(), edits)[0].tree

    numbers = fold_numbers(fit.problem, folds)
    results = cross_validate(training, numbers, grow, [ALPHA_FUNCTIONS[m] for m in methods], alphas)
    found = []
    for method, prices, validated in zip(methods, priced, results, strict=True):
        sums = validated.errors + np.outer([0, -1, 1], validated.spreads)
        means = np.maximum(sums, 0) / training.weights.sum()
        found.append(
            ValidatedPath(
                method,
                alphas / alpha_unit(method, tree),
                timeline.pruning(tree, prices, alphas),
                validated,
                len(np.unique(numbers)),
                *(means if fit.problem.classes else np.sqrt(means)),
            )
        )
    return found
