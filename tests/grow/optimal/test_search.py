"""The search equals brute force and ConTree, and keeps its promises when it is cut short."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pycontree import ConTree

import engine
from engine.models.optimal import greedy_model
from tests.helpers import assert_same_tree, mixed_data, numeric_data, sample, threshold_splits

LOSSES = [("errors", 2), ("errors", 3), ("brier", 2), ("brier", 3), ("squared_error", 0)]


def model_for(loss, **settings):
    if loss == "squared_error":
        return engine.OptimalTreeRegressor(**settings)
    return engine.OptimalTreeClassifier(loss=loss, **settings)


def leaf_loss(loss, y, weights):
    if loss == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    totals = np.bincount(y, weights)
    return totals.sum() - (totals.max() if loss == "errors" else totals @ totals / totals.sum())


def training_loss(model, loss, X, y, weights=None):
    leaves, weights = model.apply(X), np.ones(len(y)) if weights is None else weights
    return sum(leaf_loss(loss, y[leaves == at], weights[leaves == at]) for at in set(leaves))


def small_table(seed, classes, rows=22):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.integers(0, 5, rows), "b": rng.integers(0, 3, rows) * 1.0})
    X["kind"] = rng.choice(np.array(["p", "q", "r", None]), rows)
    X.loc[rng.random(rows) < 0.2, "b"] = np.nan
    y = rng.permutation(np.arange(rows) % classes) if classes else rng.normal(size=rows)
    return X, y, rng.choice([0.5, 1, 3], rows) if seed % 2 else np.ones(rows)


def brute_force(X, y, weights, loss, depth, leaves, least, using=None):
    codes = X["kind"].factorize(use_na_sentinel=False)[0]
    cuts = [
        (name, left)
        for name in set(X) - {"kind"}
        for left in threshold_splits(X[name].to_numpy(float))
    ]
    cuts += [
        ("kind", np.isin(codes, one)) for size in (1, 2) for one in combinations(range(4), size)
    ]
    cuts = [(name, frozenset(np.flatnonzero(left).tolist())) for name, left in cuts]

    @cache
    def best(rows, depth, leaves, needed):
        found = np.inf if needed else leaf_loss(loss, y[list(rows)], weights[list(rows)])
        for name, left in cuts if depth else ():
            if min(len(rows & left), len(rows - left)) >= least:
                for size in range(max(1, leaves - 2 ** (depth - 1)), leaves):
                    for one, other in (
                        [(needed, None), (None, needed)]
                        if needed not in (None, name)
                        else [(None, None)]
                    ):
                        sides = (
                            best(rows & left, depth - 1, size, one),
                            best(rows - left, depth - 1, leaves - size, other),
                        )
                        found = min(found, sum(sides))
        return found

    return best(frozenset(range(len(y))), depth, leaves, using)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("depth", "leaves", "least"),
    [(1, 2, 1), (2, 3, 1), (2, 4, 4), (3, 8, 1), (3, 5, 1), (3, 8, 3), (3, 4, 2)],
)
@pytest.mark.parametrize(("loss", "classes"), LOSSES)
def test_it_equals_brute_force(loss, classes, depth, leaves, least, seed):
    X, y, weights = small_table(seed, classes)
    model = model_for(loss, max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=least)
    tree = model.fit(X, y, weights).tree_
    assert training_loss(model, loss, X, y, weights) == pytest.approx(
        brute_force(X, y, weights, loss, depth, leaves, least)
    )
    assert tree.depth <= depth and tree.leaf_count <= leaves and tree.nodes["rows"].min() >= least
    assert (
        np.bincount(model.apply(X))[tree.is_leaf].tolist()
        == tree.nodes["rows"][tree.is_leaf].tolist()
    )
    assert "Proved" in model.remark() and "every possible cut" in model.remark()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("depth", "leaves"), [(1, 2), (2, 3), (3, 4)])
@pytest.mark.parametrize(("loss", "classes"), LOSSES[::2])
def test_a_required_or_banned_column_equals_brute_force(loss, classes, depth, leaves, seed):
    X, y, weights = small_table(seed, classes)
    model = model_for(loss, max_depth=depth, max_leaf_nodes=leaves).fit(X, y, weights)
    for using, without in (("b", []), ("kind", ["a"]), (None, ["b"])):
        wanted = brute_force(X.drop(columns=without), y, weights, loss, depth, leaves, 1, using)
        found = model.alternatives(X, y, 1, sample_weight=weights, using=using, without=without)
        lost = (
            training_loss(found[0], loss, X, y, weights) if found else leaf_loss(loss, y, weights)
        )
        assert lost == pytest.approx(wanted)


@pytest.mark.parametrize(("seed", "classes", "depth"), [(0, 2, 2), (1, 2, 3), (2, 3, 3), (3, 4, 3)])
def test_with_all_cuts_its_errors_are_contrees(seed, classes, depth):
    X, y = numeric_data(seed, rows=130, columns=4, classes=classes)
    ours = engine.OptimalTreeClassifier(max_depth=depth, max_cuts=None, max_steps=None).fit(X, y)
    theirs = ConTree(max_depth=depth).fit(X, y)
    assert (ours.predict(X) != y).sum() == (theirs.predict(X) != y).sum()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_steps": 1},
        {"max_steps": 10**7},
        {"max_cuts": 1},
        {"max_depth": 5},
        {"max_depth": 6, "max_leaf_nodes": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize(("loss", "classes"), LOSSES[1::2] + LOSSES[-1:])
def test_it_is_never_worse_than_cart_and_always_the_same(loss, classes, settings):
    X, y = mixed_data(0, 300, classes)
    model = model_for(loss, min_samples_leaf=3, **settings).fit(X, y)
    assert (
        training_loss(model, loss, X, y)
        <= training_loss(greedy_model(model).fit(X, y), loss, X, y) + 1e-9
    )
    assert model.get_n_leaves() <= settings.get("max_leaf_nodes", 99)
    assert model.tree_.nodes["rows"].min() >= 3 and model.get_depth() <= model.max_depth
    assert ("Not proved" in model.remark()) == bool(settings.keys() - {"max_cuts"})
    assert model.search_.steps <= model.max_steps
    assert_same_tree(model.tree_, model_for(loss, min_samples_leaf=3, **settings).fit(X, y).tree_)


def test_it_finds_a_pattern_that_no_single_split_shows():
    X = np.random.default_rng(0).normal(size=(600, 6))
    y = (X[:, 2] > 0) ^ (X[:, 4] > 0)
    model = engine.OptimalTreeClassifier(max_depth=2).fit(X, y)
    assert model.score(X, y) == 1 and greedy_model(model).fit(X, y).score(X, y) < 0.8


def test_a_wide_table_is_narrowed_with_a_note():
    X, y = numeric_data(0, rows=200, columns=300, classes=2)
    model = engine.OptimalTreeClassifier(max_steps=10**8).fit(X, y)
    assert f"only the {len(model.search_.columns)} most promising of its 300" in model.remark()


def test_alternatives_differ_in_their_columns_and_stay_within_the_tolerance():
    X, y = sample("penguins")
    model = engine.OptimalTreeClassifier(max_depth=2).fit(X, y)
    trees = model.alternatives(X, y, 6, tolerance=0.1)
    errors = [(tree.predict(X) != y).sum() for tree in trees]
    assert (
        len(trees) > 2 and errors == sorted(errors) and errors[0] <= (model.predict(X) != y).sum()
    )
    assert errors[-1] - errors[0] <= 0.1 * (y != y.mode()[0]).sum()
    assert len({frozenset(tree.tree_.rules["column"].tolist()) for tree in trees}) == len(trees)
    assert not any(tree.remark() for tree in trees)
    with pytest.raises(engine.InputError, match="no column “beak”"):
        model.alternatives(X, y, without=["beak"])
