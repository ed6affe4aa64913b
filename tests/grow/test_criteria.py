"""Every record in `CRITERIA` agrees with its kernel code, and every estimator honours it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine
from engine.grow.criteria import CRITERIA, ENTROPY, GINI
from engine.models.settings import settings_of
from engine.tree.routing import all_rows
from tests.helpers import cost, mixed_data, rows_through

CASES = [
    pytest.param(criterion, classes, id=f"{criterion.name}-{classes}")
    for criterion in CRITERIA
    for classes in ((2, 3) if criterion.task == "classification" else (0,))
]


def estimator(family, classes):
    return getattr(engine, family + ("Classifier" if classes else "Regressor"))


def table(classes):
    """A numeric target is positive, as a criterion for counts would need."""
    X, y = mixed_data(0, 120, classes)
    return X, y if classes else np.abs(y)


def impurity(criterion, y, classes):
    if classes:
        return criterion.impurity(np.bincount(y, minlength=classes) / len(y))
    return cost(y, np.ones(len(y)), criterion.name) / len(y)


@pytest.mark.parametrize(("criterion", "classes"), CASES)
@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("CART", {}),
        ("RandomForest", {"n_estimators": 1, "bootstrap": False}),
        ("ExtraTrees", {"n_estimators": 1}),
    ],
)
def test_impurities_and_gains_are_those_of_the_record(family, settings, criterion, classes):
    X, y = table(classes)
    if criterion.name == "quantile" and family != "CART":
        with pytest.raises(engine.InputError, match="criterion must be"):
            estimator(family, classes)(criterion="quantile").fit(X, y)
        return
    shared = {"criterion": criterion.name, "missing": "learn", "max_depth": 3, "random_state": 0}
    model = estimator(family, classes)(**shared, **settings).fit(X, y)
    model = getattr(model, "estimators_", [model])[0]
    tree, leaves = model.tree_, model.apply(X)
    rows = [rows_through(tree, leaves, node) for node in range(len(tree))]
    costs = np.array([len(held) * impurity(criterion, y[held], classes) for held in rows])
    assert tree.leaf_count > 3
    assert_allclose(tree.nodes["impurity"] * tree.nodes["rows"], costs, atol=1e-9)
    for node in tree.split_order:
        fall = costs[node] - costs[tree.children(node)].sum()
        assert tree.nodes["gain"][node] == pytest.approx(fall)


@pytest.mark.parametrize(("criterion", "classes"), CASES)
def test_a_split_that_is_given_scores_as_it_did_in_the_search(criterion, classes):
    X, y = table(classes)
    model = estimator("CART", classes)(criterion=criterion.name)
    splitter = model.splitter(model.prepare(X, y))
    samples = splitter.samples(all_rows(len(y)))
    found = splitter.candidates(samples)
    assert len(found) == X.shape[1]
    assert_allclose(
        [splitter.score_split(samples, one).gain for one in found], [c.gain for c in found]
    )


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("classes", [0, 2])
def test_forests_accept_what_cart_does_and_hand_it_to_their_trees(family, classes):
    forest, cart = estimator(family, classes), estimator("CART", classes)
    own, of_cart = settings_of(forest)["criterion"], settings_of(cart)["criterion"]
    assert own == replace(
        of_cart, accepts=tuple(one for one in of_cart.accepts if one != "quantile")
    )
    assert forest(criterion="a new one")._member().criterion == "a new one"


@pytest.mark.parametrize("criterion", [one for one in CRITERIA if one.task == "classification"])
def test_adaboost_uses_the_criterion_of_its_tree(criterion):
    X, y = table(3)
    stump = engine.CARTClassifier(criterion=criterion.name, max_depth=1)
    root = engine.AdaBoostClassifier(stump, n_estimators=1).fit(X, y).tree(0).nodes[0]
    assert root["impurity"] == pytest.approx(impurity(criterion, y, 3))


def test_formulas_are_written_out():
    assert GINI.written_out(["1/3", "2/3"]) == "1 − (1/3)² − (2/3)²"
    assert ENTROPY.written_out(["1/3", "2/3"]) == "− 1/3 log₂ 1/3 − 2/3 log₂ 2/3"
