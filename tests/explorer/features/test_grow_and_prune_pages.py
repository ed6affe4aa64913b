"""The algorithms, the inspector, editing and pruning, as a visitor meets them."""

import pytest

from tests.explorer.driving import (
    go,
    kept,
    mounted,
    notices,
    rows,
    send,
    start,
    text_of,
    upload,
    view,
)

METHODS = ["Cross-validation", "Reduced error", "Pessimistic", "Stop early or prune"]


def cards(app):
    return view(app, "stage")["panes"][0]["scene"]["nodes"]


def scores(app):
    """Return the headline's scores by label, at the step where the page opens."""
    sent = mounted(app)[0]
    step = sent["playback"]["start"]
    return {
        s["label"]: s["values"][min(step, len(s["values"]) - 1)] for s in sent["view"]["scores"]
    }


def inspect(app, node, tab, page="grow"):
    """Select a node as the canvas would, and open a tab."""
    sent = mounted(app)[0]
    selection = {"playback": sent["playback"]["id"], "node": node}
    kept(app, "CanvasMessages").by_name["selected"] = selection
    app.session_state[f"{page}:tabs"] = tab
    return app.run()


def press(app, label, tab="Edit"):
    button = next(button for button in app.button if label in button.label)
    assert not button.disabled
    app.session_state["grow:tabs"] = tab
    button.click().run()
    assert notices(app) == []
    return app


def choose(app, **values):
    for key, value in values.items():
        app.selectbox(key={"family": "family:tree"}.get(key, key)).set_value(value).run()
    return app


@pytest.mark.parametrize(
    ("table", "family", "words"),
    [
        ("credit", "cart", "Gini before"),
        ("titanic", "id3", "Entropy before"),
        ("credit", "c45", "Gain ratio"),
        ("credit", "chaid", "χ² ="),
        ("fuel_economy", "chaid", "F ="),
        ("fuel_economy", "cart", "Squared error"),
    ],
)
def test_every_algorithm_explains_its_nodes_and_prunes_by_every_method(table, family, words):
    app = go(start("prune", table=table, model=family, folds="2"), "grow")
    assert words in text_of(inspect(app, 0, "Why this split?"))
    assert "of 100 resamples" in text_of(press(app, "Resample", "Why this split?"))
    last = len(cards(app)) - 1
    assert "Why it is a leaf" in text_of(inspect(app, last, "Why this split?"))
    for tab in ("Rows", "Edit"):
        assert notices(inspect(app, last, tab)) == []
    assert go(app, "prune").select_slider(key="folds").value == 2
    for method in app.selectbox(key="way").options:
        app.selectbox(key="way").set_value(method).run()
        assert notices(app) == [], method
        assert len(view(app, "stage")["captions"]) > 2


def test_only_algorithms_that_fit_the_target_are_offered_and_id3_says_what_it_changes():
    app = choose(start(), family="id3")
    said = " ".join(element.proto.body for element in app.sidebar.get("html"))
    assert "numbers are put in up to 3 bins and missing values are one more level" in said
    assert choose(app, table="diamonds").selectbox(key="family:tree").options == [
        "CART",
        "CHAID",
        "Optimal tree",
        "MARS",
    ]


@pytest.mark.parametrize("method", METHODS[:3])
def test_the_pruned_tree_is_the_current_one_on_every_page(method):
    app = start("prune")
    app.selectbox(key="way").set_value(method).run()
    opened_on = scores(app)
    pruned = scores(press(app, f"Use the tree of {opened_on['leaves']} leaves"))
    assert pruned == opened_on
    grown = scores(go(app, "grow"))
    assert grown.pop("automatic") == scores(start())["held-out accuracy"]
    assert grown == pruned
    assert scores(go(app, "ensemble"))["your tree"] == pruned["held-out accuracy"]
    assert scores(press(go(app, "grow"), "Back to automatic")) == scores(start())


def test_any_other_size_can_be_used():
    app = start("prune")
    step = mounted(app)[0]["playback"]["start"] - 1
    leaves = view(app, "headline")["scores"][-1]["values"][step]
    assert leaves != scores(app)["leaves"]
    assert scores(send(app, "prune-stage", "taken", step=step))["leaves"] == leaves
    assert scores(go(app, "grow"))["leaves"] == leaves


def test_building_a_tree_by_hand_with_undo_and_redo():
    app = press(inspect(start(), 0, "Edit"), "bare root")
    assert len(cards(app)) == 1
    assert cards(press(app, "Best split"))[1]["edge"][0] == "sex:"
    inspect(app, 1, "Edit")
    for kind, label, value in (("selectbox", "Column", "age"), ("text_input", "Up to", "15")):
        app.session_state["grow:tabs"] = "Edit"
        next(w for w in app.get(kind) if w.label.startswith(label)).set_value(value).run()
    typed = cards(press(app, "Split here"))
    assert [card["edge"][1] for card in typed[3:]] == ["≤ 15", "> 15"]
    assert ["mark" in card for card in typed] == [True, True, False, False, False]
    assert len(cards(press(app, "Grow from here"))) > 5
    assert cards(press(app, "Undo")) == typed
    assert len(cards(press(app, "Undo"))) == 3
    assert cards(press(app, "Redo")) == typed
    app.select_slider(key="setting:tree:max_depth").set_value("1").run()
    assert cards(app) == typed
    assert "mark" not in cards(choose(app, family="chaid"))[0]
    assert cards(choose(app, family="cart")) == typed


def test_a_threshold_that_divides_nothing_cannot_be_made():
    app = inspect(choose(start(), table="diamonds"), 0, "Edit")
    app.session_state["grow:tabs"] = "Edit"
    app.text_input[0].set_value("1e9").run()
    assert "That sends every row left" in text_of(app)
    before = cards(app)
    app.session_state["grow:tabs"] = "Edit"
    assert cards(press(app, "Split here")) == before


def test_a_best_split_of_very_many_levels_is_a_button_and_not_a_selection():
    table = rows("shop,y", lambda n: f"s{n % 300},{'ab'[n % 2]}", 2400)
    app = inspect(upload(start(), table), 0, "Edit")
    assert app.main.multiselect[0].value == []
    app.session_state["grow:tabs"] = "Edit"
    app.main.multiselect[0].set_value(["s0", "s2"]).run()
    assert cards(press(app, "Split here"))[1]["edge"][:2] == ["shop:", "s0 or s2"]
    app = press(inspect(app, 0, "Edit"), "Use its best split")
    assert cards(app)[1]["edge"][1] == "s0, s10, s100, s102, s104, s106, s108, s110 or 142 more"


def test_an_informative_missing_value_is_offered_as_the_first_split():
    table = rows("noise,x,y", lambda n: f"{n * 7 % 11},{n % 13 if n % 3 else ''},{n % 3 > 0}", 150)
    app = upload(start(), table)
    assert "Whether “x” is missing says more" in text_of(app)
    edges = [card["edge"][:2] for card in cards(press(app, "Split on that first"))[1:]]
    assert edges == [["x:", "present"], ["x:", "missing"]]
