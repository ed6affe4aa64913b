"""The app's every use of the private APIs of Streamlit and pandas, in one place.

Neither library promises anything about these names, so any release may move them. Then
`tests/explorer/runtime/test_private_apis.py` fails, and only this module needs changing.
"""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit import config, net_util
from streamlit.delta_generator import DeltaGenerator
from streamlit.elements.widgets import selectbox
from streamlit.errors import StreamlitSecretNotFoundError
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import ScriptRunnerEvent, get_script_run_ctx
from streamlit.runtime.state import get_session_state
from streamlit.web import cli
from streamlit.web.server.starlette import starlette_server

if TYPE_CHECKING:  # the server imports this module first, and should not wait for pandas
    import pandas as pd

# The type of what `st.container` and `st.empty` return, for annotations.
Container = DeltaGenerator


class UnreadableSecrets(Exception):
    """A secrets file exists, but cannot be parsed."""


def read_secrets() -> dict[str, Any]:
    """Return the host's secrets, or an empty dictionary if it has none.

    Streamlit raises the same error for a missing file as for a broken one, and only the error's
    id tells them apart.
    """
    try:
        return dict(st.secrets)
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return {}
        raise UnreadableSecrets from None


def set_server_option(name: str, value: object) -> None:
    """Change an option of the running server, which `st.set_option` refuses to do."""
    config.set_option(name, value)


def forbid_address_lookup() -> None:
    """Stop Streamlit from asking a web service for this computer's public address.

    It would do so to print that address, and to judge a request from another origin.
    """
    vars(net_util)["get_external_ip"] = lambda: None


def send_without_delay() -> None:
    """Turn off Nagle's algorithm, which holds the end of a page back for about 40 ms.

    asyncio would do that, but does not recognise the socket that Streamlit makes as a TCP socket.
    """
    bind = starlette_server._bind_socket

    def bind_without_delay(address: str, port: int, backlog: int) -> socket.socket:
        listening = bind(address, port, backlog)
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listening

    starlette_server._bind_socket = bind_without_delay


@cache
def batch_messages(seconds: float) -> None:
    """Hold a run's messages back until it ends, or for this many seconds, and send them together.

    Streamlit wakes the server's thread for every element of a page. The two threads then hand the
    interpreter back and forth, and the browser lays out each part of the page as it arrives.
    """
    report = AppSession._on_scriptrunner_event
    held_back = (ScriptRunnerEvent.SCRIPT_STARTED, ScriptRunnerEvent.ENQUEUE_FORWARD_MSG)
    batches: WeakKeyDictionary[AppSession, list[Callable[[], None]]] = WeakKeyDictionary()
    lock = threading.Lock()

    def deliver(session: AppSession) -> None:
        with lock:
            batch = batches.pop(session, [])
        for callback in batch:
            session._event_loop.call_soon(callback)

    def deliver_after(session: AppSession, delay: float) -> None:
        loop = session._event_loop
        with suppress(RuntimeError):  # the loop is closed, since the server is ending
            loop.call_soon_threadsafe(loop.call_later, delay, deliver, session)

    def hold(session: AppSession, callback: Callable[[], None]) -> None:
        with lock:
            is_first = session not in batches
            batches.setdefault(session, []).append(callback)
        if is_first:
            deliver_after(session, seconds)

    @wraps(report)
    def on_event(session: AppSession, sender: Any, event: Any, *more: Any, **named: Any) -> None:
        report(session, sender, event, *more, **named)
        # The browser should move to a new page at once, and not when that page is ready.
        message = named.get("forward_msg")
        if event not in held_back or (message and message.HasField("navigation")):
            deliver_after(session, 0)

    AppSession._call_soon_on_event_loop = hold  # type: ignore[method-assign, assignment]
    AppSession._on_scriptrunner_event = on_event  # type: ignore[method-assign, assignment]


class _UncopiedState:
    """The session's state, whose `filtered_state` is the public mapping and not a copy of it."""

    filtered_state = st.session_state

    def __getattr__(self, name: str) -> Any:
        return getattr(get_session_state(), name)


def keep_menus_from_copying_state() -> None:
    """Stop each select box from copying all of the session's state to look up its own key.

    The copy defines a new class for each mounted component, and only the collector can free those.
    """
    vars(selectbox)["get_session_state"] = _UncopiedState


def serve(script: Path, options: Sequence[str]) -> None:
    """Do what `streamlit run` does, in this process."""
    cli.main(["run", str(script), *options])


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button caused this run."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


def discard_uploaded_file(file_id: str) -> None:
    """Drop Streamlit's copy of an upload, which it would keep until the session ends."""
    if context := get_script_run_ctx():
        manager: Any = context.uploaded_file_mgr
        manager.remove_file(context.session_id, file_id)


def pandas_bytes(data: "pd.DataFrame | pd.Series") -> int:
    """Return the size of the values. `memory_usage` is slower, since it visits every column."""
    return sum(block.values.nbytes for block in data._mgr.blocks)
