"""The private parts of Streamlit and pandas that `private_apis` relies on, and that only it does.

The first test imports nothing from the app, so that it still runs when the app no longer imports.
"""

import ast
import importlib
import inspect
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st

ROOT = Path(__file__).parents[3]
PRIVATE_APIS = ROOT / "explorer" / "runtime" / "private_apis.py"
ADVICE = f"Streamlit {st.__version__} has changed it. Adapt {PRIVATE_APIS.relative_to(ROOT)}."

# Each is a module, a name in it, and what that function's or class's signature must hold.
PRIVATE_NAMES = [
    ("config", "set_option", ["key", "value"]),
    ("delta_generator", "DeltaGenerator", []),
    ("errors", "StreamlitSecretNotFoundError", []),
    ("net_util", "get_external_ip", []),
    ("runtime.scriptrunner", "get_script_run_ctx", []),
    ("runtime.scriptrunner", "ScriptRunContext", ["session_id", "uploaded_file_mgr"]),
    ("runtime.scriptrunner", "ScriptRunContext.is_history_navigation", []),
    (
        "runtime.memory_uploaded_file_manager",
        "MemoryUploadedFileManager.remove_file",
        ["session_id", "file_id"],
    ),
    ("web.cli", "main", []),
]


@pytest.mark.parametrize(("module", "name", "parameters"), PRIVATE_NAMES)
def test_streamlit_still_has_each_private_name(module, name, parameters):
    try:
        found = reduce(getattr, name.split("."), importlib.import_module(f"streamlit.{module}"))
    except (ImportError, AttributeError):
        pytest.fail(f"There is no streamlit.{module}.{name}. {ADVICE}")
    if parameters:
        assert set(parameters) <= inspect.signature(found).parameters.keys(), ADVICE


def test_the_size_of_a_frame_equals_what_pandas_reports():
    from explorer.runtime.private_apis import pandas_bytes

    frame = pd.DataFrame({"a": np.zeros(100), "b": np.zeros(100, np.int8), "c": np.ones(100)})
    assert pandas_bytes(frame) == frame.memory_usage(index=False).sum() == 1700
    assert pandas_bytes(frame["a"]) == 800


def private_uses(path):
    """Yield each import in a file that reaches inside Streamlit, and each use of pandas' blocks."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("streamlit"):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("streamlit."))
        elif isinstance(node, ast.Attribute) and node.attr == "_mgr":
            yield node.attr


def test_no_other_module_reaches_inside_streamlit_or_pandas():
    files = [ROOT / "app.py", *(ROOT / "explorer").rglob("*.py")]
    assert [path for path in files if any(private_uses(path))] == [PRIVATE_APIS]
