"""Tests the Compare and Apply pages, run without a browser."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine.export.saving.model_file import model_bytes
from engine.export.sql.checking import SQLCheck
from explorer.features.apply import exports
from explorer.features.compare import models_panel, search_panel, tuning_panel
from explorer.runtime import work
from tests.explorer.driving import (
    every_view,
    go,
    look,
    notices,
    press,
    rows,
    start,
    text_of,
    upload,
    use_column,
    view,
)
from tests.explorer.shop import SHOP, worked_on
from tests.helpers import ROOT

SAVED = ROOT / "tests" / "export" / "saved"


def title(app):
    return view(app, "headline")["title"]


def model_of(app, downloads):
    look(app, "apply", "Export")
    return engine.load(io.BytesIO(downloads["model.json"]()))


@pytest.mark.parametrize(
    ("table", "family"), [("play_tennis", "c45"), ("penguins", "forest"), ("fuel_economy", "mars")]
)
def test_every_view_has_a_finding_of_its_own(table, family, monkeypatch):
    monkeypatch.setattr(tuning_panel, "_MOST_ON_A_CURVE", 2)
    monkeypatch.setattr(tuning_panel, "_SHARES", (0.5, 1.0))
    app = start("compare", table=table)
    titles = []
    app.selectbox(key="family:latest").set_value(family).run()
    app.select_slider(key="compare:folds").set_value(3).run()
    for page in ("compare", "apply"):
        for tab in every_view(go(app, page)):
            assert notices(app) == [], tab
            titles.append(title(app))
    assert len(set(titles)) == len(titles) >= 13


def test_the_ticked_models_are_scored_unasked_and_the_simplest_good_one_can_be_taken():
    app = upload(start("compare"), rows("x,y", lambda n: f"{n % 10},{n % 10 > 4}", 60))
    usual = {"Baseline", "Linear", "CART", "Random forest", "LightGBM style"}
    assert {row["name"] for row in view(app, "intervals")["rows"]} == usual
    app.button_group(key="compared").set_value(["cart", "id3", "mars"]).run()
    app.selectbox(key="family:latest").set_value("xgb").run()
    lines = {row["name"]: row for row in view(app, "intervals")["rows"]}
    assert set(lines) == {"Baseline", "Linear", "CART", "ID3", "MARS", "XGBoost style"}
    assert lines["Baseline"]["cells"][::2] == ["0.500 ± 0.000", "1"]
    assert lines["CART"]["cells"][::2] == ["1.000 ± 0.000", "2"]
    assert (lines["Baseline"]["tag"], lines["XGBoost style"]["tag"]) == ("worse", "about as good")
    assert press(app, "Continue with").selectbox(key="family:latest").value != "xgb"


def test_a_slow_comparison_waits_for_its_button(monkeypatch):
    monkeypatch.setattr(models_panel, "_MAX_CELLS_UNASKED", 10)
    app = upload(start("grow"), rows("x,y", lambda n: f"{n % 10},{n % 10 > 4}", 60))
    cells = [row["cells"][0] for row in view(go(app, "compare"), "intervals")["rows"]]
    assert not any("±" in cell for cell in cells)
    cells = [row["cells"][0] for row in view(press(app, "Compare 5 models"), "intervals")["rows"]]
    assert ["±" in cell for cell in cells] == [True] * 5


def test_a_pin_keeps_its_settings_and_its_columns():
    app = press(start("compare"), "Pin")
    app.select_slider(key="setting:tree:max_depth").set_value("1").run()
    sentence = view(look(app, "compare", "Changes"), "headline")["sentence"]
    assert sentence == "1 split is the same, 0 moved, 0 added and 6 gone."
    use_column(go(app, "data"), "sex", False)
    pinned, now = (pane["scene"]["nodes"] for pane in view(go(app, "compare"), "stage")["panes"])
    assert (pinned[1]["edge"][0], now[1]["edge"][0]) == ("sex:", "passenger_class:")


def test_a_sweep_of_two_settings_names_the_best_pair(monkeypatch):
    monkeypatch.setattr(tuning_panel, "_MOST_ON_A_SIDE", 2)
    settings = {"sweep": "max_depth", "sweep2": "min_samples_leaf", "folds": "3"}
    app = start("compare", table="penguins", view="sweep", **settings)
    assert notices(app) == []
    # One split cannot tell three species apart.
    assert re.fullmatch(r"Best with Depth at (?!1 ).+ and Leaf size at \d+", title(app))


def test_a_search_ends_and_its_result_moves_the_sliders():
    app = look(start("compare"), "compare", "Search")
    app.select_slider(key="setting:tree:max_depth").set_value("1").run()
    app.select_slider(key="compare:folds").set_value(3).run()
    app.multiselect(key="search:names").set_value(["max_depth"]).run()
    app.select_slider(key="search:seconds").set_value(120).run()
    assert title(press(app, "Search")) == "The best of 21 tries"
    depth = press(app, "Use the best").select_slider(key="setting:tree:max_depth").value
    assert depth != "1"
    assert f"Depth 1 {depth}" in " ".join(text_of(app).split())


def test_a_search_stops_at_its_budget(monkeypatch):
    monkeypatch.setattr(search_panel, "_SECONDS", (1e-6, 10))
    app = look(start("compare"), "compare", "Search")
    app.select_slider(key="search:seconds").set_value(1e-6).run()
    assert title(press(app, "Search")) == "The best of 1 try"


def test_costs_choose_a_threshold_that_goes_with_the_saved_model(downloads):
    app = start("apply", view="errors")
    app.text_input(key="miss").set_value("5").run()
    threshold = press(app, "Use the cheapest").select_slider(key="threshold").value
    assert 0.05 < threshold < 0.3
    assert model_of(app, downloads).threshold_ == (1, threshold)


def test_editing_a_row_moves_its_path_and_its_contributions():
    app = look(start("apply"), "apply", "One row")
    app.number_input(key="row").set_value(1).run()
    before = view(app, "stage")["panes"][0]["pathsTo"]
    assert title(app) == "Row 1 is predicted “survived”"
    next(box for box in app.selectbox if box.label == "sex").set_value(1).run()
    assert title(app) == "Row 1 is predicted “died”"
    assert view(app, "stage")["panes"][0]["pathsTo"] != before
    sex = next(line for line in view(app, "steps")["lines"] if line["name"] == "sex")
    assert (sex["value"], sex["text"][0], sex["was"][0]) == ("male", "−", "+")
    assert title(app.toggle(key="typed").set_value(True).run()).startswith("This row is predicted")


def test_a_new_file_is_scored_privately_by_the_current_or_a_saved_model(downloads, monkeypatch):
    app = start("apply")
    look(app, "apply", "Export")
    content = downloads["model.json"]()
    look(app, "apply", "Score")
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    new = pd.read_csv(ROOT / "sample_data" / "titanic.csv")[:30]

    def send(name, text, slot="new rows"):
        return (
            next(box for box in app.file_uploader if box.key.startswith(slot))
            .upload(name, text)
            .run()
        )

    (message,) = notices(send("bad.csv", new.drop(columns="age").to_csv().encode()))
    assert "“bad.csv” could not be scored. The table has no column “age”" in message
    press(app, "Score another file")
    assert title(send("new.csv", new.to_csv(index=False).encode())) == "30 new rows are scored"
    assert not any("scored" in key.parts for key in work._shared)
    scored = downloads["new_scored.csv"]()
    app.selectbox(key="table").set_value("penguins").run()
    downloads.clear()
    assert notices(send("model.json", content, "upload")) == []
    assert downloads["new_scored.csv"]() == scored


def test_a_script_and_a_project_make_the_same_model(downloads, tmp_path, monkeypatch):
    app = worked_on(start())
    look(app, "apply", "Export")
    wanted = downloads["model.json"]()
    project = downloads["project.json"]()
    assert b"2024;" not in project and json.loads(project)["project"]["content"] is None
    app.session_state["export:tabs"] = "Show the code"
    app.run()
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text(SHOP)
    exec(downloads["reproduce.py"](), names := {})
    fitted = json.loads(wanted)["model"] | {"segments": None, "provenance": None}
    assert json.loads(model_bytes(names["model"]))["model"] == fitted
    app.toggle(key="export:rows").set_value(True).run()
    whole = downloads["project.json"]()

    fresh = upload(start(), project.decode(), "project.json")
    assert "made on “shop.csv”" in notices(fresh)[0]
    assert notices(upload(fresh, SHOP, "renamed.csv")) == []
    for opened in (fresh, upload(start(), whole.decode(), "project.json")):
        look(opened, "apply", "Export")
        assert downloads["model.json"]() == wanted
        assert opened.selectbox(key="family:latest").options[-1].startswith("Pin 1: CART")
    assert downloads["project.json"]() == project


@pytest.mark.parametrize("path", sorted(SAVED.glob("project-*.json")), ids=lambda path: path.stem)
def test_projects_of_every_format_version_still_open(path, downloads):
    app = upload(start(), path.read_text("utf-8"), "project.json")
    model = model_of(app, downloads)
    X = engine.read_table(io.StringIO(SHOP), like=model).frame
    recorded = json.loads((SAVED / "outputs.json").read_text("utf-8"))["project-1"]
    np.testing.assert_allclose(model.predict_proba(X[:40]), recorded)
    assert model.threshold_.chance == 0.3
    assert title(look(app, "compare", "Changes")) == "No row changes its prediction"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":9', "Upgrade"),
        ('"seed":7', '"seed":-7', "seed"),
        ('"children":2', '"children":9', "not one that can be made"),
        ('"family":"cart"', '"family":"oak"', "no model 'oak'"),
        ('"max_depth":3', '"max_depth":300', "max_depth is not on offer"),
        (
            '"missing":["-1"]',
            '"decimal":5',
            "got `int` - at `$.project.reading.columns[...].decimal`",
        ),
        ('"folds":', '"folds"', "damaged"),
    ],
)
def test_a_damaged_project_changes_nothing(old, new, message):
    text = (SAVED / "project-1.json").read_text("utf-8")
    assert old in text
    app = upload(start(), text.replace(old, new), "project.json")
    assert message in notices(app)[0]
    assert title(app) == "The first split is on sex"


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_a_long_check_of_the_sql_waits_under_a_headline(monkeypatch, downloads, is_foreseen):
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    app = look(start("apply", table="titanic"), "apply", "Segments")
    checks = []

    def check_sql(*_, **__):
        checks.append(is_foreseen)
        if not is_foreseen and len(checks) == 1:
            raise work.ApprovalNeeded("It takes long.", work.Key((), private=True))
        return SQLCheck(1309, 1309)

    monkeypatch.setattr(exports, "check_sql", check_sql)
    if is_foreseen:
        monkeypatch.setattr(exports, "_MOST_LEAVES_BY_ROWS_UNASKED", 0)
    look(app, "apply", "Export")
    assert title(app) == "The model can be written as a SQL query"
    assert len(checks) == (0 if is_foreseen else 1)
    assert "model.json" in downloads and "model.sql" not in downloads
    press(app, "Write and check the SQL")
    assert title(app) == "The SQL agrees on 1,309 of 1,309 rows"
    assert "model.sql" in downloads


def test_a_file_to_score_that_cannot_be_decoded_gets_advice_that_works():
    app = look(start("apply", table="titanic"), "apply", "Score")
    text = pd.read_csv(ROOT / "sample_data" / "titanic.csv")[:30].assign(note="あ、").to_csv()

    def score(encoding):
        box = next(box for box in app.file_uploader if box.key.startswith("new rows"))
        return box.upload("new.csv", text.encode(encoding)).run()

    assert "save it as CSV in UTF-8." in notices(score("cp932"))[0]
    press(app, "Score another file")
    assert title(score("utf_8")) == "30 new rows are scored"
