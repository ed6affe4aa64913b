"""The Share button. Only the browser knows the playback's step, so it finishes the link."""

from urllib.parse import urlencode

import streamlit as st

from engine.render.views import Playback
from explorer.ui.canvas import show_view

_STILL = Playback([0.0], 0, "share")


def share_button(parameters: dict[str, str]) -> None:
    note = "It holds these settings, but none of your rows. Whoever opens it is asked for the file."
    view = {"type": "share", "query": urlencode(parameters), "note": note * ("file" in parameters)}
    with st.container(key="share"):
        show_view("share-button", _STILL, view)
