"""The app as a user installs it, from a wheel."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.driving import PATIENCE_MS, ROOT, choose, redrawing, serving, wait_for_tree
from engine.native.cache import CACHE_VARIABLE


@pytest.mark.wheel
def test_a_wheel_runs_the_whole_app_from_another_folder(page, tmp_path):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True)

    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    home, elsewhere = tmp_path / "venv", tmp_path / "elsewhere"
    venv.create(home, symlinks=True)
    python, (wheel,) = home / "bin" / "python", tmp_path.glob("*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # This shares our libraries but not the checkout, since nested .pth files are not read.
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    elsewhere.mkdir()
    (elsewhere / "mine.csv").write_text("a,b\n" + "1,x\n2,y\n" * 20)

    command = [home / "bin" / "tree-explorer", "mine.csv"]
    installed = sorted(home.rglob("*"))
    env = {CACHE_VARIABLE: str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    with serving(command, elsewhere, env) as address:
        page.goto(address)
        wait_for_tree(page)
        assert not list((tmp_path / "cache").glob("*/split search.compiled"))
        expect(page.locator(".finding h2")).to_have_text("The first split is on a")
        expect(page.locator("button.play")).to_have_css("background-color", "rgb(18, 115, 101)")
        with redrawing(page):
            choose(page, "Table", "Palmer penguins")
        expect(page.locator(".canvas .legend")).to_contain_text("Gentoo")
        choose(page, "Table", "Diamond prices")  # which is too large to interpret
        expect(page.locator(".finding h2")).to_contain_text("carat", timeout=PATIENCE_MS)
    assert sorted(home.rglob("*")) == installed  # so its folder may be read-only
