"""The private parts of Streamlit and pandas that `private_apis` relies on, and that only it does.

The first test imports nothing from the app, so that it still runs when the app no longer imports.
"""

import ast
import asyncio
import importlib
import inspect
import socket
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
    ("elements.widgets.selectbox", "get_session_state", []),
    ("errors", "StreamlitSecretNotFoundError", []),
    ("net_util", "get_external_ip", []),
    ("runtime.app_session", "AppSession._call_soon_on_event_loop", ["callback"]),
    ("runtime.app_session", "AppSession._on_scriptrunner_event", ["sender", "event"]),
    ("runtime.scriptrunner", "ScriptRunnerEvent.ENQUEUE_FORWARD_MSG", []),
    ("runtime.scriptrunner", "ScriptRunnerEvent.SCRIPT_STARTED", []),
    ("runtime.scriptrunner", "get_script_run_ctx", []),
    ("runtime.scriptrunner", "ScriptRunContext", ["session_id", "uploaded_file_mgr"]),
    ("runtime.scriptrunner", "ScriptRunContext.is_history_navigation", []),
    (
        "runtime.memory_uploaded_file_manager",
        "MemoryUploadedFileManager.remove_file",
        ["session_id", "file_id"],
    ),
    ("runtime.state", "get_session_state", []),
    ("web.cli", "main", []),
    ("web.server.starlette.starlette_server", "_bind_socket", ["address", "port", "backlog"]),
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


@pytest.mark.parametrize("cause", ["time", "the end of the run", "navigation"])
def test_held_messages_arrive_in_order(cause, monkeypatch):
    from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
    from streamlit.runtime.app_session import AppSession
    from streamlit.runtime.scriptrunner import ScriptRunnerEvent as Event

    from explorer.runtime import private_apis

    class Session:
        _on_scriptrunner_event = inspect.unwrap(AppSession._on_scriptrunner_event)

        def _handle_scriptrunner_event_on_event_loop(self, sender, *_):
            handled.put_nowait(sender)

    async def run():
        session = Session()
        session._event_loop = asyncio.get_running_loop()
        for number in range(3):
            session._on_scriptrunner_event(number, Event.ENQUEUE_FORWARD_MSG)
        if is_prompted:
            for _ in range(9):
                await asyncio.sleep(0)
            assert handled.empty()
        if cause == "navigation":
            message = ForwardMsg(navigation={})
            session._on_scriptrunner_event(3, Event.ENQUEUE_FORWARD_MSG, forward_msg=message)
        elif is_prompted:
            session._on_scriptrunner_event(3, Event.SCRIPT_STOPPED_WITH_SUCCESS)
        return [await asyncio.wait_for(handled.get(), 60) for _ in range(3 + is_prompted)]

    handled, is_prompted = asyncio.Queue(), cause != "time"
    monkeypatch.setattr(private_apis, "AppSession", Session)
    private_apis.batch_messages.__wrapped__(1000 if is_prompted else 0.01)
    assert asyncio.run(run()) == list(range(3 + is_prompted)), ADVICE


def test_a_select_box_is_drawn_without_a_copy_of_the_state(monkeypatch):
    from streamlit.runtime.state import SafeSessionState
    from streamlit.testing.v1 import AppTest

    from explorer.runtime.private_apis import keep_menus_from_copying_state

    keep_menus_from_copying_state()
    app = AppTest.from_string("import streamlit as st; st.selectbox('Menu', 'ab', key='menu')")
    app.session_state["menu"] = None
    monkeypatch.setattr(SafeSessionState, "filtered_state", property(lambda _: 1 / 0))
    app.run(timeout=60)
    assert not app.exception, ADVICE
    assert not app.selectbox[0].proto.HasField("default")


def test_the_servers_socket_sends_without_delay(monkeypatch):
    from streamlit.web.server.starlette import starlette_server

    from explorer.runtime.private_apis import send_without_delay

    monkeypatch.setattr(starlette_server, "_bind_socket", starlette_server._bind_socket)
    send_without_delay()
    with starlette_server._bind_socket("127.0.0.1", 0, 1) as listening:
        assert listening.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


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
