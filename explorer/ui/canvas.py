"""Mounting a view in the browser, and receiving the messages that it sends back.

Each message names the playback that it is about. The last one of each name is kept in the session.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import msgspec
import streamlit as st

from engine import InputError
from engine.render import views
from engine.render.static.downloads import stage_svg
from engine.render.view_types import Message, View
from engine.render.views import Playback
from explorer.state import links
from explorer.state.session import session_object
from explorer.ui.components import component

_MESSAGE_NAMES = (
    "selected",  # a node of the canvas was selected
    "wanted",  # the canvas needs the tree of another step
    "opened",  # a row of a table, or a tree of a gallery, was clicked
    "taken",  # the stage's action button was pressed
    "download",  # the canvas asks for a picture of its tree
    "ticked",  # a checkbox of a table was changed
)
# Streamlit sends a component's script with every mount on every run. The code that draws is
# therefore sent only once, by `browser_storage.request`.
_SCRIPT = "export default (component) => globalThis.treeExplorerDraw(component);\n"
# The playback of a view that does not move.
ONE_STEP = views.playback([1], 0)
# The bound on a link's `node`, where the tree is not known until the canvas asks for it.
_MAX_LINKED_NODE = 10**6


def _as_builtin(value: object) -> object:
    """Convert an instance of a subclass, such as NumPy's float, which msgspec would refuse."""
    for kind in (float, str):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"A view cannot hold a {type(value).__name__}.")


_ENCODER = msgspec.json.Encoder(enc_hook=_as_builtin)


@dataclass
class CanvasMessages:
    """The last message of each name, from the views of one page."""

    page: str = ""
    by_name: dict[str, Message] = field(default_factory=dict)
    downloading: str | None = None  # the key of the view that is waiting for a picture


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
            set_message(name, message)
            if name == "download":
                session_object(CanvasMessages).downloading = key
                # An ensemble's page then sends that step's whole tree, and not only its top.
                set_message("wanted", message)
            if name in listeners and message.get("playback") == playback.id:
                listeners[name](message)

    content: dict[str, Any] = {"playback": vars(playback), "view": view, "revision": str(revision)}
    if view["type"] == "stage":
        content["opening"] = _linked_position(playback, view)
        if session_object(CanvasMessages).downloading == key:
            content["download"] = _requested_picture(view)
    # It is sent as one string, which Streamlit passes on without walking through it.
    data = _ENCODER.encode(content).decode()
    callbacks = {f"on_{name}_change": partial(receive, name) for name in _MESSAGE_NAMES}
    component("tree_explorer", _SCRIPT)(key=key, data=data, **callbacks)


def _requested_picture(stage: View) -> dict[str, object]:
    """Answer the canvas's request for a picture, with its SVG or with the reason there is none."""
    messages = session_object(CanvasMessages)
    request = messages.by_name.get("download", {})
    messages.downloading = None
    try:
        answer = {"svg": stage_svg(views.as_stage(stage), request)}
    except InputError as error:
        answer = {"error": str(error)}
    return {"request": str(request.get("request")), **answer}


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
        for value in links.take(name, links.ValueRange(0, high))
    }
    if position:
        set_message("opening", cast(Message, position | {"playback": playback.id}))
    return last_message("opening", playback)


def last_message(name: str, playback: Playback) -> Message:
    """Return the last message of this name. It is empty if that was about another playback."""
    if session_object(CanvasMessages).by_name.get(name, {}).get("playback") != playback.id:
        set_message(name, {})
    return session_object(CanvasMessages).by_name[name]


def set_message(name: str, message: Message) -> None:
    """Keep a message as the last of its name."""
    session_object(CanvasMessages).by_name[name] = message


def requested_step(playback: Playback) -> int:
    """Return the step whose tree the canvas last asked for, or else the playback's first."""
    step = last_message("wanted", playback).get("step", -1)
    return int(step) if step in range(len(playback.positions)) else playback.start


def selected_node(playback: Playback, nodes: int) -> int:
    """Return the node that is selected in a tree of this many nodes, or else the root."""
    node = last_message("selected", playback).get("node")
    return node if isinstance(node, int) and 0 <= node < nodes else 0


def ticks_in(message: Message, keys: Collection[str]) -> dict[str, bool]:
    """Return the new states of the checkboxes that a message names, among those with these keys."""
    return {key: bool(is_on) for key, is_on in message.get("ticks", ()) if key in keys}


def forget_other_pages_messages(page: str) -> None:
    """Drop all messages if the page has changed, so that its views start afresh."""
    messages = session_object(CanvasMessages)
    if messages.page != page:
        messages.page, messages.by_name = page, {}
