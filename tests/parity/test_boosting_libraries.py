"""With fewer distinct values than bins, the real libraries choose among the same cuts as we do."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, ndcg_score, r2_score
from sklearn.model_selection import KFold

import engine
from tests.helpers import numeric_data, sample, store_data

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


@pytest.mark.parametrize("missing_share", [0, 0.1])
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
def test_same_predictions(style, settings, classes, missing_share):
    X, y = numeric_data(
        classes, rows=1500, classes=classes, missing_share=missing_share, distinct=12
    )
    weights = np.random.default_rng(0).uniform(0.5, 2, 1500)
    models = pair(style, classes, n_estimators=ROUNDS, **settings)
    ours, theirs = (model.fit(X, y, sample_weight=weights) for model in models)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)


@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_unseen_missing_values_and_importances(style):
    X, y = numeric_data(0, rows=1500, distinct=12)
    new, _ = numeric_data(1, missing_share=0.3, distinct=12)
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


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize(
    ("levels", "rows", "skew", "missing"),
    [(4, 3000, 3, 0), (15, 3000, 1, 0.05), (256, 9000, 0, 0.05), (3000, 20_000, 1, 0)],
)
@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_many_and_rare_levels_on_new_rows(style, levels, rows, skew, missing, classes):
    """New rows also show where a level goes that a node did not hold, and a missing one."""
    X, y = store_data(levels, rows, classes, skew, missing)
    new = X.assign(a=X["b"], store=X["store"].shift(1).mask(X.index % 7 == 0))
    models = pair(style, classes, n_estimators=5, max_depth=4)
    assert_allclose(*(outputs(model.fit(X, y), new) for model in models), atol=1e-4)


@pytest.mark.parametrize(
    ("style", "settings"),
    [
        ("XGB", {"max_cat_threshold": 500, "reg_alpha": 2, "min_child_weight": 20, "max_bin": 16}),
        ("XGB", {"max_cat_to_onehot": 1000}),
        ("LGBM", {"max_cat_threshold": 500, "cat_smooth": 1, "min_data_in_bin": 8}),
        ("LGBM", {"cat_smooth": 1, "max_bin": 16, "min_data_in_bin": 1, "min_data_per_group": 5}),
    ],
    ids=str,
)
def test_the_settings_of_categories_on_many_levels(style, settings):
    X, y = store_data(600, 12_000, skew=1)
    models = pair(style, 0, n_estimators=4, max_depth=3, **settings)
    assert_allclose(*(model.fit(X, y).predict(X) for model in models), atol=1e-4)


@pytest.mark.parametrize("style", ["XGB", "LGBM"])
def test_held_out_score_with_a_thousand_stores(style):
    X, y = store_data(1000, 40_000)
    models = pair(style, 0, n_estimators=30, learning_rate=0.3)
    ours, theirs = (
        r2_score(y[32_000:], model.fit(X[:32_000], y[:32_000]).predict(X[32_000:]))
        for model in models
    )
    assert 0.9 < ours == pytest.approx(theirs, abs=0.002)


@pytest.mark.parametrize("fitted_as", [np.float32, np.float64])
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_on_decimals_in_either_precision(method, fitted_as):
    X, y = numeric_data(0, rows=2000)
    X = X.round(1)
    models = pair("XGB", 0, n_estimators=ROUNDS, max_depth=4, tree_method=method)
    ours, theirs = (model.fit(X[:1000].astype(fitted_as), y[:1000]) for model in models)
    for asked_as in (np.float32, np.float64):
        assert_allclose(ours.predict(X.astype(asked_as)), theirs.predict(X), atol=1e-4)


def test_a_value_on_an_exact_threshold_goes_right():
    X, y = np.repeat([[1], [3]], 10, axis=0), np.repeat([0.0, 1.0], 10)
    models = pair("XGB", 0, n_estimators=1, tree_method="exact")
    assert_allclose(*(model.fit(X, y).predict([[2]]) for model in models), atol=1e-6)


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
    X, y = numeric_data(0, rows=3000, missing_share=0.05)
    X[:, 3], X[::3, 4] = np.maximum(X[:, 3], 0), 0.75
    new, _ = numeric_data(1, missing_share=0.05)
    ours, theirs = (m.fit(X, y) for m in pair("LGBM", 0, n_estimators=ROUNDS, max_bin=max_bin))
    assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-4)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_between_the_training_values_and_on_new_missing_values(method):
    X, y = numeric_data(0, rows=1500, distinct=12)
    new = numeric_data(1, missing_share=0.2, distinct=11)[0] + np.linspace(0.1, 0.9, 400)[:, None]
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
    X, y = numeric_data(0, rows=3000, classes=classes, missing_share=0.1)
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
    for part, metrics in theirs.evals_result_.items():
        for name, values in metrics.items():
            assert_allclose(ours.evals_result_[part][name], values, rtol=1e-4)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)


@pytest.mark.parametrize(
    ("style", "sets", "metrics", "rounds"),
    [
        ("LGBM", "valid train", ["logloss"], 200),
        ("LGBM", "valid copy", ["logloss"], 200),
        ("LGBM", "valid other", ["logloss"], 200),
        ("LGBM", "other valid", ["logloss"], 200),
        ("LGBM", "valid", ["error", "logloss"], 200),
        ("LGBM", "train valid", ["auc", "error"], 200),
        ("LGBM", "train valid", ["error", "logloss"], 9),
        ("XGB", "valid train", ["logloss"], 40),
        ("XGB", "train valid", ["error", "logloss"], 200),
        ("XGB", "valid other", ["logloss", "error"], 200),
    ],
    ids=str,
)
def test_early_stopping_on_several_sets_and_metrics(style, sets, metrics, rounds):
    X, y = numeric_data(0, rows=1200, classes=2, distinct=12)
    parts = {"train": slice(600), "copy": slice(600), "valid": slice(600, 900)}
    parts = {
        name: (X[rows], y[rows]) for name, rows in (parts | {"other": slice(900, None)}).items()
    }
    if style == "LGBM":
        metrics = [name if name == "auc" else f"binary_{name}" for name in metrics]
    settings = {"early_stopping_rounds": 5, "learning_rate": 0.3, "max_depth": 2}
    ours, theirs = pair(style, 2, n_estimators=rounds, **settings)
    ours.set_params(eval_metric=metrics)
    theirs.set_params(**{"eval_metric" if style == "XGB" else "metric": metrics})
    for model in (ours, theirs):
        model.fit(*parts["train"], eval_set=[parts[name] for name in sets.split()])
    best = "best_iteration" if style == "XGB" else "best_iteration_"
    assert getattr(ours, best) == getattr(theirs, best)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-4)


def test_lightgbm_does_not_stop_on_the_training_set_alone():
    X, y = numeric_data(0, classes=2, distinct=12)
    ours, theirs = pair("LGBM", 2, n_estimators=30, early_stopping_rounds=1)
    with pytest.warns(UserWarning, match="training set cannot stop"):
        ours.set_params(eval_metric="binary_error").fit(X, y, eval_set=[(X, y)])
    theirs.set_params(metric="binary_error").fit(X, y, eval_set=[(X, y)])
    assert (ours.best_iteration_, ours.member_count) == (theirs.best_iteration_, 30)


def test_auc_of_three_classes_is_weighted_as_in_xgboost():
    X, y = numeric_data(0, rows=900, classes=6, distinct=12)
    y = np.minimum(y, 2)
    models = pair("XGB", 3, n_estimators=2, max_depth=1, eval_metric="auc")
    fits = (model.fit(X[:600], y[:600], eval_set=[(X[600:], y[600:])]) for model in models)
    assert_allclose(*(fit.evals_result()["validation_0"]["auc"] for fit in fits), rtol=1e-5)


@pytest.mark.parametrize("metrics", [["l1", "l2"], ["l2", "l1"]], ids=str)
def test_cross_validation_stops_on_any_metric_as_lightgbm_does(metrics):
    X, y = numeric_data(1, rows=900, distinct=12)
    settings, folds = {"max_depth": 3, "learning_rate": 0.3, "early_stopping_rounds": 3}, KFold(3)
    ours = engine.LGBMStyleRegressor(eval_metric=metrics, **settings).cv_by_round(X, y, cv=folds)
    settings |= {"metric": metrics, "verbose": -1, "num_threads": 1}
    theirs = lightgbm.cv(settings, lightgbm.Dataset(X, y), 100, folds=folds)
    for name in metrics:
        assert_allclose(ours[f"test-{name}-mean"], theirs[f"valid {name}-mean"], atol=1e-4)


@pytest.mark.parametrize("metrics", [["rmse"], ["rmse", "mae"], ["mae", "rmse"]], ids=str)
def test_cross_validation_by_round(metrics):
    X, y = numeric_data(0, rows=900, distinct=12)
    settings, folds = {"max_depth": 3, "learning_rate": 0.5, "eval_metric": metrics}, KFold(3)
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
