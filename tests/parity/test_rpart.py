"""CART against rpart: every node, rival, surrogate and row, and the cp table."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import PredefinedSplit

from engine import CARTClassifier, CARTRegressor
from engine.grow.cart import CARTSplitter
from engine.tree.cost_complexity import error_costs
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import NO_ANSWER
from tests.parity import recorded

pytestmark = pytest.mark.parametrize("name", recorded.names("rpart"))


def fitted(result, X, y):
    """Return CART with rpart's settings, fitted to its table."""
    settings = result["settings"]
    if settings["method"] == "anova":
        model = CARTRegressor()
    else:
        model = CARTClassifier(criterion="gini" if settings["split"] == "gini" else "entropy")
    sizes = {"min_samples_split": settings["minsplit"], "min_samples_leaf": settings["minbucket"]}
    return model.set_params(cp=settings["cp"], max_depth=settings["maxdepth"], **sizes).fit(X, y)


def left_child(model, rule, theirs):
    """Return which of our children rpart's rule calls left. Fail if the rules differ."""
    column = model.schema_.columns[rule.column]
    assert column.name == theirs["variable"]
    if "threshold" in theirs:
        assert rule.cuts == pytest.approx((theirs["threshold"],))
        return rule.branches[theirs["left_if"] == ">="]
    left = rule.branches[column.levels.index(theirs["left_levels"][0])]
    for side, levels in ((left, theirs["left_levels"]), (1 - left, theirs["right_levels"])):
        assert [n for n, b in zip(column.levels, rule.branches, strict=True) if b == side] == levels
    return left


def paired_nodes(model, result):
    """Return our node for each of rpart's ids."""
    tree, ours = model.tree_, {1: 0}
    for node in result["nodes"]:
        at = ours[node["id"]]
        assert (tree.is_leaf[at], tree.nodes["rows"][at]) == (node["leaf"], node["n"])
        if not node["leaf"]:
            left = left_child(model, tree.split_rule(at), node["split"])
            children = tree.children(at)
            ours[2 * node["id"]], ours[2 * node["id"] + 1] = children[left], children[1 - left]
    assert len(ours) == len(tree)
    return ours


def improvement(model, node, gain):
    """Convert one of our gains to rpart's units."""
    if isinstance(model, CARTRegressor):
        return gain / node["risk"]
    return gain * math.log(2) if model.criterion == "entropy" else gain


def as_rpart_routes(tree, features):
    """The tree with rpart's two ways of routing, on the rows that it was grown on.

    A value on a threshold goes high, and a surrogate on a category is lost unless it disagrees
    with the split on two rows or more. A lost one is marked by an agreement of 0.
    """
    assignments, rules, branches = (
        assign_leaves(tree, features),
        tree.rules.copy(),
        tree.branches.copy(),
    )
    for node in tree.split_order:
        rows = features[rows_at_node(tree, assignments, node).rows]
        own, *others = (rule.answers(rows[:, rule.column]) for rule in tree.split(node).rules)
        for number, other in enumerate(others, tree.nodes["first_rule"][node] + 1):
            rule = rules[number]
            if rule["on_category"] and ((own + other == 1) & (own * other == 0)).sum() < 2:
                branches[rule["first_branch"] :][: rule["branch_count"]] = NO_ANSWER
                rule["agreement"] = rule["adjusted"] = 0
    return replace(tree, rules=rules, branches=branches, cuts=np.nextafter(tree.cuts, -np.inf))


def as_rpart(model, X):
    tree = as_rpart_routes(model.tree_, model.encode(X))
    return model.with_tree(tree, np.zeros(len(tree), bool))


def check_splits(result, X, y):
    model = fitted(result, X, y)
    ours = paired_nodes(model, result)
    for node in result["nodes"]:
        at = ours[node["id"]]
        if "class_counts" in node:
            assert_allclose(recorded.class_counts(model.tree_, at), node["class_counts"])
        else:
            assert model.tree_.value[at, 0] == pytest.approx(node["prediction"])
        if node["leaf"]:
            continue
        rivals, weight = model.rival_splits(X, y, node=at), model.tree_.nodes["weight"][at]
        listed = [node["split"], *node["competitors"]]
        gains = improvement(model, node, rivals.set_index("column")["score"] * weight)
        assert_allclose(gains[: len(listed)], [rival["improve"] for rival in listed], rtol=1e-6)
        assert_allclose(gains[[rival["variable"] for rival in listed]], gains[: len(listed)])
        assert improvement(model, node, model.tree_.nodes["gain"][at]) == pytest.approx(
            gains.iloc[0]
        )


def check_surrogates(result, X, y):
    model = as_rpart(fitted(result, X, y), X)
    ours, tree = paired_nodes(model, result), model.tree_
    credit = tree.credit_by_column(X.shape[1])
    assert_allclose(model.feature_importances_, credit / credit.sum())
    for node in (node for node in result["nodes"] if not node["leaf"]):
        split = tree.split(ours[node["id"]])
        own, *surrogates = split.rules
        kept = [rule for rule in surrogates if rule.agreement]
        # Both keep five, so where rpart has lost one its list may go on beyond ours.
        assert len(kept) == len(node["surrogates"]) or len(kept) < len(surrogates) == 5
        for rule, theirs in zip(kept, node["surrogates"], strict=False):
            assert left_child(model, rule, theirs) == left_child(model, own, node["split"])
            assert rule[3:] == pytest.approx((theirs["agree"], theirs["adj"]))
        for theirs in node["surrogates"][len(kept) :]:
            credit[X.columns.get_loc(theirs["variable"])] += theirs["adj"] * split.gain
    theirs = [result["variable_importance"].get(column, 0) for column in X]
    assert_allclose(improvement(model, {"risk": 1}, credit), theirs, rtol=1e-6)


def check_shipped_table(table, expected, y):
    """The cross-validated errors differ a little, by the two ways of `as_rpart_routes`."""
    assert len(table) == len(expected)
    for name in ("cp", "n_splits", "rel_error"):
        assert_allclose(table[name], expected[name], rtol=1e-6, atol=1e-12, err_msg=name)
    if y.dtype.kind == "f":
        allowed = 0.15 * expected["xstd"]
    else:  # one misclassified row, as a share of the root's errors
        allowed = (1 + 1e-6) / (len(y) - y.value_counts().max())
    assert (np.abs(table["xerror"] - expected["xerror"]) <= allowed).all()
    assert_allclose(table["xstd"], expected["xstd"], rtol=0.04)


def check_table(result, X, y, monkeypatch):
    """Compare the table as it is shipped, and then exactly, with its trees routing as rpart's."""
    model, expected = fitted(result, X, y), pd.DataFrame(result["cp_table"])
    folds = PredefinedSplit(np.arange(len(y)) % 10)
    grow, grown = CARTSplitter.grow, []

    def grow_and_keep(splitter, rows):
        grown.append(grow(splitter, rows))
        return grown[-1]

    monkeypatch.setattr(CARTSplitter, "grow", grow_and_keep)
    check_shipped_table(model.cp_table(X, y, cv=folds), expected, y)

    def grow_as_rpart(splitter, rows):
        tree = grown.pop(0)  # the same folds come in the same order
        is_negligible = error_costs(tree) < model.cp * error_costs(tree)[0] / 2  # spares time
        return as_rpart_routes(tree.pruned(is_negligible), splitter.features)

    monkeypatch.setattr(CARTSplitter, "grow", grow_as_rpart)
    table = model.cp_table(X, y, cv=folds)
    assert len(table) == len(expected)
    for name in table:
        assert_allclose(table[name], expected[name], rtol=1e-6, atol=1e-12, err_msg=name)


def test_nodes_gains_and_rivals(name):
    check_splits(*recorded.load(name))


def test_surrogates_and_importance(name):
    check_surrogates(*recorded.load(name))


def test_the_cp_table(name, monkeypatch):
    check_table(*recorded.load(name), monkeypatch)


def test_every_row(name):
    result, X, y = recorded.load(name)
    model = fitted(result, X, y)
    ours = paired_nodes(model, result)
    if "predictions" not in result:
        return
    assert model.apply(X).tolist() == [ours[node] for node in result["predicted_node"]]
    assert model.predict(X).tolist() == pytest.approx(result["predictions"])
    blanked = as_rpart(model, X).apply(X.assign(**{result["blanked"]["variable"]: np.nan}))
    for leaf, node in zip(blanked, result["blanked"]["predicted_node"], strict=True):
        # On a tie rpart leaves the row at an inner node.
        assert ours[node] in model.tree_.path_to(leaf)
