"""The Share button. Only the browser knows the playback's step, so it completes the link."""

from urllib.parse import urlencode

import streamlit as st

from engine.render.view_types import View
from engine.render.views import Playback
from explorer.ui.canvas import show_view

# Its id is fixed, so that the button is not drawn again on every run.
_PLAYBACK = Playback([0.0], 0, "share")
_UPLOAD_NOTE = (
    "It holds these settings, but none of your rows. Whoever opens it is asked for the file."
)


class ShareView(View):
    """The button that copies a link."""

    query: str
    note: str


def share_button(parameters: dict[str, str]) -> None:
    """Draw the button, for a link with these parameters."""
    note = _UPLOAD_NOTE if "file" in parameters else ""
    view = ShareView(type="share", query=urlencode(parameters), note=note)
    with st.container(key="share", width="content"):
        show_view("share-button", _PLAYBACK, view)
