"""The steps that change a fitted tree: any number of edits by hand, and at most one pruning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.editing.edits import Edit, MaskedTree, TreeEditor
from engine.models.checks import narrow
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats
from engine.problem.problem import Fit, Problem
from engine.problem.splits import with_validation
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
    """One way of pruning a tree, with its parameter.

    `value` is the complexity penalty (None prunes nothing), or for "reduced error" the share of
    rows used for validation, or for "pessimistic" the confidence factor.
    """

    method: PruningMethod
    value: float | None = None
    overgrown: bool = True  # the tree is first grown with no depth limit
    may_raise: bool = True  # whether pessimistic pruning may raise subtrees, as C4.5 does

    @property
    def validation_share(self) -> float | None:
        return self.value if self.method == "reduced error" else None

    def rows_for(self, problem: Problem) -> Problem:
        """Return the problem with a validation part, if this method needs one."""
        share = self.validation_share
        return with_validation(problem, share) if share else problem


Step = Edit | Pruning


@dataclass(frozen=True, eq=False)
class EditedFit:
    """Holds a fitted tree after some steps, with the reasons why any edits failed."""

    fit: Fit
    edit_failures: tuple[str, ...] = ()


def alpha_unit(method: PruningMethod, tree: Tree) -> float:
    """Return what a raw complexity penalty is divided by when it is shown.

    The result is rpart's `cp` for the method "errors", and scikit-learn's `ccp_alpha` otherwise.
    """
    if method == "errors":
        return float(cost_complexity.error_costs(tree)[0] or 1)
    return float(tree.nodes["weight"][0])


def prune_bottom_up(fit: Fit, pruning: Pruning) -> PruningDecisions:
    """Run reduced-error or pessimistic pruning, which compare each branch with a leaf."""
    problem = fit.problem
    tree = fit.model.tree_
    if problem.validation is not None:
        assignments = assign_leaves(tree, fit.features).of(problem.validation)
        return reduced_error(
            tree, assignments, problem.target, problem.fitting_weights, problem.measure
        )
    assert pruning.value
    root = all_rows(len(fit.training.target))
    impurity_of = fit.model.splitter(fit.training).impurity_of
    return pessimistic(tree, fit.training, root, pruning.value, pruning.may_raise, impurity_of)


def _prune(fit: Fit, pruning: Pruning) -> MaskedTree:
    """Return the fit's tree with the nodes marked that this pruning makes leaves."""
    if pruning.method not in ALPHA_FUNCTIONS:
        decisions = prune_bottom_up(fit, pruning)
        return MaskedTree(decisions.tree, decisions.cut)
    tree = fit.model.tree_
    if pruning.value is None:
        return MaskedTree(tree, np.zeros(len(tree), bool))
    alphas: Floats = ALPHA_FUNCTIONS[pruning.method](tree) / alpha_unit(pruning.method, tree)
    return MaskedTree(tree, alphas <= pruning.value)


def apply_step(edited: EditedFit, step: Step) -> EditedFit:
    """Apply an edit or a pruning. The result's model is a fitted tree like any other."""
    fit = edited.fit
    model = narrow(fit.model, SingleTree)
    edit_failures: list[str] = []
    if isinstance(step, Pruning):
        masked = _prune(fit, step)
    else:
        masked = MaskedTree(model.grown_tree_, model.pruned_)
        masked, edit_failures = TreeEditor(model, fit.training).apply(masked, [step])
    return EditedFit(fit.of(model.with_tree(*masked)), (*edited.edit_failures, *edit_failures))
