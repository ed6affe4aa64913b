"""Following the printed conditions, with no help from the engine, leads where the model does."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.inspection.node_details import NodeDetails
from engine.problem.problem import fit_model
from engine.render.tree_context import TreeContext
from engine.tree import timeline
from explorer.ui.presenters.node_text import missing_value_routing
from tests.helpers import follow_by_hand, mixed_problem, single_trees

CASES = [(classes, model) for classes in (0, 3) for model in single_trees(classes, max_depth=4)]


def shares_by_hand(X, context, node, cards):
    """Return, for each child of a node, how much of each row the tooltips send there."""
    children = [cards[child] for child in context.tree.children(node)]
    tests = [card["rule"] for card in children]
    notes = [card.get("missing", {}).get("note", "") for card in children]
    shares = np.array([follow_by_hand(X, test) for test in tests], float)
    found = [re.search(r"(?:([\d.]+)% of it )?goes this way\.", note) for note in notes]
    fallback_shares = [float(one[1] or 100) / 100 if one else 0 for one in found]
    if any("surrogate" in note for note in notes):
        directions = missing_value_routing(
            NodeDetails(context.fit, context.tree, context.assignments, node), context.phrasing
        )
        for left, right, _ in directions.surrogates:
            is_unplaced = ~shares.any(axis=0)
            shares[:, is_unplaced] = [
                follow_by_hand(X[is_unplaced], side) for side in (left, right)
            ]
        fallback_shares = [
            f"goes with “{test.split(' ', 1)[1]}”" in directions.fallback_text for test in tests
        ]
    shares[:, ~shares.any(axis=0)] = np.array(fallback_shares, float)[:, None]
    return shares


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_every_row_ends_where_the_model_puts_it(classes, model):
    problem = mixed_problem(classes, classes, rows=500)
    fitted = fit_model(problem, model)
    X, tree = problem.inputs, model.tree_
    context = TreeContext(fitted, tree)
    cards = context.scene(timeline.growth(tree))["nodes"]
    reached = np.zeros((len(tree), len(X)))
    reached[0] = 1
    for node in tree.split_order:
        shares = shares_by_hand(X, context, node, cards)
        reached[tree.children(node)] = reached[node] * shares
    reached[~tree.is_leaf] = 0
    assert tree.leaf_count > 5
    assert X.isna().any(axis=1).mean() > 0.3
    assert_allclose(reached.sum(axis=0), 1, atol=1e-3)
    assert_allclose(reached[model.apply(X), np.arange(len(X))], reached.max(axis=0), atol=1e-3)
    predicted = model.predict_proba(X) if classes else model.predict(X)[:, None]
    assert_allclose(reached.T @ tree.value, predicted, atol=2e-3)
    for leaf in np.flatnonzero(tree.is_leaf):
        shares = reached[leaf] * problem.in_training
        assert cards[leaf]["rows"] == pytest.approx(shares.sum(), abs=0.06)
        if not classes:
            shown = float(cards[leaf]["figure"].replace("−", "-"))
            assert shown == pytest.approx(np.average(problem.target, weights=shares), rel=6e-3)
