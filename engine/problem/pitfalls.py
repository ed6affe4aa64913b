"""Things in a problem that would make a good-looking score untrue."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine import progress
from engine.evaluation.scoring import baseline
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.problem.problem import Fit, Problem
from engine.tree.cost_complexity import impurity_costs

_SAMPLED_ROWS = 4000
_SUSPECTS = 6
_FEWEST_HELD_OUT = 20
_MANY_LEVELS = 50


@dataclass(frozen=True)
class Pitfalls:
    leaking_columns: dict[str, float]  # columns, and the held-out error of a tree on each alone
    rare_classes: dict[str, int]  # and their training rows
    many_levels: dict[str, int]
    twins: int  # held-out rows that are copies of training rows, if far more than by chance


def find_pitfalls(problem: Problem) -> Pitfalls:
    return Pitfalls(
        _giveaways(problem), _rare_classes(problem), _many_levels(problem), _twins(problem)
    )


def _sample(problem: Problem) -> Problem:
    rows = np.random.default_rng(0).permutation(len(problem.target))[:_SAMPLED_ROWS]
    parts = {
        name: getattr(problem, name)[rows] for name in ("labels", "target", "weights", "held_out")
    }
    return replace(problem, inputs=problem.inputs.iloc[rows], **parts)


def _giveaways(whole: Problem) -> dict[str, float]:
    """Columns on which a small tree removes nearly all of the held-out error."""
    problem = _sample(whole)
    if problem.held_out.sum() < _FEWEST_HELD_OUT:
        return {}
    X, y, weights = problem.training_data
    kind = CARTClassifier if problem.classes else CARTRegressor
    # Being empty gives a target away as surely as a value does, so gaps are searched too.
    rivals = kind(max_depth=1, missing="learn").fit(X, y, weights).rival_splits(X, y, weights)
    # Identifier-like columns split well on training rows only, and must not crowd out the rest.
    crowded = _many_levels(problem)
    suspects = [name for name in rivals["column"] if name not in crowded]
    held_out, truth = problem.inputs[problem.held_out], problem.labels[problem.held_out]
    found, do_nothing = {}, baseline(problem)[1]
    for name in suspects[:_SUSPECTS]:
        tree = kind(max_leaf_nodes=max(32, 2 * len(problem.classes)), missing="learn")
        predicted = tree.fit(X[[name]], y, weights).predict(held_out)
        misses = predicted != truth if problem.classes else (predicted - truth) ** 2
        error = np.average(misses, weights=problem.weights[problem.held_out])
        error = error if problem.classes else np.sqrt(error)
        if error < (0.05 if problem.classes else 0.15) * do_nothing:
            found[name] = float(error)
    return found


def _rare_classes(problem: Problem) -> dict[str, int]:
    """Under 2% of the training rows; or under 10 rows, unless the whole table is tiny."""
    if not problem.classes:
        return {}
    counts = np.bincount(problem.target[problem.training_rows].astype(np.int64))
    is_rare = (counts < max(10, 0.02 * counts.sum())) & (counts < counts.mean() / 3)
    return {problem.classes[label]: int(counts[label]) for label in np.flatnonzero(is_rare)}


def _many_levels(problem: Problem) -> dict[str, int]:
    labels = problem.inputs.select_dtypes("str")
    limit = min(_MANY_LEVELS, max(15, len(labels) / 5))
    return {name: count for name, values in labels.items() if (count := values.nunique()) > limit}


def _twins(problem: Problem) -> int:
    """With few columns many rows agree by chance, so shuffled columns give the count to beat."""
    generator, held_out = np.random.default_rng(0), problem.held_out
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


def informative_missing_column(fit: Fit) -> int | None:
    """A column whose being empty gains more than a single tree's first split does."""
    training, tree = fit.training, fit.model.grown_tree_
    if tree.nodes["mark"][0] or not any(column.has_missing for column in training.schema.columns):
        return None
    flags = np.isnan(training.features)
    kind = CARTClassifier if fit.problem.classes else CARTRegressor
    stump = kind(max_depth=1, criterion=fit.model.splitter(training).criterion.name)
    best = stump.fit(flags, fit.problem.labels[fit.problem.training_rows], training.weights).tree_
    # A margin, so that chance alone does not raise it on a table that has nothing to tell.
    bar = max(tree.nodes["gain"][0] * 1.001, 0.05 * impurity_costs(tree)[0])
    return int(best.split_column(0)) if best.nodes["gain"][0] > bar else None
