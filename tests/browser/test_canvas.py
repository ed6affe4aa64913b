"""The tree canvas: folding, zooming, the keyboard and downloads."""

import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import engine
from benchmarks.driving import drag_slider, redrawing
from engine.problem.problem import fit_model
from tests.browser.looking import BOXES, TEXT_SIZES, assert_tidy, click_node, press, scrub
from tests.helpers import sample_problem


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


def downloaded(page, button, kind="SVG"):
    """Return the texts of a downloaded SVG, or a downloaded PNG as an array."""
    button.click()
    with page.expect_download() as started:
        press(page, f"Download {kind}")
    if kind == "PNG":
        return np.asarray(Image.open(started.value.path()).convert("RGBA"))
    root = ElementTree.parse(started.value.path()).getroot()
    return ["".join(text.itertext()) for text in root.iterfind(".//{*}text")]


def test_leaves_show_segments_at_rest_and_splits_their_order_during_playback(visit):
    page = visit()
    from_the_left = """badges => badges
        .sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
        .map(badge => badge.textContent).join("")"""
    assert page.locator(".leaf .segment").evaluate_all(from_the_left) == "12345678"
    expect(page.locator(".ordered")).to_have_count(0)
    scrub(page, "Home", "ArrowRight", "ArrowRight")
    expect(page.locator(".ordered .badge")).to_have_text(["1", "2"])
    assert page.locator(".segment").evaluate_all(from_the_left) == ""
    male = page.locator('[data-node="1"] .face')
    expect(male).to_contain_text("20% survived")
    press(page, "Show the predicted class")
    expect(male).to_contain_text("80% died")
    texts = downloaded(page, page.get_by_role("button", name="Download the tree"))
    assert texts[:4] == ["Decision tree for outcome", "split 2 of 7 · 3 leaves", "died", "survived"]


def test_a_folded_tree_is_downloaded_whole(visit):
    page = visit("?table=credit&max_depth=5")
    expect(page.locator(".node.folded").first).to_be_visible()
    texts = downloaded(page, page.get_by_role("button", name="Download the tree"))
    leaves = int(page.locator(".score", has_text="leaves").locator("b").text_content())
    assert {int(text) for text in texts if text.isdigit()} == set(range(1, leaves + 1))


def test_trees_and_charts_are_downloaded_dark_on_white_from_the_dark_theme(page, visit):
    page.emulate_media(color_scheme="dark")
    visit()
    expect(page.locator(".stage")).to_have_css("background-color", "rgb(18, 22, 28)")
    tree, chart = (page.get_by_role("button", name=f"Download {n}") for n in ("the tree", "this"))
    texts = downloaded(page, chart.last)
    assert texts[:4] == ["Regions", "Predicting outcome · split 7 of 7", "died", "survived"]
    pictures = [downloaded(page, button, "PNG") for button in (tree, chart.first)]
    click_node(page, 0)
    expect(page.locator(".barlayer .point").first).to_be_visible()
    assert {"A split of 981 rows: sex is male", "female"} <= set(downloaded(page, chart))
    for pixels in (*pictures, downloaded(page, chart, "PNG")):
        assert (pixels == 255).all(axis=2).mean() > 0.6
        is_ink = (pixels[:, :, :3] < 110).all(axis=2)
        assert is_ink[:100].any()  # the title
        assert is_ink[-len(pixels) // 3 :].any()  # the last labels


def test_a_reports_tree_fits_a_low_pane_and_downloads_without_a_server(page):
    problem = sample_problem("credit")
    model = fit_model(problem, engine.CARTClassifier(max_leaf_nodes=8)).model
    page.set_content(engine.to_html(model))
    page.add_style_tag(
        content=".player { display: none } .holds-stage { width: 1090px; height: 330px }"
    )
    expect(page.locator(".surface")).to_have_css("height", "327px")
    expect(page.locator('.drawing[data-zoom="near"] .node')).to_have_count(15)
    assert_tidy(page)
    assert "28% bad" in downloaded(page, page.get_by_role("button", name="Download the tree"))


def test_forty_long_class_names_are_all_in_the_key_and_differ_on_the_cards(visit, upload):
    page = visit()
    names = [
        f"Consumer electronics and accessories family {n:02} (discontinued)" for n in range(40)
    ]
    with redrawing(page):
        upload("code,product\n" + "".join(f"{n % 40},{names[n % 40]}\n" for n in range(2000)))
    faces = page.locator(".leaf .face").all_text_contents()
    assert len({re.search(r"…(\d\d)", face)[1] for face in faces}) == len(faces) > 3
    assert_tidy(page)
    page.get_by_text("Key to the 40 classes").click()
    keys = page.locator(".canvas .legend details .key")
    expect(keys).to_have_text(names)
    keys.last.scroll_into_view_if_needed()
    expect(keys.last).to_be_in_viewport(ratio=0.9)
    assert keys.evaluate_all("keys => keys.every(key => key.scrollWidth <= key.clientWidth)")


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
    page.get_by_text("Key to the 19 classes").click()
    expect(page.locator(".canvas .legend .key")).to_have_count(19)
    expect(page.locator(".canvas .legend .key").last).to_be_in_viewport(ratio=0.9)
    labels = page.locator(".label").all_text_contents()
    assert len(labels) > 1
    assert all(label.endswith("more") for label in labels)
    assert_tidy(page)


def test_zoomed_out_cards_keep_figures_of_four_digits(visit):
    page = visit("xgboost-vs-lightgbm?table=diamonds")
    canvas = page.locator(".canvas").first
    canvas.locator(".surface").focus()
    while canvas.locator('.drawing[data-zoom="near"]').count():
        page.keyboard.press("-")
    figures = canvas.locator(".large-figure:visible")
    expect(figures.filter(has_text=re.compile(r"^\d,\d{3}$")).first).to_be_visible()
    assert min(figures.evaluate_all(TEXT_SIZES)) > 10.99


def test_an_edit_mark_covers_no_text(visit):
    page = visit("?table=diamonds")
    click_node(page, 0)
    page.get_by_role("tab", name="Edit").click()
    with redrawing(page):
        press(page, "Best split")
    root = page.locator('[data-node="0"]')
    (mark,) = root.locator(".node-icon circle").evaluate_all(BOXES)
    rows = root.locator(".face text").evaluate_all(BOXES)[-1]
    centre = mark["left"] + mark["width"] / 2, mark["top"] + mark["height"] / 2
    assert math.dist(centre, (rows["right"], rows["bottom"] - 3)) > mark["width"] / 2


def test_the_held_out_score_is_green_only_while_it_beats_the_baseline(visit):
    page = visit()
    held_out, training = page.locator(".score b").all()[:2]
    plain = training.evaluate("figure => getComputedStyle(figure).color")
    expect(held_out).not_to_have_css("color", plain)
    scrub(page, "Home")
    expect(held_out).to_have_css("color", plain)


def test_the_dotted_line_of_a_chart_is_in_its_legend(visit):
    expect(visit("prune").locator(".curves .key:has(.dotted)")).to_have_text("about as good")


def test_an_axis_writes_all_its_thousands_in_one_way(visit):
    ticks = visit("?table=diamonds&model=mars").locator(".view-pane .axes .end")
    expect(ticks.get_by_text("10K", exact=True)).to_be_visible()
    assert not [text for text in ticks.all_text_contents() if re.fullmatch(r"\d{4}", text)]
