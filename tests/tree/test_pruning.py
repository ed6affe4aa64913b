"""Cost-complexity pruning against a search of every subtree."""

import numpy as np
import pytest

from engine import CARTClassifier, CARTRegressor
from engine.tree.cost_complexity import alphas_by_impurity
from engine.tree.routing import leaves_of
from engine.tree.structure import StopReason
from engine.tree.weakest_link import pruning_path
from tests.helpers import mixed_data


def cheapest(tree, node, alpha):
    """Return the lowest cost + α × leaves over every subtree, by recursion."""
    own = tree.nodes["weight"][node] * tree.nodes["impurity"][node] / tree.nodes["weight"][0]
    below = sum(cheapest(tree, child, alpha) for child in tree.children(node))
    return own + alpha if tree.is_leaf[node] else min(own + alpha, below)


@pytest.mark.parametrize("seed", range(4))
def test_each_pruned_tree_is_the_cheapest_subtree(seed):
    X, y = mixed_data(seed, classes=3 * (seed % 2))
    model = (CARTClassifier if seed % 2 else CARTRegressor)(min_samples_leaf=4).fit(X, y)
    tree, features = model.tree_, model.encode(X)
    path = pruning_path(tree)
    for alpha in (path.alphas[1:] + path.alphas[:-1])[3::4] / 2:
        pruned = tree.pruned(alphas_by_impurity(tree) <= alpha * len(y))
        leaves = pruned.nodes[pruned.is_leaf]
        total = (leaves["weight"] * leaves["impurity"]).sum() / len(y) + alpha * len(leaves)
        assert total == pytest.approx(cheapest(tree, 0, alpha))
        rows_per_node = np.bincount(leaves_of(pruned, features), minlength=len(pruned))
        assert rows_per_node.tolist() == (pruned.nodes["rows"] * pruned.is_leaf).tolist()


def test_a_large_alpha_leaves_a_root_that_says_it_was_pruned():
    X, y = mixed_data(0)
    model = CARTRegressor(ccp_alpha=1e6).fit(X, y)
    assert model.tree_.nodes["stop"].tolist() == [StopReason.PRUNED]
    assert model.predict(X) == pytest.approx(y.mean())
    assert not model.feature_importances_.any()
