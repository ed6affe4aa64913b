"""Linear models on many levels, whose design matrix is stored sparse."""

import io
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import engine
from engine import progress
from engine.export.saving.model_file import model_bytes
from engine.models import design
from engine.models.linear import LinearRegressor, LogisticClassifier


@pytest.fixture
def rows(monkeypatch):
    """Return a frame, its encoding by pandas, a target and weights."""
    monkeypatch.setattr(design, "MAX_DENSE_CELLS", 0)
    generator, count = np.random.default_rng(0), 600
    shop = pd.Series(generator.zipf(1.4, count) % 40).map("s{:02}".format)
    size = generator.normal(1e6, 1e3, count)
    X = pd.DataFrame({"shop": shop, "region": shop.str[:2], "size": size, "copy": 2 * size})
    X["flag"] = generator.integers(2, size=count) * 1.0
    X.loc[::9, "shop"], X.loc[::7, "flag"] = None, np.nan
    weights = generator.integers(1, 4, count) * 1.0
    repeated = X.loc[X.index.repeat(weights)]
    fills = {"shop": repeated["shop"].mode()[0], "flag": repeated["flag"].median()}
    numbers, seen = (own.fillna(fills)[["size", "copy", "flag"]] for own in (X, repeated))
    parts = [
        (numbers - seen.mean()) / seen.std(ddof=0),
        pd.get_dummies(X.fillna(fills)[["shop", "region"]]),
        X[["shop", "flag"]].isna(),
    ]
    y = shop.str[2].astype(int) + size / 1e3 + generator.normal(size=count)
    return X, np.hstack(parts).astype(float), y, weights


@pytest.mark.parametrize(("alpha", "peer"), [(0, LinearRegression()), (2.5, Ridge(2.5))])
def test_least_squares_is_scikit_learns_on_the_dense_matrix(rows, alpha, peer):
    X, dense, y, weights = rows
    model = LinearRegressor(alpha=alpha).fit(X, y, weights)
    assert model.fitted_.model.coef_ == pytest.approx(peer.fit(dense, y, weights).coef_, abs=1e-6)
    assert model.predict(X) == pytest.approx(peer.predict(dense), abs=1e-6)
    assert (engine.load(io.BytesIO(model_bytes(model))).predict(X) == model.predict(X)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_is_scikit_learns_on_the_dense_matrix(rows, classes, monkeypatch):
    X, dense, y, weights = rows
    y, new = pd.qcut(y, classes, labels=False), X.assign(region="unseen")
    model = LogisticClassifier().fit(X, y, weights)
    peer = LogisticRegression(max_iter=1000, tol=1e-6).fit(dense, y, weights)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(dense), abs=1e-3)
    on_sparse = model.predict_proba(new)
    monkeypatch.undo()
    assert on_sparse == pytest.approx(model.predict_proba(new), abs=1e-12)
    importances = LogisticClassifier().fit(X, y, weights).feature_importances_
    assert model.feature_importances_ == pytest.approx(importances, abs=1e-3)


@pytest.mark.parametrize("model", [LinearRegressor(), LogisticClassifier()], ids=repr)
def test_a_fit_can_be_cancelled_between_iterations(rows, model):
    check = Mock(side_effect=[None] * 5 + [TimeoutError])
    with progress.checking(check), pytest.raises(TimeoutError):
        model.fit(rows[0], rows[2] > rows[2].median())


@pytest.mark.parametrize("model", [LinearRegressor(), LogisticClassifier()], ids=repr)
def test_memory_follows_the_cells_and_not_the_levels(model):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.integers(100, size=(10_000, 10))).astype("category")
    tracemalloc.start()
    try:
        model.fit(X, generator.integers(2, size=len(X))).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12 * 2**20  # one dense matrix would take 76 MB
