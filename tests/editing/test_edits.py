"""Edits by hand, on the tree that they were made on and replayed on others."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import CARTClassifier, InputError
from engine.data.schema import Column, Schema
from engine.editing.edits import Edit, NamedSplit, missing_versus_present, nearest_node, path_to
from engine.editing.steps import EditedFit, apply_step
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails
from engine.problem.building import build_problem
from engine.problem.problem import fit_model
from engine.problem.task_spec import TaskSpec
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import Mark, Rule, StopReason
from tests.helpers import grouping, mixed_problem, sample_problem, sample_table, single_trees

CASES = [(classes, model) for classes in (0, 3) for model in single_trees(classes, max_depth=3)]
CHILDREN = NamedSplit("age", "number", (12.0,), (), 2, 1)


def edited(fitted, *edits):
    result = EditedFit(fitted)
    for edit in edits:
        result = apply_step(result, edit)
    return result


def details_of(fitted, node):
    tree = fitted.model.grown_tree_
    return NodeDetails(fitted, tree, assign_leaves(tree, fitted.features), node)


def path(fitted, node):
    return path_to(fitted.model.grown_tree_, node, details_of(fitted, node).splitter)


def outputs(fitted):
    model = fitted.model
    return getattr(model, "predict_proba", model.predict)(fitted.problem.inputs)


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_growing_from_a_bare_root_gives_the_automatic_tree(classes, model):
    automatic = fit_model(mixed_problem(0, classes), model)
    bare = edited(automatic, Edit((), "leaf")).fit
    assert bare.model.tree_.nodes[["stop", "mark"]].tolist() == [(StopReason.BY_HAND, Mark.BY_HAND)]
    assert automatic.model.get_n_leaves() > 4
    assert_allclose(outputs(edited(bare, Edit((), "grow", levels=3)).fit), outputs(automatic))


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_making_each_best_split_by_hand_gives_the_automatic_tree(classes, model):
    model = model.set_params(**model.UNPRUNED)
    automatic = fit_model(mixed_problem(1, classes), model)
    fitted = edited(automatic, Edit((), "leaf")).fit
    for node in model.tree_.split_order:
        split_path = path(automatic, node)
        best = details_of(
            fitted, nearest_node(fitted.model.tree_, model.schema_, split_path)
        ).candidates[0]
        fitted = edited(fitted, Edit(split_path, "split", NamedSplit.of(best, model.schema_))).fit
    assert_allclose(outputs(fitted), outputs(automatic))
    assert_allclose(fitted.model.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_after_any_edits_and_on_other_rows_the_nodes_describe_their_rows(classes, model):
    rng, edits = np.random.default_rng(classes), []
    fitted = fit_model(mixed_problem(2, classes), model.set_params(max_depth=3))
    for _ in range(10):
        tree, schema = fitted.model.grown_tree_, fitted.model.schema_
        node = rng.choice(np.flatnonzero(tree.nodes["rows"] > 12))
        candidates = [
            *details_of(fitted, node).candidates,
            SplitCandidate(missing_versus_present(0, schema.columns[0]), 2, 1),
        ]
        split = NamedSplit.of(candidates[rng.integers(len(candidates))], schema)
        choices = [
            ("leaf", None, None),
            ("grow", None, 2),
            ("split", split, None),
            ("split", split, 2),
        ]
        edits.append(Edit(path(fitted, node), *choices[rng.integers(4)]))
        fitted = edited(fitted, edits[-1]).fit
    other = fit_model(
        mixed_problem(3, classes), type(model)(**model.get_params() | {"max_depth": 1})
    )
    for result in (fitted, edited(other, *edits).fit):
        tree, target = result.model.tree_, result.training.target
        assignments = assign_leaves(tree, result.training.features)
        for node in range(len(tree)):
            rows, shares = rows_at_node(tree, assignments, node)
            assert shares.sum() == pytest.approx(tree.nodes["rows"][node])
            if len(rows):
                truth = np.eye(classes)[target[rows].astype(int)] if classes else target[rows, None]
                assert_allclose(tree.value[node], np.average(truth, 0, shares), atol=1e-9)


def test_a_typed_threshold_and_grouping_make_a_model_like_any_other():
    automatic = fit_model(sample_problem("titanic"), CARTClassifier(max_depth=3))
    X, y, _ = automatic.problem.training_data
    by_class = NamedSplit("passenger_class", "category", None, (("2nd",), ("1st", "3rd")), 2, None)
    edits = Edit((), "split", CHILDREN), Edit(((CHILDREN, 1),), "split", by_class)
    model = pickle.loads(pickle.dumps(edited(automatic, *edits).fit.model))
    groups = np.select([X["age"] <= 12, X["passenger_class"] == "2nd"], [0, 1], 2)
    assert grouping(model.apply(X)) == grouping(groups)
    rates = np.array([np.mean(y[groups == group] == "survived") for group in range(3)])
    assert_allclose(model.predict_proba(X)[:, 1], rates[groups])
    assert model.tree_.nodes["mark"].tolist() == [1, 0, 1, 0, 0]
    assert automatic.model.get_n_leaves() == 8


@pytest.mark.parametrize(
    "changes",
    [
        {"max_depth": 1},
        {"max_depth": 6},
        {"min_samples_leaf": 400},
        {"cp": 0.2},
        {"missing": "spread"},
    ],
    ids=str,
)
def test_an_edit_outlives_a_change_of_settings_and_of_rows(changes):
    automatic = fit_model(sample_problem("titanic"), CARTClassifier(max_depth=3))
    edit = Edit(path(automatic, 9), "split", CHILDREN)
    problem = build_problem(sample_table("titanic"), TaskSpec("outcome", seed=4))
    result = edited(fit_model(problem, CARTClassifier(**{"max_depth": 3} | changes)), edit)
    tree, schema = result.fit.model.tree_, result.fit.model.schema_
    node = nearest_node(tree, schema, edit.path)
    assert not result.edit_failures
    assert tree.nodes[["depth", "mark"]][node].item() == (3, Mark.BY_HAND)
    assert tree.split_rule(node).cuts == (12,)


def test_a_leaf_below_the_depth_limit_deepens_nothing():
    problem = sample_problem("titanic")
    edit = Edit(path(fit_model(problem, CARTClassifier(max_depth=3)), 4), "leaf")
    assert edited(fit_model(problem, CARTClassifier(max_depth=1)), edit).fit.model.get_depth() == 1


def test_an_edit_that_cannot_be_made_says_why_and_changes_nothing():
    problem = sample_problem("titanic")
    problem = replace(problem, inputs=problem.inputs.drop(columns="age"))
    automatic = fit_model(problem, CARTClassifier(max_depth=2))
    result = edited(automatic, Edit((), "split", CHILDREN))
    assert result.edit_failures == ("“age” is no longer an input of the same kind",)
    assert_array_equal(outputs(result.fit), outputs(automatic))


@pytest.mark.parametrize(
    ("order", "left"),
    [
        (["S", "M", "L", "XL"], {"S", "M"}),
        (["M", "S", "XL", "L"], {"S", "M"}),
        (["XS", "S", "M", "L", "XL"], {"XS", "S", "M"}),
        (["S", "L", "M", "XL"], None),
        (["XL", "L", "M", "S"], None),
    ],
)
def test_a_split_of_an_ordered_column_keeps_its_levels_or_is_refused(order, left):
    def schema(levels):
        return Schema((Column("size", "ordinal", tuple(levels)),), named=True)

    made = SplitCandidate(Rule(0, (1.5,), (0, 1)), 2, None)
    split = NamedSplit.of(made, schema(["S", "M", "L", "XL"]))
    if left is None:
        with pytest.raises(InputError, match="the levels of “size” or their order have changed"):
            split.candidate(schema(order))
    else:
        sides = split.candidate(schema(order)).rule.answers(np.arange(len(order), dtype=float))
        assert {level for level, side in zip(order, sides, strict=True) if side == 0} == left
