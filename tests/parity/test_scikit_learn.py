"""CART against scikit-learn's decision trees: the same leaves, predictions and pruning path."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from engine import CARTClassifier, CARTRegressor
from tests.helpers import gain, grouping, numeric_data, rows_through

TASKS = [("squared_error", 0), ("gini", 2), ("entropy", 2), ("gini", 4), ("entropy", 4)]
RULES = [
    {"max_depth": 3},
    {"min_samples_split": 120},
    {"min_samples_split": 0.3},
    {"min_samples_leaf": 25},
    {"min_samples_leaf": 0.07},
    {"min_weight_fraction_leaf": 0.08},
    {"max_leaf_nodes": 9},
    {"min_impurity_decrease": 0.012},
    {"ccp_alpha": 0.02},
]


def kinds(classes):
    return (
        (partial(CARTClassifier, missing="learn"), DecisionTreeClassifier)
        if classes
        else (partial(CARTRegressor, missing="learn"), DecisionTreeRegressor)
    )


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def ties(model, peer, X, y, weights):
    """Walk both trees, and count where they part. They may do so only on exactly equal gains.

    Rounding decides such a tie in scikit-learn, often alike for every seed. With weights it
    can also take a pure node for mixed, and split it for no gain.
    """
    ours, theirs = model.tree_, peer.tree_
    leaves, passes = model.apply(X), peer.decision_path(X).toarray() == 1

    def count(rows, node, twin):
        if theirs.children_left[twin] < 0:
            assert ours.is_leaf[node]
            return 0
        if ours.is_leaf[node]:
            assert len(set(y[rows])) == 1
            return 1
        left = np.isin(rows, rows_through(ours, leaves, ours.children(node)[0]))
        their_left = passes[rows, theirs.children_left[twin]]
        if ours.split_column(node) != theirs.feature[twin] or (left != their_left).any():
            gains = [
                gain(side, y[rows], weights[rows], peer.criterion) for side in (left, their_left)
            ]
            assert gains[0] == pytest.approx(gains[1], rel=1e-11, abs=1e-11)
            return 1
        twins = theirs.children_left[twin], theirs.children_right[twin]
        return sum(map(count, (rows[left], rows[~left]), ours.children(node), twins))

    return count(np.arange(len(y)), 0, 0)


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize(("criterion", "classes"), TASKS)
def test_same_leaves_and_predictions(criterion, classes, rule):
    """For each mix of missing values and weights, tables are tried until two have had no tie."""
    for missing_share, is_weighted in product((0, 0.1), (False, True)):
        seeds, compared = iter(range(60)), 0
        while compared < 2:
            seed = next(seeds)
            X, y = numeric_data(seed, rows=700, classes=classes, missing_share=missing_share)
            spread = np.random.default_rng(seed).uniform(0.2, 3, 500)
            training = X[:500], y[:500], spread if is_weighted else np.ones(500)
            ours, theirs = (
                kind(criterion=criterion, random_state=0, **rule).fit(*training)
                for kind in kinds(classes)
            )
            if ties(ours, theirs, *training):
                continue
            assert grouping(ours.apply(X)) == grouping(theirs.apply(X))
            assert ours.get_n_leaves() == theirs.get_n_leaves()
            assert ours.get_depth() == theirs.get_depth()
            assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-12)
            assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
            compared += 1


@pytest.mark.parametrize("class_weight", ["balanced", {0: 4, 1: 1, 2: 0.5}])
def test_class_weights(class_weight):
    X, y = numeric_data(0, classes=3)
    ours, theirs = (kind(max_depth=3, class_weight=class_weight).fit(X, y) for kind in kinds(3))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


def test_a_missing_value_never_seen_in_training_follows_the_larger_child():
    X, y = numeric_data(0)
    with_missing, _ = numeric_data(1, missing_share=0.4)
    ours, theirs = (kind(min_samples_leaf=20).fit(X, y) for kind in kinds(0))
    assert_allclose(ours.predict(with_missing), theirs.predict(with_missing))


@pytest.mark.parametrize(("criterion", "classes"), TASKS)
def test_pruning_path(criterion, classes):
    X, y = numeric_data(1, classes=classes)
    # Sums of these weights are exact, so scikit-learn takes no pure node for mixed.
    weights = np.random.default_rng(1).integers(20, 300, len(y)) / 64
    models = [kind(criterion=criterion, min_samples_leaf=12) for kind in kinds(classes)]
    ours, theirs = (model.cost_complexity_pruning_path(X, y, weights) for model in models)
    assert len(ours.ccp_alphas) > 8
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities, atol=1e-12)
