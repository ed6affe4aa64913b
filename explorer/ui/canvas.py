"""Mounting the engine's browser views, and hearing back from them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.render.scene import Json
from engine.render.views import Playback
from explorer.state import links
from explorer.ui.presenters import browser_code

_MESSAGES = ("selected", "wanted", "opened", "taken")


@st.cache_resource(show_spinner=False, scope="session")
def _component() -> Any:
    return st.components.v2.component(
        "tree_explorer", js=browser_code.script(), css=browser_code.styles()
    )


def show_view(
    key: str,
    playback: Playback,
    view: Json,
    revision: object = "",
    **listeners: Callable[[Json], None],
) -> None:
    """The browser redraws only for a new playback or `revision`. Listeners go by message name."""

    def hear(name: str) -> None:
        if message := st.session_state[key].get(name):
            st.session_state[name] = message
            if name in listeners and message.get("playback") == playback.id:
                listeners[name](message)

    # Sent as one string, which Streamlit passes on without walking through it.
    content: Json = {"playback": vars(playback), "view": view, "revision": str(revision)}
    if view["type"] == "stage":
        content["opening"] = _opening(playback, view)
    data = json.dumps(content, separators=(",", ":"), allow_nan=False)
    callbacks = {f"on_{name}_change": partial(hear, name) for name in _MESSAGES}
    _component()(key=key, data=data, **callbacks)


def _opening(playback: Playback, stage: Json) -> Json:
    """The step and the node at which a link opens the page's stage."""
    scene = stage["panes"][0].get("scene")
    ends = {"at": len(playback.positions) - 1, "node": len(scene["nodes"]) - 1 if scene else 10**6}
    asked = {
        name: at for name, last in ends.items() for at in links.take(name, links.Span(0, last))
    }
    if asked:
        st.session_state["opening"] = asked | {"playback": playback.id}
    return last_message("opening", playback)


def last_message(name: str, playback: Playback) -> Json:
    """The last message of this name about this playback. One about an earlier one is dropped."""
    if st.session_state.get(name, {}).get("playback") != playback.id:
        st.session_state[name] = {}
    return st.session_state[name]


def requested_step(playback: Playback) -> int:
    """The one whose tree the canvas last asked for."""
    step = last_message("wanted", playback).get("step", -1)
    return int(step) if step in range(len(playback.positions)) else playback.start


def selected_node(playback: Playback, nodes: int) -> int:
    node = last_message("selected", playback).get("node")
    return node if isinstance(node, int) and 0 <= node < nodes else 0


def forget_messages() -> None:
    """For a page that has just been opened, whose views start afresh."""
    for name in (*_MESSAGES, "preselected", "opening"):
        st.session_state.pop(name, None)
