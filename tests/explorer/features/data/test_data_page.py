"""The Data page: its overview, and the choices that it passes on to the other pages."""

import numpy as np
import pandas as pd
import pytest

from explorer.state.sources import SAMPLES
from tests.explorer.driving import (
    go,
    kept,
    notices,
    open_column,
    rows,
    start,
    text_of,
    upload,
    use_column,
    view,
)


@pytest.fixture
def app():
    rng = np.random.default_rng(0)
    size = rng.choice(["S", "M", "L"], 200)
    frame = pd.DataFrame(
        {
            "id": np.arange(200),
            "level": np.where(np.arange(200) % 20, rng.integers(1, 90, 200), -200),
            "size": size,
            "day": pd.date_range("2024-01-01", periods=200),
            "shop": rng.choice(list("abcdefgh"), 200),
            "count": rng.integers(1, 4, 200),
            "bought": np.where((size == "S") ^ (rng.random(200) < 0.1), "no", "yes"),
        }
    )
    return upload(start("data"), frame.to_csv(index=False))


def on_tab(app, name):
    return app.button_group(key="data:tab").set_value(name).run()


def overview(app):
    return pd.DataFrame(view(app, "columns")["rows"]).set_index("name")


def problem(app):
    assert notices(app) == []
    return kept(app, "OnScreen").chosen.problem


def test_every_sample_column_and_tab_opens_and_no_sample_raises_a_false_alarm():
    app = start("data")
    for name in SAMPLES.keys() - {"fuel_economy"}:  # which does hold duplicates
        app.selectbox(key="table").set_value(name).run()
        assert 'class="check"' not in " ".join(e.proto.body for e in app.get("html")), name
        for column in overview(app).index[:3]:
            assert notices(open_column(app, column)) == []
            assert overview(app).query("current").index.tolist() == [column]
    for tab in ("Preview", "Prepare", "Source"):
        assert notices(on_tab(app, tab)) == []


def test_the_overview(app):
    listed = overview(app)
    assert [tick["on"] for tick in listed["tick"]] == [False, *[True] * 5, False]
    assert listed["note"].tolist() == ["an identifier", *[""] * 5, "target"]
    assert listed.loc["day", ["kind", "distinct", "values"]].tolist() == [
        "date",
        "200",
        "2024-01-01 to 2024-07-18",
    ]
    counts = problem(app).inputs["size"].value_counts()
    assert listed.loc["size", "bars"] == (counts / counts.max()).round(2).tolist()


def test_a_sentinel_becomes_a_missing_value_only_when_asked(app):
    assert overview(app).loc["level", "missing"] == ""
    app.main.button[0].click().run()
    assert overview(app).loc["level", "missing"] == "10 (5%)"
    assert "may be a code" not in text_of(app)


def test_kind_use_and_order_reach_the_tree_and_survive_page_changes(app):
    open_column(app, "count")
    app.selectbox(key="column:kind").set_value("category").run()
    use_column(app, "shop", False)
    open_column(app, "size")
    app.toggle(key="column:ordered").set_value(True).run()
    app.multiselect(key="column:levels").set_value(["S", "M"]).run()
    app.selectbox(key="positive").set_value("no").run()
    go(app, "grow")
    assert view(app, "stage")["panes"][0]["scene"]["nodes"][1]["edge"][:2] == ["size:", "S"]
    assert view(app, "headline")["sentence"].endswith("of the rest, are “no”.")
    listed = overview(go(app, "data"))
    assert listed.loc[["count", "size"], "kind"].tolist() == ["category", "ordered"]
    assert listed.loc["size", "values"] == "S < M < L"
    assert list(problem(app).inputs) == ["level", "size", "day", "count"]


def test_hold_out_weights_and_filter(app):
    app.selectbox(key="split").set_value("date").run()
    assert problem(app).held_out.tolist() == [False] * 150 + [True] * 50
    on_tab(app, "Prepare").selectbox(key="weights").set_value("count").run()
    app.multiselect(key="filtered").set_value(["day"]).run()
    app.text_input(key="filter:0:date:high").set_value("9 April 2024").run()
    assert "100 outside the filter" in text_of(app)
    assert set(problem(app).weights) == {1, 2, 3}
    for page in ("grow", "prune", "ensemble", "race"):
        assert notices(go(app, page)) == []


def test_an_unreadable_file_can_be_rescued_by_naming_its_encoding():
    app = start("data")
    content = rows("幅,種類", lambda n: f"{n % 9},{'あい'[n % 2]}、").encode("cp932")
    app.file_uploader[0].upload("japanese.csv", content).run()
    assert "choose its encoding" in notices(app)[0]
    app.selectbox(key="file:encoding").set_value("cp932").run()
    assert problem(app).classes == ("あ、", "い、")


def test_pasted_rows():
    app = on_tab(start("data"), "Source")
    app.text_area(key="pasted").set_value(rows("a\tb", lambda n: f"{n % 7},5\t{'xy'[n % 2]}"))
    app.main.button[0].click().run()
    assert problem(app).inputs["a"].tolist()[:2] == [0.5, 1.5]


def test_choices_outlive_a_confirmed_header_and_a_corrected_file():
    def file(count):
        return rows("shop,size,kind", lambda n: f"s{n % 5},{n % 9},{'ab'[n % 2]}", count)

    app = upload(start("data"), file(40))
    app.selectbox(key="column:kind").set_value("identifier").run()
    app.selectbox(key="target").set_value("size").run()
    on_tab(app, "Source").number_input(key="file:header_row").set_value(1).run()
    upload(app, file(30))
    assert (problem(app).target_name, problem(app).inputs.shape) == ("size", (30, 1))


def test_a_column_that_is_used_is_not_said_to_be_left_out(app):
    assert "“id”: left out" in text_of(app)
    assert "“id”: left out" not in text_of(use_column(app, "id", True))


def test_the_target_cannot_be_ticked_as_an_input(app):
    assert overview(app).loc["bought", "tick"]["fixed"]
    assert "bought" not in problem(use_column(app, "bought", True)).inputs


def test_weighted_shares_are_called_so(app):
    app.toggle(key="balanced").set_value(True).run()
    assert view(go(app, "grow"), "headline")["sentence"].startswith("By weight")


def test_evenly_spread_whole_numbers_have_a_flat_histogram():
    app = upload(start("data"), rows("hour,y", lambda n: f"{n % 24},{'ab'[n % 5 % 2]}", 240))
    assert overview(app).loc["hour", "bars"] == [1] * 12


def test_the_list_opens_on_an_input_and_not_on_an_identifier():
    app = upload(start("data"), rows("id,x,y", lambda n: f"A-{n},{n % 7},{'ab'[n % 5 % 2]}"))
    assert overview(app).query("current").index.tolist() == ["x"]
