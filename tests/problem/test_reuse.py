"""Work that is shared between fits gives the same models as fitting afresh."""

import pytest
from sklearn.base import clone

import engine
from engine.data import binned_rows
from engine.grow import sorted_columns
from engine.problem.problem import fit_model
from tests.helpers import assert_same_ensemble, assert_same_tree, mixed_problem


def count_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or real(*given))
    return calls


def test_a_problem_is_sorted_and_binned_once_for_all_its_fits(monkeypatch):
    problem = mixed_problem(0, classes=2)
    sortings = count_calls(monkeypatch, sorted_columns, "sort_columns")
    trees = [fit_model(problem, engine.CARTClassifier(max_depth=depth)).model for depth in (2, 5)]
    fit_model(problem, engine.RandomForestClassifier(3))
    binnings = count_calls(monkeypatch, binned_rows, "bin_rows")
    changes = [{}, {"max_depth": 2}, {"max_bin": 8}, {"max_bin": 8, "scale_pos_weight": 3}]
    boosted = [
        fit_model(problem, engine.XGBStyleClassifier(n_estimators=2, **change)).model
        for change in changes
    ]
    assert (len(sortings), len(binnings)) == (1, 3)
    for model in trees:
        assert_same_tree(model.tree_, clone(model).fit(*problem.training_data).tree_)
    for model in boosted:
        assert_same_ensemble(model, clone(model).fit(*problem.training_data))


@pytest.mark.parametrize("missing", ["surrogate", "next_best", "learn", "impute", "spread"])
@pytest.mark.parametrize("classes", [0, 3])
def test_a_tree_cut_to_a_depth_equals_a_fresh_one(classes, missing):
    data = mixed_problem(classes, classes, rows=150).training_data
    kind = engine.CARTClassifier if classes else engine.CARTRegressor
    deep = kind(
        missing=missing, min_samples_leaf=3, max_features=3, random_state=0, max_leaf_nodes=99
    ).fit(*data)
    for depth in (1, 3, 5, 30):
        cut = deep.shallower(depth)
        assert (cut.max_depth, deep.max_depth) == (depth, None)
        assert_same_tree(cut.tree_, clone(cut).fit(*data).tree_)


@pytest.mark.parametrize(
    "limit", [{"max_leaf_nodes": 6}, {"ccp_alpha": 0.01}, {"cp": 0.0}, {"max_depth": 1}]
)
def test_a_tree_that_was_limited_or_pruned_is_not_cut(limit):
    assert engine.CARTRegressor(**limit).fit(*mixed_problem(0).training_data).shallower(2) is None
