"""A tree with a history: the automatic one, then edits by hand and at most one pruning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.analysis.editing import Edit, Editor, Shape
from engine.analysis.problem import Fit, Problem, with_validation
from engine.native.arrays import Floats
from engine.tree import prices
from engine.tree.pessimistic import pessimistic
from engine.tree.reduced_error import Verdicts, reduced_error
from engine.tree.routing import all_rows, land
from engine.tree.structure import Tree

Method = Literal["errors", "impurity", "early", "reduced error", "pessimistic"]

PRICINGS: dict[Method, prices.Pricing] = {
    "errors": prices.by_errors,
    "impurity": prices.by_impurity,
    "early": prices.by_stopping_early,
}


@dataclass(frozen=True)
class Pruning:
    """`value` is a price (None cuts nothing), the validation part's share, or a confidence."""

    method: Method
    value: float | None = None
    overgrown: bool = True  # the tree is first grown with no depth limit
    may_raise: bool = True

    @property
    def validation_share(self) -> float | None:
        return self.value if self.method == "reduced error" else None

    def rows_for(self, problem: Problem) -> Problem:
        share = self.validation_share
        return with_validation(problem, share) if share else problem


Step = Edit | Pruning


@dataclass(frozen=True, eq=False)
class Shaped:
    fit: Fit
    obstacles: tuple[str, ...] = ()  # why edits could not be made


def price_unit(method: Method, tree: Tree) -> float:
    """Prices are quoted as rpart's cp for errors, and otherwise as scikit-learn's α."""
    return float(
        prices.error_costs(tree)[0] or 1 if method == "errors" else tree.nodes["weight"][0]
    )


def verdicts_of(fit: Fit, pruning: Pruning) -> Verdicts:
    """For the methods that compare each branch with a leaf, from the bottom up."""
    problem, tree = fit.problem, fit.model.tree_
    if problem.validation is not None:
        landings = land(tree, fit.features).of(problem.validation)
        has_classes = bool(problem.classes)
        return reduced_error(tree, landings, problem.target, problem.fitting_weights, has_classes)
    assert pruning.value
    root, impurity_of = (
        all_rows(len(fit.training.target)),
        fit.model.splitter(fit.training).impurity_of,
    )
    return pessimistic(tree, fit.training, root, pruning.value, pruning.may_raise, impurity_of)


def _pruned(fit: Fit, pruning: Pruning) -> Shape:
    if pruning.method not in PRICINGS:
        verdicts = verdicts_of(fit, pruning)
        return Shape(verdicts.tree, verdicts.cut)
    tree = fit.model.tree_
    if pruning.value is None:
        return Shape(tree, np.zeros(len(tree), bool))
    priced: Floats = PRICINGS[pruning.method](tree) / price_unit(pruning.method, tree)
    return Shape(tree, priced <= pruning.value)


def reshaped(shaped: Shaped, step: Step) -> Shaped:
    """The result is a fitted model like any other."""
    fit, obstacles = shaped.fit, list[str]()
    if isinstance(step, Pruning):
        shape = _pruned(fit, step)
    else:
        shape = Shape(fit.model.grown_tree_, fit.model.pruned_)
        shape, obstacles = Editor(fit.model, fit.training).replayed(shape, [step])
    return Shaped(fit.of(fit.model.with_tree(*shape)), (*shaped.obstacles, *obstacles))
