"""Every way to prune, against refitting and plain recursion."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

import engine
from engine.analysis.editing import Edit
from engine.analysis.framing import Framing
from engine.analysis.problem import fit, folds_of, pose, with_validation
from engine.analysis.scoring import model_error
from engine.analysis.shaping import Pruning, Shaped, reshaped, verdicts_of
from engine.analysis.sizing import sizings
from engine.render.pruning_story import bottom_up_story, pruning_at
from engine.render.told import Told
from engine.tree.pessimistic import caution_for, estimated_errors
from tests.helpers import mixed_problem, numeric_data, read, sample_problem, single_trees


def numeric_problem():
    X, y = numeric_data(0, rows=500)
    return pose(read(pd.DataFrame(X).add_prefix("x").assign(y=y)), Framing("y"))


def test_cross_validation_equals_refitting_with_scikit_learn():
    problem = numeric_problem()
    fitted = fit(problem, engine.CARTRegressor(min_samples_leaf=15))
    (X, y, _), folds = problem.training_data, folds_of(problem, 4)
    settings = {"early": "min_impurity_decrease", "impurity": "ccp_alpha"}
    for sizing in sizings(fitted, (), list(settings), 4):
        assert len(sizing.prices) > 12
        for step in range(1, len(sizing.prices) - 1):
            price = {settings[sizing.method]: np.sqrt(sizing.prices[step : step + 2].prod())}
            peer, squares = DecisionTreeRegressor(min_samples_leaf=15, **price), np.zeros(len(y))
            assert peer.fit(X, y).get_n_leaves() == sizing.timeline.leaf_counts[step]
            for tested in (folds == fold for fold in range(4)):
                squares[tested] = (
                    peer.fit(X[~tested], y[~tested]).predict(X[tested]) - y[tested]
                ) ** 2
            assert sizing.error[step] ** 2 == pytest.approx(squares.mean())
            assert sizing.high[step] ** 2 == pytest.approx(
                squares.mean() + squares.std() / len(y) ** 0.5
            )
        lowest, simplest = sizing.validated.minimum, sizing.validated.one_standard_error
        assert sizing.error[lowest] == sizing.error.min()
        assert sizing.error[simplest] <= sizing.high[lowest] < sizing.error[simplest + 1 :].min()


@pytest.mark.parametrize("method", ["errors", "impurity", "early"])
@pytest.mark.parametrize("model", single_trees(True, max_depth=4)[4:], ids=repr)
def test_the_tree_that_is_taken_is_the_step_that_was_shown(model, method):
    fitted = fit(mixed_problem(0, 3), model.set_params(**model.UNPRUNED))
    (sizing,) = sizings(fitted, (), [method], 2)
    shown = Told(fitted, model.tree_).errors(sizing.timeline).held_out
    assert sizing.timeline.last > 2
    for step, leaves in enumerate(sizing.timeline.leaf_counts):
        pruning = pruning_at(sizing, step, Pruning(method))
        taken = reshaped(Shaped(fitted), pruning).fit
        assert (taken.model.get_n_leaves(), sizing.step_at(pruning.value)) == (leaves, step)
        assert model_error(taken).held_out == pytest.approx(shown[step])


def test_the_held_out_rows_choose_nothing():
    problem = sample_problem("titanic")
    flipped = np.where(problem.held_out, 1 - problem.target, problem.target)
    other = replace(
        problem, target=flipped, labels=np.array(problem.classes, object)[flipped.astype(int)]
    )
    found = []
    for one in (problem, other):
        found.append([sizings(fit(one, engine.CARTClassifier()), (), ["errors"], 3)[0].error])
        for pruning in (Pruning("reduced error", 0.3), Pruning("pessimistic", 0.25)):
            found[-1].append(
                verdicts_of(fit(pruning.rows_for(one), engine.CARTClassifier()), pruning).cut
            )
    for ours, theirs in zip(*found, strict=True):
        assert_array_equal(ours, theirs)


def test_each_fold_gets_the_edits_too():
    edit = Edit((), "leaf")
    bare = reshaped(Shaped(fit(sample_problem("titanic"), engine.CARTClassifier())), edit).fit
    assert_allclose(sizings(bare, [edit], ["errors"], 5)[0].error, model_error(bare).training)


def fewest_errors(tree, X, y, node=0):
    """The least error of any subtree, and the fewest leaves that reach it."""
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
    fitted = fit(problem, engine.CARTRegressor(min_samples_leaf=3))
    X, y = problem.inputs[problem.validation], problem.target[problem.validation]
    assert fitted.model.tree_.nodes["rows"][0] + len(y) == 375
    assert not (problem.validation & problem.held_out).any()
    error, leaves = fewest_errors(fitted.model.tree_, X.to_numpy(), y)
    model = reshaped(Shaped(fitted), pruning).fit.model
    assert [((model.predict(X) - y) ** 2).sum(), model.get_n_leaves()] == pytest.approx(
        [error, leaves]
    )
    story = bottom_up_story(fitted, pruning).tree
    cards, judged = story.stage["panes"][0]["scene"]["nodes"], story.errors["series"][0]["values"]
    assert all(c["judged"] < cards[c["parent"]]["judged"] for c in cards[1:] if "judged" in c)
    assert judged == sorted(judged, reverse=True)
    assert [judged[-1], story.timeline.leaf_counts[-1]] == pytest.approx(
        [(error / len(y)) ** 0.5, leaves], rel=1e-4
    )


@pytest.mark.parametrize("raising", [False, True])
def test_the_pages_pessimistic_pruning_is_c45s_own(raising):
    problem = mixed_problem(1, 3)
    whole = fit(problem, engine.C45Classifier(prune=False))
    ours = reshaped(Shaped(whole), Pruning("pessimistic", 0.1, may_raise=raising)).fit.model
    own = fit(problem, engine.C45Classifier(confidence=0.1, subtree_raising=raising)).model
    assert own.get_n_leaves() < whole.model.get_n_leaves()
    assert_allclose(ours.predict_proba(problem.inputs), own.predict_proba(problem.inputs))


def test_after_raising_every_estimate_is_for_the_rows_that_its_node_now_has():
    pruning = Pruning("pessimistic", 0.25, may_raise=True)
    verdicts = verdicts_of(fit(sample_problem("titanic"), engine.CARTClassifier()), pruning)
    weights = verdicts.tree.nodes["weight"]
    errors, caution = weights * (1 - verdicts.tree.value.max(axis=1)), caution_for(0.25)
    expected = [estimated_errors(*pair, caution) for pair in zip(weights, errors, strict=True)]
    assert verdicts.raised
    assert_allclose(verdicts.as_leaf, expected, atol=1e-6)


@pytest.mark.parametrize(("split", "column"), [("group", "town"), ("date", "day")])
def test_folds_and_the_validation_part_follow_the_hold_out(split, column):
    problem = mixed_problem(0, split=split, split_column=column)
    values = problem.split_values[problem.in_training]
    kept = with_validation(problem, 0.3).validation[problem.in_training]
    for parts in (folds_of(problem, 3), kept):
        assert pd.Series(parts).groupby(values.to_numpy()).nunique().max() == 1
        assert len(set(parts)) > 1
        if split == "date":
            assert (
                pd.Series(parts, values)
                .loc[values.notna().to_numpy()]
                .sort_index()
                .is_monotonic_increasing
            )


def test_random_folds_each_have_the_classes_in_proportion():
    problem = sample_problem("penguins")
    counts = pd.crosstab(problem.target[problem.in_training], folds_of(problem, 10))
    assert counts.shape == (3, 10)
    assert np.ptp(counts.to_numpy(), axis=1).max() == 1
