"""The searches under the Poisson, absolute and quantile criteria equal brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import engine
from engine.tree.structure import StopReason
from tests.helpers import gain, mixed_data, rows_through, threshold_splits


def small_table(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(30) < 0.2, np.nan, rng.integers(0, 9, 30))
    return x, rng.poisson(1.5, 30) * 1.0, rng.choice([0.5, 1, 2, 7], 30)


def pinball(y, weights, share):
    residuals = y - y[:, None]
    return (np.maximum(share * residuals, (share - 1) * residuals) @ weights).min()


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_the_best_threshold(criterion, seed):
    x, y, weights = small_table(seed)
    model = engine.CARTRegressor(criterion=criterion, max_depth=1, missing="learn")
    best = max(
        gain(left, y, weights, criterion) for left in threshold_splits(x) if 0 < left.sum() < 30
    )
    assert model.fit(x[:, None], y, weights).tree_.nodes["gain"][0] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(15))
def test_the_best_subset_for_counts(seed):
    x, y, weights = small_table(seed)
    codes = np.nan_to_num(x) % 6
    subsets = (np.isin(codes, one) for size in (1, 2, 3) for one in combinations(range(6), size))
    best = max(gain(left, y, weights, "poisson") for left in subsets if left.any())
    model = engine.CARTRegressor(criterion="poisson", max_depth=1)
    model.fit(pd.DataFrame({"kind": pd.Categorical(codes)}), y, weights)
    assert model.tree_.nodes["gain"][0] == pytest.approx(best)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("missing", ["learn", "surrogate", "next_best"])
def test_every_node_predicts_a_quantile_of_its_rows_and_knows_its_loss(missing, share):
    X, y = mixed_data(1, 150)
    weights = np.random.default_rng(0).choice([0.5, 1, 3], 150)
    model = engine.CARTRegressor(criterion="quantile", quantile=share, max_depth=4, missing=missing)
    tree, leaves = model.fit(X, y, weights).tree_, model.apply(X)
    assert tree.leaf_count > 6
    for node in range(len(tree)):
        rows = rows_through(tree, leaves, node)
        residuals = y[rows] - tree.value[node, 0]
        own = np.maximum(share * residuals, (share - 1) * residuals) @ weights[rows]
        stored = tree.nodes["impurity"][node] * tree.nodes["weight"][node]
        assert_allclose([own, stored], pinball(y[rows], weights[rows], share), atol=1e-9)


def test_whole_weights_are_repeated_rows():
    X, y = mixed_data(2, 80)
    counts = np.random.default_rng(0).integers(1, 4, 80)
    model = engine.CARTRegressor(criterion="absolute_error", max_depth=1, missing="learn")
    rows = np.repeat(np.arange(80), counts)
    assert_allclose(model.fit(X, y, counts).predict(X), model.fit(X.iloc[rows], y[rows]).predict(X))


def test_no_leaf_of_counts_predicts_zero_and_says_why():
    X, y = np.arange(8.0)[:, None], [0, 0, 0, 0, 0, 0, 0, 5]
    tree = engine.CARTRegressor(criterion="poisson").fit(X, y).tree_
    assert (tree.leaf_count, tree.nodes["stop"][0]) == (1, StopReason.ONLY_ZEROS)


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_the_cp_table_measures_both_errors_on_one_scale(criterion):
    X, y = mixed_data(3, 200)
    table = engine.CARTRegressor(criterion=criterion, cp=0.02).cp_table(X, np.abs(y))
    assert table["rel_error"][0] == pytest.approx(1)
    assert table["xerror"][0] == pytest.approx(1, abs=0.03)
