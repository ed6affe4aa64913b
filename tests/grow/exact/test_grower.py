"""The exact grower against brute force, with its stopping rules, ties and draws of columns."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from engine import CARTClassifier, CARTRegressor, progress
from engine.tree.structure import StopReason
from tests.helpers import gain, grouping, mixed_data, numeric_data, rows_through, threshold_splits

TASKS = [("squared_error", 0), ("gini", 2), ("entropy", 2), ("gini", 4), ("entropy", 4)]


def cart(criterion, **settings):
    kind = CARTRegressor if criterion == "squared_error" else CARTClassifier
    return kind(criterion=criterion, missing="learn", **settings)


def subset_splits(codes):
    """Yield every way to divide a category's levels in two, with missing as a level."""
    codes = np.nan_to_num(codes, nan=-1)
    levels = np.unique(codes)
    for size in range(1, len(levels)):
        for subset in combinations(levels[1:], size):
            yield np.isin(codes, subset)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("criterion", "classes"), TASKS)
def test_every_split_is_the_best_that_brute_force_finds(criterion, classes, weighted):
    X, y = mixed_data(classes, rows=90, classes=classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, 90) if weighted else np.ones(90)
    model = cart(criterion, max_depth=4).fit(X, y, weights)
    tree, features, leaves = model.tree_, model.encode(X), model.apply(X)
    assert tree.leaf_count > 5
    for node in tree.split_order:
        rows = rows_through(tree, leaves, node)
        best = max(
            gain(left, y[rows], weights[rows], criterion)
            for at, column in enumerate(model.schema_.columns)
            for left in (subset_splits if column.scale == "category" else threshold_splits)(
                features[rows, at]
            )
        )
        made = np.isin(rows, rows_through(tree, leaves, tree.children(node)[0]))
        assert gain(made, y[rows], weights[rows], criterion) == pytest.approx(best)
        assert tree.nodes["gain"][node] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("criterion", "classes"), TASKS)
def test_category_splits_equal_brute_force(criterion, classes, seed):
    rng = np.random.default_rng(seed)
    levels = 12 if seed == 0 else int(rng.integers(2, 9))
    codes = rng.integers(0, levels, 150).astype(float)
    codes[codes == 0] = np.nan if seed % 2 else 0
    y = rng.integers(0, classes, 150) if classes else rng.normal(size=150)
    weights = rng.uniform(0.2, 2, 150)
    X = pd.DataFrame({"c": pd.Categorical(codes)})
    left = cart(criterion, max_depth=1).fit(X, y, weights).apply(X) == 1
    best = max(gain(side, y, weights, criterion) for side in subset_splits(codes))
    assert gain(left, y, weights, criterion) == pytest.approx(best)


def test_many_levels_and_classes_get_the_best_cut_along_any_class_order():
    rng = np.random.default_rng(0)
    codes, y, ones = rng.integers(0, 30, 2000), rng.integers(0, 4, 2000), np.ones(2000)
    shares = pd.crosstab(codes, y, normalize="index").to_numpy()
    best = max(
        gain(np.isin(codes, order[:size]), y, ones, "gini")
        for order in np.argsort(shares, axis=0, kind="stable").T
        for size in range(1, 30)
    )
    model = CARTClassifier(max_depth=1).fit(pd.DataFrame({"c": pd.Categorical(codes)}), y)
    assert model.tree_.nodes["gain"][0] == pytest.approx(best)


def test_the_first_splits_are_the_tree_with_that_many_leaves():
    X, y = mixed_data(1)
    settings = {"max_features": 2, "random_state": 5}
    whole = CARTRegressor(**settings).fit(X, y).tree_
    for splits in (1, 4, 30):
        later = np.isin(np.arange(len(whole)), whole.split_order[splits:])
        small = CARTRegressor(max_leaf_nodes=splits + 1, **settings).fit(X, y).tree_
        assert np.array_equal(whole.pruned(later).value, small.value)
        for name, array in vars(whole.first_splits(splits)).items():
            assert array.tolist() == getattr(whole.pruned(later), name).tolist()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, StopReason.PURE),
        ({"max_depth": 2}, StopReason.MAX_DEPTH),
        ({"min_samples_split": 50}, StopReason.SPLIT_SIZE),
        ({"min_samples_leaf": 20}, StopReason.LEAF_SIZE),
        ({"min_weight_fraction_leaf": 0.1}, StopReason.LEAF_WEIGHT),
        ({"min_impurity_decrease": 0.05}, StopReason.SMALL_GAIN),
        ({"max_leaf_nodes": 4}, StopReason.MAX_LEAVES),
        ({"ccp_alpha": 0.05}, StopReason.PRUNED),
    ],
)
def test_every_leaf_knows_why_it_stopped(settings, reason):
    tree = CARTRegressor(**settings).fit(*numeric_data(0)).tree_
    impure = tree.nodes["impurity"] > 0
    assert set(tree.nodes["stop"][tree.is_leaf & (impure | (reason == StopReason.PURE))]) == {
        reason
    }
    assert not tree.nodes["stop"][~tree.is_leaf].any()


def test_rows_that_no_column_tells_apart():
    model = CARTClassifier().fit([[1, np.nan]] * 3, [0, 1, 1])
    assert model.tree_.nodes["stop"].tolist() == [StopReason.IDENTICAL_ROWS]


def test_a_split_that_gains_nothing_is_made_so_that_xor_is_solved():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert CARTClassifier().fit(X, y).predict(X).tolist() == y


def test_ties_go_to_the_first_column():
    X, y = numeric_data(0)
    tree = CARTRegressor().fit(np.column_stack([X, -X]), y).tree_
    assert tree.split_column(tree.split_order).max() < 5


def test_a_huge_offset_or_a_tiny_scale_of_the_target_changes_no_split():
    X, y = numeric_data(0)
    y = np.round(y * 1024) / 1024
    leaves = [CARTRegressor(max_depth=5).fit(X, t).apply(X) for t in (y, y + 1e9, y * 2.0**-60)]
    assert grouping(leaves[0]) == grouping(leaves[1]) == grouping(leaves[2])


def test_neighbouring_floats_are_told_apart():
    X, y = (1 + np.arange(6) * 2.0**-52)[:, None], [0, 1] * 3
    assert CARTClassifier().fit(X, y).predict(X).tolist() == y


def test_columns_are_drawn_evenly_and_repeatably():
    X, y = numeric_data(0, rows=60)

    def root_column(seed):
        model = CARTRegressor(max_features=1, max_depth=1, random_state=seed)
        return model.fit(X, y).tree_.split_column(0)

    drawn = [root_column(seed) for seed in range(300)]
    assert np.bincount(drawn, minlength=5).min() > 40
    assert drawn[:20] == [root_column(seed) for seed in range(20)]


def test_more_columns_are_drawn_when_those_drawn_are_constant():
    X = np.column_stack([np.zeros((8, 9)), np.arange(8)])
    assert CARTRegressor(max_features=1, random_state=0).fit(X, np.arange(8)).get_n_leaves() == 8


def test_progress_rises_and_a_listener_can_cancel():
    X, y = numeric_data(0, rows=2000)
    seen = []
    with progress.listening(seen.append):
        CARTRegressor().fit(X, y)
    assert len(seen) > 5
    assert seen == sorted(seen)

    def cancel(share):
        raise TimeoutError

    with pytest.raises(TimeoutError), progress.listening(cancel):
        CARTRegressor().fit(X, y)
