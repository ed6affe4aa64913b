"""A host's limits on uploads and trees, its shared cache, and its queue of long work."""

import gc
import logging
import tracemalloc

import numpy as np
import pytest
import streamlit as st

from engine import InputError
from engine.native import threads
from explorer.features.grow import page
from explorer.runtime.result_cache import ResultCache, estimate_size, held_bytes
from explorer.state import uploads
from tests.explorer.driving import go, notices, rows, start, upload, view


def test_a_host_offers_its_own_tables_and_can_refuse_uploads(hosted, tmp_path):
    (tmp_path / "our_shop.csv").write_text(rows("a,b", lambda n: f"{n % 2},{n % 2 > 0}"))
    (tmp_path / "notes.md").write_text("no table")
    hosted(tables=tmp_path, uploads="off")
    app = start()
    assert app.selectbox(key="table").options[:2] == ["our shop", "Titanic passengers"]
    assert view(app, "headline")["title"] == "The first split is on a"
    assert st.get_option("server.maxUploadSize") == 0
    app.session_state["data:tabs"] = "File or paste"
    assert not (app.file_uploader or go(app, "data").text_area or app.text_input)
    assert "takes no uploads" in notices(start(file="mine.csv"))[0]
    assert notices(start(table="our_shop.csv")) == []


def test_limits_on_uploads_and_trees(hosted):
    hosted(upload_mb=1, rows=100, trees=20, memory_mb=4)
    app = start("ensemble", n_estimators="50")
    assert "n_estimators=50" in notices(app)[0]
    slider = app.select_slider(key="setting:forest:n_estimators")
    assert slider.value == slider.options[-1] == "20"
    assert threads.thread_count(-1) == 1
    assert "the limit is 100" in notices(upload(app, rows("a,b", lambda n: f"{n},{n % 2}", 101)))[0]
    with pytest.raises(InputError, match="limit of 1 MB"):
        uploads.admit("big.csv", bytes(2**20 + 1))
    first, second = (
        rows("a,note,b", lambda n, b=b: f"{n % 9},{b * 7000},{n % 2}", 100) for b in "xy"
    )
    assert notices(upload(app, first)) == []
    other = upload(start(), second)
    assert "all the uploads that it can" in notices(other)[0]
    app.selectbox(key="table").set_value("penguins").run()
    assert notices(upload(other, second)) == []


def test_a_wrong_setting_is_named(hosted):
    hosted(trees="many")
    assert notices(start()) == ["The host’s TREE_EXPLORER_TREES must be a whole number from 1."]


def test_all_caches_share_one_budget_in_bytes(hosted):
    hosted(memory_mb=10)
    ours, theirs, shared = ResultCache(99), ResultCache(99), np.zeros(2**19)
    for name in "abc":
        ours.put(name, {"rows": shared[:10], "own": np.zeros(2**17)})
    assert held_bytes() == pytest.approx(7 * 2**20, rel=0.01)
    ours.get("a")
    theirs.put("x", np.zeros(2**19))
    assert (list(ours), list(theirs)) == (["a"], ["x"])
    del ours
    gc.collect()
    assert held_bytes() == pytest.approx(4 * 2**20, rel=0.01)


def test_an_estimated_size_is_near_what_was_allocated():
    tracemalloc.start()
    scene = {"nodes": [{"title": f"node {n}", "bar": [n / 3, n / 7]} for n in range(20_000)]}
    allocated = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    size = estimate_size(scene)
    assert size.small_bytes + sum(size.buffers.values()) == pytest.approx(allocated, rel=0.35)


def test_a_fault_is_logged_without_the_visitors_data(monkeypatch, caplog):
    secret = "-".join(["patient", "17"])
    monkeypatch.setattr(page, "tree_session_for", lambda _: {}[secret])
    with caplog.at_level(logging.ERROR):
        assert "Something went wrong" in notices(start())[0]
    assert "KeyError" in caplog.text and secret not in caplog.text
