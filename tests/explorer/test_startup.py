"""What a visitor gets while the kernels are still being compiled."""

import pytest
from streamlit.testing.v1 import AppTest

from engine import warmup
from explorer.runtime import startup


@pytest.fixture
def looks(monkeypatch):
    """Pretend that the compiler finishes when it has been looked at five times."""
    seen = []
    monkeypatch.setattr(startup, "_start_compiler", lambda: lambda: True)
    monkeypatch.setattr(startup, "_compile_in_server", lambda: None)
    monkeypatch.setattr(warmup, "is_compiled", lambda stage: seen.append(stage) or len(seen) > 5)
    return seen


def script(cells, then_wait):
    import streamlit as st

    from engine.native.interpreting import is_interpreting
    from explorer.runtime import startup

    startup.prepare_for_tree(cells)
    if then_wait:
        startup.wait_for("boosting")
    st.session_state["is_interpreting"] = is_interpreting.get()


@pytest.mark.parametrize(
    ("cells", "then_wait", "is_interpreted"),
    [(10_000, False, True), (100_000, False, False), (10_000, True, False)],
)
def test_only_a_small_tree_does_not_wait(looks, cells, then_wait, is_interpreted):
    app = AppTest.from_function(script, args=(cells, then_wait), default_timeout=60).run()
    assert app.session_state["is_interpreting"] == is_interpreted
    assert (len(looks) <= 5) == is_interpreted
