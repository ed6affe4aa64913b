"""The example notebook in a real JupyterLab, and the app that `explore` starts."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeClassifier

import engine
import explorer
from benchmarks import driving
from tests.browser.looking import click_node, press, settle
from tests.helpers import ROOT, sample


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def jupyter_lab(folder):
    """Serve a folder from a JupyterLab that keeps its settings there and asks the web nothing."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.root_dir": folder,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": "test",
        "LabApp.news_url": "",
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.expose_app_in_browser": True,
    }
    homes = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", "--no-browser"]
        + [f"--{name}={value}" for name, value in options.items()],
        env=os.environ | homes | {"PYTHONPATH": str(ROOT)},
    )
    try:
        while server.poll() is None and not is_listening(port):
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def test_the_example_notebook_runs_and_its_trees_can_be_used_in_jupyterlab(browser, tmp_path):
    for name in ("examples", "sample_data"):
        shutil.copytree(ROOT / name, tmp_path / name)
    with jupyter_lab(tmp_path) as address, browser.new_context() as context:
        page, requests = context.new_page(), []
        page.set_viewport_size({"width": 1400, "height": 4000})
        page.on("request", lambda sent: requests.append(sent.url))
        page.goto(f"{address}/lab/tree/examples/your_own_model.ipynb?token=test")
        page.get_by_text("| Idle").wait_for(timeout=120_000)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        outputs = page.locator(".jp-OutputArea-output")
        expect(outputs.last).to_have_text("8", timeout=120_000)
        expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)
        tree, boosted = (
            page.locator(".jp-OutputArea iframe").nth(at).content_frame for at in (0, 1)
        )
        expect(tree.locator('[data-node="0"]').first).to_contain_text("1,114 rows")
        expect(tree.locator(".split-chart h3")).to_contain_text("has_records is")
        click_node(tree, 1)
        expect(tree.locator(".split-chart h3")).to_contain_text("years_in_job ≤")
        boosted.get_by_role("button", name="Step forward").click()
        expect(boosted.locator(".mark")).to_have_text("tree 2 of 30")
        expect(boosted.locator(".split-chart")).to_contain_text("In row 0")
        assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []


def test_a_tree_that_is_edited_in_the_app_comes_back_to_python(page):
    raw, y = sample("titanic")
    raw = raw[["sex", "age", "siblings_spouses"]]
    y = y == "survived"
    fitted = DecisionTreeClassifier(max_depth=2).fit(pd.get_dummies(raw), y)
    with explorer.explore(fitted, raw, y, browser=False) as app:
        np.testing.assert_array_equal(app.model().predict(raw), fitted.predict(pd.get_dummies(raw)))
        page.goto(app.url)
        driving.wait_for_tree(page)
        expect(page.get_by_text("was fitted elsewhere")).to_be_visible()
        click_node(page, 1)
        page.get_by_role("tab", name="Edit").click()
        press(page, "Make a leaf")
        expect(page.get_by_text("The current tree has 1 edit.")).to_be_visible()
        page.wait_for_function("JSON.stringify(sessionStorage).includes('leaf')")
        page.reload()
        expect(page.get_by_text("The current tree has 1 edit.")).to_be_visible()
        settle(page)
        edited = app.model()
        assert edited.get_n_leaves() == 3 and edited.classes_.tolist() == [False, True]
        page.goto("about:blank")
    assert not is_listening(int(app.url.rpartition(":")[2]))
    with pytest.raises(engine.InputError, match="stopped"):
        app.model()
