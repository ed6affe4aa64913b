"""Definitions in place, the Help panel and the tour."""

import pytest
from playwright.sync_api import expect

import engine
from benchmarks.driving import redrawing, wait_for_tree
from engine.render.glossary import TERMS
from tests.browser.looking import open_page, press, settle
from tests.helpers import sample


def definition(page):
    return page.locator(".definition")


def test_a_term_is_defined_on_hover_and_on_focus_but_a_users_column_is_not(visit, upload):
    page = visit()
    term = page.get_by_test_id("stSidebar").locator("dfn", has_text="held out")
    term.hover()
    expect(definition(page)).to_have_text(f"Held-out rows: {TERMS['Held-out rows'].definition}")
    expect(definition(page)).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(definition(page)).to_be_hidden()
    page.locator(".score.primary dfn").focus()
    expect(definition(page)).to_contain_text("328 rows")
    expect(definition(page)).to_be_in_viewport(ratio=1)

    # Any text that appears is marked, whoever wrote it: once for each term, and never in quotes.
    text = "“AUC” has lift, Lift, uplift, log loss and depth."
    add = "added => document.body.insertAdjacentHTML('afterbegin', added)"
    page.evaluate(add, f'<div class="te" id="added"><p>{text}</p></div>')
    expect(page.locator("#added dfn")).to_have_text(["lift", "log loss", "depth"])
    with redrawing(page):
        upload("depth,y\n" + "1,a\n2,b\n" * 20)
    expect(page.locator("#added dfn")).to_have_text(["lift", "log loss"])
    expect(page.locator("#added")).to_have_text(text)
    expect(page.locator(".caption")).to_contain_text("depth")
    expect(page.locator("dfn", has_text="depth")).to_have_count(0)


def test_a_tap_defines_a_term_in_a_report_on_a_phone(browser):
    phone = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True)
    phone.set_content(engine.to_html(engine.CARTClassifier(max_depth=2).fit(*sample("titanic"))))
    phone.locator("th dfn", has_text="Lift").tap()
    expect(definition(phone)).to_contain_text(TERMS["Lift"].definition)
    expect(definition(phone)).to_be_in_viewport(ratio=1)
    phone.touchscreen.tap(4, 4)
    expect(definition(phone)).to_be_hidden()
    phone.close()


@pytest.fixture
def newcomer(context, visit):
    context.pages[0].evaluate("localStorage.clear()")
    return visit()


def test_the_tour_leaves_the_tree_in_view_stays_closed_and_restarts_from_help(newcomer, address):
    page, bar = newcomer, newcomer.locator(".st-key-tour")
    for number, button in enumerate(("Take the tour", "Next", "Next"), 1):
        press(page, button)
        expect(bar).to_contain_text(f"{number} of 3")
        expect(page.locator(".stage")).to_be_in_viewport(ratio=1)
        box = bar.bounding_box()
        assert box["y"] + box["height"] <= page.locator(".headline").bounding_box()["y"]
    expect(page.locator(".scores")).to_have_css("outline-style", "solid")
    press(page, "Done")
    expect(bar).to_have_count(0)
    settle(page)
    page.evaluate("sessionStorage.clear()")  # as in a new tab
    page.goto(address)
    wait_for_tree(page)
    settle(page)
    expect(bar).to_have_count(0)

    open_page(page, "Data")
    expect(page.locator(".stage")).to_have_count(0)
    settle(page)
    page.get_by_role("button", name="Help", exact=True).click()
    panel = page.get_by_role("dialog", name="Help")
    expect(panel).to_contain_text("What Data shows")
    panel.get_by_role("searchbox").fill("OOB")
    expect(panel.locator(".help-terms b")).to_have_text(["Out of bag"])
    panel.get_by_role("searchbox").fill("(((")
    expect(panel).to_contain_text("No term matches")
    press(page, "Take the tour")
    expect(bar).to_contain_text("1 of 3")
    expect(page.locator(".stage")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
