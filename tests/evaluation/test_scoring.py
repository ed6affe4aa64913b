"""What playback shows at a step equals a fresh fit of that size."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error

import engine
from engine.data.toys import moons
from engine.evaluation.scoring import tree_scores
from engine.inspection.surface import CELLS, axis_for, patches
from engine.problem.baseline import baseline
from engine.problem.building import build_problem
from engine.problem.problem import fit_model
from engine.problem.task_spec import TaskSpec
from engine.tree import cost_complexity, timeline
from engine.tree.routing import assign_leaves, values_of
from explorer.features.libraries.race_trees import run_race
from tests.helpers import read, sample_problem, sample_table


def cart(problem, **settings):
    kind = engine.CARTClassifier if problem.classes else engine.CARTRegressor
    return fit_model(problem, kind(min_samples_leaf=5, **settings))


def errors(fitted):
    problem = fitted.problem
    predicted = fitted.model.predict(problem.inputs)
    measure = (lambda a, b: np.mean(a != b)) if problem.classes else root_mean_squared_error
    return [measure(problem.labels[p], predicted[p]) for p in (~problem.held_out, problem.held_out)]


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
    priced = cost_complexity.alphas_by_impurity(tree) / len(problem.training_rows)
    alphas = cost_complexity.alpha_steps(priced[~tree.is_leaf])
    steps = timeline.pruning(tree, priced, alphas)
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
    gaps = np.random.default_rng(0).random(problem.inputs.shape) < 0.2
    problem = replace(problem, inputs=problem.inputs.mask(gaps))
    whole = cart(problem, missing="spread", max_leaf_nodes=25)
    curve = error_curve(whole, timeline.growth(whole.model.tree_))
    for splits in (1, 2, 7, 24):
        smaller = cart(problem, missing="spread", max_leaf_nodes=splits + 1)
        assert_allclose(curve[splits], errors(smaller), atol=1e-9)


def surface(fitted, columns, step):
    tree, schema = fitted.model.tree_, fitted.model.schema_
    axes = [axis_for(at, schema.columns[at], fitted.features[:, at]) for at in columns]
    grid = np.zeros((CELLS, CELLS, tree.value.shape[1]))
    for patch in patches(tree, timeline.growth(tree), tree.value, axes):
        if patch.first_step <= step < patch.until_step:
            cells = [[bool(bits >> cell & 1) for cell in range(CELLS)] for bits in patch.cells]
            grid[np.ix_(*cells)] += patch.amounts
    return axes, grid


@pytest.mark.parametrize("missing", ["surrogate", "next_best", "learn", "impute", "spread"])
def test_regions_on_two_columns_are_the_models_predictions(missing):
    titanic = sample_problem("titanic")
    inputs = titanic.inputs[["age", "passenger_class"]].copy()
    inputs.loc[::9, "passenger_class"] = None
    problem = replace(titanic, inputs=inputs)
    axes, grid = surface(cart(problem, missing=missing), (0, 1), step=12)
    cells = np.stack(np.meshgrid(*(axis.cell_values for axis in axes), indexing="ij"), axis=-1)
    expected = values_of(
        cart(problem, max_leaf_nodes=13, missing=missing).model.tree_, cells.reshape(-1, 2)
    )
    assert_allclose(grid.reshape(-1, 2), expected)


def test_regions_average_over_the_other_columns():
    fitted = cart(sample_problem("titanic"), max_depth=1)  # splits on sex
    _, grid = surface(fitted, (0, 2), step=1)
    assert_allclose(grid.reshape(-1, 2), [fitted.model.tree_.value[0]] * CELLS**2)


def whole_table(table):
    """With one row held out, since scores need some."""
    return build_problem(
        table, TaskSpec(table.frame.columns[-1], held_out_share=1.01 / len(table.frame))
    )


@pytest.mark.parametrize(("leaves", "saving"), [(8, 0.10), (16, 0.21)])
def test_leaf_wise_lowers_the_training_error_on_diamonds(leaves, saving):
    race = run_race(whole_table(sample_table("diamonds")), max_leaves=leaves)
    level, leaf = (r.scores.loss.training[-1] ** 2 for r in (race.level_wise, race.leaf_wise))
    assert 1 - leaf / level == pytest.approx(saving, abs=0.01)
    assert not race.is_a_tie


def test_a_tie_is_declared_exactly_when_the_predictions_are_the_same():
    problem, ties = build_problem(read(moons(400, 0.2, 0)), TaskSpec("group")), set()
    for leaves in (2, 3, 4, 5, 6, 8, 64):
        race = run_race(problem, max_leaves=leaves)
        inputs = problem.training_data[0]
        level, leaf = (r.fit.model.predict_proba(inputs) for r in (race.level_wise, race.leaf_wise))
        assert race.is_a_tie == np.array_equal(level, leaf)
        ties.add(race.is_a_tie)
    assert ties == {True, False}
