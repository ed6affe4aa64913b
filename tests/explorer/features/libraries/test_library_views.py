"""Tests that the views which compare XGBoost and LightGBM show what the engine does."""

import io
import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

import engine
from engine.problem.problem import fit_model
from explorer.features.libraries import recoding, timing, translation
from explorer.features.libraries.binning import cuts_view
from explorer.features.libraries.boosting_fits import InspectedRound, xgb_model
from explorer.features.libraries.bundling import bundles_view
from explorer.features.libraries.categories import (
    categories_view,
    missing_value_sides,
    missing_values_view,
)
from explorer.features.libraries.gain import GainPresenter
from explorer.features.libraries.goss import goss_view
from explorer.features.libraries.importance import importance_kinds_view
from explorer.features.libraries.imported import ImportedPresenter
from explorer.features.libraries.overfitting import overfitting_view
from explorer.features.libraries.race import race_view
from explorer.features.libraries.race_trees import run_race
from explorer.features.libraries.speed import speed_view
from tests.helpers import (
    ODD_PROBLEMS,
    mixed_problem,
    numeric_data,
    problem_of,
    sample,
    sample_problem,
)

SETTINGS = {"n_estimators": 12, "learning_rate": 0.3, "max_leaves": 6, "max_depth": 0}


def figure_after(text, sign="= "):
    return float(text.rsplit(sign, 1)[1].replace("−", "-").replace(",", "").rstrip("%"))


@pytest.mark.parametrize("kind", ODD_PROBLEMS)
def test_every_view_can_be_drawn(kind):
    problem = ODD_PROBLEMS[kind]()
    makers = bundles_view, categories_view, missing_values_view, importance_kinds_view
    static_views = [make(problem, SETTINGS) for make in makers]
    static_views.append(goss_view(problem, SETTINGS, 0.2, 0.1))
    animated_views = [overfitting_view(problem, SETTINGS, 2)]
    blocks = []
    if len(problem.classes) <= 2:
        inspected = InspectedRound.of(problem, SETTINGS, 2)
        for at, column in enumerate(inspected.fit.model.schema_.columns):
            static_views += [cuts_view(inspected, at, 4)] if column.scale != "category" else []
        presenter = GainPresenter(inspected.fit, 2)
        animated_views += [presenter.tree_view, race_view(run_race(problem, 3, max_leaves=4))]
        for node in range(len(presenter.tree)):
            blocks += [
                presenter.arithmetic(node),
                presenter.steps(node)[1],
                presenter.score_sum(node)[1],
            ]
    shown = [(e.headline, e.aside) for e in static_views] + [
        (s.headline, s.stage) for s in animated_views
    ]
    assert not re.search(r"\b(nan|inf|None)\b", json.dumps([shown, blocks], allow_nan=False))
    assert all(figure.to_json() for static_view in static_views for figure in static_view.figures)


@pytest.mark.parametrize("number", [1, 5])
def test_the_head_of_the_queue_is_what_is_split_next_in_the_models_own_tree(number):
    problem = sample_problem("credit")
    race = run_race(problem, number, max_leaves=12, learning_rate=0.3)
    for grown in (race.level_wise, race.leaf_wise):
        for step, node in enumerate(grown.tree.split_order):
            assert grown.queue(step)[0] == node
            assert grown.candidates[node] == grown.tree.nodes["gain"][node]
        assert grown.queue(11)
    whole = fit_model(problem, xgb_model(problem, SETTINGS, max_leaves=12)).model
    assert_allclose(race.level_wise.tree.value * 0.3, whole.ensemble_.rounds[number - 1][0].value)


@pytest.mark.parametrize("max_bin", [4, 16])
def test_the_gains_shown_for_exact_cuts_and_for_bins_are_those_of_each_method(max_bin):
    X, y = numeric_data(0, missing_share=0.1)
    problem = problem_of({"x": X[:, 0], "y": y})
    static_view = cuts_view(InspectedRound.of(problem, SETTINGS, 1), 0, max_bin)
    every, on_edges, _ = static_view.figures[0].data
    for shown, method in ((every, "exact"), (on_edges, "hist")):
        model = fit_model(
            problem, xgb_model(problem, SETTINGS, tree_method=method, max_bin=max_bin)
        ).model
        assert np.nanmax(shown.y) == pytest.approx(model.ensemble_.rounds[0][0].nodes["gain"][0])
    assert len(on_edges.y) == max_bin - 1


@pytest.mark.parametrize("table", ["credit", "titanic", "fuel_economy"])
def test_the_worked_sums_end_at_the_models_own_numbers(table):
    problem = sample_problem(table)
    fitted = fit_model(problem, xgb_model(problem, SETTINGS, reg_lambda=5, reg_alpha=2, gamma=1))
    presenter = GainPresenter(fitted, 3)
    sign = -1 if problem.classes and not problem.positive else 1
    for node in range(len(presenter.tree)):
        lines = {
            text.split()[0]: text for text in presenter.arithmetic(node) if isinstance(text, str)
        }
        assert figure_after(lines["×"]) == pytest.approx(
            sign * presenter.tree.value[node, 0], rel=1e-3
        )
        if not presenter.tree.is_leaf[node]:
            assert figure_after(lines["Gain"]) == pytest.approx(
                presenter.tree.nodes["gain"][node], rel=1e-3
            )
    row = problem.training_rows[presenter.rows(node)[0]]
    expected = fitted.model.outputs(fitted.features)[row, problem.positive]
    grid, *rest = presenter.score_sum(node)[1]
    shown = figure_after(rest[0]) / 100 if problem.classes else float(grid.rows[-1][1])
    assert shown == pytest.approx(expected, rel=1e-3, abs=1e-3)
    loss, parabola, *_ = presenter.steps(node)[0].data
    assert_allclose(loss.y[5:12], parabola.y[5:12], rtol=0.03, atol=1e-9)


@pytest.mark.parametrize(
    ("like", "side"), [(1, "with low values"), (3, "with high values"), (9, "on their own")]
)
def test_the_side_that_missing_values_learnt(like, side):
    problem = problem_of({"x": [1.5, 2.5, None] * 40, "y": [1, 3, like] * 40}, task="number")
    sides = missing_value_sides(
        fit_model(problem, xgb_model(problem, SETTINGS, max_leaves=2, n_estimators=1))
    )
    assert sides == {0: {side: 1}}


def test_recodings_keep_the_information_and_noise_wins_splits_not_gain():
    problem = mixed_problem(0)
    towns = problem.inputs["town"]
    hot = recoding.one_hot(problem).inputs.filter(like="town")
    assert hot.to_numpy().tolist() == pd.get_dummies(towns).to_numpy(float).tolist()
    codes = recoding.as_codes(problem).inputs["town"]
    assert codes.dropna().tolist() == [ord(town) - ord("a") for town in towns.dropna()]
    static_view = importance_kinds_view(sample_problem("titanic"), SETTINGS | {"max_leaves": 32})
    gain, splits, _ = (int(score["values"][0][:-1]) for score in static_view.headline["scores"])
    assert splits > 1.5 * gain > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("table", ["titanic", "fuel_economy"])
def test_the_code_runs_and_the_translation_grows_the_same_trees(table):
    # No γ, below which the real LightGBM drops a column that the real XGBoost tries again.
    settings = SETTINGS | {
        "reg_lambda": 2.0,
        "reg_alpha": 0.5,
        "min_child_weight": 3.0,
        "max_bin": 256,
    }
    X, y = sample(table)
    found = []
    for code in translation.library_code(settings, sample_problem(table)).values():
        exec(code, scope := {"X": X, "y": y})
        assert scope["model"].score(scope["X"], scope["y"]) > 0.8
        numbers, target = numeric_data(0, 900, classes=2 * (table == "titanic"), distinct=9)
        model = scope["model"].fit(numbers, target)
        found.append(getattr(model, "predict_proba", model.predict)(numbers))
    assert_allclose(*found, atol=1e-4)


def test_times_say_whose_they_are_with_and_without_the_libraries(monkeypatch):
    def makers():
        done = [
            timing.time_fit(one, 1000, 0)
            for one in timing.methods_to_time({"n_estimators": 9, "max_depth": 3})
        ]
        assert all(one.accuracy > 0.7 for one in done)
        return {trace.name.split(",")[0] for trace in speed_view(done).figures[0].data}

    real = {f"XGBoost {xgboost.__version__}", f"LightGBM {lightgbm.__version__}"}
    assert makers() == {"Our engine", *real}
    monkeypatch.setattr(timing, "find_spec", lambda _: None)
    assert makers() == {"Our engine"}


def test_an_imported_tree_counts_the_tables_rows_or_else_shows_its_cover():
    X, y = sample("titanic")
    theirs = xgboost.XGBClassifier(n_estimators=3, max_depth=2, enable_categorical=True)
    typed = X.astype(dict.fromkeys(X.select_dtypes("str"), "category"))
    theirs.fit(typed[::2], y[::2] == "survived")
    model = engine.import_model(io.BytesIO(theirs.get_booster().save_raw("json")))
    nodes = ImportedPresenter(model, model.encode(X), 0).stage(2)["panes"][0]["scenes"][2]["nodes"]
    counts = np.unique(theirs.apply(typed)[:, 1], return_counts=True)[1]
    assert [node["rows"] for node in nodes if node["stop"]] == counts.tolist()
    without = ImportedPresenter(model, None, 0)
    cards = without.stage(1)["panes"][0]["scenes"][1]["nodes"]
    assert cards[0]["size"].startswith("cover")
    # XGBoost's "age < 10" must not be printed as "age ≤ 10".
    below = re.search(r"age<([\d.]+)", theirs.get_booster().get_dump()[0])[1]
    shown = next(card["edge"][1] for card in cards[1:] if card["edge"][0] == "age")
    assert shown == f"< {below}"
