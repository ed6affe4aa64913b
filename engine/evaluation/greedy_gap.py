"""Comparing an optimal tree with the greedy tree of its size, at one size or at each."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from engine import progress
from engine.evaluation.scoring import ErrorCurve
from engine.grow.optimal.rows import SearchLoss
from engine.models.checks import narrow
from engine.models.optimal import OptimalTree, greedy_model, search_loss_of
from engine.models.registry import FAMILIES
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, fit_model
from engine.statistics import metrics
from engine.statistics.uncertainty import student_interval

_SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 15, 20)


class LossBySize(NamedTuple):
    """The loss of both kinds of tree at each limit on the leaves, and that of a boosted model."""

    leaves: Ints
    optimal: ErrorCurve
    greedy: ErrorCurve
    boosted: float  # on the held-out rows


def greedy_fit(fit: Fit, leaves: int | None = None) -> Fit:
    """Fit CART within the optimal tree's limits, and with no more leaves than that one has."""
    model = narrow(fit.model, OptimalTree)
    greedy = greedy_model(model).set_params(max_leaf_nodes=leaves or max(model.get_n_leaves(), 2))
    return fit_model(fit.problem, greedy)


def held_out_lead(fit: Fit, other: Fit) -> int:
    """Return 1 or −1 if a fit's held-out score is better or worse beyond noise, and otherwise 0.

    It is a paired test at the 5% level, on each row's contribution to the problem's leading score.
    """
    problem = fit.problem
    rows = problem.held_out_rows
    target, weights = problem.target[rows], problem.weights[rows]

    def row_scores(one: Fit) -> Floats:
        outputs = one.model.outputs(one.features)[rows]
        if problem.is_scored_by_auc:
            return metrics.auc_contributions(target, outputs, weights)
        return -problem.measure.row_errors(outputs, target)

    _, low, high = student_interval(row_scores(fit) - row_scores(other), weights)
    return int(low > 1e-12) - int(high < -1e-12)


def measure_loss(fit: Fit, loss: SearchLoss) -> tuple[float, float]:
    """Return any model's value of a search's loss, on the training and on the held-out rows.

    Squared error is reported as the RMSE. The training rows are weighted as in the fit.
    """
    problem = fit.problem
    outputs, target = fit.model.outputs(fit.features), problem.target
    losses = (
        metrics.brier_losses(outputs, target)
        if loss == "brier"
        else problem.measure.row_errors(outputs, target)
    )
    parts = problem.fitting_weights * problem.in_training, problem.weights * problem.held_out
    training, held_out = problem.measure.reported(
        np.array([metrics.weighted_mean(losses, part) for part in parts])
    )
    return float(training), float(held_out)


def loss_by_size(fit: Fit) -> LossBySize:
    """Fit both kinds of tree at each number of leaves that the depth allows."""
    model, problem = narrow(fit.model, OptimalTree), fit.problem
    sizes = [size for size in _SIZES if size <= 2**model.max_depth]
    loss = search_loss_of(model)
    optimal, greedy = [], []
    for at, size in enumerate(sizes):
        with progress.part(at, len(sizes) + 1):
            smaller = clone(model).set_params(max_leaf_nodes=size)
            optimal.append(measure_loss(fit_model(problem, smaller), loss))
        with progress.portion(0, 0):
            greedy.append(measure_loss(greedy_fit(fit, size), loss))
    booster = FAMILIES["lgbm"].estimator(bool(problem.classes))
    assert booster
    with progress.part(len(sizes), len(sizes) + 1):
        boosted = fit_model(problem, booster(num_leaves=8, reg_lambda=1.0))
    curves = ErrorCurve(*np.transpose(optimal)), ErrorCurve(*np.transpose(greedy))
    return LossBySize(np.array(sizes), *curves, measure_loss(boosted, loss)[1])
