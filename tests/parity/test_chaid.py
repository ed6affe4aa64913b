"""CHAID against the Python package of that name, which makes no Bonferroni adjustment."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import CHAIDClassifier
from engine.tree.routing import assign_leaves, rows_at_node
from tests.parity import recorded

pytestmark = pytest.mark.parametrize("name", recorded.names("chaid"))


def fitted(result, X, y, bonferroni=False):
    settings = result["settings"]
    return CHAIDClassifier(
        alpha_merge=settings["alpha_merge"],
        bonferroni=bonferroni,
        max_depth=settings["max_depth"],
        min_samples_split=settings["min_parent_node_size"] + 1,
        min_samples_leaf=settings["min_child_node_size"],
    ).fit(X, y)


def paired_nodes(model, result, X):
    """Return our node for each of theirs: the one that holds the same rows."""
    tree, leaves = model.tree_, model.apply(X)
    assert recorded.same_groups(leaves, result["training_node"])
    ours = dict(zip(result["training_node"], leaves, strict=True))
    for node in reversed(result["nodes"][1:]):
        parent = tree.nodes["parent"][ours[node["id"]]]
        assert ours.setdefault(node["parent"], parent) == parent
    return ours


def check_candidate(model, X, y, at, theirs):
    """Compare one column's split. The adjustment is on, which does not change the merging."""
    training = model.prepare(X, y)
    splitter = CHAIDClassifier(**model.get_params() | {"bonferroni": True}).splitter(training)
    samples = splitter.samples(
        rows_at_node(model.tree_, assign_leaves(model.tree_, training.features), at)
    )
    column = X.columns.get_loc(theirs["variable"])
    candidate, levels = splitter.candidate(samples, column), model.schema_.columns[column].levels
    children = [
        {
            candidate.missing_child
            if name is None
            else candidate.rule.answers(np.r_[levels.index(name) * 1.0])[0]
            for name in group
        }
        for group in theirs["groups"]
    ]
    assert sorted(map(list, children)) == [[child] for child in range(candidate.children)]
    test, derived = candidate.details, theirs["derived"]
    assert (test.statistic, test.freedom) == pytest.approx((theirs["chi_square"], theirs["dof"]))
    assert test.log_p == pytest.approx(math.log(theirs["p_value"]))
    assert math.exp(test.log_multiplier) == pytest.approx(derived["bonferroni_multiplier"])
    assert min(1, math.exp(-candidate.score)) == pytest.approx(
        derived["p_adjusted"], abs=0, rel=1e-6
    )


def test_nodes_tests_and_predictions(name):
    result, X, y = recorded.load(name)
    model = fitted(result, X, y)
    ours = paired_nodes(model, result, X)
    assert model.predict(X).tolist() == result["predictions"]
    for node in result["nodes"]:
        assert_allclose(recorded.class_counts(model.tree_, ours[node["id"]]), node["class_counts"])
        if not node["leaf"]:
            assert (
                X.columns[model.tree_.split_column(ours[node["id"]])] == node["split"]["variable"]
            )
            check_candidate(model, X, y, ours[node["id"]], node["split"])
    for candidate in result["root_candidates"]:
        check_candidate(model, X, y, 0, candidate)


def test_the_adjustment_stops_what_fails_once_adjusted(name):
    result, X, y = recorded.load(name)
    plain, adjusted = fitted(result, X, y), fitted(result, X, y, bonferroni=True)
    splits = [node["split"] for node in result["nodes"] if not node["leaf"]]
    assert all(
        adjusted.rival_splits(X, y, node=at)["score"][0] >= -math.log(0.05)
        for at in adjusted.tree_.split_order
    )
    if any(split["derived"]["p_adjusted"] > 0.05 for split in splits):
        assert not recorded.same_groups(plain.apply(X), adjusted.apply(X))
