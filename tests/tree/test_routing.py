"""Routing rows through intervals, surrogates and fallbacks, and spreading them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import CARTClassifier
from engine.tree.routing import leaves_of, values_of
from engine.tree.structure import NO_ANSWER, NODE, RULE, SPREAD, Tree
from tests.helpers import mixed_data, rows_through

nan = np.nan


def multiway_tree(fallback):
    """The root cuts column 0 into three intervals, with a surrogate on the category in column 1.

    Its middle child splits on column 2 with the sides turned round, and spreads missing values.
    """
    nodes = np.zeros(6, NODE)
    nodes["parent"], nodes["depth"] = [-1, 0, 0, 0, 2, 2], [0, 1, 1, 1, 2, 2]
    nodes["weight"] = [10, 3, 5, 2, 1, 4]
    for field, values in {
        "first_child": (1, 4),
        "child_count": (3, 2),
        "first_rule": (0, 2),
        "rule_count": (2, 1),
        "fallback": (fallback, SPREAD),
    }.items():
        nodes[field][[0, 2]] = values
    runs = [(0, 0, 0, 2, 0, 3), (1, 1, 2, 0, 3, 2), (2, 0, 2, 1, 5, 2)]
    rules = np.array([(*run, 0, 0) for run in runs], RULE)
    value = np.array([[0], [10], [20], [30], [40], [50]])
    return Tree(nodes, value, rules, np.array([1, 2, 0.5]), np.array([0, 1, 2, 2, NO_ANSWER, 1, 0]))


def test_intervals_surrogates_and_a_named_fallback():
    rows = np.array([[1, 0, 0], [2, 0, 0.5], [2, 0, 0.6], [2.1, 0, 0], [nan, 0, 0], [nan, 1, 0]])
    assert leaves_of(multiway_tree(fallback=0), rows).tolist() == [1, 5, 4, 3, 3, 1]


def test_a_spread_row_is_blended_and_applied_to_its_heaviest_leaf():
    tree, rows = multiway_tree(SPREAD), np.array([[nan, nan, nan], [0, 0, 0], [nan, 1, 9]])
    blends = [0.3 * 10 + 0.1 * 40 + 0.4 * 50 + 0.2 * 30, 10, 0.3 * 10 + 0.5 * 40 + 0.2 * 30]
    assert_allclose(values_of(tree, rows)[:, 0], blends)
    assert leaves_of(tree, rows).tolist() == [5, 1, 4]


def test_pruning_a_multiway_tree_keeps_its_surrogates():
    tree = multiway_tree(0).pruned(np.arange(6) == 2)
    assert (len(tree), len(tree.rules), len(tree.cuts)) == (4, 2, 2)
    assert leaves_of(tree, np.array([[1.5, 0, 0], [nan, 0, 0]])).tolist() == [2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_routing_sends_each_node_the_rows_it_was_grown_on(seed):
    X, y = mixed_data(seed, classes=3)
    model = CARTClassifier(min_samples_leaf=3).fit(X, y)
    tree, leaves = model.tree_, model.apply(X)
    for node in range(len(tree)):
        rows = rows_through(tree, leaves, node)
        assert len(rows) == tree.nodes["rows"][node]
        assert_allclose(np.bincount(y[rows], minlength=3) / len(rows), tree.value[node])


def test_a_tree_and_its_copies_are_read_only():
    copy = pickle.loads(pickle.dumps(multiway_tree(0)))
    with pytest.raises(ValueError, match="read-only"):
        copy.value[0] = 1
