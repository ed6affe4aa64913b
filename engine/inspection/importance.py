"""How much a model leans on each column, and how its prediction moves along one."""

from dataclasses import dataclass, replace

import numpy as np

from engine import progress
from engine.evaluation.scorers import Scorer
from engine.inspection.prediction_grid import PredictionGrid, points_along
from engine.inspection.surface import axis_for
from engine.models.additive import AdditiveModel
from engine.models.base import Estimator, as_shares
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.problem import Fit, sample_rows

SHUFFLES = 5
MOST_SHUFFLED_ROWS = 2000
_MOST_AVERAGED_ROWS = 300
_POINTS = 40


def gain_shares(model: Estimator) -> Floats:
    """Whatever the boosting library's own default importance is."""
    if isinstance(model, AdditiveModel) and getattr(model, "booster", "") != "gblinear":
        return as_shares(model.importances()["gain"].to_numpy())
    return as_shares(model.feature_importances_ * 1.0)


def columns_by_gain(model: Estimator) -> Ints:
    return np.argsort(-gain_shares(model), kind="stable")


def shuffled_rows(fit: Fit) -> Ints:
    return sample_rows(fit.problem.held_out_rows, MOST_SHUFFLED_ROWS)


def permutation_losses(fit: Fit, measure: Scorer, columns: Ints) -> Floats:
    """Shape (columns, shuffles): how much worse the held-out score is with each one shuffled."""
    problem, rows = fit.problem, shuffled_rows(fit)
    features, generator = frozen(fit.features[rows]), np.random.default_rng(problem.task_spec.seed)
    whole = measure.on(problem, rows, fit.model.outputs(features))
    orders = np.concatenate([generator.permutation(len(rows)) for _ in range(SHUFFLES)])
    found = []
    for done, column in enumerate(columns.tolist()):
        changed = np.tile(features, (SHUFFLES, 1))
        changed[:, column] = features[orders, column]
        outputs = np.split(fit.model.outputs(frozen(changed)), SHUFFLES)
        found.append([measure.sign * (whole - measure.on(problem, rows, own)) for own in outputs])
        progress.report((done + 1) / len(columns))
    return np.array(found)


@dataclass(frozen=True, eq=False)
class PartialDependence:
    column: int
    values: Floats  # with NaN last, if the column has gaps
    curves: Floats  # (rows, values): each row's prediction with only this column changed
    rows: Ints
    weights: Floats

    @property
    def mean(self) -> Floats:
        return self.weights @ self.curves / self.weights.sum()


def partial_dependence(fit: Fit, column: int, label: int) -> PartialDependence:
    problem, about = fit.problem, fit.model.schema_.columns[column]
    rows = sample_rows(problem.training_rows, _MOST_AVERAGED_ROWS)
    axis = axis_for(column, about, fit.features[problem.training_rows, column])
    if about.span and not len(axis.bands):  # with no margin beyond the data
        axis = replace(axis, low=max(axis.low, about.span[0]), high=min(axis.high, about.span[1]))
    grid = PredictionGrid.of([axis], fit.features[rows], _POINTS, {})
    curves = fit.model.outputs(grid.features)[:, label].reshape(-1, len(rows)).T
    return PartialDependence(
        column, points_along(axis, _POINTS)[0], curves, rows, problem.weights[rows]
    )
