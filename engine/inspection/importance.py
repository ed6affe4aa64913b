"""How much a model relies on each column, and how its prediction changes along one."""

from dataclasses import dataclass, replace

import numpy as np

from engine import progress
from engine.evaluation.scorers import Scorer
from engine.inspection.prediction_grid import PredictionGrid, points_along
from engine.inspection.surface import axis_for
from engine.models.base import Estimator
from engine.models.registry import family_of
from engine.native.arrays import Floats, Ints, as_shares, frozen
from engine.problem.problem import Fit, sample_rows

SHUFFLES = 5
MOST_SHUFFLED_ROWS = 2000
_MOST_AVERAGED_ROWS = 300
_POINTS = 40


def gain_shares(model: Estimator) -> Floats:
    """Return each column's share of the gain.

    Boosted trees report their gain even if their library's default importance is something else,
    such as a count of splits.
    """
    if family_of(model).additive and not model.ensemble_.is_linear:
        return as_shares(model.importances()["gain"].to_numpy())
    return as_shares(model.feature_importances_ * 1.0)


def columns_by_gain(model: Estimator) -> Ints:
    """Return the columns in order of their gain, the largest first."""
    return np.argsort(-gain_shares(model), kind="stable")


def shuffled_rows(fit: Fit) -> Ints:
    """Return the held-out rows on which permutation importance is measured."""
    return sample_rows(fit.problem.held_out_rows, MOST_SHUFFLED_ROWS)


def permutation_losses(fit: Fit, scorer: Scorer, columns: Ints) -> Floats:
    """Return how much worse the held-out score gets when each column is shuffled.

    The result has shape (columns, shuffles).
    """
    problem = fit.problem
    rows = shuffled_rows(fit)
    features = frozen(fit.features[rows])
    generator = np.random.default_rng(problem.task_spec.seed)
    unshuffled = scorer.on(problem, rows, fit.model.outputs(features))
    orders = np.concatenate([generator.permutation(len(rows)) for _ in range(SHUFFLES)])
    found = []
    for done, column in enumerate(columns.tolist()):
        changed = np.tile(features, (SHUFFLES, 1))
        changed[:, column] = features[orders, column]
        outputs = np.split(fit.model.outputs(frozen(changed)), SHUFFLES)
        found.append(
            [scorer.sign * (unshuffled - scorer.on(problem, rows, repeat)) for repeat in outputs]
        )
        progress.report((done + 1) / len(columns))
    return np.array(found)


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """Holds how some rows' predictions change as one column is set to each of `values`."""

    column: int
    values: Floats  # with NaN last, if the column has missing values
    curves: Floats  # (rows, values): each row's prediction with only this column changed
    rows: Ints
    weights: Floats

    @property
    def mean(self) -> Floats:
        """The partial dependence itself: the weighted mean of the rows' curves."""
        return self.weights @ self.curves / self.weights.sum()


def partial_dependence(fit: Fit, column: int, label: int) -> PartialDependence:
    """Vary one column in a sample of the training rows, and predict output `label`."""
    problem = fit.problem
    described = fit.model.schema_.columns[column]
    rows = sample_rows(problem.training_rows, _MOST_AVERAGED_ROWS)
    axis = axis_for(column, described, fit.features[problem.training_rows, column])
    if described.span and not len(axis.bands):  # drop the margin beyond the data
        axis = replace(
            axis, low=max(axis.low, described.span[0]), high=min(axis.high, described.span[1])
        )
    grid = PredictionGrid.of([axis], fit.features[rows], _POINTS, {})
    curves = fit.model.outputs(grid.features)[:, label].reshape(-1, len(rows)).T
    return PartialDependence(
        column, points_along(axis, _POINTS)[0], curves, rows, problem.weights[rows]
    )
