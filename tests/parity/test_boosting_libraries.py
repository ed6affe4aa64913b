"""With fewer distinct values than bins, the real libraries choose among the same cuts as we do."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, ndcg_score
from sklearn.model_selection import KFold

import engine
from tests.helpers import numeric_data, sample

ROUNDS = 20
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def pair(style, classes, **settings):
    task = "Classifier" if classes else "Regressor"
    ours = getattr(engine, f"{style}Style{task}")(**settings)
    if style == "XGB":
        native = (
            {} if settings.keys() & {"tree_method", "booster"} else {"enable_categorical": True}
        )
        return ours, getattr(xgboost, f"XGB{task}")(n_jobs=1, **native, **settings)
    return ours, getattr(lightgbm, f"LGBM{task}")(verbose=-1, n_jobs=1, **settings)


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
        ("XGB", {"tree_method": "exact", "max_depth": 4}),
        ("XGB", {"tree_method": "exact", "max_depth": 4, "gamma": 3, "reg_alpha": 0.5}),
        ("XGB", {"max_depth": 4, "monotone_constraints": (1, -1, 0, 0, 1)}),
        ("XGB", {"max_depth": 3, "base_score": 0.3}),
        ("LGBM", {}),
        ("LGBM", {"min_split_gain": 2, "min_child_samples": 5}),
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


@pytest.mark.parametrize("max_bin", [7, 63, 255])
def test_lightgbms_own_bins_on_continuous_columns(max_bin):
    X, y = numeric_data(0, rows=3000, gaps=0.05)
    X[:, 3], X[::3, 4] = np.maximum(X[:, 3], 0), 0.75
    new, _ = numeric_data(1, gaps=0.05)
    ours, theirs = (m.fit(X, y) for m in pair("LGBM", 0, n_estimators=ROUNDS, max_bin=max_bin))
    assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-4)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_between_the_training_values_and_on_new_gaps(method):
    X, y = numeric_data(0, rows=1500, distinct=12)
    new = numeric_data(1, gaps=0.2, distinct=11)[0] + np.linspace(0.1, 0.9, 400)[:, None]
    models = pair("XGB", 0, n_estimators=ROUNDS, max_depth=3, tree_method=method)
    assert_allclose(*(model.fit(X, y).predict(new) for model in models), atol=1e-4)


@pytest.mark.parametrize(("method", "leaves"), [("hist", 1), ("exact", 4)])
def test_only_the_exact_method_looks_past_a_weak_split(method, leaves):
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [30, 28, 29, 33], axis=0)
    models = pair("XGB", 0, n_estimators=1, tree_method=method, gamma=2)
    ours, theirs = (model.fit(X, X[:, 0] ^ X[:, 1]) for model in models)
    assert ours.ensemble_.rounds[0][0].leaf_count == len(set(theirs.apply(X))) == leaves


@pytest.mark.parametrize("penalties", [{}, {"reg_alpha": 0.02, "reg_lambda": 0.1}], ids=str)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_linear_booster(classes, penalties):
    X, y = numeric_data(0, rows=3000, classes=classes, gaps=0.1)
    models = pair("XGB", classes, booster="gblinear", learning_rate=0.5, **penalties)
    ours, theirs = (model.fit(X[:1500], y[:1500]) for model in models)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)
    if classes < 3:
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_scale_pos_weight():
    X, y = numeric_data(0, rows=1500, classes=2, distinct=12)
    models = pair("XGB", 2, n_estimators=ROUNDS, max_depth=3, scale_pos_weight=3)
    assert_allclose(*(model.fit(X, y).predict_proba(X) for model in models), atol=1e-4)


@pytest.mark.parametrize(
    ("style", "kind"),
    [("LGBM", "gain"), *(("XGB", k) for k in ("weight", "cover", "total_gain", "total_cover"))],
)
def test_each_importance(style, kind):
    X, y = numeric_data(0, rows=1500, classes=2, distinct=12)
    models = pair(style, 2, n_estimators=ROUNDS, max_depth=3, importance_type=kind)
    assert_allclose(*(model.fit(X, y).feature_importances_ for model in models), rtol=1e-4)


def pseudo_huber(y_true, scores):
    root = np.sqrt(1 + (scores - y_true) ** 2)
    return (scores - y_true) / root, 1 / root


@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_a_custom_objective(style):
    X, y = numeric_data(0, rows=1500, distinct=12)
    models = pair(style, 0, n_estimators=ROUNDS, max_depth=3, objective=pseudo_huber)
    assert_allclose(*(model.fit(X, y).predict(X) for model in models), atol=1e-4)


@pytest.mark.parametrize(
    ("style", "classes", "metric"),
    [("XGB", 0, "mae"), ("XGB", 2, "auc"), ("XGB", 3, None), ("LGBM", 0, None), ("LGBM", 2, None)],
)
def test_early_stopping(style, classes, metric):
    X, y = numeric_data(0, rows=900, classes=classes, distinct=12)
    settings = {"early_stopping_rounds": 4, "learning_rate": 0.5, "max_depth": 3}
    models = pair(style, classes, **settings, **{"eval_metric": metric} if metric else {})
    ours, theirs = (m.fit(X[:600], y[:600], eval_set=[(X[600:], y[600:])]) for m in models)
    best = "best_iteration" if style == "XGB" else "best_iteration_"
    assert 2 < getattr(ours, best) == getattr(theirs, best) < 90
    for part, measures in theirs.evals_result_.items():
        for name, values in measures.items():
            assert_allclose(ours.evals_result_[part][name], values, rtol=1e-4)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)


def test_cross_validation_by_round():
    X, y = numeric_data(0, rows=900, distinct=12)
    settings, folds = {"max_depth": 3, "learning_rate": 0.5}, KFold(3)
    model = engine.XGBStyleRegressor(early_stopping_rounds=3, **settings)
    theirs = xgboost.cv(settings, xgboost.DMatrix(X, y), 100, folds=folds, early_stopping_rounds=3)
    ours = model.cv_by_round(X, y, cv=folds)
    assert list(ours) == list(theirs)
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("style", "settings"),
    [
        ("XGB", {}),
        ("XGB", {"subsample": 0.5}),
        ("XGB", {"subsample": 0.7, "tree_method": "exact"}),
        ("XGB", {"colsample_bytree": 0.8, "colsample_bylevel": 0.8, "colsample_bynode": 0.7}),
        ("LGBM", {"subsample": 0.5, "subsample_freq": 3}),
        ("LGBM", {"colsample_bytree": 0.8, "feature_fraction_bynode": 0.6}),
        ("LGBM", {"data_sample_strategy": "goss"}),
    ],
    ids=str,
)
def test_sampling_has_the_same_mean_loss(style, settings):
    losses, shared = np.zeros(2), {"n_estimators": 60, "learning_rate": 0.1, "max_depth": 4}
    for seed in range(8):
        X, y = numeric_data(seed, rows=6000, columns=10, classes=2)
        for at, model in enumerate(pair(style, 2, random_state=seed, **shared, **settings)):
            losses[at] += log_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:]))
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_ranking_has_the_same_mean_ndcg(style):
    library, found = xgboost if style == "XGB" else lightgbm, np.zeros(2)
    settings = {"n_estimators": 30, "max_depth": 4, "learning_rate": 0.1, "n_jobs": 1}
    for seed in range(4):
        X, y = numeric_data(seed, rows=6000, classes=4)
        ours = getattr(engine, f"{style}StyleRanker")(**settings)
        theirs = getattr(library, f"{style}Ranker")(
            **settings, verbosity=0 if style == "XGB" else -1
        )
        for at, model in enumerate((ours, theirs)):
            scores = model.fit(X[:3000], y[:3000], group=[40] * 75).predict(X[3000:])
            found[at] += ndcg_score(2 ** y[3000:].reshape(-1, 40) - 1, scores.reshape(-1, 40), k=10)
    assert found[0] == pytest.approx(found[1], rel=0.01)
