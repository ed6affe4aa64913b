"""Inspecting, editing and pruning a tree in the browser, and reading a large one."""

import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import choose, drag_slider, redrawing
from tests.browser.looking import assert_tidy, click_node, press


def test_a_rival_is_opened_made_the_split_and_undone(visit):
    page = visit()
    click_node(page, 0)
    page.locator(".table").get_by_role("button", name="age ≤").click()
    expect(page.get_by_text("An alternative: age ≤")).to_be_visible()
    with redrawing(page):
        press(page, "Split here instead")
    expect(page.locator('[data-node="1"] .label')).to_contain_text("age ≤")
    expect(page.locator(".node.selected .node-icon.pencil")).to_be_visible()
    expect(page.locator(".scores")).to_contain_text("automatic")
    expect(page.locator(".stage")).to_be_in_viewport(ratio=1)
    with redrawing(page):
        press(page, "Undo")
    expect(page.locator('[data-node="1"] .label')).to_contain_text("sex")


def test_a_nodes_rows_are_downloaded(visit):
    page = visit()
    click_node(page, 2)
    expect(page.locator(".te .rule")).to_have_text("sex is female")
    page.get_by_role("tab", name="Rows").click()
    with page.expect_download() as started:
        press(page, "Download 466 rows")
    saved = pd.read_csv(io.BytesIO(started.value.path().read_bytes()))
    assert saved["sex"].tolist() == ["female"] * 466


def test_any_row_of_the_table_can_become_the_current_tree(visit):
    page = visit("prune")
    expect(page.locator("path.error-bars")).to_be_visible()
    page.get_by_role("tab", name="Table").click()
    page.locator(".table tbody tr").nth(1).click()
    expect(page.locator(".node.grown")).to_have_count(3)
    with redrawing(page):
        press(page, "Use this size instead")
    with redrawing(page):
        page.get_by_role("link", name="Grow").click()
    expect(page.locator(".node.grown")).to_have_count(3)


def test_a_pruned_tree_is_edited_from_prune(visit):
    page = visit()
    page.get_by_role("tab", name="Rows").click()
    with redrawing(page):
        page.get_by_role("link", name="Prune").click()
    expect(page.get_by_role("tab", name="Edit")).to_be_in_viewport(ratio=1)
    page.get_by_role("tab", name="Edit").click()
    press(page, "Use the tree of 5 leaves and edit it")
    expect(page.get_by_role("button", name="Make a leaf")).to_be_visible()
    expect(page.locator(".score").last).to_have_text("5leaves")


def test_each_comparison_of_reduced_error_pruning_is_shown(visit):
    page = visit("prune")
    with redrawing(page):
        choose(page, "Method", "Reduced error")
    page.get_by_role("slider", name="Step").press("Home")
    press(page, "Step forward")
    expect(page.locator(".caption")).to_have_text(re.compile(r"(Cut|Kept)\..* and a leaf \d+\."))
    expect(page.locator(".node.acting")).to_be_in_viewport()
    expect(page.locator(".node.acting.folded")).to_have_count(0)


def test_depth_eleven_on_credit_is_readable(visit):
    page = visit(table="Credit applicants")
    for family in ("CART", "C4.5"):
        with redrawing(page):
            drag_slider(page, "Depth", 0.5) if family == "CART" else choose(page, "Model", family)
        expect(page.get_by_test_id("stSlider").filter(has_text="Depth")).to_contain_text("11")
        expect(page.locator('.drawing[data-zoom="near"]')).to_be_visible()
        assert_tidy(page)


def test_a_tree_of_five_thousand_nodes_opens_folded_and_draws_only_what_is_near(visit, upload):
    page, values = visit(), np.random.default_rng(0).normal(size=(45_000, 3)).round(3)
    with redrawing(page):
        upload(pd.DataFrame(values, columns=["a", "b", "y"]).to_csv(index=False))
    with redrawing(page):
        drag_slider(page, "Depth", 1)
    assert int(page.locator(".score b").last.inner_text().replace(",", "")) > 2500
    assert_tidy(page)
    page.locator(".overview").click(position={"x": 300, "y": 20})
    expect(page.locator(".node.selected")).to_be_in_viewport()
    expect(page.locator(".te .rule")).to_be_visible()
    assert page.locator(".node").count() < 200


def test_two_hundred_levels(visit, upload):
    page = visit()
    with redrawing(page):
        upload("shop,sold\n" + "".join(f"Shop {n % 200:03},{n % 2 > 0}\n" for n in range(3000)))
    label = page.locator('[data-node="1"] .label').text_content()
    assert re.fullmatch(r"shop: ?Shop 000, ?Shop 002, ?Shop 004, ?Shop 006 ?or ?96 more", label)
    assert_tidy(page)
    click_node(page, 1)
    page.get_by_text("The rule in full").click()
    assert page.locator(".te details p").inner_text().count("Shop") == 100
    with redrawing(page):
        choose(page, "Model", "ID3")
    expect(page.locator('.drawing[data-zoom="near"] [data-node="0"]')).to_be_in_viewport()
    page.locator(".overview").click(position={"x": 1, "y": 35})
    expect(page.locator(".node.selected .label")).to_have_text("shop: Shop 000")
