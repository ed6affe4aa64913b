"""What the Help button is sent, and to whom the tour is offered."""

import pytest

from explorer.state.autosave import BrowserStorage
from explorer.ui.help import PAGE_HELP
from tests.explorer.driving import (
    notices,
    press,
    reload,
    rows,
    start,
    storage_of,
    text_of,
    upload,
    view,
)


def newcomer(page="grow", **parameters):
    return start(page, BrowserStorage("0" * 64, wants_tour=True), **parameters)


def spellings(app):
    return {one for entry in view(app, "help")["glossary"] for one in entry["spellings"]}


def has_tour(app):
    return any(button.key == "tour-next" for button in app.button)


def test_every_page_has_help_and_a_tables_own_words_are_not_defined():
    app = start()
    assert set(PAGE_HELP) == set(app.session_state["pages"])
    before = spellings(app)
    upload(app, rows("depth,access,y", lambda n: f"{n},{('lift', 'stairs')[n % 2]},{n % 3}"))
    assert before - spellings(app) == {"depth", "lift"}


def test_the_tour_gives_the_real_numbers_of_rows_and_stays_closed():
    app = press(press(press(newcomer(), "Take the tour"), "Next"), "Next")
    root = view(app, "stage")["panes"][0]["scene"]["nodes"][0]
    assert root["rows"] == 981
    assert "The top card has 981 of the 1,309 rows, because 328 rows are held" in text_of(app)
    assert "3 of 3" in text_of(reload(app))
    assert not has_tour(press(app, "Done"))
    assert not has_tour(reload(app, wants_tour=True))
    assert notices(app) == []


@pytest.mark.parametrize("visitor", ["has seen it", "follows a link", "has earlier work"])
def test_the_tour_is_offered_only_to_a_newcomer(visitor):
    if visitor == "follows a link":
        app = newcomer(table="penguins")
    else:
        latest = storage_of(newcomer()).current if visitor == "has earlier work" else None
        app = start("grow", BrowserStorage("0" * 64, latest=latest, wants_tour=bool(latest)))
    assert not has_tour(app)
