"""A user's names and values are shown as typed, wherever they appear."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.driving import choose, redrawing, wait_for_tree
from engine.render.wording import isolated
from tests.browser.looking import look_through

LONG = "a very long name " * 7 + "!"
# Several hazards to a name, since each name costs a visit to two pages.
TEXTS = ["<b>x</b>*a*", "$5-$10 %{x}", ':red[r] "q"', "<5 年龄 years", "العمر"]


def holding(text):
    """Return a pattern for the text, allowing for the marks that isolate right-to-left words."""
    return re.compile(
        "\u2068?" + re.escape(text).replace("\\ ", " ").replace("/", r"\/") + "\u2069?"
    )


def table_with(name, levels):
    """Return CSV in which a column nearly decides the target, and both have these levels."""
    rng = np.random.default_rng(0)
    codes = np.arange(240) % len(levels)
    answers = np.where(rng.random(240) < 0.15, rng.integers(0, len(levels), 240), codes)
    columns = {name: np.array(levels)[codes], "noise": rng.normal(size=240).round(2)}
    return pd.DataFrame(columns | {f"{name}!": np.array(levels)[answers]}).to_csv(index=False)


def hover_first_bar(page):
    page.locator(".barlayer .point path").first.hover(force=True)
    return page.locator(".hoverlayer")


@pytest.mark.parametrize("text", TEXTS)
def test_names_and_values(text, visit, upload):
    page = visit()
    with redrawing(page):
        upload(table_with(text, [text, "龥"]), name=f"{text.replace('/', '')}.csv")
    shown = holding(text)
    for part in (".finding h2", ".finding p", ".canvas .legend", ".picture .axes"):
        expect(page.locator(part)).to_contain_text(shown)
    expect(page.get_by_role("combobox", name="Predict")).to_have_value(f"{text}!")
    node = page.locator(".node").filter(has=page.locator(".test", has_text=text[:4])).first
    node.locator(".card").hover(force=True)
    expect(page.locator(".tooltip b")).to_have_text(
        re.compile(f"^{shown.pattern} is {shown.pattern}")
    )
    node.locator(".card").click(force=True)
    expect(page.locator(".te .rule")).to_contain_text(shown)
    page.locator('[data-node="0"] .card').click(force=True)
    expect(page.locator(".table")).to_contain_text(text)
    expect(page.get_by_test_id("stPlotlyChart")).to_contain_text(text[:11])

    page.get_by_role("link", name="Data").first.click()
    expect(page.locator(".te h2")).to_contain_text(shown)
    expect(page.locator('.columns [aria-current="true"] th')).to_have_text(text)
    expect(page.get_by_role("combobox", name="Positive class")).to_have_value(
        re.compile(f"{shown.pattern}|龥")
    )
    expect(page.get_by_test_id("stPlotlyChart")).to_contain_text(text[:11])
    expect(hover_first_bar(page)).to_contain_text(f"{text}: 120 rows")
    page.get_by_role("combobox", name="Values that mean missing").click()
    page.get_by_role("option", name=text, exact=True).click()
    expect(page.locator(".te .notes")).to_contain_text(f"“{isolated(text)}” read as missing")


def test_levels_that_look_like_numbers(visit, upload):
    page = visit()
    with redrawing(page):
        upload(table_with("code", ["1", "02", "10"]))
    assert sorted(page.locator(".canvas .legend .key").all_text_contents()) == ["02", "1", "10"]
    page.get_by_role("tab", name="Why this split?").click()
    expect(page.locator(".xtick")).to_have_count(3)
    assert sorted(page.locator(".xtick").all_text_contents()) == ["02", "1", "10"]


def test_a_long_name_is_short_on_the_tree_and_whole_on_hover(visit, upload):
    page = visit()
    with redrawing(page):
        upload(table_with(LONG, [LONG, "b"]))
    assert len(LONG) == 120
    node = page.locator('[data-node="1"]')
    assert node.bounding_box()["width"] < 240
    expect(node).to_contain_text("…")
    node.locator(".card").hover(force=True)
    expect(page.locator(".tooltip")).to_contain_text(f"{LONG} is {LONG}")
    expect(page.locator(".scores")).to_be_in_viewport(ratio=1)


def test_a_workbook_and_its_second_sheet(visit, upload):
    page, file = visit(), io.BytesIO()
    with pd.ExcelWriter(file) as book:
        for sheet, name in (("First", "one"), ("_Second_", "two")):
            pd.read_csv(io.StringIO(table_with(name, ["a", "b"]))).to_excel(
                book, sheet_name=sheet, index=False
            )
    with redrawing(page):
        upload(file.getvalue(), "book.xlsx")
    page.get_by_role("link", name="Data").first.click()
    look_through(page, "Source")
    choose(page, "Sheet", "_Second_")
    expect(page.locator(".te h2")).to_contain_text("two!")
    page.get_by_role("link", name="Grow").click()
    wait_for_tree(page)
    expect(page.locator(".finding h2")).to_have_text("The first split is on two")
