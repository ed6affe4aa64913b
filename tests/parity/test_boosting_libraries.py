"""With fewer distinct values than bins, the real libraries choose among the same cuts as we do."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import engine
from tests.helpers import numeric_data, sample

ROUNDS = 20


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def pair(style, classes, **settings):
    task = "Classifier" if classes else "Regressor"
    ours = getattr(engine, f"{style}Style{task}")(**settings)
    if style == "XGB":
        return ours, getattr(xgboost, f"XGB{task}")(enable_categorical=True, n_jobs=1, **settings)
    return ours, getattr(lightgbm, f"LGBM{task}")(verbose=-1, n_jobs=1, **settings)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    ("style", "settings"),
    [
        ("XGB", {}),
        (
            "XGB",
            {"max_depth": 4, "reg_lambda": 5, "reg_alpha": 0.5, "gamma": 1, "min_child_weight": 4},
        ),
        ("XGB", {"max_depth": 0, "max_leaves": 11, "grow_policy": "lossguide"}),
        ("XGB", {"max_depth": 0, "max_leaves": 11}),
        ("LGBM", {}),
        ("LGBM", {"num_leaves": 9, "max_depth": 4, "reg_lambda": 3, "reg_alpha": 0.5}),
    ],
    ids=str,
)
def test_same_predictions(style, settings, classes, gaps):
    X, y = numeric_data(classes, rows=1500, classes=classes, gaps=gaps, distinct=12)
    weights = np.random.default_rng(0).uniform(0.5, 2, 1500)
    models = pair(style, classes, n_estimators=ROUNDS, **settings)
    ours, theirs = (model.fit(X, y, sample_weight=weights) for model in models)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_unseen_gaps_and_importances(style):
    X, y = numeric_data(0, rows=1500, distinct=12)
    new, _ = numeric_data(1, gaps=0.3, distinct=12)
    ours, theirs = (model.fit(X, y) for model in pair(style, 0, n_estimators=ROUNDS, max_depth=3))
    assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-4)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)


@pytest.mark.parametrize("levels", [3, 4, 15])
@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_categories(style, levels):
    rng = np.random.default_rng(levels)
    X, y = numeric_data(0, rows=3000, distinct=8)
    codes = rng.integers(0, levels, 3000)
    X = pd.DataFrame(X, columns=list("abcde")).assign(kind=pd.Categorical(codes))
    y = y + rng.normal(size=levels)[codes]
    ours, theirs = (model.fit(X, y) for model in pair(style, 0, n_estimators=ROUNDS, max_depth=3))
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_held_out_loss_on_a_real_table(style):
    X, y = sample("credit")
    X, y = X.astype(dict.fromkeys(X.select_dtypes("str"), "category")), (y == "bad").astype(int)
    losses = np.zeros(2)
    for fold in range(4):
        held_out = np.arange(len(y)) % 4 == fold
        for at, model in enumerate(pair(style, 2, n_estimators=40, learning_rate=0.1, max_depth=4)):
            model.fit(X[~held_out], y[~held_out])
            losses[at] += log_loss(y[held_out], model.predict_proba(X[held_out]))
    assert losses[0] == pytest.approx(losses[1], rel=0.01)
