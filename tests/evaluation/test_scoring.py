"""The error at each step of growth or pruning equals that of a fresh fit of that size."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import engine
from engine.evaluation.scoring import staged_scores, tree_scores
from engine.problem.baseline import baseline
from engine.problem.building import build_problem
from engine.problem.problem import fit_model
from engine.problem.task_spec import TaskSpec
from engine.render import views
from engine.tree import cost_complexity, timeline
from engine.tree.routing import assign_leaves
from tests.helpers import read, sample_problem


def cart(problem, **settings):
    kind = engine.CARTClassifier if problem.classes else engine.CARTRegressor
    return fit_model(problem, kind(min_samples_leaf=5, **settings))


def errors(fitted):
    problem = fitted.problem
    predicted = fitted.model.predict(problem.inputs)
    metric = (lambda a, b: np.mean(a != b)) if problem.classes else root_mean_squared_error
    return [metric(problem.labels[p], predicted[p]) for p in (~problem.held_out, problem.held_out)]


def error_curve(fitted, steps):
    tree = fitted.model.grown_tree_
    error = tree_scores(
        fitted.problem, tree, assign_leaves(tree, fitted.features), tree.value, steps
    ).error
    return np.column_stack([error.training, error.held_out])


@pytest.mark.parametrize("name", ["titanic", "penguins", "fuel_economy"])
def test_growth_and_pruning_curves(name):
    problem = sample_problem(name)
    whole = cart(problem)
    tree = whole.model.tree_
    curve = error_curve(whole, timeline.growth(tree))
    assert curve[0, 1] == pytest.approx(baseline(problem)[1])
    for splits in (1, 3, tree.leaf_count - 1):
        assert_allclose(curve[splits], errors(cart(problem, max_leaf_nodes=splits + 1)), atol=1e-9)
    node_alphas = cost_complexity.alphas_by_impurity(tree) / len(problem.training_rows)
    alphas = cost_complexity.alpha_steps(node_alphas[~tree.is_leaf])
    steps = timeline.pruning(tree, node_alphas, alphas)
    curve = error_curve(whole, steps)
    assert steps.leaf_counts[-1] == 1
    for step, alpha in enumerate(alphas[1:] + 1e-12, 1):
        pruned = cart(problem, ccp_alpha=alpha)
        assert steps.leaf_counts[step] == pruned.model.get_n_leaves()
        assert_allclose(curve[step], errors(pruned), atol=1e-9)
        regrown = timeline.growth(tree, pruned.model.pruned_)
        assert_allclose(error_curve(whole, regrown)[-1], curve[step], atol=1e-9)


@pytest.mark.parametrize("name", ["titanic", "fuel_economy"])
def test_curves_of_a_tree_that_spreads_rows(name):
    problem = sample_problem(name)
    is_missing = np.random.default_rng(0).random(problem.inputs.shape) < 0.2
    problem = replace(problem, inputs=problem.inputs.mask(is_missing))
    whole = cart(problem, missing="spread", max_leaf_nodes=25)
    curve = error_curve(whole, timeline.growth(whole.model.tree_))
    for splits in (1, 2, 7, 24):
        smaller = cart(problem, missing="spread", max_leaf_nodes=splits + 1)
        assert_allclose(curve[splits], errors(smaller), atol=1e-9)


def rare_problem(classes=2, weighted=False):
    rng = np.random.default_rng(classes)
    X = pd.DataFrame(rng.normal(size=(600, 3)).round(1), columns=list("abc"))
    y = np.digitize(X["a"] + X["b"] + rng.normal(size=600), [1.5, 2.5][: classes - 1])
    frame = X.mask(rng.random(X.shape) < 0.15).assign(w=rng.integers(1, 5, 600), y=y)
    return build_problem(read(frame), TaskSpec("y", weight_column="w" if weighted else None))


def areas(fitted):
    problem = fitted.problem
    probabilities = fitted.model.predict_proba(problem.inputs).round(12)
    labels = range(len(problem.classes)) if len(problem.classes) > 2 else [1]
    return [
        np.mean(
            [
                roc_auc_score(
                    problem.target[p] == k, probabilities[p, k], sample_weight=problem.weights[p]
                )
                for k in labels
            ]
        )
        for p in (~problem.held_out, problem.held_out)
    ]


def test_only_a_table_with_a_rare_class_is_scored_by_auc():
    names = ("credit", "titanic", "penguins", "fuel_economy")
    assert [sample_problem(name).is_scored_by_auc for name in names] == [True, False, False, False]


@pytest.mark.parametrize("missing", ["surrogate", "spread"])
@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (2, True), (3, True)])
def test_a_rare_class_gives_scikit_learns_auc_at_each_step(classes, weighted, missing):
    problem = rare_problem(classes, weighted)
    whole = cart(problem, missing=missing, max_leaf_nodes=30)
    curve = 1 - error_curve(whole, timeline.growth(whole.model.tree_))
    assert_allclose(curve[0], 0.5)
    for splits in (1, 2, 9, 29):
        smaller = cart(problem, missing=missing, max_leaf_nodes=splits + 1)
        assert_allclose(curve[splits], areas(smaller), atol=1e-9)


@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (3, True)])
def test_an_ensemble_with_a_rare_class_is_scored_by_scikit_learns_auc(classes, weighted):
    problem = rare_problem(classes, weighted)
    fitted = fit_model(problem, engine.LGBMStyleClassifier(n_estimators=4))
    error = staged_scores(problem, fitted.model.staged_outputs(fitted.features)).error
    assert_allclose([1 - error.training[-1], 1 - error.held_out[-1]], areas(fitted))
    assert views.final_scores(fitted)[0]["values"] == [f"{areas(fitted)[1]:.3f}"]
    assert [score["label"] for score in views.final_scores(fitted)][::2] == [
        "held-out AUC",
        "guessing",
    ]
