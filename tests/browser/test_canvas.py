"""The tree canvas: folding, zooming, the keyboard and downloads."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from benchmarks.driving import drag_slider, redrawing
from tests.browser.looking import assert_tidy, press


@pytest.mark.parametrize("table", ["Credit applicants", "Diamond prices"])
def test_a_large_tree_opens_folded_readable_and_in_view(visit, table):
    page = visit(table=table)
    for _ in range(3):
        press(page, "Zoom in")
    with redrawing(page):
        drag_slider(page, "Depth", 1)
    expect(page.locator(".overview")).to_be_visible()
    expect(page.locator('.drawing[data-zoom="near"] .node.folded').first).to_be_visible()
    assert_tidy(page)
    for name in ("Top-down or left-to-right", "Unfold one more level", "Unfold one more level"):
        press(page, name)
        assert_tidy(page)


def test_the_overview_leads_to_a_hidden_node(visit):
    page = visit("prune", table="Credit applicants")
    shown = page.locator(".node").count()
    page.locator(".overview").click(position={"x": 400, "y": 38})
    expect(page.locator(".node.selected")).to_be_in_viewport()
    assert page.locator(".edge.on-path").count() > 4
    press(page, "Fold back")
    expect(page.locator(".node")).to_have_count(shown)


def test_fold_zoom_pan_and_fit(visit):
    page = visit()
    root = page.locator('[data-node="0"] .card')
    fitted = root.bounding_box()
    page.locator('[data-node="1"] .badge').click()
    expect(page.locator(".node.folded .badge")).to_have_text("+4")
    expect(page.locator(".node")).to_have_count(9)
    page.locator('[data-node="1"] .badge').click()
    press(page, "Zoom in")
    assert root.bounding_box()["width"] > fitted["width"] * 1.2
    before = root.bounding_box()["x"]
    page.mouse.move(330, 200)
    page.mouse.down()
    page.mouse.move(390, 200, steps=3)
    page.mouse.up()
    assert root.bounding_box()["x"] == pytest.approx(before + 60)
    press(page, "Fit to view")
    assert root.bounding_box() == pytest.approx(fitted)
    for _ in range(4):
        press(page, "Zoom out")
        assert_tidy(page)


def test_the_keyboard_selects_and_steps(visit):
    page = visit()
    page.locator(".surface").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", ","):
        page.keyboard.press(key)
    expect(page.locator(".node.selected .label")).to_have_text("sex: female")
    expect(page.locator(".mark")).to_have_text("split 6 of 7")


def test_a_point_highlights_its_rows_path(visit):
    page = visit()
    page.locator(".points path").last.click(force=True)
    expect(page.locator(".node.on-path")).to_have_count(4)


def test_full_screen_keeps_the_play_control(visit):
    page = visit()
    press(page, "Full screen")
    expect(page.locator(".stage:fullscreen .player")).to_be_visible()


def test_downloads(visit):
    page = visit()
    files = {}
    for kind in ("SVG", "PNG"):
        page.get_by_role("button", name="Download", exact=True).click()
        with page.expect_download() as started:
            press(page, f"Download {kind}")
        files[kind] = started.value.path().read_bytes()
    assert "sex is female" in "".join(ElementTree.fromstring(files["SVG"]).itertext())
    assert files["PNG"].startswith(b"\x89PNG")
    assert len(files["PNG"]) > 30_000


def test_reduced_motion_is_honoured(visit):
    page = visit()
    duration = "edge => getComputedStyle(edge).transitionDuration"
    assert page.locator(".edge").first.evaluate(duration) != "0s"
    page.emulate_media(reduced_motion="reduce")
    assert page.locator(".edge").first.evaluate(duration) == "0s"


def test_many_classes_and_levels_keep_their_legend_and_their_counts(visit, upload):
    page = visit()
    lines = (f"Shop number {n % 200},Product family {n % 200 % 19}\n" for n in range(3000))
    with redrawing(page):
        upload("shop,product\n" + "".join(lines))
    expect(page.locator(".canvas .legend .key")).to_have_count(19)
    expect(page.locator(".canvas .legend .key").last).to_be_in_viewport(ratio=0.9)
    labels = page.locator(".label").all_text_contents()
    assert len(labels) > 1
    assert all(label.endswith(" more") for label in labels)
    assert_tidy(page)
