"""Tests the Ensemble page, run without a browser."""

from dataclasses import replace

import pytest

from engine.models.forest import Forest
from engine.models.members import PresortedGrower
from engine.models.registry import FAMILIES
from explorer.features.ensemble.family_views import views_for
from explorer.runtime import work
from tests.explorer.driving import (
    every_view,
    go,
    notices,
    start,
    view,
)

ENSEMBLES = [name for name, family in FAMILIES.items() if family.role == "ensemble"]
pytestmark = pytest.mark.usefixtures("small_presets")


def with_model(name, table="penguins", **parameters):
    """Open the page by a link, which spares it fitting the default model to the default table."""
    app = start("ensemble", table=table, model=name, **parameters)
    assert app.selectbox(key="family:ensemble").value == name
    return app


def with_small_model(name, table="penguins"):
    small = {"n_estimators": "10"} if FAMILIES[name].resizable else {"cv": "3"}
    return with_model(name, table, **small)


@pytest.mark.parametrize("table", ["play_tennis", "curve"])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_every_tab_opens(name, table):
    app = with_small_model(name, table)
    stages = []
    assert len(app.button_group(key=f"{FAMILIES[name].view}:tab").options) <= 5
    for tab in every_view(app):
        assert notices(app) == [], tab
        assert view(app, "stage") not in stages
        stages.append(view(app, "stage"))
    assert len(stages) >= 3


def test_an_unknown_view_key_is_an_error_that_names_the_family():
    family = replace(FAMILIES["forest"], title="Rotation forest", view="rotation")
    with pytest.raises(LookupError, match="'Rotation forest' names the view 'rotation'"):
        views_for(family)


def test_a_link_opens_the_tree_correlation_tab_by_its_stored_name():
    app = start("ensemble", table="play_tennis", model="extra", view="likeness")
    assert notices(app) == []
    assert app.button_group(key="forest:tab").value == "More"
    assert view(app, "headline")["scores"][0]["label"] == "correlation"


@pytest.mark.parametrize("name", ["adaboost", "gradient", "xgb"])
def test_both_ends_of_every_slider(name):
    app = with_small_model(name, "play_tennis")
    for key in [widget.key for widget in app.select_slider]:
        usual = app.select_slider(key=key).value
        options = app.select_slider(key=key).options
        for value in (options[0], options[-1], usual):
            assert notices(app.select_slider(key=key).set_value(value).run()) == [], (key, value)


def test_more_trees_grow_only_the_new_ones_and_another_tab_grows_none(monkeypatch):
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    app = start("ensemble", table="penguins")
    grown = []
    grow = PresortedGrower.grow
    monkeypatch.setattr(PresortedGrower, "grow", lambda *given: grown.append(1) or grow(*given))
    app.select_slider(key="setting:forest:n_estimators").set_value("75").run()
    continued = view(app, "headline")
    app.select_slider(key="setting:forest:n_estimators").set_value("20").run()
    app.button_group(key="forest:tab").set_value("Vote").run()
    assert len(grown) == 25

    monkeypatch.setattr(work, "cached", lambda _: None)
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    app.select_slider(key="setting:forest:n_estimators").set_value("75").run()
    assert (len(grown), view(app, "headline")) == (100, continued)


def test_bagging_sees_every_column_and_a_size_is_offered_only_for_a_bootstrap(monkeypatch):
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    app = with_model("bagging")
    app.select_slider(key="setting:forest:max_samples").set_value("50%").run()
    app.selectbox(key="setting:forest:bootstrap").set_value("A disjoint part").run()
    assert notices(app) == []
    assert "setting:forest:max_samples" not in [widget.key for widget in app.select_slider]
    assert f"leaves out {1 - 6 / 258:.1%}" in view(app, "stage")["captions"][1][1]
    *_, last = (
        r.model
        for r in map(work._shared.get, work._shared)
        if isinstance(getattr(r, "model", 0), Forest)
    )
    assert last.columns_per_split == last.n_features_in_


@pytest.mark.parametrize(
    ("name", "key", "value", "words"),
    [
        ("xgb", "booster", "Linear", "A linear model is fitted"),
        ("xgb", "tree_method", "Exact", "A tree of"),
        ("lgbm", "data_sample_strategy", "GOSS", "A tree of"),
    ],
)
def test_other_ways_of_boosting_open_in_every_tab(name, key, value, words):
    app = with_model(name, "titanic")
    app.selectbox(key=f"setting:boosting:{key}").set_value(value).run()
    app.select_slider(key="setting:boosting:early_stopping_rounds").set_value("2").run()
    assert words in view(app, "stage")["captions"][1][1]
    for tab in every_view(app):
        assert notices(app) == [], tab


def test_a_monotone_constraint_reaches_the_model():
    app = with_model("xgb", "curve")
    free = view(app, "headline")["scores"][0]["values"][-1]
    app.multiselect(key="fall").set_value(["x"]).run()
    assert float(view(app, "headline")["scores"][0]["values"][-1]) > 2 * float(free)


def test_a_stack_with_no_member_says_so_and_recovers():
    app = with_small_model("stacking")
    members = "setting:stacking:estimators"
    assert "at least one member" in notices(app.button_group(key=members).set_value([]).run())[0]
    assert notices(app.button_group(key=members).set_value(["MARS", "Tree"]).run()) == []
    assert [lead for lead, _ in view(app, "stage")["captions"][1:]] == ["Tree.", "MARS."]


def test_mars_grows_and_prunes_and_other_pages_carry_on():
    app = start().selectbox(key="family:tree").set_value("mars").run()
    grown = view(app, "stage")["marks"]
    pruned = view(go(app, "prune"), "stage")["marks"]
    assert (grown[0], grown[-1]) == (pruned[-1], pruned[0]) == ("1 term", grown[-1])
    assert len(grown) > 3
    assert notices(go(app, "ensemble")) == []
