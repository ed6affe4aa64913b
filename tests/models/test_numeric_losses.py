"""What every model with a loss for counts, amounts or quantiles must do, and must refuse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import engine
from engine import InputError, LGBMStyleRegressor, XGBStyleRegressor
from tests.helpers import mixed_data, numeric_data

COUNTS = [
    engine.CARTRegressor(criterion="poisson", max_depth=3),
    engine.RandomForestRegressor(3, criterion="poisson", max_depth=3, random_state=0),
    XGBStyleRegressor(objective="count:poisson", n_estimators=4),
    LGBMStyleRegressor(objective="tweedie", tweedie_variance_power=1.2, n_estimators=4),
]
OTHERS = [
    engine.CARTRegressor(criterion="quantile", quantile=0.8, max_depth=3),
    XGBStyleRegressor(objective="reg:gamma", n_estimators=4, booster="gblinear", learning_rate=0.1),
    XGBStyleRegressor(objective="reg:pseudohubererror", huber_slope=9, n_estimators=4),
    LGBMStyleRegressor(objective="huber", alpha=2, n_estimators=4),
    LGBMStyleRegressor(objective="quantile", alpha=0.2, n_estimators=4),
]


@pytest.mark.parametrize("model", COUNTS + OTHERS, ids=repr)
def test_it_is_saved_exported_and_explained(model, tmp_path):
    X, y = mixed_data(0)
    model = clone(model).fit(X, np.abs(y) + 0.1)
    engine.save(model, tmp_path / "model.json")
    loaded, predicted = engine.load(tmp_path / "model.json"), model.predict(X)
    assert_array_equal(loaded.predict(X), predicted)
    if hasattr(model, "ensemble_"):
        assert loaded.ensemble_.loss == model.ensemble_.loss
    if model.formula().adds_trees:
        raw = engine.shap_values(model, X).sum(axis=1) + model.expected_value_
        assert_allclose(np.exp(raw) if model.formula().link == "exponential" else raw, predicted)


@pytest.mark.parametrize("model", COUNTS, ids=repr)
def test_a_negative_count_is_refused_by_its_row(model):
    X, y = numeric_data(0, rows=50)
    y, weights = np.abs(y), np.arange(50) > 4
    y[[2, 16]] = -1, -3  # the first has no weight
    with pytest.raises(InputError, match="is -3 in row 17, counting from 1"):
        clone(model).fit(X, y, weights)
    with pytest.raises(InputError, match="always 0"):
        clone(model).fit(X, 0 * np.abs(y))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LGBMStyleRegressor(objective="gamma"), "is 0 in row 1.*above 0"),
        (LGBMStyleRegressor(objective="quantile", alpha=1.5), "alpha must be below 1"),
        (XGBStyleRegressor(objective="reg:quantileerror"), "needs quantile_alpha"),
        (XGBStyleRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), "to each"),
        (XGBStyleRegressor(objective="reg:absoluteerror", booster="gblinear"), "needs trees"),
        (XGBStyleRegressor(objective="reg:absoluteerror", monotone_constraints=[1]), "monotone"),
        (XGBStyleRegressor(objective="reg:tweedie", tweedie_variance_power=2), "and below 2"),
        (engine.GradientBoostingRegressor(loss="quantile", alpha=1), "below 1"),
    ],
    ids=repr,
)
def test_what_cannot_be_done_rightly_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.arange(30.0)[:, None], np.arange(30.0))


def test_a_setting_of_another_loss_and_a_runaway_start_are_warned_of():
    X, y = numeric_data(0, rows=50)
    with pytest.warns(UserWarning, match="alpha has no effect without objective='quantile'"):
        LGBMStyleRegressor(alpha=0.1, n_estimators=1).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="Raise huber_slope"):
        XGBStyleRegressor(objective="reg:pseudohubererror", n_estimators=1).fit(X, y + 500)


@pytest.mark.parametrize("settings", [{"subsample": 0.5}, {"tree_method": "exact", "gamma": 8}])
def test_scores_follow_the_quantile_leaves_outside_the_sample_and_after_pruning(settings):
    X, y = numeric_data(0, rows=600)
    model = XGBStyleRegressor(objective="reg:quantileerror", quantile_alpha=0.8, **settings)
    booster = model.begin(training := model.prepare(X, y))
    for _ in range(30):
        booster.advance()
    assert_allclose(booster.scores, booster.ensemble.scores(training.features), atol=1e-12)
    assert np.mean(y <= booster.scores[0]) == pytest.approx(0.8, abs=0.06)


@pytest.fixture
def on_disk(tmp_path):
    def scan(X, y):
        rows = np.column_stack([X, y])
        np.savetxt(tmp_path / "rows.csv", rows, "%.17g", ",", header="a,b,c,d,e,y", comments="")
        return engine.scan_table(tmp_path / "rows.csv")

    return scan


@pytest.mark.parametrize(
    "model", [*COUNTS[2:], OTHERS[3], clone(OTHERS[2]).set_params(base_score=1)], ids=repr
)
def test_a_smooth_loss_gives_the_same_model_from_disk(model, on_disk):
    X, y = numeric_data(0, distinct=20)
    table = on_disk(X, np.abs(y))
    frame = table.sample.frame
    in_memory = clone(model).fit(frame.drop(columns="y"), frame["y"])
    assert_array_equal(clone(model).fit(table, "y").predict(frame), in_memory.predict(frame))


def test_what_needs_rows_in_memory_is_refused_by_name(on_disk):
    X, y = numeric_data(0, rows=100)
    y = np.where(np.arange(100) == 41, -2, np.abs(y))
    for model, message in [
        (OTHERS[4], "objective='quantile' .* in memory"),
        (OTHERS[2], "reg:pseudohubererror needs a base_score"),
        (COUNTS[2], "is -2 in row 42"),
    ]:
        with pytest.raises(InputError, match=message):
            clone(model).fit(on_disk(X, y), "y")
