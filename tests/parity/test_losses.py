"""The losses for counts, amounts, outliers and quantiles give what their libraries give."""

import lightgbm
import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn import ensemble, tree

import engine
from tests.helpers import numeric_data

ROWS = 1500
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
SMOOTH = [
    ("XGB", {"objective": "count:poisson"}),
    ("XGB", {"objective": "count:poisson", "max_delta_step": 0.2}),
    ("XGB", {"objective": "count:poisson", "max_delta_step": 0, "base_score": 2}),
    ("XGB", {"objective": "count:poisson", "tree_method": "exact"}),
    ("XGB", {"objective": "reg:gamma"}),
    ("XGB", {"objective": "reg:tweedie", "tweedie_variance_power": 1.3}),
    ("XGB", {"objective": "reg:pseudohubererror", "huber_slope": 6}),
    ("XGB", {"max_delta_step": 0.5}),
    ("LGBM", {"objective": "poisson"}),
    ("LGBM", {"objective": "poisson", "poisson_max_delta_step": 0.1, "max_delta_step": 0.3}),
    ("LGBM", {"objective": "gamma"}),
    ("LGBM", {"objective": "tweedie", "tweedie_variance_power": 1.7, "reg_alpha": 1}),
    ("LGBM", {"objective": "huber", "alpha": 1.5}),
]
BY_QUANTILE = [
    ("XGB", {"objective": "reg:absoluteerror"}),
    ("XGB", {"objective": "reg:quantileerror", "quantile_alpha": 0.85}),
    ("LGBM", {"objective": "l1"}),
    ("LGBM", {"objective": "quantile", "alpha": 0.15}),
]


def amounts(missing_share=0.1, distinct=12, has_zeros=False, rows=ROWS):
    X, y = numeric_data(3, rows=rows, missing_share=missing_share, distinct=distinct)
    rng = np.random.default_rng(0)
    y = rng.gamma(4, np.exp(0.5 * y / y.std()) / 2).astype(np.float32).astype(np.float64)
    return X, y * (rng.random(rows) > 0.3) if has_zeros else y, rng.uniform(0.5, 2, rows)


def boosted(style, settings, weighted, rounds):
    has_zeros = any(name in settings.get("objective", "") for name in ("poisson", "tweedie"))
    X, y, weights = amounts(has_zeros=has_zeros)
    settings = {"n_estimators": rounds, "max_depth": 3, **settings}
    weights, rows = weights if weighted else None, (X[:400], y[:400])
    ours = getattr(engine, f"{style}StyleRegressor")(**settings).fit(X, y, weights, eval_set=[rows])
    if style == "XGB":
        theirs = xgboost.XGBRegressor(n_jobs=1, **settings)
        theirs.fit(X, y, sample_weight=weights, eval_set=[rows], verbose=False)
    else:
        theirs = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, **settings)
        theirs.fit(X, y, sample_weight=weights, eval_X=rows[0], eval_y=rows[1])
    return ours, theirs, X


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("style", "settings"), SMOOTH + BY_QUANTILE, ids=str)
def test_boosting_predicts_and_reports_the_same(style, settings, weighted):
    ours, theirs, X = boosted(style, settings, weighted, rounds=12)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-4, atol=1e-4)
    (own,), (other,) = ours.evals_result_.values(), theirs.evals_result_.values()
    assert list(own) == list(other)
    assert_allclose(list(own.values()), list(other.values()), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("style", "names"),
    [
        ("XGB", ["gamma-nloglik", "gamma-deviance", "poisson-nloglik", "tweedie-nloglik@1.25"]),
        ("LGBM", ["gamma_deviance", "poisson", "tweedie", "quantile", "huber"]),
    ],
)
def test_the_metrics_of_other_losses(style, names):
    settings = {"objective": "reg:gamma", "eval_metric": names}
    ours, theirs, _ = boosted(
        style, settings if style == "XGB" else {"objective": "gamma", "metric": names}, True, 3
    )
    (own,), (other,) = ours.evals_result_.values(), theirs.evals_result_.values()
    for name in names:
        assert_allclose(own[name], other[name], rtol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_trees_and_their_pruning_paths_are_scikit_learns(criterion, weighted):
    X, y, weights = amounts(0, None, criterion == "poisson", rows=500)
    weights = weights if weighted else None
    settings = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 4, "random_state": 0}
    if criterion == "poisson":
        settings |= {"max_depth": 7, "min_samples_leaf": 8}
    models = engine.CARTRegressor(**settings), tree.DecisionTreeRegressor(**settings)
    assert_allclose(*(model.fit(X, y, weights).predict(X) for model in models))
    paths = (model.cost_complexity_pruning_path(X, y, weights) for model in models)
    assert_allclose(*([path.ccp_alphas, path.impurities] for path in paths), atol=1e-10)


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
def test_forests_are_as_good_as_scikit_learns(name, criterion):
    X, y, _ = amounts(0, None, criterion == "poisson", rows=1200)

    def mean_error(module):
        settings = {"criterion": criterion, "min_samples_leaf": 10}
        models = (getattr(module, name)(20, random_state=seed, **settings) for seed in range(6))
        return np.mean([np.abs(m.fit(X[:600], y[:600]).predict(X[600:]) - y[600:]) for m in models])

    assert mean_error(engine) == pytest.approx(mean_error(ensemble), rel=0.02)


@pytest.mark.parametrize("weighted", [False, True])
def test_gradient_boosting_of_a_quantile_is_scikit_learns(weighted):
    X, y, weights = amounts(0, None, rows=601)
    settings = {
        "loss": "quantile",
        "alpha": 0.83,
        "n_estimators": 8,
        "max_depth": 2,
        "min_samples_leaf": 20,
    }
    models = (
        engine.GradientBoostingRegressor(**settings),
        ensemble.GradientBoostingRegressor(**settings),
    )
    ours, theirs = (model.fit(X, y, weights if weighted else None) for model in models)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.train_score_, theirs.train_score_)
