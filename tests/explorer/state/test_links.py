"""The address follows the visitor's choices, and a link makes them again."""

import base64
import zlib
from urllib.parse import parse_qsl

import pytest

from engine.editing import step_records
from engine.editing.edits import Edit
from explorer.state import link_format, links
from explorer.ui.widgets import VIEW
from tests.explorer.driving import go, link_of, notices, rows, start, upload, view
from tests.explorer.shop import SHOP, worked_on


def drawn(app):
    return view(app, "headline"), view(app, "stage")


def test_the_address_follows_the_view_under_these_names():
    app = start("ensemble")
    app.selectbox(key="table").set_value("moons").run()
    app.selectbox(key="family:ensemble").set_value("xgb").run()
    app.select_slider(key="setting:boosting:learning_rate").set_value("0.3").run()
    app.button_group(key="boosting:tab").set_value("One row").run()
    go(app, "grow").select_slider(key="setting:tree:max_depth").set_value("no limit").run()
    wanted = {
        "table": "moons",
        "rows": "400",
        "noise": "0.2",
        "target": "group",
        "seed": "0",
        "model": "xgb",
        "learning_rate": "0.3",
        "tree.max_depth": "none",
        "view": "one-row",
        "row": "1",
    }
    assert link_of(go(app, "ensemble")) == wanted
    assert app.query_params.keys() == wanted.keys()
    assert drawn(start("ensemble", **wanted)) == drawn(app)


# Every view that a release has put in a link, by the page on which it is now.
VIEWS = {
    "prune": "cross-validation reduced-error pessimistic stop-early-or-prune",
    "race": (
        "race curves cuts gain goss bundles categories gaps importance ranking speed settings "
        "import"
    ),
    "compare": "models changes sweep learning-curve search",
    "apply": "segments rules errors curves importance dependence shap one-row score export",
    "ensemble": "gallery trees rows columns averaging vote likeness bias-and-variance",
}


@pytest.mark.parametrize("page", VIEWS)
def test_rewording_a_view_breaks_no_link(page, monkeypatch):
    accepted = {}
    monkeypatch.setattr(links, "take", lambda name, options: accepted.update({name: options}) or [])
    start(page)
    assert {links.text_of(VIEW, option) for option in accepted[VIEW]} == set(VIEWS[page].split())


@pytest.mark.parametrize("name", ["errors", "curves"])
def test_a_link_to_a_view_that_has_moved_opens_it_on_its_new_page(name):
    link = {"table": "credit", "view": name, "threshold": "0.3", "max_depth": "2"}
    moved, direct = start("compare", **link), start("apply", **link)
    assert notices(moved) == []
    assert view(moved, "headline") == view(direct, "headline")
    assert link_of(moved) == link_of(direct)


@pytest.mark.parametrize("page", ["data", "ensemble", "race", "compare", "apply"])
def test_no_page_has_more_than_five_tabs(page):
    (tabs,) = (one for one in start(page).button_group if one.key.endswith(":tab"))
    assert 3 <= len(tabs.options) <= 5


@pytest.mark.parametrize(
    ("page", "link"),
    [
        (
            "grow",
            "table=penguins&target=island&seed=3&holdout=40&balanced=true&model=chaid&bonferroni=false&alpha_split=0.01",
        ),
        (
            "prune",
            "table=fuel_economy&target=year&seed=0&task=number&model=cart&view=reduced-error&validation=40",
        ),
        (
            "ensemble",
            "table=titanic&target=outcome&seed=0&positive=died&model=stacking&estimators=tree,linear&cv=3",
        ),
        ("race", "table=titanic&target=outcome&seed=0&max_leaves=4&view=cuts&bins=4&column=age"),
        (
            "apply",
            "table=titanic&target=outcome&seed=0&model=forest&n_estimators=3&max_features=1&view=rules&threshold=0.2&tree=c45",
        ),
        ("learn", "lesson=entropy&step=2&knob=wind&present=true"),
    ],
)
def test_a_link_is_taken_whole(page, link):
    app = start(page, **dict(parse_qsl(link)))
    assert notices(app) == []
    assert link_of(app) == dict(parse_qsl(link))


def test_a_change_that_overtakes_the_address_is_kept():
    app = start()
    earlier = dict(app.query_params)
    app.select_slider(key="setting:tree:max_depth").set_value("5").run()
    app.query_params = earlier
    app.select_slider(key="setting:tree:max_depth").set_value("2").run()
    assert link_of(app)["max_depth"] == "2"
    app.query_params = earlier
    assert link_of(app.run())["max_depth"] == "2"  # as after a plain button


def test_a_link_holds_monotone_directions():
    app = start("ensemble", model="xgb", n_estimators="3")
    free = drawn(app)
    app.multiselect(key="rise").set_value(["age"]).run()
    assert drawn(start("ensemble", **link_of(app))) == drawn(app) != free


def test_a_link_made_on_an_upload_holds_no_row_and_asks_for_the_file():
    app = go(worked_on(start()), "grow")
    link = link_of(app)
    assert link.keys() - app.query_params.keys() == {"edits"}
    assert link["file"] == "shop.csv"
    assert b"2024;" not in zlib.decompress(base64.urlsafe_b64decode(link["data"] + "=="))
    other = start(**link)
    assert "made on “shop.csv”" in notices(other)[0]
    assert (
        "made on “shop.csv”"
        in notices(upload(other, rows("a,b", lambda n: f"{n % 3},{n % 2}")))[-1]
    )
    assert notices(upload(other, SHOP, "copy.csv")) == []
    assert drawn(other) == drawn(app)


BOMB = base64.urlsafe_b64encode(zlib.compress(b"[" + b" " * 10**7 + b"]")).decode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("table", "../../etc/passwd"),
        ("target", "<b>nobody"),
        ("model", "xgb"),
        ("max_depth", "-1"),
        ("max_depth", "nan"),
        ("forest.n_estimators", "1000000"),
        ("rows", "1e9"),
        ("seed", "0.5"),
        ("at", "99"),
        ("node", "-3"),
        ("colour", "red"),
        ("data", "%%%"),
        ("edits", BOMB),
        ("edits", link_format.packed(step_records.as_data([Edit((), "leaf")] * 101))),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_parameter_falls_back_with_a_notice(name, text):
    app = start(**{name: text, "min_samples_leaf": "10", "utm_source": "mail"})
    (message,) = notices(app)
    assert f"“{name}=" in message
    assert link_of(app) == {
        "table": "titanic",
        "target": "outcome",
        "seed": "0",
        "model": "cart",
        "min_samples_leaf": "10",
    }
    assert notices(app.run()) == []
