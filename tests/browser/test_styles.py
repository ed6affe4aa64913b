import xgboost
from playwright.sync_api import expect

from benchmarks.driving import redrawing
from tests.browser.looking import look_through, scrub
from tests.browser.test_users_text import table_with
from tests.helpers import sample

PAGE = "xgboost-vs-lightgbm"


def test_one_control_grows_both_trees_of_the_race(visit):
    page = visit(PAGE, table="Diamond prices")
    expect(page.locator(".finding p")).to_contain_text("lower in training")
    scrub(page, "Home", "ArrowRight", "ArrowRight")
    for canvas in page.locator(".canvas").all():
        expect(canvas.locator(".node.grown")).to_have_count(5)
        expect(canvas.locator(".queue button")).to_have_count(3)


def test_a_clicked_leaf_is_worked_out_and_a_saved_model_opens(visit, upload):
    page = visit(PAGE)
    with redrawing(page):
        look_through(page, "Differences", "Gain and regularization")
    page.locator('[data-node="4"] .card').click(force=True)
    expect(page.locator(".st-key-side")).to_contain_text("Its 181 rows")
    page.get_by_role("tab", name="The sum").click()
    expect(page.locator(".st-key-side")).to_contain_text(
        "Probability of “survived” = 1 / (1 + exp("
    )

    X, y = sample("titanic")
    model = xgboost.XGBClassifier(n_estimators=200).fit(X[["age", "parents_children"]], y == "died")
    content = bytes(model.get_booster().save_raw("json"))
    upload(content, "model.json")
    expect(page.locator(".mark")).to_have_text("round 1 of 200")
    scrub(page, "End")
    expect(page.locator('[data-node="0"]')).to_contain_text("1,309 rows")


def test_users_text_stays_text_in_the_figures(visit, upload):
    page, text = visit(PAGE), "<b>%{x}$a$"
    with redrawing(page):
        upload(table_with(text, [text, "b", "c"]))
    for tab, label in (("Kinds of importance", text), ("Bundling", f"{text} = b")):
        look_through(page, "Differences", tab)
        # The last view's figure lingers for a moment beside the new one.
        expect(page.get_by_test_id("stPlotlyChart").filter(has_text=label)).to_be_visible()
