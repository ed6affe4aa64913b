"""Every lesson step, page and tab: nothing is cut off or overlaps, and axe-core finds no fault.

Each is drawn once, and the window is then resized around it.
"""

import time
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from benchmarks.driving import PATIENCE_MS
from explorer.features.learn.lessons import LESSONS
from explorer.ui.help import PAGE_HELP
from tests.browser.looking import settle

LAYOUT_FAULTS = (Path(__file__).parent / "layout_faults.js").read_text("utf-8").rstrip().rstrip(";")
LAPTOP, PROJECTOR, PHONE = (1366, 768), (1280, 720), (390, 844)
TABS = '[data-testid="stMain"] :is([role="tab"], .st-key-toolbar [role="radio"])'

# The faults in Streamlit's own markup, which we cannot change: a rule, where, and why.
STREAMLITS_FAULTS = [
    ("scrollable-region-focusable", "[data-testid=stCode] pre", "st.code takes no tabindex"),
]

# Plotly's drawings are left out, since axe-core cannot read their colours and they are large.
AXE_FAULTS = """async ([rules, known]) => {
  const runOnly = rules ?? ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
  const options = { runOnly, resultTypes: ["violations"], elementRef: true, preload: false };
  const { violations } = await axe.run({ exclude: [".main-svg"] }, options);
  return violations.flatMap(({ id, nodes }) => nodes
    .filter(({ element }) => !known.some(([rule, place]) => rule === id && element.matches(place)))
    .map(({ html, any }) => `${id}: ${html.slice(0, 160)} ${any[0]?.message ?? ""}`));
}"""
KINDS_OF_ELEMENT = """() => {
  const within = (root) => [...root.querySelectorAll(":not(svg *)")]
    .flatMap((one) => [one, ...(one.shadowRoot ? within(one.shadowRoot) : [])]);
  const classes = (one) => [...one.classList].filter((name) => !name.startsWith("st-key-"));
  return [...new Set(within(document.body).map((one) => [one.localName, ...classes(one)].join()))];
}"""
CLICK_AND_WAIT = """target => new Promise((done) => {
  const app = document.querySelector("[data-test-script-state]");
  const check = () => app.dataset.testScriptState === "notRunning" && done();
  new MutationObserver(check).observe(app, { attributeFilter: ["data-test-script-state"] });
  target.click();
  setTimeout(check, 1000);
})"""
SET_PRESENTING = """isOn => document.querySelector(".st-key-toolbar")
  ?.classList.toggle("st-key-presenting", isOn)"""


class Inspection:
    """Looks at whatever a page shows, at each size and in each theme, and collects the faults."""

    def __init__(self, page):
        self.page, self.faults, self.kinds = page, {}, set()
        page.evaluate(AXE_SCRIPT)
        page.add_style_tag(content="* { transition: none !important; animation: none !important }")

    def look(self, name, is_lesson=False):
        self.note(name, "laptop", self.layout_faults(LAPTOP))
        # axe-core is slow, so it runs only where there is a kind of element that it has not seen.
        kinds = set(self.page.evaluate(KINDS_OF_ELEMENT))
        if not kinds <= self.kinds:
            self.kinds |= kinds
            self.note(name, "light", self.axe_faults())
            self.set_theme("dark")
            self.note(name, "dark", self.axe_faults(["color-contrast"]))
            self.set_theme("light")
        # Setting the class that Present sets spares the server a run.
        self.page.evaluate(SET_PRESENTING, is_lesson)
        self.note(name, "projector", self.layout_faults(PROJECTOR, must_fit=is_lesson))
        self.page.evaluate(SET_PRESENTING, False)
        self.note(name, "phone", self.layout_faults(PHONE))
        self.resize(LAPTOP)

    def note(self, name, how, faults):
        for fault in faults:
            self.faults.setdefault(fault, f"{name} ({how})")

    def report(self):
        return "\n".join(f"{where}: {fault}" for fault, where in self.faults.items())

    def resize(self, size):
        self.page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))

    def set_theme(self, theme):
        self.page.emulate_media(color_scheme=theme)
        expect(self.page.locator(".stApp")).to_have_css("color-scheme", theme)

    def layout_faults(self, size, must_fit=False, patience=3):
        """Return the faults that remain once Streamlit and Plotly have followed the new size."""
        self.resize(size)
        deadline = time.monotonic() + patience
        while faults := self.page.evaluate(LAYOUT_FAULTS, {"mustFit": must_fit}):
            if time.monotonic() > deadline:
                break
        return faults

    def axe_faults(self, rules=None):
        return self.page.evaluate(AXE_FAULTS, [rules, STREAMLITS_FAULTS])


def click(page, target):
    """Click something, and wait until the run that this starts, if any, has been drawn."""
    target.evaluate(CLICK_AND_WAIT, timeout=PATIENCE_MS)
    expect(page.locator('[data-stale="true"], [data-testid="stSkeleton"]')).to_have_count(0)
    settle(page)
    assert page.get_by_role("alert").filter(has_text="went wrong").count() == 0


def test_every_lesson_step(visit):
    page = visit("learn")
    settle(page)
    inspection = Inspection(page)
    steps = [step for lesson in LESSONS.values() for step in lesson.steps]
    for step in steps:
        expect(page.locator(".finding h2")).to_have_text(step.title)
        picture = page.locator(".st-key-lesson-picture").locator(
            ".node, .plot svg *, .thumbnails, .main-svg, .sheet"
        )
        expect(picture.first).to_be_attached()
        if page.locator(".choice").count():
            inspection.look(f"The question of “{step.title}”", is_lesson=True)
            click(page, page.locator(".choice").last)
            expect(page.locator(".answer")).to_be_visible()
            expect(picture.first).to_be_attached()
        expect(page.get_by_role("alert")).to_have_count(0)
        inspection.look(step.title, is_lesson=True)
        if step is not steps[-1]:
            click(page, page.locator(".st-key-lesson-next button"))
    assert not inspection.faults, inspection.report()


# The pages are in two groups, so that two workers can share them.
@pytest.mark.parametrize("titles", [list(PAGE_HELP)[:5], list(PAGE_HELP)[5:]], ids=", ".join)
def test_every_page_and_tab(visit, titles):
    page = visit("learn")
    settle(page)
    inspection = Inspection(page)
    links = page.get_by_test_id("stTopNavLink")
    assert links.all_inner_texts() == list(PAGE_HELP)
    for title in titles:
        click(page, links.filter(has_text=title).first)
        inspection.look(title)
        seen = set()
        # A tab may have tabs of its own, which come later on the page and so are opened first.
        while unseen := [tab for tab in closed_tabs(page, seen) if tab not in seen]:
            tab = unseen[-1]
            click(page, page.locator(TABS).filter(has=page.get_by_text(tab, exact=True)).last)
            seen.add(tab)
            inspection.look(f"{title}, {tab}")
    assert not inspection.faults, inspection.report()


def closed_tabs(page, seen):
    """Return the names of the tabs that are closed, and add the others to `seen`."""
    tabs = page.locator(TABS).evaluate_all(
        "tabs => tabs.map(tab => [tab.innerText, (tab.ariaSelected ?? tab.ariaChecked) === 'true'])"
    )
    seen.update(name for name, is_open in tabs if is_open)
    return [name for name, is_open in tabs if not is_open]


PLANTED = {
    ".caption { white-space: nowrap; width: 40px; overflow: hidden }": "is cut off by p.caption",
    ".stage { width: 2000px }": "is cut off by st",
    ".score { position: absolute }": "overlaps",
    ".plot { flex: none !important; height: 20px }": "div.plot has collapsed",
    ".shading { top: -40px !important }": "canvas.shading covers",
    ".finding p { color: #ddd !important }": "color-contrast",
}


def test_the_checks_find_planted_faults(visit):
    page = visit()
    expect(page.locator(".shading")).to_be_visible()
    settle(page)
    inspection = Inspection(page)
    restyle = """(roots, css) => roots.forEach((root) => {
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(css);
      root.getRootNode().adoptedStyleSheets[1] = sheet; // after the app's own
    })"""
    assert inspection.layout_faults(LAPTOP) == []
    for css, fault in PLANTED.items():
        page.locator(".root").evaluate_all(restyle, css)
        is_axes = fault == "color-contrast"
        found = inspection.axe_faults() if is_axes else inspection.layout_faults(LAPTOP, patience=0)
        assert fault in " ".join(found), css


def test_compares_measure_is_in_view_on_a_laptop(page, address):
    page.goto(f"{address}/compare?table=titanic")
    expect(page.get_by_role("combobox", name="Measure")).to_be_in_viewport(ratio=1)


def test_the_lesson_on_stopping_shows_every_leaf(visit):
    page = visit("learn?lesson=overfitting&step=2")
    expect(page.locator(".canvas .node")).to_have_count(13)
