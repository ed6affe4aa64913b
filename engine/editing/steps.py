"""A tree with a history: the automatic one, then edits by hand and at most one pruning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.editing.edits import Edit, MaskedTree, TreeEditor
from engine.native.arrays import Floats
from engine.problem.problem import Fit, Problem, with_validation
from engine.tree import cost_complexity
from engine.tree.pessimistic import pessimistic
from engine.tree.reduced_error import PruningDecisions, reduced_error
from engine.tree.routing import all_rows, assign_leaves
from engine.tree.structure import Tree

PruningMethod = Literal["errors", "impurity", "early", "reduced error", "pessimistic"]

ALPHA_FUNCTIONS: dict[PruningMethod, cost_complexity.AlphaFunction] = {
    "errors": cost_complexity.alphas_by_errors,
    "impurity": cost_complexity.alphas_by_impurity,
    "early": cost_complexity.alphas_by_early_stopping,
}


@dataclass(frozen=True)
class Pruning:
    """`value` is a price (None cuts nothing), the validation part's share, or a confidence."""

    method: PruningMethod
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
class EditedFit:
    fit: Fit
    edit_failures: tuple[str, ...] = ()  # why edits could not be made


def alpha_unit(method: PruningMethod, tree: Tree) -> float:
    """Prices are quoted as rpart's cp for errors, and otherwise as scikit-learn's α."""
    return float(
        cost_complexity.error_costs(tree)[0] or 1 if method == "errors" else tree.nodes["weight"][0]
    )


def prune_bottom_up(fit: Fit, pruning: Pruning) -> PruningDecisions:
    """For the methods that compare each branch with a leaf, from the bottom up."""
    problem, tree = fit.problem, fit.model.tree_
    if problem.validation is not None:
        assignments = assign_leaves(tree, fit.features).of(problem.validation)
        has_classes = bool(problem.classes)
        return reduced_error(
            tree, assignments, problem.target, problem.fitting_weights, has_classes
        )
    assert pruning.value
    root, impurity_of = (
        all_rows(len(fit.training.target)),
        fit.model.splitter(fit.training).impurity_of,
    )
    return pessimistic(tree, fit.training, root, pruning.value, pruning.may_raise, impurity_of)


def _pruned(fit: Fit, pruning: Pruning) -> MaskedTree:
    if pruning.method not in ALPHA_FUNCTIONS:
        verdicts = prune_bottom_up(fit, pruning)
        return MaskedTree(verdicts.tree, verdicts.cut)
    tree = fit.model.tree_
    if pruning.value is None:
        return MaskedTree(tree, np.zeros(len(tree), bool))
    priced: Floats = ALPHA_FUNCTIONS[pruning.method](tree) / alpha_unit(pruning.method, tree)
    return MaskedTree(tree, priced <= pruning.value)


def apply_step(shaped: EditedFit, step: Step) -> EditedFit:
    """The result is a fitted model like any other."""
    fit, edit_failures = shaped.fit, list[str]()
    if isinstance(step, Pruning):
        shape = _pruned(fit, step)
    else:
        shape = MaskedTree(fit.model.grown_tree_, fit.model.pruned_)
        shape, edit_failures = TreeEditor(fit.model, fit.training).replayed(shape, [step])
    return EditedFit(fit.of(fit.model.with_tree(*shape)), (*shaped.edit_failures, *edit_failures))
