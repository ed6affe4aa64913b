"""How big should this tree be? Its prices, cross-validated on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.editing import Edit, Editor
from engine.analysis.problem import Fit, folds_of
from engine.analysis.shaping import PRICINGS, Method, price_unit
from engine.data.training import Training
from engine.models.cross_validation import Validated, cross_validate
from engine.native.arrays import Floats
from engine.tree import timeline
from engine.tree.prices import steps_through
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class Sizing:
    """By step. Step 0 is the whole tree, and each later one is the tree at a higher price."""

    method: Method
    prices: Floats  # as they are quoted
    timeline: Timeline
    validated: Validated
    folds: int
    # The share misclassified or the root mean squared error; and one standard error either way.
    error: Floats
    low: Floats
    high: Floats

    def step_at(self, price: float | None) -> int:
        return 0 if price is None else int(np.searchsorted(self.prices, price, "right")) - 1


def sizings(fit: Fit, edits: Sequence[Edit], methods: Sequence[Method], folds: int) -> list[Sizing]:
    """The methods share their steps. `fit` has had the edits made, and so has each fold's tree."""
    tree, training = fit.model.tree_, fit.training
    priced = [PRICINGS[method](tree) for method in methods]
    alphas = steps_through(np.concatenate([prices[~tree.is_leaf] for prices in priced]))

    def grow(part: Training) -> Tree:
        editor = Editor(fit.model, part)
        return editor.replayed(editor.automatic(), edits)[0].tree

    numbers = folds_of(fit.problem, folds)
    results = cross_validate(training, numbers, grow, [PRICINGS[m] for m in methods], alphas)
    found = []
    for method, prices, validated in zip(methods, priced, results, strict=True):
        sums = validated.errors + np.outer([0, -1, 1], validated.spreads)
        means = np.maximum(sums, 0) / training.weights.sum()
        found.append(
            Sizing(
                method,
                alphas / price_unit(method, tree),
                timeline.pruning(tree, prices, alphas),
                validated,
                len(np.unique(numbers)),
                *(means if fit.problem.classes else np.sqrt(means)),
            )
        )
    return found
