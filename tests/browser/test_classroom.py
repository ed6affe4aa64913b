import re

import pytest
from playwright.sync_api import expect

from benchmarks.driving import drag_slider, new_page, redrawing, wait_for_tree
from explorer.features.learn.lessons import LESSONS
from tests.browser.looking import TEXT_SIZES, press, scrub, settle


@pytest.fixture
def stranger(browser):
    """With no cookie or storage in common with `page`."""
    opened = new_page(browser)
    yield opened
    opened.context.close()


def test_two_uploads_of_the_same_name_stay_apart(visit, stranger, address):
    pages = {"apples": visit(), "pears": stranger}
    stranger.goto(address)
    wait_for_tree(stranger)
    for name, page in pages.items():
        file = {
            "name": "mine.csv",
            "mimeType": "text/csv",
            "buffer": f"{name},y\n".encode() + b"1,a\n2,b\n" * 20,
        }
        with redrawing(page):
            page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file)
    for (name, page), other in zip(pages.items(), ("pears", "apples"), strict=True):
        with redrawing(page):
            drag_slider(page, "Depth", 0)
        expect(page.locator(".finding h2")).to_have_text(f"The first split is on {name}")
        expect(page.get_by_text(other)).to_have_count(0)


def test_a_shared_link_opens_the_same_tree_step_and_node(visit, stranger):
    page = visit("?table=penguins&max_depth=4")
    page.locator('[data-node="2"] .card').click(force=True)
    page.get_by_role("tab", name="Edit").click()
    with redrawing(page):
        press(page, "Make a leaf")
    with redrawing(page):
        drag_slider(page, "Leaf size", 0)
    expect(page).to_have_url(re.compile("min_samples_leaf=1"))
    scrub(page, "ArrowLeft")
    page.locator('[data-node="1"] .card').click(force=True)
    expect(page.locator(".node.selected")).to_have_attribute("data-node", "1")
    press(page, "Share")
    stranger.goto(page.get_by_role("textbox", name="Link").input_value())
    wait_for_tree(stranger)
    expect(stranger.locator(".node-icon")).to_have_count(1)
    for part in (".mark", ".scores", ".drawing", ".te .rule"):
        expect(stranger.locator(part)).to_have_text(page.locator(part).text_content())
    expect(stranger.locator(".node.selected")).to_have_attribute("data-node", "1")
    with redrawing(page):
        page.go_back()
    expect(page).not_to_have_url(re.compile("min_samples_leaf"))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_page_down_turns_the_step_even_when_its_slider_has_the_focus(visit):
    page = visit("learn?lesson=trees&step=2")
    expect(page.locator(".outline li li").first).to_contain_text("sex")
    titles = [step.title for step in LESSONS["trees"].steps]
    page.get_by_role("slider", name="Depth").focus()
    page.keyboard.press("PageDown")
    expect(page.locator(".finding h2")).to_have_text(titles[2])
    expect(page.locator(".choice")).to_have_count(4)
    settle(page)
    page.keyboard.press("PageUp")
    expect(page.locator(".lesson")).to_contain_text("With a depth of 3 ")
    settle(page)
    page.get_by_role("slider", name="Step").focus()
    page.keyboard.press("PageUp")
    expect(page.locator(".finding h2")).to_have_text(titles[0])


def test_a_count_of_one_has_its_label_in_the_singular(visit):
    page = visit()
    expect(page.locator(".score").last).to_have_text("8leaves")
    scrub(page, "Home")
    expect(page.locator(".score").last).to_have_text("1leaf")


def test_a_lesson_is_continued_on_its_page(visit):
    page = visit("learn?lesson=splits&step=3")
    page.get_by_role("link", name="Continue on Grow").click()
    expect(page).to_have_url(re.compile("table=penguins"))
    expect(page.locator(".node.selected")).to_have_attribute("data-node", "0")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_threshold_is_dragged_on_a_projector(visit, page):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit("learn?lesson=splits&step=2&present=true")
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    for part in (".stage", ".lesson"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert min(page.locator(".axes text").evaluate_all(TEXT_SIZES)) > 13
    before, plot = (
        page.locator(".scores").inner_text(),
        page.get_by_role("img", name="Drag the threshold").bounding_box(),
    )
    x, y = plot["x"] + 0.6 * plot["width"], plot["y"] + 99
    page.mouse.move(x - 200, y)
    page.mouse.down()
    page.mouse.move(x, y)
    page.mouse.up()
    handle = page.locator(".handle circle").bounding_box()
    assert abs(handle["x"] + handle["width"] / 2 - x) < 14
    assert page.locator(".scores").inner_text() != before
