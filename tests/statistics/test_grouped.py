"""Errors from each group's sums, against the errors of its rows added up one by one."""

import numpy as np
from numpy.testing import assert_allclose

from engine.statistics import grouped, metrics

ROWS, GROUPS = 80, 5


def test_errors_of_classes():
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(GROUPS, size=ROWS), rng.uniform(0.5, 2, ROWS)
    target, probabilities = rng.integers(3, size=ROWS) * 1.0, rng.dirichlet(np.ones(3), GROUPS)
    by_class = grouped.class_weights(groups, target, weights, probabilities.shape)
    errors = metrics.row_errors(probabilities[groups], target, True) * weights
    losses = metrics.log_losses(probabilities[groups], target) * weights
    assert_allclose(grouped.misclassified(by_class, probabilities), np.bincount(groups, errors))
    assert_allclose(grouped.summed_log_losses(by_class, probabilities), np.bincount(groups, losses))


def test_errors_of_numbers():
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(GROUPS, size=ROWS), rng.uniform(0.5, 2, ROWS)
    target, predicted = rng.normal(size=ROWS), rng.normal(size=GROUPS)
    moments = grouped.moments(groups, target, weights, GROUPS)
    expected = np.bincount(groups, weights * (predicted[groups] - target) ** 2)
    assert_allclose(grouped.summed_squared_errors(moments, predicted), expected)
