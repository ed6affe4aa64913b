"""Categories with more levels than a byte can hold. `tests/parity/` has the real libraries."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import engine
from engine import LGBMStyleRegressor, XGBStyleRegressor
from engine.data import binning
from engine.native import threads
from engine.tree.routing import leaves_of
from explorer.features.libraries.categories import categories_view
from tests.helpers import assert_same_ensemble, problem_of, store_data

STYLES = [XGBStyleRegressor, LGBMStyleRegressor]


@pytest.mark.parametrize(
    "model",
    [
        XGBStyleRegressor(subsample=0.6),
        XGBStyleRegressor(subsample=0.6, tree_method="exact"),
        LGBMStyleRegressor(subsample=0.6, subsample_freq=1),
    ],
)
def test_two_wide_columns_train_the_trees_that_predict_on_any_threads(model, monkeypatch):
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", 0)
    X, y = store_data(400, 20_000, missing=0.03)
    other, effect = store_data(700, 20_000)
    X, y = X.assign(other=other["store"]), y + effect
    one, two = (clone(model).set_params(n_estimators=4, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_same_ensemble(one, two)
    assert (one.importances()["splits"][["store", "other"]] > 0).all()
    booster = one.begin(one.prepare(X, y))
    for _ in range(4):
        booster.advance()
    assert_allclose(booster.scores[0], one.predict(X))


def test_the_exact_method_splits_them_as_histograms_do():
    X, y = store_data(500, 8000, missing=0.03)
    exact, binned = (XGBStyleRegressor(n_estimators=3, tree_method=m) for m in ("exact", "hist"))
    assert_allclose(exact.fit(X, y).predict(X), binned.fit(X, y).predict(X))


def test_one_that_is_mostly_its_first_level_is_not_bundled():
    X, y = store_data(300, 40_000)
    X = X.assign(store=X["store"].where(X.index % 12 == 0, "s00000"), a=X.index % 12 == 1)
    X["b"] = X.index % 12 == 2
    fits = (LGBMStyleRegressor(n_estimators=2, enable_bundle=on).fit(X, y) for on in (True, False))
    assert_same_ensemble(*fits)


def test_levels_are_counted_in_all_rows_and_not_in_the_sample(monkeypatch):
    X, y = store_data(400, 12_000)
    model = LGBMStyleRegressor(n_estimators=2)
    whole = clone(model).fit(X[["store"]], y)
    monkeypatch.setattr(binning, "EDGE_SAMPLE_ROWS", 300)
    assert_same_ensemble(model.fit(X[["store"]], y), whole)


@pytest.mark.parametrize("style", STYLES)
def test_an_ordered_category_is_cut_like_its_codes(style):
    X, y = store_data(1000, 5000)
    codes = X["store"].cat.codes
    given = pd.DataFrame({"store": X["store"].cat.as_ordered()}), codes.to_frame()
    ordered, numbered = (style(n_estimators=3).fit(own, y + codes / 100) for own in given)
    assert_array_equal(ordered.predict(given[0]), numbered.predict(given[1]))


@pytest.mark.parametrize("style", STYLES)
def test_a_split_stores_only_the_levels_that_it_sends_left(style, tmp_path):
    X, y = store_data(10_000, 40_000, skew=0.7)
    model = style(n_estimators=2).fit(X, y)
    for (tree,) in model.ensemble_.rounds:
        assert tree.rules["on_category"].any()
        assert tree.rules["branch_count"].max() <= 2 * 64
        landed = np.bincount(leaves_of(tree, model.encode(X)), minlength=len(tree))
        assert_array_equal(landed, tree.nodes["rows"] * tree.is_leaf)
    engine.save(model, tmp_path / "model.json")
    assert_array_equal(engine.load(tmp_path / "model.json").predict(X), model.predict(X))


def test_the_demonstration_keeps_every_level_and_says_that_one_hot_does_not():
    X, y = store_data(400, 8000)
    exhibit = categories_view(problem_of(X.assign(y=y)), {"n_estimators": 3, "max_leaves": 8})
    assert exhibit.headline["title"] == "Categories do best with XGBoost’s subsets"
    assert "only the 100 commonest levels" in exhibit.aside[-1]
