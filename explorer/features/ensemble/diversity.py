"""How far fits differ: a forest's trees from each other, and a model from itself on other rows."""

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
    """Between each two models' misses, given outputs of shape (models, rows, outputs)."""
    misses = outputs - truth
    misses = (misses - misses.mean(axis=1, keepdims=True)).reshape(len(outputs), -1)
    sizes = np.linalg.norm(misses, axis=1)
    is_exact = sizes <= 1e-12 * np.linalg.norm(truth)
    units = misses / np.where(is_exact, np.inf, sizes)[:, None]
    # Two models that never miss are alike.
    return np.clip(units @ units.T + np.outer(is_exact, is_exact), -1, 1)


def true_outputs(fit: Fit) -> Floats:
    """A perfect model's outputs for every row."""
    problem = fit.problem
    return np.column_stack([problem.truth(label) for label in range(len(problem.classes) or 1)])


@dataclass(frozen=True)
class TreeCorrelation:
    """Of a small forest whose splits see this many columns, on held-out rows."""

    columns: int
    correlation: float  # between two trees' misses, on average
    tree_error: float  # on average
    forest_error: float


def tree_correlation_by_columns(fit: Fit) -> list[TreeCorrelation]:
    """With the other settings of the fitted forest."""
    problem, found = fit.problem, []
    training = fit.training.only(sample_rows(np.arange(len(problem.training_rows)), MOST_ROWS))
    rows = sample_rows(problem.held_out_rows, MOST_ROWS)
    features, truth = frozen(fit.features[rows]), true_outputs(fit)[rows]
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
        alone = np.mean([error_on(problem, rows, own) for own in outputs])
        together = error_on(problem, rows, outputs.mean(axis=0))
        found.append(TreeCorrelation(count, float(pairs.mean()), float(alone), together))
    return found


@dataclass(frozen=True, eq=False)
class BootstrapFits:
    """One kind of model, fitted to each resample. Curves are by the number of fits so far."""

    answers: Floats  # (fits, rows) for the rows that were asked about
    bias: Floats  # the squared error of the average fit on held-out rows: bias² and noise
    variance: Floats  # the mean squared distance of a fit from that average


REFITTED: dict[str, tuple[str, dict[str, Any]]] = {
    "One deep tree": ("cart", {"missing": "learn"}),
    "A forest of 30": ("forest", {"n_estimators": 30}),
    "50 boosted trees": ("gradient", {"n_estimators": 50}),
}


def bootstrap_fits(fit: Fit, label: int, asked: Floats) -> dict[str, BootstrapFits]:
    """Every kind sees the same bootstraps. With classes, they predict the chance of `label`."""
    problem, found = fit.problem, {}
    training = replace(fit.training, target=frozen(problem.truth(label)[problem.training_rows]))
    training = replace(training, classes=np.arange(2) if problem.classes else None)
    generator, size = np.random.default_rng(problem.task_spec.seed), len(training.target)
    draws = generator.integers(size, size=(RESAMPLES, min(size, MOST_ROWS)))
    rows = sample_rows(problem.held_out_rows, MOST_ROWS)
    features, weights = frozen(np.vstack([fit.features[rows], asked])), problem.weights[rows]
    answers = np.zeros((len(REFITTED), RESAMPLES, len(features)))
    for number, drawn in enumerate(draws):
        for kind, (family, settings) in enumerate(REFITTED.values()):
            estimator = FAMILIES[family].estimator(bool(problem.classes))
            assert estimator
            model: Estimator = estimator(**settings).set_params(random_state=number)
            with progress.part(number * len(REFITTED) + kind, RESAMPLES * len(REFITTED)):
                model.fit_prepared(training.only(drawn))
            answers[kind, number] = model.outputs(features)[:, -1]
    for name, own in zip(REFITTED, answers, strict=True):
        so_far = [own[:count, : len(rows)] for count in range(1, RESAMPLES + 1)]
        misses = [(fits.mean(axis=0) - problem.truth(label)[rows]) ** 2 for fits in so_far]
        spreads = [fits.var(axis=0) for fits in so_far]
        bias, variance = (np.average(part, axis=1, weights=weights) for part in (misses, spreads))
        found[name] = BootstrapFits(own[:, len(rows) :], bias, variance)
    return found
