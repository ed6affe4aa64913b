"""Conformal intervals: a worked example, their coverage on fresh rows, and where they are kept."""

import io

import numpy as np
import pandas as pd
import pytest

import engine
from engine import InputError
from engine.export.scored_file import score_file
from engine.statistics.conformal import Calibration
from tests.export import zoo


def noisy(rng, rows):
    """Return rows whose noise grows tenfold with their prediction."""
    x = rng.uniform(1, 10, rows)
    return pd.DataFrame({"x": x}), 10 * x + rng.normal(0, x)


def test_the_reach_is_the_error_of_rank_n_plus_one_times_the_coverage():
    model = engine.CARTRegressor().fit([[0], [0]], [5, 5])
    calibrated = model.with_intervals([[0]] * 9, 5 + np.array([1, -2, 3, -4, 5, -6, 7, -8, 9]))
    assert calibrated.predict_interval([[0]], 0.8).tolist() == [[-3, 13]]
    assert calibrated.predict_interval([[0]]).tolist() == [[-4, 14]]
    with pytest.raises(InputError, match="These allow up to 90%"):
        calibrated.predict_interval([[0]], 0.95)
    with pytest.raises(InputError, match="with_intervals"):
        model.predict_interval([[0]])
    with pytest.raises(InputError, match="between 0 and 1"):
        calibrated.predict_interval([[0]], 90)


@pytest.mark.parametrize("rows", [30, 500])
def test_the_mean_coverage_over_many_calibrations_is_the_promised_one(rows):
    rng, covered = np.random.default_rng(rows), []
    for _ in range(300):
        (known, y), (fresh, actual) = noisy(rng, rows), noisy(rng, 200)
        ends = Calibration.of(10 * known.x.to_numpy(), y).intervals(10 * fresh.x.to_numpy())
        covered.append(np.mean((ends[:, 0] <= actual) & (actual <= ends[:, 1])))
    assert 0.893 < np.mean(covered) < 0.915


def test_intervals_follow_the_noise_and_cover_each_part_also_once_thinned():
    rng = np.random.default_rng(0)
    model = engine.LinearRegressor().fit(*noisy(rng, 2000)).with_intervals(*noisy(rng, 40_000))
    X, actual = noisy(rng, 40_000)
    lower, upper = model.predict_interval(X).T
    found = pd.DataFrame({"covered": (lower <= actual) & (actual <= upper), "width": upper - lower})
    by_part = found.groupby(pd.qcut(X.x, 8), observed=True).mean()
    np.testing.assert_allclose(by_part.covered, 0.9, atol=0.02)
    np.testing.assert_allclose(by_part.width, 2 * 1.645 * (1 + 9 * (np.arange(8) + 0.5) / 8), 0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_count_that_is_mostly_zero_is_covered_by_a_model_that_differs_a_little(seed):
    """The app calibrates on models of folds, whose leaves are near the final model's."""
    rng = np.random.default_rng(seed)
    rates = rng.choice([0.04, 0.08, 0.16], 8000)
    counts = rng.poisson(rates) * 1.0
    calibration = Calibration.of(rates[:4000], counts[:4000])
    lower, upper = calibration.intervals(rates[4000:] * 1.05).T
    assert np.mean((lower <= counts[4000:]) & (counts[4000:] <= upper)) > 0.88


def test_a_target_that_is_never_negative_gets_no_negative_end():
    model = engine.LinearRegressor().fit([[0], [1], [2]], [0, 10, 20])
    calibrated = model.with_intervals([[1]] * 20, np.arange(20))
    assert calibrated.predict_interval([[-5], [0.2]]).min() == 0


@pytest.mark.parametrize("name", zoo.unfitted(0))
def test_every_regressor_keeps_its_intervals_in_a_file_and_in_scored_rows(name):
    X, y = zoo.training(0)
    model = zoo.fitted(name, 0).with_intervals(X, y, coverage=0.8)
    assert not hasattr(zoo.fitted(name, 0), "calibration_")
    engine.save(model, file := io.BytesIO())
    loaded = engine.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X, 0.8))
    added = score_file(loaded, io.BytesIO(X.to_csv(index=False).encode())).added()
    np.testing.assert_allclose(added[["lower", "upper"]], model.predict_interval(X))


def test_fitting_again_or_changing_the_tree_drops_the_calibration():
    X, y = noisy(np.random.default_rng(0), 50)
    model = engine.CARTRegressor().fit(X, y).with_intervals(X, y)
    assert not hasattr(model.with_tree(model.tree_, model.pruned_), "calibration_")
    assert not hasattr(model.fit(X, y), "calibration_")
