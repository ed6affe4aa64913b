"""Every way to prune, checked against refitting and against plain recursion."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import engine
from engine.editing.edits import Edit
from engine.editing.steps import EditedFit, Pruning, apply_step, prune_bottom_up
from engine.evaluation.scoring import model_error
from engine.evaluation.validated_path import cross_validate_paths
from engine.problem.building import build_problem
from engine.problem.problem import fit_model
from engine.problem.splits import fold_numbers
from engine.problem.task_spec import TaskSpec
from engine.render.tree_context import TreeContext
from engine.tree.pessimistic import confidence_factor, estimated_errors
from explorer.features.prune.presenters import bottom_up_presenter, pruning_at
from tests.helpers import mixed_problem, numeric_data, read, sample_problem, single_trees


def numeric_problem():
    X, y = numeric_data(0, rows=500)
    return build_problem(read(pd.DataFrame(X).add_prefix("x").assign(y=y)), TaskSpec("y"))


def test_cross_validation_equals_refitting_with_scikit_learn():
    problem = numeric_problem()
    fitted = fit_model(problem, engine.CARTRegressor(min_samples_leaf=15))
    (X, y, _), folds = problem.training_data, fold_numbers(problem, 4)
    settings = {"early": "min_impurity_decrease", "impurity": "ccp_alpha"}
    for path in cross_validate_paths(fitted, (), list(settings), 4):
        assert len(path.alphas) > 12
        for step in range(1, len(path.alphas) - 1):
            penalty = {settings[path.method]: np.sqrt(path.alphas[step : step + 2].prod())}
            peer, squares = DecisionTreeRegressor(min_samples_leaf=15, **penalty), np.zeros(len(y))
            assert peer.fit(X, y).get_n_leaves() == path.timeline.leaf_counts[step]
            for tested in (folds == fold for fold in range(4)):
                squares[tested] = (
                    peer.fit(X[~tested], y[~tested]).predict(X[tested]) - y[tested]
                ) ** 2
            assert path.error[step] ** 2 == pytest.approx(squares.mean())
            assert path.high[step] ** 2 == pytest.approx(
                squares.mean() + squares.std() / len(y) ** 0.5
            )
        lowest, simplest = path.validated.minimum, path.validated.one_standard_error
        assert path.error[lowest] == path.error.min()
        assert path.error[simplest] <= path.high[lowest] < path.error[simplest + 1 :].min()


def test_a_rare_class_is_cross_validated_by_the_mean_auc_of_refitted_trees():
    X, y = numeric_data(1, rows=800)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y > np.quantile(y, 0.8))
    problem = build_problem(read(frame), TaskSpec("y"))
    fitted = fit_model(problem, engine.CARTClassifier(min_samples_leaf=30))
    (X, y, _), folds = problem.training_data, fold_numbers(problem, 4)
    (path,) = cross_validate_paths(fitted, (), ["impurity"], 4)
    assert len(path.alphas) > 4
    for step in range(1, len(path.alphas) - 1):
        alpha = np.sqrt(path.alphas[step : step + 2].prod())
        peer = engine.CARTClassifier(min_samples_leaf=30, ccp_alpha=alpha)
        areas = [
            roc_auc_score(
                y[tested], peer.fit(X[~tested], y[~tested]).predict_proba(X[tested])[:, 1]
            )
            for tested in (folds == fold for fold in range(4))
        ]
        assert 1 - path.error[step] == pytest.approx(np.mean(areas))
        assert path.high[step] - path.error[step] == pytest.approx(np.std(areas, ddof=1) / 2)


@pytest.mark.parametrize("method", ["errors", "impurity", "early"])
@pytest.mark.parametrize("model", single_trees(True, max_depth=4)[4:], ids=repr)
def test_the_tree_that_is_taken_is_the_step_that_was_shown(model, method):
    fitted = fit_model(mixed_problem(0, 3), model.set_params(**model.UNPRUNED))
    (path,) = cross_validate_paths(fitted, (), [method], 2)
    shown = TreeContext(fitted, model.tree_).errors(path.timeline).held_out
    assert path.timeline.last > 2
    for step, leaves in enumerate(path.timeline.leaf_counts):
        pruning = pruning_at(path, step, Pruning(method))
        taken = apply_step(EditedFit(fitted), pruning).fit
        assert (taken.model.get_n_leaves(), path.step_at(pruning.value)) == (leaves, step)
        assert model_error(taken).held_out == pytest.approx(shown[step])


def test_the_held_out_rows_choose_nothing():
    problem = sample_problem("titanic")
    flipped = np.where(problem.held_out, 1 - problem.target, problem.target)
    other = replace(
        problem, target=flipped, labels=np.array(problem.classes, object)[flipped.astype(int)]
    )
    found = []
    for one in (problem, other):
        found.append(
            [
                cross_validate_paths(fit_model(one, engine.CARTClassifier()), (), ["errors"], 3)[
                    0
                ].error
            ]
        )
        for pruning in (Pruning("reduced error", 0.3), Pruning("pessimistic", 0.25)):
            found[-1].append(
                prune_bottom_up(
                    fit_model(pruning.rows_for(one), engine.CARTClassifier()), pruning
                ).cut
            )
    for ours, theirs in zip(*found, strict=True):
        assert_array_equal(ours, theirs)


def test_each_fold_gets_the_edits_too():
    edit = Edit((), "leaf")
    bare = apply_step(
        EditedFit(fit_model(sample_problem("titanic"), engine.CARTClassifier())), edit
    ).fit
    assert_allclose(
        cross_validate_paths(bare, [edit], ["errors"], 5)[0].error, model_error(bare).training
    )


def fewest_errors(tree, X, y, node=0):
    """Return the least error of any subtree, and the fewest leaves that reach it."""
    as_leaf = ((y - tree.value[node, 0]) ** 2).sum(), 1
    if tree.is_leaf[node]:
        return as_leaf
    left = X[:, tree.split_column(node)] <= tree.split_rule(node).cuts[0]
    sides = [
        fewest_errors(tree, X[s], y[s], c)
        for s, c in zip((left, ~left), tree.children(node), strict=True)
    ]
    return min(as_leaf, tuple(np.sum(sides, axis=0)))


def test_reduced_error_pruning_finds_the_best_subtree_from_the_bottom_up():
    pruning = Pruning("reduced error", 0.3)
    problem = pruning.rows_for(numeric_problem())
    fitted = fit_model(problem, engine.CARTRegressor(min_samples_leaf=3))
    X, y = problem.inputs[problem.validation], problem.target[problem.validation]
    assert fitted.model.tree_.nodes["rows"][0] + len(y) == 375
    assert not (problem.validation & problem.held_out).any()
    error, leaves = fewest_errors(fitted.model.tree_, X.to_numpy(), y)
    model = apply_step(EditedFit(fitted), pruning).fit.model
    assert [((model.predict(X) - y) ** 2).sum(), model.get_n_leaves()] == pytest.approx(
        [error, leaves]
    )
    presenter = bottom_up_presenter(fitted, pruning).tree
    cards, judged = (
        presenter.stage["panes"][0]["scene"]["nodes"],
        presenter.errors["series"][0]["values"],
    )
    assert all(
        c["comparedAt"] < cards[c["parent"]]["comparedAt"] for c in cards[1:] if "comparedAt" in c
    )
    assert judged == sorted(judged, reverse=True)
    assert [judged[-1], presenter.timeline.leaf_counts[-1]] == pytest.approx(
        [(error / len(y)) ** 0.5, leaves], rel=1e-4
    )


@pytest.mark.parametrize("raising", [False, True])
def test_the_pages_pessimistic_pruning_is_c45s_own(raising):
    problem = mixed_problem(1, 3)
    whole = fit_model(problem, engine.C45Classifier(prune=False))
    ours = apply_step(EditedFit(whole), Pruning("pessimistic", 0.1, may_raise=raising)).fit.model
    own = fit_model(problem, engine.C45Classifier(confidence=0.1, subtree_raising=raising)).model
    assert own.get_n_leaves() < whole.model.get_n_leaves()
    assert_allclose(ours.predict_proba(problem.inputs), own.predict_proba(problem.inputs))


def test_after_raising_every_estimate_is_for_the_rows_that_its_node_now_has():
    pruning = Pruning("pessimistic", 0.25, may_raise=True)
    decisions = prune_bottom_up(
        fit_model(sample_problem("titanic"), engine.CARTClassifier()), pruning
    )
    weights = decisions.tree.nodes["weight"]
    errors, confidence = weights * (1 - decisions.tree.value.max(axis=1)), confidence_factor(0.25)
    expected = [estimated_errors(*pair, confidence) for pair in zip(weights, errors, strict=True)]
    assert decisions.raised
    assert_allclose(decisions.as_leaf, expected, atol=1e-6)
