"""The optimal tree on Grow: its comparison with the greedy tree, and the other good trees."""

import io

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import engine
from engine.statistics.metrics import auc_contributions
from engine.statistics.uncertainty import student_interval
from tests.explorer.driving import (
    go,
    kept,
    link_of,
    look,
    notices,
    send,
    start,
    text_of,
    view,
)


def tab(app, name):
    kept(app, "Session").view.tabs["optimal"] = name
    assert notices(go(app, "grow")) == []
    return app


def scores(app):
    return {one["label"]: one["values"][-1] for one in view(app, "headline")["scores"]}


def test_a_real_lead_and_one_within_noise_are_told_apart():
    app = start(table="xor", model="optimal", max_depth="2")
    assert "beats the greedy tree by more than noise" in view(app, "headline")["sentence"]
    app = start(table="titanic", model="optimal")
    assert "within noise" in view(app, "headline")["sentence"]
    problem = kept(app, "OnScreen").chosen.problem
    leaves = int(scores(app)["leaves"])
    greedy = engine.CARTClassifier(
        max_depth=3, max_leaf_nodes=leaves, min_samples_leaf=7, missing="learn"
    ).fit(*problem.training_data)
    right = greedy.predict(problem.inputs) == problem.labels
    assert scores(app)["greedy tree"] == f"{right[problem.held_out].mean():.1%}"


@pytest.mark.parametrize("table", ["titanic", "penguins", "fuel_economy"])
def test_every_tab_and_page_opens(table):
    app = start(table=table, model="optimal", max_depth="2")
    assert len(view(tab(app, "Beside greedy"), "stage")["panes"]) == 2
    (charts,) = view(tab(app, "By size"), "stage")["panes"]
    optimal, greedy = (line["values"] for line in charts["views"][0]["series"])
    assert (np.array(optimal) <= greedy).all() and optimal == sorted(optimal, reverse=True)
    tab(app, "Other good trees")
    assert notices(go(app, "prune")) == []
    look(app, "apply", "Segments")


def test_a_tree_without_a_column_becomes_the_current_one_and_is_in_the_link(downloads):
    app = tab(start(table="titanic", model="optimal", max_depth="2"), "Other good trees")
    app.multiselect(key="banned").set_value(["sex"]).run()
    app.selectbox(key="required").set_value("age").run()
    problem = kept(app, "OnScreen").chosen.problem
    X, y, _ = problem.training_data
    model = engine.OptimalTreeClassifier(max_depth=2, min_samples_leaf=7).fit(X, y)
    wanted = model.alternatives(X, y, without=["sex"], using="age")
    assert len(view(app, "stage")["marks"]) == len(wanted) > 1
    disputed = np.ptp(
        [tree.predict(problem.inputs) == "died" for tree in wanted] * np.ones(1), axis=0
    )
    assert f"For {int(disputed.sum()):,} of the 1,309 rows" in text_of(app)
    send(app, "good-trees", "taken", step=1)
    look(
        start("apply", **{k: v for k, v in link_of(app).items() if k != "view"}), "apply", "Export"
    )
    saved = engine.load(io.BytesIO(downloads["model.json"]()))
    np.testing.assert_allclose(
        saved.predict_proba(problem.inputs), wanted[1].predict_proba(problem.inputs)
    )


def test_a_saved_tree_still_says_what_was_proved(tmp_path):
    model = engine.OptimalTreeRegressor().fit(np.arange(99.0)[:, None], np.sin(np.arange(99)))
    engine.save(model, tmp_path / "model.json")
    assert engine.load(tmp_path / "model.json").remark() == model.remark()
    assert "up to 32 thresholds" in model.remark()


def test_the_rows_parts_in_the_auc_give_its_value_and_its_bootstrap_spread():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.15
    chances = (y * 0.25 + rng.random(600) * 0.75).round(1)
    parts = auc_contributions(y * 1.0, np.column_stack([1 - chances, chances]), np.ones(600))
    mean, low, high = student_interval(parts, np.ones(600))
    resampled = [
        roc_auc_score(y[rows], chances[rows]) for rows in rng.integers(600, size=(300, 600))
    ]
    assert mean == pytest.approx(roc_auc_score(y, chances))
    assert (high - low) / 2 / 1.96 == pytest.approx(np.std(resampled), rel=0.12)


def test_each_good_tree_shows_the_scores_that_it_has_once_it_is_current():
    app = tab(start(table="titanic", model="optimal", max_depth="2"), "Other good trees")
    shown = {one["label"]: one["values"] for one in view(app, "headline")["scores"]}
    assert len(shown["held-out accuracy"]) == len(view(app, "stage")["marks"]) > 1
    send(app, "good-trees", "taken", step=1)
    current = scores(app)
    for label in ("held-out accuracy", "in training", "leaves"):
        assert shown[label][1] == current[label]
    assert shown["always “died”"] == [current["always “died”"]]
    assert "which you chose" in view(app, "headline")["title"]
    assert "by hand" not in text_of(app) + str(view(app, "stage"))


def test_the_proof_opens_with_a_short_sentence_that_admits_its_limits():
    text = text_of(start(table="titanic", model="optimal"))
    assert "with these limits and the cuts tried, no tree has fewer errors in training." in text
    assert "The search tried up to 32 thresholds" in text
