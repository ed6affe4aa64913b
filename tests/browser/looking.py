"""Actions and checks that several browser tests share."""

from itertools import combinations

from playwright.sync_api import expect

from benchmarks.driving import choose

BOXES = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"
TEXT_SIZES = """texts => texts.filter(text => text.getClientRects().length)
    .map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"""


def press(page, name):
    page.get_by_role("button", name=name).click()


def click_node(page, node):
    page.locator(f'[data-node="{node}"] .card').click(force=True)


def settle(page):
    """Wait until a run has drawn the whole page, and no other is under way."""
    page.get_by_role("button", name="Share", exact=True).wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def open_page(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def scrub(page, *keys):
    """Press these keys on the playback's slider."""
    page.get_by_role("slider", name="Step").focus()
    for key in keys:
        page.keyboard.press(key)


def look_through(page, tab, view=None):
    """Switch to the tab of this title in the toolbar, and then to one of its views."""
    toolbar = page.locator(".st-key-toolbar")
    button = toolbar.locator(".st-key-tabs").get_by_role("radio", name=tab, exact=True)
    if not button.is_checked():
        button.click()
    if view:
        switch = toolbar.locator(f'[class*="-view-{tab}"]')
        switch.wait_for()
        if switch.get_by_role("combobox").count():
            choose(page, tab, view)
        else:
            switch.get_by_text(view, exact=True).click()


def open_column(page, name):
    """Click a column's name in the Data page's list."""
    page.locator(".columns").get_by_role("button", name=name, exact=True).click()
    expect(page.locator(".st-key-side-form")).to_contain_text(name)


def assert_tidy(page):
    """Check that nothing overlaps or is out of view, and that no text is under 11 px."""
    boxes = page.locator(".card, .label rect").evaluate_all(BOXES)
    (frame,) = page.locator(".surface").evaluate_all(BOXES)
    for a, b in combinations([box for box in boxes if box["width"]], 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) <= 0
    for box in page.locator(".card").evaluate_all(BOXES):
        assert frame["left"] <= box["left"] < box["right"] <= frame["right"]
        assert frame["top"] <= box["top"] < box["bottom"] <= frame["bottom"]
    assert min(page.locator(".drawing text").evaluate_all(TEXT_SIZES), default=11) > 10.99
