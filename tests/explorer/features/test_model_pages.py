"""What Grow, Prune, Ensemble and XGBoost vs LightGBM all do, on any table and setting."""

from copy import deepcopy
from types import SimpleNamespace

import pytest

from engine import progress
from engine.models.registry import FAMILIES
from explorer.runtime import work
from explorer.state.session import Session, key_of
from explorer.state.sources import SAMPLES, TOY_TITLES
from tests.explorer.driving import kept, notices, rows, start, upload, view

PAGES = ["grow", "prune", "ensemble", "race"]
# The tests that sweep a page start from these link parameters, which make each fit small.
SMALL_FITS = {"prune": {"folds": "2"}, "ensemble": {"n_estimators": "3"}}


@pytest.mark.parametrize("page", PAGES)
def test_every_table_on_every_page(page):
    app = start(page, **SMALL_FITS.get(page, {}))
    for table in [*SAMPLES, *TOY_TITLES]:
        app.selectbox(key="table").set_value(table).run()
        assert notices(app) == [], table
        assert len(view(app, "stage")["captions"]) > 2, table


@pytest.mark.parametrize("page", PAGES)
def test_both_ends_of_every_setting(page):
    app = start(page, **SMALL_FITS.get(page, {}))
    initial = deepcopy(kept(app, "Session"))
    for key in [w.key for w in [*app.select_slider, *app.selectbox]]:
        if key.startswith(("setting:", "family:", "target", "axis:")):
            app.session_state[key_of(Session)], app.query_params = deepcopy(initial), {}
            app.run()
            for end in (0, -1):
                widget = next(w for w in [*app.select_slider, *app.selectbox] if w.key == key)
                if widget.type == "selectbox":
                    shown = widget.options[end]
                    names = {family.title: name for name, family in FAMILIES.items()}
                    widget.set_value(names.get(shown, shown.lstrip("→↑ "))).run()
                else:
                    widget.set_value(widget.options[end]).run()
                assert notices(app) == [], (key, end)
                assert view(app, "headline")["title"]


def test_an_upload_is_drawn_at_once_with_its_last_column_as_the_target():
    app = upload(
        start(), rows("size,kind", lambda n: f"{n % 10},{'big' if n % 10 > 4 else 'small'}")
    )
    assert view(app, "headline")["title"] == "The first split is on size"
    app.sidebar.selectbox[1].set_value("size").run()
    assert view(app, "headline")["title"] == "The first split is on kind"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("\0\1\2\3" * 50, "could not be read"),
        (rows("a,b", lambda n: f"{n % 7},yes"), "Pick another target"),
        (rows("a,b", lambda n: f"{n % 3},{n % 2}", 4), "Add rows"),
    ],
)
def test_a_bad_upload_says_what_to_do_and_the_table_stays(text, advice):
    app = start()
    app.selectbox(key="table").set_value("penguins").run()
    before = view(app, "stage")
    (message,) = notices(upload(app, text))
    assert advice in message
    assert "Palmer penguins" in message
    assert view(app, "stage") == before
    assert notices(app.selectbox(key="table").set_value("credit").run()) == []


def test_an_impossible_setting_says_what_to_lower():
    app = start()
    app.select_slider(key="setting:tree:min_samples_leaf").set_value("500").run()
    assert view(app, "headline")["sentence"].endswith("Lower Leaf size.")


def test_the_race_says_when_it_is_a_tie():
    app = start("race")
    app.select_slider(key="setting:race:max_leaves").set_value("2").run()
    assert view(app, "headline")["title"] == "Both trees come out the same here"


def test_an_upload_is_never_kept_where_other_visitors_look(monkeypatch):
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    app = start()
    shared = set(work._shared)
    upload(app, rows("secret,b", lambda n: f"{n % 7},{n % 7 > 3}"))
    assert "secret" in view(app, "headline")["title"]
    assert set(work._shared) == shared


def test_long_work_waits_for_a_button(monkeypatch):
    monkeypatch.setattr(work, "_shared", work.ResultCache(100))
    monkeypatch.setattr(work, "_ESTIMATE_AFTER_SECONDS", 0)
    monkeypatch.setattr(work, "ASK_BEYOND_SECONDS", 0)
    app = start()
    assert "Growing the tree takes about" in notices(app)[0]
    assert [part.key for part in app.get("bidi_component")] == [
        "browser-storage",
        "help-button",
        "share-button",
    ]
    app.button[0].click().run()
    assert notices(app) == []
    assert view(app, "stage")


def test_a_slow_start_does_not_inflate_the_estimate(hosted, monkeypatch):
    hosted()  # a host estimates by the thread's clock
    clock = iter([0, 5, 7, 9])
    monkeypatch.setattr(
        work, "time", SimpleNamespace(monotonic=lambda: 0, thread_time=clock.__next__)
    )
    monkeypatch.setattr(work, "PROGRESS_AFTER_SECONDS", 99)
    monkeypatch.setattr(work, "ASK_BEYOND_SECONDS", 15.1)  # 5 s to start, and 10 s at this pace
    monkeypatch.setattr(work, "status", pytest.fail)
    monkeypatch.setattr(work, "st", SimpleNamespace(session_state={}))

    def job():
        return [progress.report(share) for share in (0.0, 0.2, 0.4)]

    assert len(work.compute(work.Key(("slow start",), private=True), job)) == 3
