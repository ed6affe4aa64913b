"""An analyst's whole job, from an upload to the exported SQL and report."""

import csv
import sqlite3

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import choose, redrawing
from tests.browser.looking import look_through, press, scrub

PLAN = "<b>plan</b> *$a$*"


def customers(seed, rows):
    rng = np.random.default_rng(seed)
    plan, months = rng.choice(["monthly", "it's <i>yearly"], rows), rng.integers(1, 60, rows)
    probability = np.where(plan == "monthly", np.where(months < 20, 0.85, 0.3), 0.05)
    left = np.where(rng.random(rows) < probability, "Yes", "No")
    return pd.DataFrame(
        {"left": left, PLAN: plan, "months": months, "bill": rng.gamma(9, 7, rows).round(2)}
    )


def saved(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text("utf-8-sig")


def test_from_an_upload_to_segments_scores_sql_and_a_report(visit, upload):
    page = visit()
    finding = page.locator(".finding h2")
    with redrawing(page):
        upload(customers(0, 600).to_csv(index=False))
    with redrawing(page):
        choose(page, "Predict", "left")
    page.get_by_role("link", name="Prune").click()
    press(page, "Use the tree of")
    expect(page.get_by_text("The current tree is pruned")).to_be_visible()

    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("button", name="Continue with")).to_be_visible(timeout=90_000)
    expect(page.locator(".intervals .centre")).to_have_count(5)
    page.get_by_test_id("stSidebar").get_by_text("MARS", exact=True).click()
    expect(page.locator(".intervals .centre")).to_have_count(6)
    expect(page.locator(".intervals tbody tr").last).to_contain_text("Baseline")

    page.get_by_role("link", name="Apply").click()
    expect(page.locator(".intervals .verdict")).to_have_count(3)
    expect(page.locator(".intervals tbody tr").first.locator(".chip")).to_have_text(
        [f"{PLAN} is monthly", "months ≤ 19"]
    )
    expect(page.locator(".intervals .row-number")).to_have_count(3)
    expect(page.locator(".intervals .row-number").first).to_have_css("opacity", "1")
    look_through(page, "Explain", "SHAP")
    # The last view's figure lingers for a moment beside the new one.
    figure = page.get_by_test_id("stPlotlyChart").filter(has_text="it's <i>yearly")
    expect(figure).to_contain_text(PLAN)

    look_through(page, "Score")
    new = customers(1, 50).drop(columns="left").assign(note="=1+1")
    new.loc[:1, PLAN] = "weekly"
    file = {"name": "next.csv", "mimeType": "text/csv", "buffer": new.to_csv(index=False).encode()}
    page.locator(".st-key-drop input").set_input_files(file)
    expect(page.locator(".notes")).to_contain_text(
        f"“{PLAN}”: 2 rows have levels that training never saw"
    )
    scored = list(csv.DictReader(saved(page, "Download 50 scored rows").splitlines()))
    assert {row["note"] for row in scored} == {"'=1+1"}

    look_through(page, "Export")
    expect(finding).to_have_text("The SQL agrees on 600 of 600 rows")
    with sqlite3.connect(":memory:") as database:
        new.to_sql("t", database, index=False)
        predicted = pd.read_sql(saved(page, "Download SQL"), database)["prediction"]
    assert predicted.tolist() == [row["prediction"] for row in scored]
    assert set(predicted) == {"Yes", "No"}

    report = saved(page, "Report")
    page.goto("about:blank")
    page.set_content(report)
    expect(page.locator(".node.grown")).to_have_count(5)
    scrub(page, "Home")
    expect(page.locator(".node.grown")).to_have_count(1)
    expect(page.locator(".chip").first).to_have_text(f"{PLAN} is monthly")
