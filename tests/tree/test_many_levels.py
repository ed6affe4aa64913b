"""Rules on a category with many levels: the same answers, at the cost of the levels in the node."""

import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine
from engine.export.saving.model_file import model_bytes
from engine.inspection.segments import leaf_rules
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.conditions import edge_conditions
from engine.tree.level_table import FULL, LISTED, NO_ANSWER, LevelTable
from engine.tree.routing import leaves_of
from engine.tree.structure import Rule, Split
from tests.helpers import MISSING, assert_same_tree, gain

LEVELS = [f"p{code:03}" for code in range(400)]


def stores(seed, rows=400, classes=0):
    """Two related categories of 40 levels, which are spread over the 400 of `LEVELS`."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(40, size=rows)
    near = np.clip(codes + rng.integers(-1, 2, rows), 0, 39)
    names = np.array(LEVELS[5::10])
    X = pd.DataFrame({"store": names[codes], "area": names[near], "size": rng.normal(size=rows)})
    y = np.sin(codes * 7.0) + X["size"].to_numpy() + rng.normal(size=rows) / 2
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X.mask(rng.random(X.shape) < 0.1), y


def with_unused_levels(X):
    return X.astype(dict.fromkeys(["store", "area"], pd.CategoricalDtype(LEVELS)))


def stump(branches, children):
    split = Split((Rule(0, None, branches),), children, 0, 0.0)
    root = NodeSpec(-1, 0, 1.0, 1.0, 0.0, np.zeros(1), first_child=1, split=split)
    return assemble_tree(
        [root, *(NodeSpec(0, 1, 1.0, 1.0, 0.0, np.zeros(1)) for _ in range(children))]
    )


@pytest.mark.parametrize("listed", [0, 1, 2, 3, 7, 8, 9, 28, 29, 299, 300])
@pytest.mark.parametrize("others", [NO_ANSWER, 2])
def test_a_list_of_levels_answers_as_the_full_table(listed, others):
    rng = np.random.default_rng(listed)
    levels, children = rng.permutation(300)[:listed], rng.integers(-1, 3, listed)
    full = np.full(300, others)
    full[levels] = children
    table, values = LevelTable.listing(levels, children, 300, others), np.arange(300.0)
    tree = stump(table, 3)
    assert tree.rules["on_category"][0] == (LISTED if listed <= 28 else FULL)
    assert tree.split_rule(0) == Rule(0, None, tuple(full.tolist())) == Rule(0, None, table)
    assert tree.split_rule(0) != Rule(0, None, (*full[1:].tolist(), 7))
    assert [table[level] for level in range(300)] == list(table) == full.tolist()
    assert [child in table for child in range(-1, 4)] == [child in full for child in range(-1, 4)]
    assert_array_equal(
        tree.split_rule(0).answers(np.r_[values[:9], np.nan]), [*full[:9], NO_ANSWER]
    )
    assert_array_equal(leaves_of(tree, values[:, None]), 1 + np.maximum(full, 0))


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        *((engine.CARTRegressor(missing=missing, min_samples_leaf=3), 0) for missing in MISSING),
        (engine.CARTClassifier(), 3),
        (engine.CHAIDClassifier(alpha_split=1.0, bonferroni=False), 3),
        (engine.RandomForestRegressor(3, missing="surrogate", random_state=0), 0),
        (engine.GradientBoostingRegressor(n_estimators=3, max_depth=5, random_state=0), 0),
    ],
    ids=str,
)
def test_levels_that_no_row_has_change_no_prediction(model, classes):
    (X, y), new = stores(0, classes=classes), stores(1)[0]
    narrow, wide = (type(model)(**model.get_params()).fit(t, y) for t in (X, with_unused_levels(X)))
    for fitted, form in ((narrow, FULL), (wide, LISTED)):
        assert fitted.formula().members[0].tree.rules["on_category"].max() == form
    back = engine.load(io.BytesIO(model_bytes(wide)))
    assert_same_tree(back.formula().members[0].tree, wide.formula().members[0].tree)
    expected = narrow.outputs(narrow.encode(new))
    assert_array_equal(wide.outputs(wide.encode(new)), expected)
    assert_array_equal(back.outputs(back.encode(new)), expected)
    assert_allclose(*(engine.shap_values(one, new[:20]) for one in (narrow, wide)))


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_conditions_name_the_levels_that_reach_each_leaf(missing):
    X, y = stores(2)
    model = engine.CARTRegressor(missing=missing).fit(with_unused_levels(X)[["store"]], y)
    tree, codes = model.tree_, np.arange(len(LEVELS))
    leaves, edges = leaves_of(tree, codes[:, None] * 1.0), edge_conditions(tree)
    for leaf, (condition,) in leaf_rules(tree).items():
        expected = codes[leaves == leaf].tolist()
        assert sorted(condition.levels) == sorted(edges[leaf].levels) == expected
        seen = [LEVELS[level] in set(X["store"]) for level in condition.levels]
        assert len(seen) == len(condition.levels) and seen == sorted(seen, reverse=True)


def test_an_unlimited_tree_on_ten_thousand_levels_stays_small():
    rng = np.random.default_rng(0)
    codes = rng.integers(10_000, size=20_000)
    X = pd.DataFrame({"postcode": pd.Categorical(codes), "size": rng.normal(size=len(codes))})
    y = rng.normal(size=10_000)[codes] + X["size"] + rng.normal(size=len(codes))
    engine.CARTRegressor().fit(X[:50], y[:50])  # so that compiling is not counted
    tracemalloc.start()
    model = engine.CARTRegressor().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 2**20
    assert_allclose(model.predict(X), y)


def saved_with_lists():
    X, y = stores(0)
    model = engine.CARTRegressor(max_depth=3).fit(with_unused_levels(X), y)
    whole = json.loads(model_bytes(model))
    return model, whole, whole["model"]["learnt"]["fitted"]["tree"]


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("levels", lambda levels: levels[1:], "level counts do not add up"),
        ("levels", lambda levels: [-1, *levels[1:]], "level that is not there"),
        ("levels", lambda levels: [*levels[:-1], 400], "level that is not there"),
        ("levels", lambda levels: [levels[1], *levels[1:]], "levels are out of order"),
        ("levels", lambda _: None, "no branch for some values"),
        ("on_category", lambda forms: [3, *forms[1:]], "unknown form"),
        ("on_category", lambda forms: [min(form, FULL) for form in forms], "no branch for some"),
        ("branches", lambda branches: [*branches[:-1], 2], "child that is not there"),
    ],
)
def test_a_damaged_list_of_levels_is_refused(field, change, message):
    _, whole, tree = saved_with_lists()
    tree[field] = change(tree[field])
    with pytest.raises(engine.InputError, match=f"damaged.*{message}"):
        engine.load(io.BytesIO(json.dumps(whole).encode()))


def test_a_version_1_tree_with_its_full_tables_opens_as_the_same_tree():
    model, whole, tree = saved_with_lists()
    rules = [rule for node in range(len(model.tree_)) for rule in model.tree_.split(node).rules]
    del tree["levels"]
    tree["on_category"] = [int(rule.cuts is None) for rule in rules]
    tree["branch_count"] = [len(rule.branches) for rule in rules]
    tree["branches"] = [child for rule in rules for child in rule.branches]
    back = engine.load(io.BytesIO(json.dumps(whole | {"version": 1}).encode()))
    assert all(back.tree_.split(node) == model.tree_.split(node) for node in range(len(back.tree_)))
    assert_array_equal(back.predict(stores(1)[0]), model.predict(stores(1)[0]))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_many_classes_get_the_best_cut_along_any_class_s_order(criterion, seed):
    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(30, size=200), rng.uniform(0.1, 3, 200)
    y = (codes // 4 + rng.integers(5, size=200)) % 12
    model = engine.CARTClassifier(max_depth=1, criterion=criterion)
    model.fit(pd.DataFrame({"x": pd.Categorical(codes)}), y, weights)
    gains, levels = [], np.unique(codes)
    for label in range(12):
        shares = [
            np.average(y[codes == at] == label, weights=weights[codes == at]) for at in levels
        ]
        order = levels[np.argsort(shares, kind="stable")]
        lefts = (np.isin(codes, order[:size]) for size in range(1, len(levels)))
        gains += [gain(left, y, weights, criterion) for left in lefts]
    assert model.tree_.nodes["gain"][0] == pytest.approx(max(gains))
