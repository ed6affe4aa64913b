"""A search and a cheapest threshold always belong to the model and the costs on screen."""

import pytest

from explorer.features.compare import search_panel
from tests.explorer.driving import (
    link_of,
    look,
    notices,
    press,
    rows,
    start,
    upload,
    view,
    workspace,
)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(search_panel, "_MOST_TRIES", 4)


def buttons(app):
    return {button.label: button for button in app.button}


def test_a_search_is_not_shown_for_other_settings_or_for_a_pin():
    app = press(press(start("compare", view="search", max_depth="1", folds="3"), "Pin"), "Search")
    assert "Use the best" in buttons(app)
    app.select_slider(key="setting:tree:max_depth").set_value("4").run()
    assert buttons(app).keys() & {"Use the best", "In use", "Search on"} == set()
    app.select_slider(key="setting:tree:max_depth").set_value("1").run()
    assert "In use" in buttons(press(app, "Use the best"))
    app.selectbox(key="family:latest").set_value("pin 1").run()
    assert "In use" not in buttons(app)


def test_the_best_settings_of_a_pin_keep_its_constraints_and_columns():
    app = start("compare", view="search", model="xgb", n_estimators="1", max_depth="1", folds="3")
    table = workspace(app).tables["titanic"]
    table.falling, table.used = ["age"], {"passenger_class": False}
    press(app.run(), "Pin")
    table.falling, table.used = [], {}
    app.selectbox(key="family:latest").set_value("pin 1").run()
    assert link_of(app)["data"]
    press(press(app, "Search"), "Use the best")
    first, second = table.targets["outcome"].pins
    assert workspace(app).model == "pin 2" and first.settings != second.settings
    assert second.directions == {"age": -1} and "passenger_class" not in second.inputs
    shared = look(start("compare", **link_of(app)), "apply", "Errors")
    assert view(shared, "headline") == view(look(app, "apply", "Errors"), "headline")


def test_settings_that_score_worse_than_the_pruned_tree_are_not_offered(monkeypatch):
    monkeypatch.setattr(search_panel, "_MOST_TRIES", 1)
    app = press(start("prune", max_depth="1", folds="3"), "Use the tree")
    look(app, "compare", "Search")
    assert "scores better than any of these settings" in notices(press(app, "Search"))[0]
    assert buttons(app)["Use the best"].disabled


def test_a_costly_miss_gets_a_threshold_below_one_per_cent():
    # One row in 150 of the safe group is a case. At 500 for a miss, it pays to flag them all.
    table = rows(
        "risky,y", lambda n: f"{n < 100},{'yes' if n < 50 or n % 150 == 0 else 'no'}", 3000
    )
    app = look(upload(start(), table), "apply", "Errors")
    app.text_input(key="miss").set_value("500").run()
    assert press(app, "Use the cheapest").select_slider(key="threshold").value == 0.002
    assert view(app, "headline")["title"] == "The model finds 100% of the “yes” rows"
    for typed, reason in (("", "It cannot be empty."), ("-3", "It must be from 0"), ("x", "not a")):
        app.text_input(key="miss").set_value(typed).run()
        shown = " ".join(element.proto.body for element in app.sidebar.get("html"))
        assert reason in shown and "500 is still used" in shown
        assert link_of(app)["miss"] == "500.0"
