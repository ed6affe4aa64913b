import re

from playwright.sync_api import expect

from benchmarks.driving import choose, drag_slider, redrawing
from tests.browser.looking import look_through, press, scrub
from tests.browser.test_users_text import holding, table_with


def test_a_forest_plays_without_the_server_and_any_tree_opens(visit):
    sent = []
    page = visit("ensemble")
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page = visit("ensemble", table="Toy: two moons")
    border = page.locator(".borders")
    expect(border).to_have_attribute("d", re.compile("M"))
    whole, before = border.get_attribute("d"), len(sent)
    scrub(page, "Home")
    expect(page.locator(".thumbnails button:visible")).to_have_count(0)
    press(page, "Play")
    expect(page.locator(".thumbnails button:visible").nth(2)).to_be_visible()
    press(page, "Pause")
    assert border.get_attribute("d") not in (whole, "")
    assert len(sent) == before > 0

    leaves = int(
        re.search(
            r"(\d+) leaves", page.locator(".thumbnails button").nth(1).get_attribute("title")
        )[1]
    )
    page.locator(".thumbnails button").nth(1).click()
    expect(page.locator('[data-node="0"]')).to_be_visible()
    expect(page.locator(".mark")).to_have_text("tree 2 of 50")
    expect(page.locator(".caption")).to_contain_text(f"{leaves} leaves")
    look_through(page, "Vote")
    expect(page.locator(".sheet")).to_contain_text("of 2 trees")


def test_any_rounds_tree_opens_and_the_gradients_move(visit):
    page = visit("ensemble")
    with redrawing(page):
        choose(page, "Model", "Gradient boosting")
    with redrawing(page):
        drag_slider(page, "Rounds", 1)
    expect(page.locator(".mark")).to_have_text("round 500 of 500")
    gradients = page.locator(".dots").first
    late = gradients.get_attribute("d")
    scrub(page, "Home")
    expect(gradients).not_to_have_attribute("d", late)
    look_through(page, "Trees")
    expect(page.locator(".message")).to_contain_text("No tree yet")
    scrub(page, "ArrowRight")  # far from the rounds that were sent first
    expect(page.locator('[data-node="1"] .label')).to_contain_text("sex")
    expect(page.locator(".mark")).to_have_text("round 1 of 500")


def test_adaboosts_points_swell_and_wrong_labels_are_ringed(visit):
    page = visit("ensemble", table="Toy: two moons")
    with redrawing(page):
        choose(page, "Model", "AdaBoost")
    with redrawing(page):
        page.get_by_text("Add wrong labels").click()
    expect(page.locator(".ringed")).to_have_count(30)
    sizes = "marks => new Set(marks.map(mark => mark.style.scale)).size"
    for keys, distinct in ((["Home"], 1), (["ArrowRight"], 2)):
        scrub(page, *keys)
        assert page.locator(".weighted path").evaluate_all(sizes) == distinct
    expect(page.locator(".sheet")).to_contain_text("α = ln(")


def test_a_newer_change_cancels_a_long_fit(visit):
    page = visit("ensemble", table="Diamond prices")
    drag_slider(page, "Trees", 1)
    expect(page.get_by_text(re.compile("Fitting the model"))).to_be_visible()
    drag_slider(page, "Trees", 0)
    expect(page.locator(".mark")).to_have_text("tree 1 of 1")


def test_users_text_stays_text_in_the_gallery_the_vote_and_the_formula(visit, upload):
    page, text = visit("ensemble"), "<b>x</b>"
    with redrawing(page):
        upload(table_with(text, [text, "龥"]))
    expect(page.locator(".thumbnails")).to_contain_text(text)
    for view, part in ((("More", "Columns drawn"), ".matrix .axes"), (("Vote",), ".sheet")):
        look_through(page, *view)
        expect(page.locator(part)).to_contain_text(holding(text))
    with redrawing(page):
        page.get_by_role("link", name="Grow").click()
    with redrawing(page):
        choose(page, "Model", "MARS")
    expect(page.locator(".equations")).to_contain_text(f"[{text} is ")


def test_the_note_that_names_a_charts_sample_is_shown_whole(page, visit):
    # On a busy machine the app expects a long wait, and asks first.
    page.add_locator_handler(page.get_by_role("button", name="Go ahead"), lambda it: it.click())
    visit("ensemble", table="Diamond prices")
    look_through(page, "More", "Bias and variance")
    notes = page.locator("p.note", has_text="typical values")
    expect(notes.first).to_be_visible(timeout=60_000)
    assert notes.evaluate_all("notes => notes.every(it => it.scrollWidth <= it.clientWidth)")
