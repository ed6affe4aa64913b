"""Fixtures that serve the app and open it in Chromium."""

import os

import pytest
from playwright.sync_api import expect

from benchmarks import driving

expect.set_options(timeout=20_000)
# A page that lives for seconds does not repay optimising its scripts, or collecting often.
SHORT_LIVED = "--js-flags=--no-turbofan --no-maglev --min-semi-space-size=64"


@pytest.fixture(scope="session")
def browser():
    if not driving.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
    with driving.chromium(SHORT_LIVED, "--process-per-site") as launched:
        yield launched


@pytest.fixture(scope="session")
def address(browser):
    """The app, which drops a session after one second without its browser, not after 120."""
    with driving.serving(env={"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1"}) as served:
        yield served


@pytest.fixture(scope="session")
def context(browser, address):
    """One context for all tests, for its cache of scripts. Each page is still a new visitor."""
    shared = driving.new_context(browser)
    # An idle page keeps the site's process alive, and with it the scripts that it has compiled.
    shared.new_page().goto(f"{address}/_stcore/health")
    return shared


@pytest.fixture
def page(context):
    """A new visitor, past the tour. A script error or a request to another host fails the test."""
    opened, faults = context.new_page(), []
    local = ("http://127.0.0.1:", "blob:", "data:")
    context.pages[0].evaluate("localStorage.clear(), localStorage['tree-explorer:tour'] = 'seen'")
    opened.on("pageerror", faults.append)
    opened.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield opened
    opened.close()
    assert faults == []


@pytest.fixture
def visit(page, address):
    """A function that opens a path, waits for its tree, and optionally chooses a table."""

    def go(path="", table=None):
        page.goto(f"{address}/{path}")
        driving.wait_for_tree(page)
        if table:
            with driving.redrawing(page):
                driving.choose(page, "Table", table)
        return page

    return go


@pytest.fixture
def upload(page):
    """A function that drops text or bytes into the sidebar's uploader."""

    def send(text, name="mine.csv"):
        content = text.encode() if isinstance(text, str) else text
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file)

    return send
