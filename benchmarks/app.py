"""Measuring how long a visitor waits, in Chromium against the real server."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import Browser, Page

from benchmarks import driving, tables
from benchmarks.measuring import print_row
from engine.native.cache import CACHE_VARIABLE
from explorer.state.sources import SAMPLES

# A script that times from the release of the mouse to the first frame in which the tree and the
# charts have all been redrawn.
_STOPWATCH = """(patience) => {
  const roots = () => [...document.querySelectorAll('[data-testid="stMain"] div')]
    .flatMap((host) => host.shadowRoot?.querySelector(".root") ?? []);
  const stage = () => roots().find((root) => root.matches(".holds-stage"));
  const showing = (id) => roots().filter((root) => root.dataset.playback === id).length;
  // Only the views of the stage's model are counted, since Help and Share are never redrawn.
  const before = stage().dataset.playback;
  const count = showing(before);
  const isDrawn = () => stage()?.querySelector(".node, .view-pane")
    && stage().dataset.playback !== before
    && showing(stage().dataset.playback) === count;
  window.waited = new Promise((resolve, reject) => addEventListener("pointerup", () => {
    const began = performance.now();
    setTimeout(() => reject(new Error("The picture never changed")), patience);
    const check = () => isDrawn()
      ? requestAnimationFrame(() => resolve(performance.now() - began))
      : requestAnimationFrame(check);
    check();
  }, { once: true, capture: true }));
}"""


def _start_to_tree(browser: Browser, env: dict[str, str]) -> float:
    """Return the seconds from starting the server to seeing the first tree."""
    page = driving.new_page(browser)
    began = time.perf_counter()
    with driving.serving(env=env) as address:
        page.goto(address)
        page.locator(".node").first.wait_for(timeout=driving.PATIENCE_MS)
        seconds = time.perf_counter() - began
    page.close()
    return seconds


def slider_seconds(page: Page, shares: list[float]) -> float:
    """Return the median wait after moving the depth slider to each share of its length.

    Each depth is new to the server, so nothing comes from its cache.
    """
    waits = []
    for share in shares:
        page.evaluate(_STOPWATCH, driving.PATIENCE_MS)
        driving.drag_slider(page, "Depth", share)
        waits.append(page.evaluate("window.waited") / 1000)
        driving.wait_for_tree(page)
    return statistics.median(waits)


def report() -> None:
    """Print the time to start, and the time to redraw for each sample table."""
    if not driving.CHROMIUM:
        print("Skipped: there is no Chromium on PATH.")
        return
    with driving.chromium() as browser, tempfile.TemporaryDirectory() as empty:
        env = {CACHE_VARIABLE: empty}
        first = _start_to_tree(browser, env)
        subprocess.run([sys.executable, "-m", "engine.warmup"], env=os.environ | env, check=True)
        later = statistics.median(_start_to_tree(browser, env) for _ in range(3))
        print(f"Command to first tree: {first:.1f} s the first time, {later:.1f} s afterwards.\n")
        print_row("Depth slider to picture, s", "Grow", "Ensemble", heading=True)
        shares = [depth / 20 for depth in (1, 3, 4, 5, 7)]
        with driving.serving(env=env) as address:
            for name, title in SAMPLES.items():
                waits = []
                for path in ("", "ensemble"):
                    page = driving.new_page(browser)
                    page.goto(f"{address}/{path}")
                    driving.wait_for_tree(page)
                    if name != "titanic":
                        with driving.redrawing(page):
                            driving.choose(page, "Table", title)
                    waits.append(f"{slider_seconds(page, shares):.2f}")
                    page.close()
                print_row(title, *waits)
        _report_large(browser, env, shares)


def _report_large(browser: Browser, env: dict[str, str], shares: list[float]) -> None:
    """Print the time to redraw for a generated table of 100,000 rows."""
    X, y = tables.generated(80_000, 20)
    with tempfile.TemporaryDirectory() as folder:
        frame = pd.DataFrame(X).round(4).add_prefix("x")
        path = Path(folder) / "rows.csv"
        frame.assign(y=y).to_csv(path, index=False)
        with driving.serving((*driving.COMMAND, str(path)), env=env) as address:
            waits = []
            for route in ("", "ensemble?model=xgb"):
                page = driving.new_page(browser)
                page.goto(f"{address}/{route}")
                driving.wait_for_tree(page)
                if route:  # a link that names no table opens the first sample
                    with driving.redrawing(page):
                        driving.choose(page, "Table", path.name)
                # The depths rise, so that no tree can be cut from a deeper one that is cached.
                positions = [depth / 7 for depth in (0, 1, 3, 4, 5)] if route else shares
                waits.append(f"{slider_seconds(page, positions):.2f}")
                page.close()
    print_row("100,000 × 20", *waits)
