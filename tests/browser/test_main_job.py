"""Opening the app, uploading a table, moving a slider and playing a tree's growth."""

import re

from playwright.sync_api import expect

from benchmarks.driving import choose, drag_slider, redrawing, wait_for_tree
from tests.browser.looking import scrub


def readings(page):
    """Return the state of everything that playback should move."""
    return {
        "tree": page.locator(".node.grown").count(),
        "scores": page.locator(".scores").inner_text(),
        "curve": page.locator(".past").first.get_attribute("points"),
        "picture": page.locator(".borders, .fitted").get_attribute("d"),
        "caption": page.locator(".caption").inner_text(),
    }


def test_opens_on_the_titanic_tree_in_view(visit):
    page = visit()
    expect(page.locator(".finding h2")).to_have_text("The first split is on sex")
    expect(page.locator(".node.grown")).to_have_count(15)
    expect(page.locator(".scores")).to_contain_text(re.compile("held-out.*training.*always “died”"))
    for part in (".stage", ".chart.picture", ".chart.curves"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_an_upload_and_a_slider_change_what_is_drawn(visit, upload):
    page = visit()
    with redrawing(page):
        upload("width,shape\n" + "".join(f"{n % 40},{'abcd'[n % 40 // 10]}\n" for n in range(200)))
    expect(page.locator(".node.leaf .title")).to_have_count(4)
    titles = page.locator(".node.leaf .title").all_text_contents()
    assert sorted(map(str.strip, titles)) == list("abcd")
    with redrawing(page):
        drag_slider(page, "Depth", 0)
    expect(page.locator(".node")).to_have_count(3)

    upload(b"\0\1\2" * 99, "photo.csv")
    expect(page.get_by_role("alert")).to_contain_text("“photo.csv” could not be read")
    expect(page.locator(".node")).to_have_count(3)


def test_play_moves_tree_picture_and_errors_together_without_the_server(visit):
    sent = []
    page = visit()
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.reload()
    wait_for_tree(page)
    expect(page.locator(".borders")).to_have_count(1)
    places = "nodes => nodes.map(node => node.getAttribute('transform'))"
    finished, before, frames = readings(page), page.locator(".node").evaluate_all(places), len(sent)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".mark")).to_have_text("split 1 of 7")
    page.get_by_role("button", name="Pause").click()
    early = readings(page)
    assert all(early[part] != finished[part] for part in finished)
    assert page.locator(".node").evaluate_all(places) == before
    for _ in range(2):
        page.get_by_role("button", name="Speed").click()
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".mark")).to_have_text("split 7 of 7")
    assert readings(page) == finished
    assert len(sent) == frames > 0


def test_a_regression_toy_shows_its_step_curve(visit):
    page = visit(table="Toy: noisy curve")
    expect(page.locator(".fitted")).to_have_count(1)
    for keys, levels in ((["Home"], 1), (["ArrowRight"] * 3, 4)):
        scrub(page, *keys)
        assert len(set(re.findall(r"V([\d.]+)", readings(page)["picture"]))) == levels


def test_clicking_a_node_shows_its_rule_its_gain_curve_and_its_rows(visit):
    page = visit()
    page.locator(".node").filter(has_text="sex: male").locator(".card").click(force=True)
    expect(page.locator(".te .rule")).to_have_text("sex is male")
    expect(page.locator(".js-plotly-plot .scatterlayer .js-line")).to_have_count(1)
    expect(page.locator(".edge.on-path")).to_have_count(1)
    page.get_by_role("tab", name="Rows").click()
    cells = page.get_by_test_id("stDataFrame").locator("td")
    expect(cells.filter(has_text=re.compile("^male$")).first).to_be_attached()
    expect(cells.filter(has_text="female")).to_have_count(0)


def test_scrubbing_alpha_fades_the_pruned_branches(visit):
    page = visit("prune")
    expect(page.locator(".finding h2")).to_have_text(
        "Simplest tree that is about as good: 5 leaves"
    )
    expect(page.locator(".node.grown")).to_have_count(9)
    shown = page.locator(".node").count()
    scrub(page, "End", "ArrowLeft")
    expect(page.locator(".node.grown")).to_have_count(3)
    expect(page.locator(".node.pruned")).to_have_count(shown - 3)
    expect(page.locator(".score").last).to_have_text("2leaves")


def test_the_table_target_and_settings_follow_from_page_to_page(visit):
    page = visit(table="Palmer penguins")
    with redrawing(page):
        choose(page, "Predict", "island")
    with redrawing(page):
        drag_slider(page, "Depth", 0)
    for name in ("Ensemble", "Grow"):
        with redrawing(page):
            page.get_by_role("link", name=name).click()
    expect(page.locator(".finding h2")).to_have_text("The first split is on species")
    expect(page.locator(".node")).to_have_count(3)
