"""Mounting a view in the browser, and receiving the messages that it sends back.

Each message names the playback that it is about. The last one of each name is kept in the session.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.render import views
from engine.render.view_types import Message, View
from engine.render.views import Playback
from explorer.state import links
from explorer.ui.presenters import browser_code

_MESSAGE_NAMES = (
    "selected",  # a node of the canvas was selected
    "wanted",  # the canvas needs the tree of another step
    "opened",  # a row of a table, or a tree of a gallery, was clicked
    "taken",  # the stage's action button was pressed
)
# The bound on a link's `node`, where the tree is not known until the canvas asks for it.
_MAX_LINKED_NODE = 10**6


@st.cache_resource(show_spinner=False, scope="session")
def _component() -> Any:
    return st.components.v2.component(
        "tree_explorer", js=browser_code.script(), css=browser_code.styles()
    )


def show_view(
    key: str,
    playback: Playback,
    view: View,
    revision: object = "",
    **listeners: Callable[[Message], None],
) -> None:
    """Mount a view. The browser draws it again only when the playback or `revision` changes.

    Each listener is called with the messages of its name that are about this playback.
    """

    def receive(name: str) -> None:
        if message := st.session_state[key].get(name):
            st.session_state[name] = message
            if name in listeners and message.get("playback") == playback.id:
                listeners[name](message)

    content: dict[str, Any] = {"playback": vars(playback), "view": view, "revision": str(revision)}
    if view["type"] == "stage":
        content["opening"] = _linked_position(playback, view)
    # It is sent as one string, which Streamlit passes on without walking through it.
    data = json.dumps(content, separators=(",", ":"), allow_nan=False)
    callbacks = {f"on_{name}_change": partial(receive, name) for name in _MESSAGE_NAMES}
    _component()(key=key, data=data, **callbacks)


def _linked_position(playback: Playback, stage: View) -> Message:
    """Return the step (`at`) and the `node` at which a link opens the page's stage."""
    first_pane: Any = views.as_stage(stage)["panes"][0]
    scene = first_pane.get("scene")
    highest = {
        "at": len(playback.positions) - 1,
        "node": len(scene["nodes"]) - 1 if scene else _MAX_LINKED_NODE,
    }
    position = {
        name: value
        for name, high in highest.items()
        for value in links.take(name, links.Span(0, high))
    }
    if position:
        st.session_state["opening"] = position | {"playback": playback.id}
    return last_message("opening", playback)


def last_message(name: str, playback: Playback) -> Message:
    """Return the last message of this name. It is empty if that was about another playback."""
    if st.session_state.get(name, {}).get("playback") != playback.id:
        st.session_state[name] = {}
    return st.session_state[name]


def requested_step(playback: Playback) -> int:
    """Return the step whose tree the canvas last asked for, or else the playback's first."""
    step = last_message("wanted", playback).get("step", -1)
    return int(step) if step in range(len(playback.positions)) else playback.start


def selected_node(playback: Playback, nodes: int) -> int:
    """Return the node that is selected in a tree of this many nodes, or else the root."""
    node = last_message("selected", playback).get("node")
    return node if isinstance(node, int) and 0 <= node < nodes else 0


def forget_messages() -> None:
    """Drop all messages, so that the views of a newly opened page start afresh."""
    for name in (*_MESSAGE_NAMES, "preselected", "opening"):
        st.session_state.pop(name, None)
