"""CART's five treatments of missing values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.tree import DecisionTreeRegressor

from engine import CARTClassifier, CARTRegressor
from engine.grow.multiway.splitter import grow_multiway
from engine.tree.routing import all_rows, assign_leaves, rows_at_node
from tests.helpers import MISSING, gain, grouping, mixed_data, numeric_data, threshold_splits

nan = np.nan


def test_surrogates_are_the_default():
    assert CARTClassifier().missing == CARTRegressor().missing == "surrogate"


@pytest.mark.parametrize("missing", MISSING)
def test_with_no_missing_values_every_treatment_grows_the_same_tree(missing):
    X, y = numeric_data(0)
    ours = CARTRegressor(min_samples_leaf=8, missing=missing).fit(X, y)
    assert grouping(ours.apply(X)) == grouping(
        DecisionTreeRegressor(min_samples_leaf=8).fit(X, y).apply(X)
    )


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("missing", ["surrogate", "learn", "impute"])
def test_both_growers_make_the_same_tree(missing, classes):
    X, y = mixed_data(classes, classes=classes)
    model = (CARTClassifier if classes else CARTRegressor)(missing=missing, min_samples_leaf=4).fit(
        X, y
    )
    splitter = model.splitter(model.prepare(X, y))
    in_kernel, in_python = (
        model.tree_,
        grow_multiway(splitter, splitter.samples(all_rows(len(y))), 0),
    )
    unseen = model.encode(mixed_data(9)[0])
    assert in_kernel.leaf_count == in_python.leaf_count > 15
    assert grouping(assign_leaves(in_kernel, unseen).leaves) == grouping(
        assign_leaves(in_python, unseen).leaves
    )


@pytest.mark.parametrize("missing", MISSING)
def test_each_node_holds_the_rows_that_routing_sends_it(missing):
    X, y = mixed_data(1)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = CARTRegressor(missing=missing, max_depth=5).fit(X, y, weights)
    tree = model.tree_
    assignments = assign_leaves(tree, model.encode(X))
    for node in range(len(tree)):
        rows, shares = rows_at_node(tree, assignments, node)
        assert shares.sum() == pytest.approx(tree.nodes["rows"][node])
        assert tree.value[node, 0] == pytest.approx(
            np.average(y[rows], weights=weights[rows] * shares)
        )


def test_imputing_equals_filling_in_the_median_first():
    (X, y), (unseen, _) = numeric_data(0, missing_share=0.2), numeric_data(1, missing_share=0.3)
    filler = SimpleImputer(strategy="median").fit(X)
    theirs = DecisionTreeRegressor(min_samples_leaf=15).fit(filler.transform(X), y)
    ours = CARTRegressor(min_samples_leaf=15, missing="impute").fit(X, y)
    assert_allclose(ours.predict(unseen), theirs.predict(filler.transform(unseen)))


def test_imputing_a_category_takes_its_commonest_level():
    X = pd.DataFrame({"c": ["a", "a", "a", "b", "c", "d", "e", None]})
    model = CARTRegressor(missing="impute", max_depth=1).fit(X, [1, 1, 1, 9, 9, 9, 9, 5])
    assert model.predict(X).tolist() == [2, 2, 2, 9, 9, 9, 9, 2]


def test_a_spread_row_is_shared_by_the_weight_on_each_side():
    X, y = np.array([[1], [2], [3], [4], [nan]]), [0, 0, 0, 8, 4]
    model = CARTRegressor(missing="spread", max_depth=1).fit(X, y)
    assert model.tree_.nodes["rows"].tolist() == [5, 3.75, 1.25]
    assert model.predict(X) == pytest.approx([0.8, 0.8, 0.8, 7.2, 0.75 * 0.8 + 0.25 * 7.2])


@pytest.mark.parametrize("seed", range(4))
def test_the_next_best_split_places_the_missing_rows(seed):
    X, y = numeric_data(seed, rows=120, columns=3)
    y = y + 4 * X[:, 0]
    is_missing = np.arange(120) < 15
    X[is_missing, 0] = nan
    model = CARTRegressor(missing="next_best", max_depth=1).fit(X, y)
    goes_left = model.apply(X) == 1
    rivals = [left for column in X.T[1:] for left in threshold_splits(column)]
    runner_up = max(rivals, key=lambda left: gain(left, y, np.ones(120), "squared_error"))
    agrees = (runner_up == goes_left)[~is_missing].mean() >= 0.5
    assert model.tree_.split_column(0) == 0
    assert_array_equal(goes_left[is_missing], (runner_up == agrees)[is_missing])


def test_a_perfect_categorical_surrogate_is_kept_and_earns_its_column_credit():
    X = pd.DataFrame({"x": np.arange(12.0), "twin": ["low"] * 4 + ["high"] * 8})
    model = CARTClassifier().fit(X, X["x"] > 3)
    assert model.surrogate_splits()[["column", "agreement", "adjusted"]].values.tolist() == [
        ["twin", 1, 1]
    ]
    assert model.feature_importances_.tolist() == [0.5, 0.5]
    unseen = pd.DataFrame({"x": [nan] * 3, "twin": ["low", "high", None]})
    assert model.predict(unseen).tolist() == [False, True, True]
