"""SHAP values against their definition, and against the raw scores that they must add up to."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy import sparse

import engine
from engine.tree.structure import SPREAD
from tests.export import zoo
from tests.helpers import numeric_data

NOT_SUMS_OF_TREES = {"gblinear", "mars", "linear", "stack", "spread votes"}


def expected_output(tree, row, known, node=0):
    """Return the tree's output when only these columns are known, straight from the definition."""
    if tree.is_leaf[node]:
        return tree.value[node]
    children = tree.children(node)
    shares = tree.nodes["weight"][list(children)] / tree.nodes["weight"][node]
    (answer,) = tree.split(node).answers(row[None], np.zeros(1, int))
    if tree.split_column(node) in known and answer != SPREAD:
        shares = np.arange(len(children)) == answer
    return sum(
        s * expected_output(tree, row, known, c) for s, c in zip(shares, children, strict=True) if s
    )


@pytest.mark.parametrize("name", ["surrogate", "spread", "c45", "id3", "chaid"])
def test_values_equal_the_sum_over_every_coalition(name):
    model = zoo.fitted(name, 3)
    X = zoo.hard_rows(model)[:8]
    columns = range(X.shape[1])
    for row, found in zip(model.encode(X), engine.shap_values(model, X), strict=True):
        sets = [
            frozenset(s) for size in range(len(columns) + 1) for s in combinations(columns, size)
        ]
        worth = {known: expected_output(model.tree_, row, known) for known in sets}
        for column in columns:
            wanted = sum(
                (worth[s | {column}] - worth[s]) / (len(columns) * comb(len(columns) - 1, len(s)))
                for s in sets
                if column not in s
            )
            np.testing.assert_allclose(found[column], wanted, atol=1e-12)


@pytest.mark.parametrize(("name", "classes"), zoo.CASES)
def test_values_add_up_to_the_raw_score(name, classes):
    model = zoo.fitted(name, classes)
    X = zoo.hard_rows(model)
    if name in NOT_SUMS_OF_TREES or (name, classes) == ("adaboost", 0):
        assert not hasattr(model, "expected_value_")
        with pytest.raises(engine.InputError, match="do not apply"):
            engine.shap_values(model, X)
        return
    raw = getattr(model, "decision_function", getattr(model, "predict_proba", model.predict))(X)
    raw = np.log(raw) if name == "counts" else raw
    values = engine.shap_values(model, X)
    assert values.shape == (*X.shape, *raw.shape[1:])
    np.testing.assert_allclose(values.sum(axis=1) + model.expected_value_, raw, atol=1e-11)


def test_a_deep_tree_on_many_columns_loses_no_precision():
    X = np.eye(90)
    model = engine.CARTRegressor().fit(X, 1.3 ** np.arange(90) / 1.3**89)
    assert model.get_depth() > 20
    total = engine.shap_values(model, X).sum(axis=1) + model.expected_value_
    np.testing.assert_allclose(total, model.predict(X), atol=1e-12)


def test_sparse_rows_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("engine.inspection.shap._WORK_AT_ONCE", 1)
    X, y = numeric_data(0)
    X *= X > 0
    model = engine.LGBMStyleRegressor(n_estimators=3, n_jobs=1).fit(X, y)
    alone = engine.shap_values(model, X)
    assert np.array_equal(
        alone, engine.shap_values(model.set_params(n_jobs=2), sparse.csr_array(X))
    )
