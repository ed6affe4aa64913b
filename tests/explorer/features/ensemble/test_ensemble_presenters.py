"""Tests that the ensembles' views show what the models do."""

import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import engine
from engine.data.toys import curve, moons
from engine.evaluation.mars_pass import replay_pass
from engine.problem.building import build_problem
from engine.problem.problem import fit_model
from engine.problem.splits import inner_splits
from engine.problem.task_spec import TaskSpec
from explorer.features.ensemble import demonstrations, diversity
from explorer.features.ensemble.adaboost import AdaBoostPresenter
from explorer.features.ensemble.forest import ForestPresenter
from explorer.features.ensemble.label_noise import with_label_noise
from explorer.features.ensemble.stacking import StackingPresenter
from explorer.ui.presenters.boosting_presenter import BoostingPresenter
from explorer.ui.presenters.ensemble_presenter import WINDOW_NODES, ViewSelection
from explorer.ui.presenters.mars import MARSPresenter
from explorer.ui.presenters.pictures import feature_plane
from tests.helpers import ODD_PROBLEMS, problem_of, read, sample_problem

PRESENTERS = {
    "RandomForest": ForestPresenter,
    "AdaBoost": AdaBoostPresenter,
    "GradientBoosting": BoostingPresenter,
    "XGBStyle": BoostingPresenter,
    "Stacking": StackingPresenter,
}


def fitted(name, problem, **settings):
    estimator = getattr(engine, name + ("Classifier" if problem.classes else "Regressor"))
    return fit_model(problem, estimator(**settings))


def presenter_for(name, problem, label=0, **settings):
    return PRESENTERS[name](fitted(name, problem, random_state=0, **settings), label)


def unpacked(array):
    """Undo `chart_views.pack_steps`."""
    changes = np.frombuffer(zlib.decompress(base64.b64decode(array["packed"])), "<i2")
    return changes.reshape(-1, array["width"]).cumsum(axis=0, dtype=np.int16)


def heights(chart):
    """Return the values of a dot plot's coloured layer, by step."""
    shares = unpacked(chart["layers"][-1]) / chart["fullHeight"]
    return chart["low"] + shares * (chart["high"] - chart["low"])


@pytest.mark.parametrize("kind", ODD_PROBLEMS)
def test_every_view_of_every_model_can_be_sent(kind, small_presets):
    problem = ODD_PROBLEMS[kind]()
    selection = ViewSelection((0, 1)[: problem.inputs.shape[1]], 1)
    sent = []
    for name in PRESENTERS:
        presenter = presenter_for(
            name, problem, **{"cv": 2} if name == "Stacking" else {"n_estimators": 4}
        )
        for tab, panes in presenter.tabs.items():
            stage = presenter.stage(panes(selection) if panes else [presenter.canvas(1)])
            assert len(stage["captions"]) == len(presenter.playback.positions)
            sent += [stage, presenter.charts(selection, tab), presenter.headline]
    forest = fitted("RandomForest", problem, n_estimators=2)
    for demonstration in (
        demonstrations.tree_correlation_view(forest),
        demonstrations.bias_variance_view(forest, 0, 0),
    ):
        sent += [demonstration.headline, demonstration.stage]
    for pruning in (False, True):
        splines = MARSPresenter(replay_pass(fitted("MARS", problem, max_degree=2), pruning), 0)
        sent += [splines.headline, splines.stage(0), splines.charts(selection.columns)]
    words = re.sub('"packed": "[^"]*"', "", json.dumps(sent, allow_nan=False))
    assert not re.search(r"\b(nan|inf|None)\b", words)


@pytest.mark.parametrize("name", list(PRESENTERS)[:-1])
def test_a_step_has_the_scores_and_regions_of_a_fresh_fit_of_that_size(name):
    problem = build_problem(read(moons(200, 0.3, 0)), TaskSpec("group"))
    presenter = presenter_for(name, problem, n_estimators=9)
    short = fitted(name, problem, n_estimators=4, random_state=0).model
    X = problem.inputs[problem.held_out]
    y = problem.labels[problem.held_out]
    assert presenter.scores.error.held_out[4] == pytest.approx(1 - short.score(X, y))
    assert presenter.scores.loss.held_out[4] == pytest.approx(log_loss(y, short.predict_proba(X)))

    picture = presenter.picture(ViewSelection((0, 1), 0))
    axes = feature_plane(presenter.fit, (0, 1)).axes
    across, up = map(np.array, picture["pointsOf"])
    codes = unpacked(picture["frames"])[4][up[:, None] * (across.max() + 1) + across]
    cells = np.stack(np.meshgrid(*(axis.cell_values for axis in axes)), axis=-1).reshape(-1, 2)
    expected = short.outputs(np.ascontiguousarray(cells))
    assert_array_equal(codes.ravel() // 64, expected.argmax(axis=1))
    assert_allclose(codes.ravel() % 64 / 63, expected.max(axis=1), atol=0.008)


def test_along_a_curve_a_column_that_follows_the_drawn_one_moves_with_it():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 9, 400)
    problem = problem_of({"x": x, "inverse": 1 / x, "free": rng.normal(size=400), "y": x})
    features = feature_plane(fitted("MARS", problem), (0,)).slice().features[20:-20]
    assert_allclose(features[:, 1], 1 / features[:, 0], rtol=0.03)
    assert np.ptp(features[:, 2]) == 0


def test_a_large_forest_sends_one_whole_tree_and_the_tops_of_a_few():
    presenter = presenter_for("RandomForest", sample_problem("titanic"), n_estimators=500)
    scenes = {step: scene for step, scene in presenter.canvas(250)["scenes"].items() if step}
    assert [step for step, scene in scenes.items() if not scene["top"]] == [250]
    assert len(scenes.pop(250)["nodes"]) == len(presenter.model.tree(249)) > 200
    assert 0 < sum(len(scene["nodes"]) for scene in scenes.values()) <= WINDOW_NODES


def test_the_rows_drawn_the_vote_and_the_out_of_bag_curve_are_the_forests():
    problem = sample_problem("penguins")
    presenter = presenter_for("RandomForest", problem, n_estimators=12, oob_score=True)
    forest = presenter.model
    selection = ViewSelection((0, 1), 73)
    assert_allclose(1 - presenter.out_of_bag[1:], forest.oob_scores_)
    drawn = unpacked(presenter.tabs["Rows"](selection)[0]["views"][0]["cells"]).reshape(12, -1)
    for shown, rows in zip(drawn, forest.estimators_samples_, strict=True):
        assert_array_equal(shown, np.minimum(np.bincount(rows)[: len(shown)], 3))
    tiles = unpacked(presenter.tabs["Vote"](selection)[0]["views"][0]["cells"])[0]
    votes = [tree.predict(problem.inputs.iloc[[73]])[0] for tree in forest.estimators_]
    assert [problem.classes[tile] for tile in tiles] == votes


@pytest.mark.parametrize("loss", ["squared_error", "huber", "absolute_error"])
def test_the_four_panels_of_a_round_add_up(loss):
    problem = build_problem(read(curve(200, 0.2, 0)), TaskSpec("y"))
    presenter = presenter_for(
        "GradientBoosting", problem, loss=loss, n_estimators=5, learning_rate=0.5
    )
    rows = presenter.tabs["Steps"](ViewSelection((0,), 0))[0]["views"]
    gradients, tree, step, total = (heights(chart)[3] for row in rows for chart in row["views"])
    X, y, _ = problem.training_data
    before, after = list(presenter.model.staged_predict(X))[1:3]
    cap = np.quantile(np.abs(y - before), 0.9, method="inverted_cdf")
    expected = {"huber": np.clip(y - before, -cap, cap), "absolute_error": np.sign(y - before)}
    assert_allclose(gradients, expected.get(loss, y - before), atol=0.01)
    assert_allclose(tree, presenter.model.estimators_[2, 0].predict(X), atol=0.01)
    assert_allclose(step, after - before, atol=0.01)
    assert_allclose(total, after, atol=0.01)


@pytest.mark.parametrize(("table", "label"), [("penguins", 2), ("credit", 0)])
def test_a_followed_rows_gradient_and_the_other_rates_are_the_models(table, label):
    problem = sample_problem(table)
    presenter = presenter_for("XGBStyle", problem, label, n_estimators=6, learning_rate=0.1)
    assert presenter.label == label
    _, _, gradients = presenter.trace_rows(np.arange(20))
    probabilities = list(presenter.model.staged_predict_proba(problem.inputs[:20]))[3][:, label]
    assert_allclose(gradients[4], (problem.target[:20] == label) - probabilities)
    chart = presenter.tabs["Learning rates"](ViewSelection((0, 1), 0))[0]
    faster = fitted("XGBStyle", problem, n_estimators=6, learning_rate=0.3)
    held = problem.held_out
    loss = log_loss(problem.target[held], faster.model.predict_proba(problem.inputs[held]))
    assert chart["series"][2]["values"][-1] == pytest.approx(loss, rel=1e-4)


def test_noisy_rows_are_only_in_training_and_draw_the_weight():
    problem = build_problem(read(moons(400, 0.1, 0)), TaskSpec("group"))
    changed = with_label_noise(problem).labels != problem.labels
    assert (changed.sum(), (changed & problem.held_out).sum()) == (30, 0)
    clean, noisy = (
        fitted("AdaBoost", p, n_estimators=31) for p in (problem, with_label_noise(problem))
    )
    *_, weights = noisy.model.staged_sample_weights(*noisy.problem.training_data)
    share = weights[changed[problem.training_rows]].sum()
    assert share > 0.25
    presenter = AdaBoostPresenter(fitted("AdaBoost", noisy.problem, n_estimators=30), 0, clean)
    assert presenter.headline["title"] == f"10% wrong labels take {share:.0%} of the weight"


def test_bias_and_variance_add_up_and_a_forest_has_less_variance(monkeypatch):
    monkeypatch.setattr(diversity, "RESAMPLES", 6)
    problem = build_problem(read(curve(200, 0.3, 0)), TaskSpec("y"))
    forest = fitted("RandomForest", problem, n_estimators=1)
    fits_by_model = diversity.bootstrap_fits(forest, 0, forest.features[problem.held_out])
    for fits in fits_by_model.values():
        error = ((fits.predictions - problem.target[problem.held_out]) ** 2).mean()
        assert fits.bias[-1] + fits.variance[-1] == pytest.approx(error)
    tree, many, _ = fits_by_model.values()
    assert many.variance[-1] < 0.75 * tree.variance[-1]


def test_trees_are_more_correlated_when_they_see_more_columns():
    outputs, truth = np.random.default_rng(0).normal(size=(2, 4, 50, 1))
    expected = np.corrcoef((outputs - truth[0])[..., 0])
    assert_allclose(diversity.error_correlations(outputs, truth[0]), expected)
    forest = fitted("RandomForest", sample_problem("titanic"), max_depth=3, random_state=0)
    first, *_, last = diversity.tree_correlation_by_columns(forest)
    assert first.correlation < last.correlation
    assert first.tree_error > last.tree_error


@pytest.mark.parametrize("cv", [3, 0.3])
def test_a_stack_keeps_groups_whole_when_the_hold_out_does(cv):
    rng = np.random.default_rng(0)
    who = np.arange(600) % 100
    columns = {"who": who, "mark": rng.normal(size=100)[who], "y": rng.integers(2, size=100)[who]}
    problem = problem_of(columns, split="group", split_column="who")
    problem = replace(problem, inputs=problem.inputs[["mark"]])
    members = [("deep", engine.CARTClassifier())]
    stack = fitted("Stacking", problem, estimators=members, cv=inner_splits(problem, cv)).model
    target = problem.target[problem.training_rows][stack.unseen_rows_]
    assert (stack.unseen_outputs_[0].argmax(axis=1) == target).mean() < 0.7


def test_the_printed_formula_gives_the_models_predictions():
    problem = sample_problem("fuel_economy")
    model = fitted("MARS", problem, max_degree=2)
    presenter = MARSPresenter(replay_pass(model, True), 0)
    first, *lines = presenter.stage(0)["panes"][1]["pages"][presenter.playback.start][0][
        "equations"
    ]

    def value(text):
        if level := re.fullmatch(r"\[(\w+) is (.*)\]", text):
            return (problem.inputs[level[1]] == level[2]) * 1.0
        if text.startswith("max(0, "):
            return np.maximum(value(text[7:-1]), 0)
        if " − " in text:
            return np.subtract(*map(value, text.strip("()").split(" − ")))
        return problem.inputs[text] if text in problem.inputs else float(text.replace("−", "-"))

    total = value(first.split(" = ")[1])
    for line in lines:
        factors = np.broadcast_arrays(*map(value, line[2:].split(" × ")))
        total += np.prod(factors, axis=0) * (1 if line[0] == "+" else -1)
    assert len(lines) > 5
    rows = problem.in_training  # elsewhere there is a new level, which counts as missing
    assert_allclose(total[rows], model.model.predict(problem.inputs[rows]), atol=0.05)


@pytest.mark.parametrize(("rows", "words"), [(200, "150"), (2000, "500 of 1,500")])
def test_the_steps_say_how_many_rows_they_draw(rows, words):
    presenter = presenter_for(
        "XGBStyle", build_problem(read(moons(rows, 0.3, 0)), TaskSpec("group")), n_estimators=1
    )
    assert f'"{words} training rows"' in json.dumps(
        presenter.tabs["Steps"](ViewSelection((0, 1), 0))
    )
