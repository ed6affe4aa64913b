"""Starting the real app on loopback and operating it in Chromium.

The browser tests use this too.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Browser, BrowserContext, Page, expect, sync_playwright

from explorer.runtime.ports import free_ports, is_listening

ROOT = Path(__file__).parents[1]
COMMAND = (sys.executable, "-c", "from explorer.cli import main; main()")
AS_A_HOST = (sys.executable, "-m", "streamlit", "run", "app.py")
BEHIND_NGINX = (sys.executable, "-m", "explorer.proxy")  # two servers
# The shell is Chromium without its windows, and needs a third less processor time.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
PATIENCE_MS = 120_000  # how long to wait; enough for a first start to compile

_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--font-render-hinting=none",  # the shell would otherwise space letters unlike a browser
)


class Address(str):
    """The app's URL, which also carries the server's process id."""

    process_id: int


@contextmanager
def serving(
    command: Sequence[str] = COMMAND,
    folder: Path = ROOT,
    env: Mapping[str, str] | None = None,
    port: int = 0,
) -> Iterator[Address]:
    """Start the app, yield its address once it accepts connections, and stop it afterwards.

    By default it takes any free port.
    """
    port = port or free_ports(1)[0]
    server = subprocess.Popen(
        [*command, "--server.port" if command == AS_A_HOST else "--port", str(port)],
        cwd=folder,
        env={
            **os.environ,
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_LOGGER_LEVEL": "warning",
            **(env or {}),
        },
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        for _ in range(1200):
            if is_listening(port):
                break
            if server.poll() is not None:
                raise RuntimeError("The app ended as it started")
            time.sleep(0.05)
        address = Address(f"http://127.0.0.1:{port}")
        address.process_id = server.pid
        yield address
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # with the compiler that it may have started
        server.wait()


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    """Launch Chromium with these extra flags."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*_FLAGS, *flags])


def new_context(browser: Browser, dark: bool = False) -> BrowserContext:
    return browser.new_context(
        viewport={"width": 1366, "height": 768}, color_scheme="dark" if dark else "light"
    )


def new_page(browser: Browser, dark: bool = False) -> Page:
    return new_context(browser, dark).new_page()


def wait_for_tree(page: Page) -> None:
    """Wait until a tree or a board is drawn and the script has finished running."""
    page.locator(".node, .view-pane").first.wait_for(timeout=PATIENCE_MS)
    page.locator('[data-test-script-state="notRunning"]').wait_for(timeout=PATIENCE_MS)


@contextmanager
def redrawing(page: Page) -> Iterator[None]:
    """Wait, after the block, until the canvas shows something newly computed."""
    stage = page.locator(".holds-stage")
    before = stage.get_attribute("data-playback") or ""
    yield
    expect(stage).not_to_have_attribute("data-playback", before, timeout=PATIENCE_MS)
    wait_for_tree(page)


def choose(page: Page, label: str, option: str) -> None:
    """Pick an option in the select box that has this label."""
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()


def drag_slider(page: Page, label: str, share: float) -> None:
    """Click a sidebar slider at this share of its length."""
    slider = page.get_by_test_id("stSlider").filter(has_text=label)
    thumb = slider.get_by_role("slider").bounding_box()
    track = slider.bounding_box()
    assert thumb and track
    page.mouse.click(
        track["x"] + 7 + share * (track["width"] - 14), thumb["y"] + thumb["height"] / 2
    )
