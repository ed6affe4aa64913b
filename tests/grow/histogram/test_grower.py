"""The histogram grower, against brute force, and on any number of threads."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from engine import LGBMStyleClassifier, LGBMStyleRegressor, XGBStyleClassifier, XGBStyleRegressor
from engine.data import binned_rows
from engine.data.binning import histogram_size
from engine.grow.histogram import grower
from engine.native import threads
from engine.tree.routing import leaves_of
from engine.tree.structure import StopReason
from tests.helpers import assert_same_ensemble, grouping, mixed_data, numeric_data, threshold_splits


def naive_tree(X, gradients, hessians, leaves, best_first, l2):
    """Return each row's leaf and step, adding the rows up again for every possible cut."""

    def score(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + l2)

    def best_split(rows):
        options = [(rows[left], rows[~left]) for x in X[rows].T for left in threshold_splits(x)]
        gains = [score(left) + score(right) - score(rows) for left, right in options]
        return (max(gains), options[np.argmax(gains)]) if gains and max(gains) > 1e-6 else None

    groups = [np.arange(len(X))]
    while len(groups) < leaves:
        found = {at: split for at, rows in enumerate(groups) if (split := best_split(rows))}
        at = max(found, key=lambda at: found[at][0]) if best_first else min(found)
        groups = [*groups[:at], *groups[at + 1 :], *found[at][1]]
    ids, steps = np.zeros(len(X), int), np.zeros(len(X))
    for number, rows in enumerate(groups):
        ids[rows], steps[rows] = number, -gradients[rows].sum() / (hessians[rows].sum() + l2)
    return ids, steps


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tree_equals_a_naive_one(seed, policy):
    X, y = numeric_data(seed, rows=203, missing_share=0.1 * seed, distinct=9)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 203)
    settings = {"max_depth": 0, "max_leaves": 11, "reg_lambda": 2, "min_child_weight": 0}
    model = XGBStyleRegressor(n_estimators=1, learning_rate=1, grow_policy=policy, **settings)
    model.fit(X, y, weights)
    start = np.average(y, weights=weights)
    ids, steps = naive_tree(X, weights * (start - y), weights, 11, policy == "lossguide", 2)
    assert grouping(leaves_of(model.ensemble_.rounds[0][0], model.encode(X))) == grouping(ids)
    assert_allclose(model.predict(X), start + steps)


@pytest.mark.parametrize("style", [XGBStyleRegressor, LGBMStyleRegressor])
def test_raw_rows_land_where_their_bins_did(style):
    X, y = mixed_data(0, rows=3000)
    X["code"] = np.random.default_rng(0).integers(0, 400, 3000).astype(str)
    model = style(n_estimators=5, max_bin=32).fit(X, y)
    for (tree,) in model.ensemble_.rounds:
        landed = np.bincount(leaves_of(tree, model.encode(X)), minlength=len(tree))
        assert_array_equal(landed, tree.nodes["rows"] * tree.is_leaf)
        assert_array_equal(tree.nodes["stop"] > 0, tree.is_leaf)


@pytest.mark.parametrize(("classes", "least_cells"), [(2, 0), (3, 0), (3, 10**9)])
@pytest.mark.parametrize("style", [XGBStyleClassifier, LGBMStyleClassifier])
def test_threads_change_no_bit(style, classes, least_cells, monkeypatch):
    """Threads share a tree's rows, or on a small table take a class each."""
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", least_cells)
    X, y = mixed_data(0, rows=20_000, classes=classes)
    one, two = (style(n_estimators=6, n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    assert_array_equal(one, two)


def wide_table(kind):
    X, y = numeric_data(0, rows=4000, columns=24, missing_share=0.02)
    if kind == "sparse":
        return sparse.csr_array(np.where(X > 0.8, X, 0)), y
    frame, rng = pd.DataFrame(X).add_prefix("x"), np.random.default_rng(1)
    for at in (0, 13, 25):  # among the first thread's columns, and among the second's
        codes = rng.integers(0, 6, len(y))
        frame.insert(at, f"c{at}", codes.astype(str))
        y = y + codes % 3
    return frame.assign(twin=frame["x0"], few=frame["x1"].fillna(0).round()), y


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (XGBStyleRegressor(colsample_bynode=0.6, random_state=0), "mixed"),
        (XGBStyleRegressor(monotone_constraints={"x1": 1, "x20": -1}), "mixed"),
        (LGBMStyleRegressor(), "mixed"),
        (XGBStyleRegressor(), "sparse"),
        (LGBMStyleRegressor(), "sparse"),
    ],
)
def test_threads_that_share_the_columns_choose_the_same_splits(model, kind, monkeypatch):
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", 0)
    X, y = wide_table(kind)
    one, two = (clone(model).set_params(n_estimators=4, n_jobs=n).fit(X, y) for n in (1, 2))
    bins = histogram_size(two.begin(two.prepare(X, y)).learner.binning)
    assert bins >= 2 * threads.MIN_BLOCK_ROWS
    for (ours,), (theirs,) in zip(one.ensemble_.rounds, two.ensemble_.rounds, strict=True):
        assert ours.nodes.tobytes() == theirs.nodes.tobytes()
    assert_array_equal(one.feature_importances_, two.feature_importances_)
    assert_array_equal(one.predict(X), two.predict(X))


def test_subtraction_equals_adding_up_both_children(monkeypatch):
    X, y = mixed_data(1, rows=3000)
    model = XGBStyleRegressor(n_estimators=3, max_depth=11)
    subtracted = model.fit(X, y).predict(X)
    assert len(model.ensemble_.rounds[0][0]) > 256  # outgrows its first buffers too
    monkeypatch.setattr(grower, "POOL_BYTES", 0)
    assert_array_equal(model.fit(X, y).predict(X), subtracted)


@pytest.mark.parametrize("style", [XGBStyleClassifier, LGBMStyleClassifier])
@pytest.mark.parametrize("like", ["low", "high", "neither"])
def test_missing_values_learn_their_side(style, like):
    x = np.tile([1, 2, np.nan], 60)
    y = np.tile({"low": [0, 1, 0], "high": [0, 1, 1], "neither": [0, 0, 1]}[like], 60)
    model = style(n_estimators=20, max_depth=1).fit(x[:, None], y)
    assert_array_equal(model.predict(x[:, None]), y)
    assert np.isfinite(model.ensemble_.rounds[0][0].cuts).all()


def test_a_category_split_equals_brute_force_without_a_penalty():
    rng = np.random.default_rng(3)
    codes, y = rng.integers(0, 8, 300), rng.normal(size=300)
    model = XGBStyleRegressor(n_estimators=1, max_depth=1, reg_lambda=0)
    model.fit(pd.DataFrame({"c": codes.astype(str)}), y)
    sides = [(subset >> codes) & 1 == 1 for subset in range(1, 128)]
    best = max(sum((y[s] - y.mean()).sum() ** 2 / s.sum() for s in (left, ~left)) for left in sides)
    assert model.ensemble_.rounds[0][0].nodes["gain"][0] == pytest.approx(best)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (XGBStyleRegressor(max_depth=2), StopReason.MAX_DEPTH),
        (XGBStyleRegressor(max_leaves=3), StopReason.MAX_LEAVES),
        (XGBStyleRegressor(gamma=1e6), StopReason.SMALL_GAIN),
        (XGBStyleRegressor(min_child_weight=300), StopReason.LEAF_WEIGHT),
        (LGBMStyleRegressor(min_child_samples=300), StopReason.LEAF_SIZE),
    ],
)
def test_every_leaf_knows_why_it_stopped(model, reason):
    tree = model.set_params(n_estimators=1).fit(*numeric_data(0)).ensemble_.rounds[0][0]
    assert set(tree.nodes["stop"][tree.is_leaf]) == {reason}


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_leaf_of_identical_rows_says_so(method):
    X, y = np.repeat([[0.0, 5], [1, 5]], 30, axis=0), np.arange(60.0)
    tree = XGBStyleRegressor(n_estimators=1, tree_method=method).fit(X, y).ensemble_.rounds[0][0]
    assert tree.nodes["stop"][tree.is_leaf].tolist() == [StopReason.IDENTICAL_ROWS] * 2


@pytest.mark.parametrize(
    ("style", "sampling"), [(XGBStyleRegressor, {"subsample": 0.7}), (LGBMStyleRegressor, {})]
)
def test_a_table_without_its_copy_by_column_gives_the_same_trees(style, sampling, monkeypatch):
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", 0)
    X, y = wide_table("mixed")
    model = style(n_estimators=4, n_jobs=2, **sampling)
    with_copy = clone(model).fit(X, y)
    monkeypatch.setattr(binned_rows, "MAX_CELLS_BY_COLUMN", 0)
    assert not model.begin(model.prepare(X, y)).learner.binned.by_column.size
    assert_same_ensemble(model.fit(X, y), with_copy)
