"""How much fits differ: a forest's trees from each other, and a model from its own refits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from engine import progress
from engine.evaluation.scoring import error_on
from engine.models.base import Estimator
from engine.models.registry import FAMILIES
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit, sample_rows

MOST_ROWS = 2000
TREES_COMPARED = 25
RESAMPLES = 20
_MOST_COLUMN_COUNTS = 8


def error_correlations(outputs: Floats, truth: Floats) -> Floats:
    """Return the correlation between the errors of each pair of models.

    `outputs` has shape (models, rows, outputs).
    """
    errors = outputs - truth
    errors = (errors - errors.mean(axis=1, keepdims=True)).reshape(len(outputs), -1)
    sizes = np.linalg.norm(errors, axis=1)
    is_exact = sizes <= 1e-12 * np.linalg.norm(truth)
    unit_vectors = errors / np.where(is_exact, np.inf, sizes)[:, None]
    # Two models that make no errors count as perfectly correlated.
    return np.clip(unit_vectors @ unit_vectors.T + np.outer(is_exact, is_exact), -1, 1)


def true_outputs(fit: Fit) -> Floats:
    """Return the outputs of a perfect model for every row."""
    problem = fit.problem
    return np.column_stack([problem.truth(label) for label in range(len(problem.classes) or 1)])


@dataclass(frozen=True)
class TreeCorrelation:
    """Holds the held-out results of a small forest whose splits each see this many columns."""

    columns: int
    correlation: float  # the mean correlation between two trees' errors
    tree_error: float  # the mean error of one tree
    forest_error: float


def tree_correlation_by_columns(fit: Fit) -> list[TreeCorrelation]:
    """Refit a small version of the forest with different numbers of columns for each split."""
    problem = fit.problem
    found = []
    training = fit.training.only(sample_rows(np.arange(len(problem.training_rows)), MOST_ROWS))
    rows = sample_rows(problem.held_out_rows, MOST_ROWS)
    features = frozen(fit.features[rows])
    truth = true_outputs(fit)[rows]
    counts = np.geomspace(1, features.shape[1], _MOST_COLUMN_COUNTS).round().astype(np.int64)
    if features.shape[1] <= _MOST_COLUMN_COUNTS:
        counts = np.arange(1, features.shape[1] + 1)
    counts = np.union1d(counts, fit.model.columns_per_split)
    trees = min(TREES_COMPARED, len(training.target))
    for at, count in enumerate(counts.tolist()):
        forest = clone(fit.model).set_params(n_estimators=trees, max_features=count)
        with progress.part(at, len(counts)):
            outputs = np.array(list(forest.fit_prepared(training).member_outputs(features)))
        pairs = error_correlations(outputs, truth)[np.triu_indices(trees, 1)]
        tree_error = np.mean([error_on(problem, rows, tree_outputs) for tree_outputs in outputs])
        forest_error = error_on(problem, rows, outputs.mean(axis=0))
        found.append(TreeCorrelation(count, float(pairs.mean()), float(tree_error), forest_error))
    return found


@dataclass(frozen=True, eq=False)
class BootstrapFits:
    """Holds the results of fitting one kind of model to each bootstrap resample.

    `bias` and `variance` have one value for each number of fits so far.
    """

    predictions: Floats  # of shape (fits, query rows)
    bias: Floats  # the squared error of the average fit on held-out rows: bias² and noise
    variance: Floats  # the mean squared distance of a fit from that average


REFITTED: dict[str, tuple[str, dict[str, Any]]] = {
    "One deep tree": ("cart", {"missing": "learn"}),
    "A forest of 30": ("forest", {"n_estimators": 30}),
    "50 boosted trees": ("gradient", {"n_estimators": 50}),
}


def bootstrap_fits(fit: Fit, label: int, query_rows: Floats) -> dict[str, BootstrapFits]:
    """Fit each kind of model to the same resamples, and split its error into bias and variance.

    With classes, the models predict the probability of `label`. Each fit also predicts
    `query_rows`.
    """
    problem = fit.problem
    found = {}
    training = replace(fit.training, target=frozen(problem.truth(label)[problem.training_rows]))
    training = replace(training, classes=np.arange(2) if problem.classes else None)
    generator = np.random.default_rng(problem.task_spec.seed)
    size = len(training.target)
    draws = generator.integers(size, size=(RESAMPLES, min(size, MOST_ROWS)))
    rows = sample_rows(problem.held_out_rows, MOST_ROWS)
    features = frozen(np.vstack([fit.features[rows], query_rows]))
    weights = problem.weights[rows]
    predictions = np.zeros((len(REFITTED), RESAMPLES, len(features)))
    for number, drawn in enumerate(draws):
        for kind, (family, settings) in enumerate(REFITTED.values()):
            estimator = FAMILIES[family].estimator(bool(problem.classes))
            assert estimator
            model: Estimator = estimator(**settings).set_params(random_state=number)
            with progress.part(number * len(REFITTED) + kind, RESAMPLES * len(REFITTED)):
                model.fit_prepared(training.only(drawn))
            predictions[kind, number] = model.outputs(features)[:, -1]
    for name, by_fit in zip(REFITTED, predictions, strict=True):
        so_far = [by_fit[:count, : len(rows)] for count in range(1, RESAMPLES + 1)]
        errors = [(fits.mean(axis=0) - problem.truth(label)[rows]) ** 2 for fits in so_far]
        spreads = [fits.var(axis=0) for fits in so_far]
        bias, variance = (np.average(part, axis=1, weights=weights) for part in (errors, spreads))
        found[name] = BootstrapFits(by_fit[:, len(rows) :], bias, variance)
    return found
