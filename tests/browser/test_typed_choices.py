"""What is typed or chosen on screen is what the app uses."""

import re
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.driving import choose, drag_slider, redrawing
from tests.browser.looking import click_node, look_through, open_column, open_page, press, settle
from tests.explorer.shop import SHOP

FILES = Path(__file__).parent / "files"


def edit_root(page, column):
    click_node(page, 0)
    page.get_by_role("tab", name="Edit").click()
    choose(page, "Column", column)
    settle(page)


def first_edge(page):
    return page.locator('[data-node="1"] .label')


def test_a_typed_threshold_is_used_without_enter(visit, upload):
    page = visit()
    edit_root(page, "age")
    box = page.get_by_role("textbox", name="Up to")
    for typed, shown in (("20,5", "20.5"), ("41", "41"), ("9", "9"), ("33", "33")):
        box.fill(typed)
        with redrawing(page):
            press(page, "Split here")
        expect(first_edge(page)).to_contain_text(f"age ≤ {shown}")
    with redrawing(page):
        upload(SHOP)
    edit_root(page, "day")
    expect(box).to_have_value(re.compile("^2024"))
    box.fill("1.2.2024")
    expect(page.get_by_text("Read as 2024-02-01.")).to_be_visible()
    expect(page.get_by_text(re.compile(r"^5\d left, 9\d right"))).to_be_visible()


def test_a_corrected_workbook_is_read_from_the_same_sheet(visit, upload):
    page = visit()
    sidebar = page.get_by_test_id("stSidebar")
    with redrawing(page):
        upload((FILES / "orders.xlsx").read_bytes(), "orders.xlsx")
    expect(sidebar).to_contain_text("Sheet “2023”, one of 2")
    open_page(page, "Data")
    look_through(page, "Source")
    choose(page, "Sheet", "2024")
    expect(page.locator(".te .lead")).to_contain_text("600 rows")
    upload((FILES / "orders_corrected.xlsx").read_bytes(), "orders.xlsx")
    expect(page.locator(".te .lead")).to_contain_text("590 rows")
    expect(sidebar).to_contain_text("Sheet “2024”")


def test_a_missing_code_is_typed_as_the_file_writes_it_and_a_filter_stays_visible(visit, upload):
    page = visit()
    with redrawing(page):
        upload((FILES / "kunden.csv").read_bytes(), "kunden.csv")
    open_page(page, "Data")
    open_column(page, "Einkommen")
    expect(page.locator(".st-key-side-form")).to_contain_text("99999 may be a code")
    choose(page, "Values that mean missing", "99.999")
    expect(page.locator(".st-key-side-form")).to_contain_text("“99999” marked as missing")
    expect(page.locator(".notes")).not_to_contain_text("99999 may be a code")
    page.keyboard.press("Escape")

    look_through(page, "Prepare")
    for label, option in (("Filter rows by", "Tarif"), ("Keep", "Basis")):
        choose(page, label, option)
        page.keyboard.press("Escape")
    look_through(page, "Columns")
    open_column(page, "Tarif")
    expect(page.get_by_text("The levels have an order")).to_be_visible()
    choose(page, "Values that mean missing", "Basis")
    page.keyboard.press("Escape")
    look_through(page, "Prepare")
    expect(page.get_by_text("No row has “Basis” now")).to_be_visible()
    expect(page.get_by_test_id("stMultiSelect").last).to_contain_text("Basis")


def test_a_models_settings_stay_open_while_they_are_changed(visit):
    page = visit()
    open_page(page, "Compare")
    press(page, "Settings")  # while the models are still being scored
    settings = page.get_by_test_id("stPopoverBody")
    drag_slider(page, "Depth", 0)
    expect(page).to_have_url(re.compile("max_depth=1"))
    settings.get_by_text("More settings").click()
    # A menu closes if its box scrolls, as it does while the section is opening.
    settings.locator("details").evaluate(
        "one => Promise.allSettled(one.getAnimations().map(({ finished }) => finished))"
    )
    settings.get_by_role("combobox", name="Impurity").hover()
    choose(page, "Impurity", "Entropy")
    expect(page).to_have_url(re.compile("criterion=entropy"))
    settle(page)
    expect(settings.get_by_role("combobox", name="Impurity")).to_be_visible()


def test_a_column_is_switched_off_in_the_list(visit):
    page = visit()
    open_page(page, "Data")
    page.get_by_role("checkbox", name="Use sex").uncheck()
    expect(page.locator(".te h2")).to_contain_text("from 4 columns")
    open_page(page, "Grow")
    expect(page.locator(".finding h2")).to_have_text("The first split is on passenger_class")
