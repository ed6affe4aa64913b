"""Until a student hands in, nothing that is sent to the browser depends on a held-out target."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from engine import OptimalTreeRegressor
from engine.evaluation import comparison
from engine.problem import building
from engine.problem.problem import fit_model
from explorer.features.grow.optimal_views import GoodTrees
from explorer.features.libraries import boosting_fits
from explorer.state import sources
from explorer.state.exercises.link import link_text
from explorer.state.exercises.problems import WAITING
from explorer.state.workspace import TableChoices
from tests.explorer.driving import go, kept, notices, start, view, workspace
from tests.explorer.features.learn.exercises.classroom import (
    BY_HAND,
    card,
    changed,
    download_file,
    write_file,
)
from tests.explorer.walking import Walker

ROWS = 160
HELD_OUT = np.arange(ROWS) % 4 == 0
FEW_TREES = {f"{group}:n_estimators": 5 for group in ("boosting", "forest", "adaboost", "race")}


def table(is_numeric=False, is_changed=False):
    """Return a table with a rare class or a numeric target, perhaps changed in held-out rows."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=ROWS).round(2)
    kind = generator.choice(list("abc"), ROWS)
    score = (x + (kind == "a") + generator.normal(0, 0.5, ROWS)).round(2)
    score = np.where(HELD_OUT & is_changed, 1.5 - score, score)
    y = score if is_numeric else np.where(score > 1.7, "yes", "no")
    return pd.DataFrame({"x": x, "kind": kind, "y": y})


@pytest.fixture
def attempt_on(monkeypatch, tmp_path):
    """A function that puts a table in the place of a sample, and starts an exercise on it."""
    # The hold-out is stratified by the target, so it is pinned to keep the same rows held out.
    monkeypatch.setattr(building, "hold_out", lambda *_: HELD_OUT)
    clock = SimpleNamespace(perf_counter=itertools.count().__next__)
    for module in (comparison, boosting_fits):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(sources, "HOME", tmp_path)
    (tmp_path / "sample_data").mkdir()

    def begin(frame, measure="accuracy"):
        frame.to_csv(tmp_path / "sample_data" / "titanic.csv", index=False)
        exercise = changed(BY_HAND, task="prune", measure=measure, choices=TableChoices(target="y"))
        app = start("learn", exercise=link_text(exercise))
        work = workspace(app)
        work.settings |= FEW_TREES | {"tree:max_depth": 2}
        work.families["ensemble"], work.folds = "xgb", 3
        return app

    return begin


def test_no_page_or_tab_changes_when_the_held_out_targets_do(attempt_on, monkeypatch):
    walker = Walker(monkeypatch)
    walks, results = [], []
    for is_changed in (False, True):
        app = attempt_on(table(is_changed=is_changed))
        sent = {}
        for page in walker.pages(app):
            for name, content in walker.walk(app, page):
                sent[name] = content
                assert set(notices(app)) <= {WAITING}, name
                assert not re.search(r"\bnan\b", content, re.IGNORECASE), name
                assert "Cross-validated accuracy" in card(app), name
        walks.append(sent)
        write_file(app)
        results.append(view(download_file(app), "headline")["title"])
    first, second = walks
    assert [name for name in first if first[name] != second[name]] == []
    assert list(first) == list(second)
    # The walk is long, it records the pages' content, and the change does reach the hidden score.
    assert len(first) > 40
    assert len(set(first.values())) > 30
    assert results[0] != results[1]


@pytest.mark.parametrize("is_numeric", [False, True])
def test_the_pages_on_which_models_are_made_do_not_wait(attempt_on, is_numeric):
    app = attempt_on(table(is_numeric), "RMSE" if is_numeric else "AUC")
    for page in ("grow", "prune", "ensemble"):
        assert notices(go(app, page)) == [], page
        assert view(app, "headline")["scores"][0]["values"] == ["hidden"]
    for family in ("forest", "adaboost"):
        workspace(app).families["ensemble"] = family
        assert notices(app.run()) == [], family


def test_a_view_of_held_out_rows_waits_and_opens_after_handing_in(attempt_on):
    app = attempt_on(table())
    assert notices(go(app, "apply")) == [WAITING]
    write_file(app)
    assert notices(go(app, "apply")) == [WAITING]
    download_file(go(app, "learn"))
    assert notices(go(app, "apply")) == []
    assert view(go(app, "grow"), "headline")["scores"][0]["values"] != ["hidden"]


def test_the_pages_get_neither_the_held_out_targets_nor_the_file(attempt_on):
    frame = table()
    chosen = kept(attempt_on(frame), "OnScreen").chosen
    assert chosen.problem.labels.tolist() == frame["y"][~HELD_OUT].tolist()
    assert chosen.opened.table.frame["y"].isna().tolist() == HELD_OUT.tolist()
    with pytest.raises(ValueError, match="waits until you have handed in"):
        chosen.opened.source.content()


def test_a_lesson_waits_if_it_would_score_models_on_the_exercises_table():
    app = start("learn", exercise="titanic-by-hand")
    learn = kept(app, "Session").view.learn
    learn.part, learn.lesson = "Lessons", "trees"
    (message,) = notices(app.run())
    assert "waits until you have handed in" in message
    learn.lesson = "entropy"
    assert notices(app.run()) == []
    learn.lesson, learn.uses_own_table = "trees", True
    assert notices(app.run()) == [WAITING]


def test_the_other_good_trees_hide_their_held_out_scores(attempt_on):
    problem = kept(
        go(attempt_on(table(is_numeric=True), "RMSE"), "grow"), "OnScreen"
    ).chosen.problem
    fits = [fit_model(problem, OptimalTreeRegressor(max_depth=depth)) for depth in (2, 1)]
    held_out, training, *_ = GoodTrees(fits).view().headline["scores"]
    assert held_out["values"] == ["hidden"]
    assert len(set(training["values"])) == 2
