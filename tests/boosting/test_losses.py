import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from engine import InputError, LGBMStyleClassifier, XGBStyleRegressor
from engine.boosting.losses import (
    LOGISTIC,
    SOFTMAX,
    SQUARED_ERROR,
    Derivatives,
    Loss,
    differentiate,
    starting_scores,
)
from engine.native import threads
from engine.native.arrays import frozen
from tests.helpers import numeric_data

LOSSES = {
    Loss(SQUARED_ERROR): lambda s, y: (s[0] - y) ** 2 / 2,
    Loss(LOGISTIC): lambda s, y: np.logaddexp(0, s[0]) - y * s[0],
    Loss(SOFTMAX, 3): lambda s, y: logsumexp(s, axis=0) - s[y.astype(int), np.arange(len(y))],
}


def derivatives(loss, target, weights, scores):
    with threads.claim(2) as count:
        pairs, largest = np.empty((*scores.shape, 2)), np.zeros((count, 2))
        differentiate(loss, Derivatives(frozen(target), weights, scores, pairs, largest), count)
    assert largest.max(axis=0).tolist() == np.abs(pairs).max(axis=(0, 1)).tolist()
    return pairs


@pytest.mark.parametrize("loss", LOSSES)
def test_derivatives_equal_finite_differences_and_vanish_at_the_start(loss):
    rng = np.random.default_rng(0)
    target, weights = rng.integers(0, max(2, loss.outputs), 3001) * 1.0, rng.uniform(0.5, 2, 3001)
    scores = rng.normal(size=(loss.outputs, 3001))
    pairs = derivatives(loss, target, weights, scores)
    for output, nudge in enumerate(1e-4 * np.eye(loss.outputs)[:, :, None]):
        down, here, up = (weights * LOSSES[loss](scores + k * nudge, target) for k in (-1, 0, 1))
        assert_allclose(pairs[output, :, 0], (up - down) / 2e-4, atol=1e-6)
        assert_allclose(pairs[output, :, 1], (up - 2 * here + down) / 1e-8, atol=1e-5)
    start = np.repeat(starting_scores(loss, target, weights)[:, None], 3001, axis=1)
    assert_allclose(derivatives(loss, target, weights, start)[:, :, 0].sum(axis=1), 0, atol=1e-9)


def test_a_runaway_learning_rate_is_an_error():
    with pytest.raises(InputError, match="Lower the learning rate"):
        XGBStyleRegressor(learning_rate=1e3, n_estimators=200).fit(*numeric_data(0))


def test_separable_classes_stay_finite_without_any_penalty():
    X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    model = LGBMStyleClassifier(
        learning_rate=1, min_child_samples=1, min_data_in_bin=1, min_child_weight=0
    )
    assert_allclose(model.fit(X, y).predict_proba(X), np.eye(3)[y], atol=1e-6)
