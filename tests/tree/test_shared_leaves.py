"""Absent levels share one leaf, which predicts as a leaf for each of them would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from engine import C45Classifier, CHAIDClassifier, ID3Classifier, memory
from engine.editing.edits import Edit, MaskedTree, NamedSplit, TreeEditor, path_to
from engine.tree import shared_leaves
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import Mark, StopReason


def shops(seed, rows=500, missing=0.0, levels=90):
    """Most rows have `usual` set, so that C4.5 often raises the branch below it."""
    rng = np.random.default_rng(seed)
    shop, item = (np.minimum(rng.geometric(3 / levels, rows), levels) - 1 for _ in range(2))
    X = pd.DataFrame(
        {
            "usual": rng.random(rows) < 0.7,
            "size": rng.normal(size=rows).round(1),
            "shop": pd.Categorical(shop, range(levels)),
            "item": pd.Categorical(item % 25, range(25)),
            "grade": pd.Categorical(rng.integers(30, size=rows), range(30), ordered=True),
        }
    )
    y = (shop % 3 + (rng.random(rows) < np.where(X["usual"], 0.15, 0.4)) * (1 + item % 2)) % 3
    return X.mask(rng.random(X.shape) < missing), y


def with_a_leaf_for_every_level(monkeypatch, model, X, y):
    with monkeypatch.context() as patch:
        patch.setattr(shared_leaves, "MAX_EMPTY_BRANCHES", 10**9)
        return clone(model).fit(X, y)


def filled_nodes(tree):
    return np.sort(tree.nodes["rows"][tree.nodes["rows"] > 0])


@pytest.mark.parametrize("missing", [0.0, 0.05])
@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(max_bins=30),
        ID3Classifier(max_leaf_nodes=200),
        C45Classifier(prune=False),
        C45Classifier(max_leaf_nodes=200, min_samples_leaf=1),
    ],
    ids=str,
)
def test_sharing_changes_no_prediction(monkeypatch, model, missing):
    (X, y), new = shops(0, 250, missing), shops(1, missing=0.1)[0]
    shared, apart = clone(model).fit(X, y), with_a_leaf_for_every_level(monkeypatch, model, X, y)
    assert len(shared.grown_tree_) < len(apart.grown_tree_)
    assert_allclose(filled_nodes(shared.tree_), filled_nodes(apart.tree_))
    assert_allclose(shared.predict_proba(new), apart.predict_proba(new), atol=1e-12)


@pytest.mark.parametrize("missing", [0.0, 0.05])
def test_a_raised_branch_gives_each_level_that_arrives_its_own_leaf(monkeypatch, missing):
    raised = 0
    for seed in range(6):
        (X, y), new = shops(seed, 300, missing, 40), shops(99, 500, 0.1, 40)[0]
        model = C45Classifier(min_samples_leaf=1, confidence=0.4).fit(X, y)
        apart, tree = with_a_leaf_for_every_level(monkeypatch, model, X, y), model.grown_tree_
        assert_allclose(filled_nodes(tree), filled_nodes(apart.grown_tree_))
        assert_allclose(model.predict_proba(new), apart.predict_proba(new), atol=1e-12)
        assert not tree.nodes["rows"][tree.nodes["stop"] == StopReason.NO_ROWS].any()
        raised += (tree.nodes["mark"] == Mark.RAISED).sum()
    assert raised >= 5


@pytest.mark.parametrize(
    "model", [ID3Classifier(), C45Classifier(prune=False), CHAIDClassifier()], ids=str
)
def test_two_columns_of_a_thousand_levels_make_no_more_nodes_than_rows_allow(model):
    codes = np.random.default_rng(0).integers(1000, size=(4000, 2))
    X = pd.DataFrame(codes.astype(str), columns=["shop", "item"])
    assert len(model.fit(X, codes.sum(axis=1) % 2).tree_) < 1 + 1000 + len(X) + 1000


def test_a_split_by_hand_shares_a_leaf_too_and_is_found_again():
    X, y = shops(0)
    model = ID3Classifier(max_depth=1).fit(X, y)
    training, tree = model.prepare(X, y), model.tree_
    splitter = model.splitter(training)
    node = int(np.flatnonzero(tree.is_leaf & (tree.nodes["impurity"] > 0))[-2])
    portion = rows_at_node(tree, assign_leaves(tree, training.features), node)
    question = NamedSplit.of(splitter.candidate(splitter.samples(portion), 3), model.schema_)
    edit = Edit(path_to(tree, node, splitter), "split", question)
    shape, edit_failures = TreeEditor(model, training).apply(
        MaskedTree(tree, model.pruned_), [edit]
    )
    assert not edit_failures
    assert len(shape.tree) - len(tree) == X["item"][portion.rows].nunique() + 1
    assert path_to(shape.tree, len(shape.tree) - 1, splitter)[-1][0].groups == question.groups


def test_rows_spread_over_many_branches_are_declared_before_they_are_copied():
    X, y = shops(0, missing=0.2)
    needs, (missing, levels) = [], (X["shop"].isna().sum(), X["shop"].nunique())
    with memory.guarded(needs.extend):
        C45Classifier(min_samples_leaf=1).fit(X, y)
    root = needs[0]
    assert root.cause == f"{missing} rows with a missing value, each sent down {levels} branches"
    assert root.size > missing * levels * 8 * X.shape[1]
    assert any("pruning" in need.cause for need in needs)
