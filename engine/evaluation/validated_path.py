"""Choosing a tree's size by cross-validating its pruning path on the training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.data.training import Training
from engine.editing.edits import Edit, TreeEditor
from engine.editing.steps import ALPHA_FUNCTIONS, PruningMethod, alpha_unit
from engine.errors import InputError
from engine.evaluation.scoring import tree_auc
from engine.models.checks import narrow
from engine.models.cross_validation import CrossValidatedErrors, FoldTree, fold_trees, summed_errors
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats
from engine.problem.problem import Fit
from engine.problem.splits import fold_numbers
from engine.tree import timeline
from engine.tree.cost_complexity import alpha_steps
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class ValidatedPath:
    """Holds the cross-validated error at each step of a pruning path.

    Step 0 is the whole tree, and each later step is the tree at a higher complexity penalty.
    """

    method: PruningMethod
    alphas: Floats  # the complexity penalties, in the units of `alpha_unit`
    timeline: Timeline
    validated: CrossValidatedErrors
    folds: int
    # The problem's error, as `scoring` defines it, and one standard error either side.
    error: Floats
    low: Floats
    high: Floats

    def step_at(self, alpha: float | None) -> int:
        """Return the step that this complexity penalty gives. None gives the whole tree."""
        return 0 if alpha is None else int(np.searchsorted(self.alphas, alpha, "right")) - 1


def cross_validate_paths(
    fit: Fit, edits: Sequence[Edit], methods: Sequence[PruningMethod], folds: int
) -> list[ValidatedPath]:
    """Cross-validate a pruning path for each method, at the same penalties and on the same folds.

    The `edits` have already been made to `fit`, and are made again to each fold's tree.
    """
    model = narrow(fit.model, SingleTree)
    tree = model.tree_
    training = fit.training
    node_alphas_by_method = [ALPHA_FUNCTIONS[method](tree) for method in methods]
    alphas = alpha_steps(
        np.concatenate([node_alphas[~tree.is_leaf] for node_alphas in node_alphas_by_method])
    )

    def grow(part: Training) -> Tree:
        editor = TreeEditor(model, part)
        return editor.apply(editor.grow_unedited(), edits)[0].tree

    if fit.problem.is_scored_by_auc:
        # A fold has an AUC only if it holds a row outside the commonest class.
        counts = np.bincount(training.target.astype(np.int64))
        folds = min(folds, max(2, int(counts.sum() - counts.max())))
    numbers = fold_numbers(fit.problem, folds)
    trees = fold_trees(training, numbers, grow, [ALPHA_FUNCTIONS[m] for m in methods], alphas)
    if fit.problem.is_scored_by_auc:
        results, weight = _mean_auc_errors(training, trees), 1.0
    else:
        results, weight = (
            summed_errors(training, trees, fit.problem.measure.row_errors),
            training.weights.sum(),
        )
    found = []
    for method, node_alphas, validated in zip(methods, node_alphas_by_method, results, strict=True):
        sums = validated.errors + np.outer([0, -1, 1], validated.spreads)
        found.append(
            ValidatedPath(
                method,
                alphas / alpha_unit(method, tree),
                timeline.pruning(tree, node_alphas, alphas),
                validated,
                len(np.unique(numbers)),
                *fit.problem.measure.of_sums(sums, weight),
            )
        )
    return found


def _mean_auc_errors(training: Training, trees: Iterable[FoldTree]) -> list[CrossValidatedErrors]:
    """Return 1 − AUC at each step for each method, as a mean over the folds that have two classes.

    The AUC is no sum over rows, so its standard error comes from the differences between folds.
    """
    by_fold = []
    for tree, tested, assignments, timelines in trees:
        target, weights = training.target[tested], training.weights[tested]
        if np.ptp(target):
            areas = [
                tree_auc(tree, assignments, tree.value, steps, target, weights)
                for steps in timelines
            ]
            by_fold.append(1 - np.array(areas))
    if len(by_fold) < 2:
        raise InputError("The rare class has too few training rows to cross-validate.")
    spreads = np.std(by_fold, axis=0, ddof=1) / np.sqrt(len(by_fold))
    return list(map(CrossValidatedErrors, np.mean(by_fold, axis=0), spreads))
