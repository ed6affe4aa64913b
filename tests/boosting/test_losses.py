"""Each loss's record and kernel, against the loss's own definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import huber, logsumexp, pseudo_huber

import engine
from engine import GradientBoostingRegressor, InputError, LGBMStyleClassifier, XGBStyleRegressor
from engine.boosting.losses import (
    LOSSES,
    AbsoluteError,
    FixedHuberLoss,
    GammaLoss,
    LogisticLoss,
    PoissonLoss,
    PseudoHuberLoss,
    QuantileLoss,
    SoftmaxLoss,
    SquaredError,
    TweedieLoss,
)
from engine.native import threads
from engine.native.arrays import frozen
from tests.helpers import numeric_data

FRIEDMANS = "squared_error", "absolute_error", "huber", "quantile"
DEFINITIONS = {
    SquaredError(): lambda s, y: (s[0] - y) ** 2 / 2,
    PoissonLoss(): lambda s, y: np.exp(s[0]) - y * s[0],
    GammaLoss(): lambda s, y: y * np.exp(-s[0]) + s[0],
    TweedieLoss(power=1.2): lambda s, y: np.exp(0.8 * s[0]) / 0.8 + y * np.exp(-0.2 * s[0]) / 0.2,
    LogisticLoss(): lambda s, y: np.logaddexp(0, s[0]) - y * s[0],
    SoftmaxLoss(3): lambda s, y: logsumexp(s, axis=0) - s[y.astype(int), np.arange(len(y))],
}
# Their hessians, or their starts, are their libraries' conventions, which the parity tests cover.
BY_GRADIENT_ONLY = {
    AbsoluteError(): lambda s, y: np.abs(s[0] - y),
    QuantileLoss(quantile=0.8): lambda s, y: np.maximum(0.8 * (y - s[0]), 0.2 * (s[0] - y)),
    FixedHuberLoss(delta=0.7): lambda s, y: huber(0.7, s[0] - y),
    PseudoHuberLoss(delta=0.7): lambda s, y: pseudo_huber(0.7, s[0] - y),
}


def derivatives(loss, target, weights, scores):
    pairs = np.empty((*scores.shape, 2))
    with threads.claim(2) as count:
        largest = loss.differentiate(frozen(target), weights, scores, pairs, count)
    assert largest.tolist() == np.abs(pairs).max(axis=(0, 1)).tolist()
    return pairs


def test_every_loss_with_a_kernel_has_a_definition_here():
    with_kernels = {loss for loss in LOSSES.values() if loss.kernel_code is not None}
    assert with_kernels == set(map(type, DEFINITIONS | BY_GRADIENT_ONLY))


@pytest.mark.parametrize("loss", BY_GRADIENT_ONLY, ids=lambda loss: loss.name)
def test_the_gradients_and_metrics_of_robust_losses_follow_their_definitions(loss):
    target, scores = np.random.default_rng(0).normal(size=(2, 1, 500))
    target, define = target[0], BY_GRADIENT_ONLY[loss]
    slopes = (define(scores + 1e-7, target) - define(scores - 1e-7, target)) / 2e-7
    assert_allclose(derivatives(loss, target, np.ones(500), scores)[0, :, 0], slopes, atol=1e-6)
    residuals = loss.residuals(scores, target, np.ones(500))
    assert_allclose(loss.negative_gradients(residuals)[0], -slopes, atol=1e-6)
    assert_allclose(loss.metric_by_row(scores, target), define(scores, target))


@pytest.mark.parametrize("loss", DEFINITIONS, ids=lambda loss: loss.name)
def test_derivatives_equal_finite_differences_and_vanish_at_the_start(loss):
    rng = np.random.default_rng(0)
    target, weights = rng.integers(0, max(2, loss.outputs), 3001) * 1.0, rng.uniform(0.5, 2, 3001)
    scores, define = rng.normal(size=(loss.outputs, 3001)), DEFINITIONS[loss]
    pairs = derivatives(loss, target, weights, scores)
    for output, nudge in enumerate(1e-4 * np.eye(loss.outputs)[:, :, None]):
        down, here, up = (weights * define(scores + k * nudge, target) for k in (-1, 0, 1))
        assert_allclose(pairs[output, :, 0], (up - down) / 2e-4, atol=1e-6)
        assert_allclose(pairs[output, :, 1], (up - 2 * here + down) / 1e-8, atol=1e-5)
    start = np.repeat(loss.starting_scores(target, weights)[:, None], 3001, axis=1)
    assert_allclose(derivatives(loss, target, weights, start)[:, :, 0].sum(axis=1), 0, atol=1e-9)


@pytest.mark.parametrize("name", sorted(LOSSES.keys() - {*FRIEDMANS}))
def test_gradient_boosting_refuses_the_losses_that_scikit_learn_lacks(name):
    with pytest.raises(InputError, match="loss must be"):
        GradientBoostingRegressor(loss=name).fit(*numeric_data(0, rows=100))


@pytest.mark.parametrize("name", FRIEDMANS)
def test_every_regression_loss_is_offered_falls_and_is_saved(name, tmp_path):
    X, y = numeric_data(0, rows=100)
    model = GradientBoostingRegressor(loss=name, n_estimators=5).fit(X, np.abs(y) + 1)
    assert model.train_score_[-1] < model.train_score_[0]
    engine.save(model, tmp_path / "model.json")
    loaded = engine.load(tmp_path / "model.json")
    assert loaded.ensemble_.loss == model.ensemble_.loss == LOSSES[name]()
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_runaway_learning_rate_is_an_error():
    with pytest.raises(InputError, match="Lower the learning rate"):
        XGBStyleRegressor(learning_rate=1e3, n_estimators=200).fit(*numeric_data(0))


def test_separable_classes_stay_finite_without_any_penalty():
    X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    model = LGBMStyleClassifier(
        learning_rate=1, min_child_samples=1, min_data_in_bin=1, min_child_weight=0
    )
    assert_allclose(model.fit(X, y).predict_proba(X), np.eye(3)[y], atol=1e-6)
