"""Finding things in a problem that would make a good score misleading."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine import progress
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.problem.baseline import baseline
from engine.problem.problem import Fit, Problem, as_any_number
from engine.tree.cost_complexity import impurity_costs

_SAMPLED_ROWS = 4000
_MOST_SUSPECTS = 6
_FEWEST_HELD_OUT = 20
_MANY_LEVELS = 50
_BY_CHANCE = 1e-9  # the probability below which a run of zeros is taken to be no accident


@dataclass(frozen=True)
class Pitfalls:
    """Holds the findings that the user should be warned of."""

    leaking_columns: dict[str, float]  # with the held-out error of a tree on each alone
    rare_classes: dict[str, int]  # with their numbers of training rows
    many_levels: dict[str, int]  # columns, with their numbers of levels
    duplicate_rows: int  # held-out copies of training rows, if far more than by chance
    # For a count or an amount, a column that marks rows whose target is always 0, and their number.
    marks_zeros: dict[str, int]


def find_pitfalls(problem: Problem) -> Pitfalls:
    """Check a problem for target leakage, rare classes, large categories, duplicates and zeros."""
    return Pitfalls(
        _leaking_columns(problem),
        _rare_classes(problem),
        _many_levels(problem),
        _duplicate_count(problem),
        _column_marking_zeros(problem),
    )


def _sample(problem: Problem) -> Problem:
    """Return the problem on a random sample of its rows, to keep the checks quick."""
    rows = np.random.default_rng(0).permutation(len(problem.target))[:_SAMPLED_ROWS]
    parts = {
        name: getattr(problem, name)[rows] for name in ("labels", "target", "weights", "held_out")
    }
    return replace(problem, inputs=problem.inputs.iloc[rows], **parts)


def _leaking_columns(whole: Problem) -> dict[str, float]:
    """Find the columns that leak the target: a small tree on one removes nearly all the error."""
    problem = as_any_number(_sample(whole))
    if problem.held_out.sum() < _FEWEST_HELD_OUT:
        return {}
    X, y, weights = problem.training_data
    tree_class = CARTClassifier if problem.classes else CARTRegressor
    # Being missing can leak the target as much as a value does, so that is searched too.
    stump = tree_class(max_depth=1, missing="learn").fit(X, y, weights)
    ranking = stump.rival_splits(X, y, weights)
    # Columns with many levels split well on training rows only, and must not crowd out the rest.
    with_many_levels = _many_levels(problem)
    suspects = [name for name in ranking["column"] if name not in with_many_levels]
    held_out = problem.inputs[problem.held_out]
    truth = problem.labels[problem.held_out]
    baseline_error = baseline(problem)[1]
    found = {}
    for name in suspects[:_MOST_SUSPECTS]:
        tree = tree_class(max_leaf_nodes=max(32, 2 * len(problem.classes)), missing="learn")
        predicted = tree.fit(X[[name]], y, weights).predict(held_out)
        error = problem.measure.of_predictions(predicted, truth, problem.weights[problem.held_out])
        if error < (0.05 if problem.classes else 0.15) * baseline_error:
            found[name] = error
    return found


def _rare_classes(problem: Problem) -> dict[str, int]:
    """Find the classes with under 2% of the training rows, or under 10 rows.

    A class must also be far smaller than the average one, or all would be rare in a tiny table.
    """
    if not problem.classes:
        return {}
    counts = np.bincount(problem.target[problem.training_rows].astype(np.int64))
    is_rare = (counts < max(10, 0.02 * counts.sum())) & (counts < counts.mean() / 3)
    return {problem.classes[label]: int(counts[label]) for label in np.flatnonzero(is_rare)}


def _many_levels(problem: Problem) -> dict[str, int]:
    """Find the categories that have too many levels for the number of rows."""
    labels = problem.inputs.select_dtypes("str")
    limit = min(_MANY_LEVELS, max(15, len(labels) / 5))
    return {name: count for name, values in labels.items() if (count := values.nunique()) > limit}


def _duplicate_count(problem: Problem) -> int:
    """Count the held-out rows that equal a training row, or return 0 if chance explains them.

    With few columns many rows agree by chance. Shuffling each column shows how many.
    """
    generator = np.random.default_rng(0)
    held_out = problem.held_out
    real, shuffled = (pd.util.hash_array(problem.target) for _ in range(2))
    for _, values in problem.inputs.items():
        progress.checkpoint()
        codes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        real = real * np.uint64(1_000_003) + codes
        shuffled = shuffled * np.uint64(1_000_003) + generator.permutation(codes)
    found, by_chance = (
        int(pd.Index(h[held_out]).isin(h[~held_out]).sum()) for h in (real, shuffled)
    )
    return found if found > 3 * by_chance + 0.01 * held_out.sum() else 0


def _column_marking_zeros(problem: Problem) -> dict[str, int]:
    """Find a split that leaves only zeros on one side, which the Poisson criterion cannot make."""
    if problem.task_spec.task not in ("count", "amount"):
        return {}
    X, y, _ = problem.training_data
    is_zero = np.asarray(y == 0)
    if not is_zero.any():
        return {}
    stump = CARTClassifier(max_depth=1, missing="learn").fit(X, is_zero)
    leaves = stump.apply(X)
    for leaf in np.unique(leaves):
        there = is_zero[leaves == leaf]
        if there.all() and is_zero.mean() ** len(there) < _BY_CHANCE:
            return {str(X.columns[stump.tree_.split_column(0)]): len(there)}
    return {}


def informative_missing_column(fit: Fit) -> int | None:
    """Return a column whose being missing gains more than a tree's first split does, if any."""
    training = fit.training
    tree = fit.model.grown_tree_
    if tree.nodes["mark"][0] or not any(column.has_missing for column in training.schema.columns):
        return None
    is_missing = np.isnan(training.features)
    tree_class = CARTClassifier if fit.problem.classes else CARTRegressor
    stump = tree_class(max_depth=1, **fit.model.splitter(training).criterion.settings)
    labels = fit.problem.labels[fit.problem.training_rows]
    best = stump.fit(is_missing, labels, training.weights).tree_
    # The second term keeps noise from passing in a table where no split gains much.
    least_gain = max(tree.nodes["gain"][0] * 1.001, 0.05 * impurity_costs(tree)[0])
    return int(best.split_column(0)) if best.nodes["gain"][0] > least_gain else None
