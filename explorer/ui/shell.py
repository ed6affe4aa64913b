"""What surrounds every page: the style sheet, the address, and errors turned into sentences."""

import logging
import traceback
from functools import cache
from pathlib import Path

import streamlit as st

from engine import InputError
from explorer.runtime import garbage_collection, result_cache, scheduling, work
from explorer.runtime.hosting import check_visitor
from explorer.runtime.limits import timed_page
from explorer.state import address
from explorer.state.session import record
from explorer.ui.canvas import forget_messages
from explorer.ui.share import share_button
from explorer.ui.text import notice

_FOLDER = Path(__file__).parent
ICON = str(_FOLDER / "icon.svg")


@cache
def _style() -> str:
    return f"<style>{(_FOLDER / 'style.css').read_text('utf-8')}</style>"


def show_page(page: st.Page) -> None:
    """Run a page, with any messages above it, and then write the address and the Share button."""
    if st.session_state.get("page") != page.title:
        st.session_state["page"] = page.title
        forget_messages()
    st.html(_style())
    st.logo(ICON)
    top = st.container()
    work.reserve_status()
    result_cache.begin_run()
    with scheduling.serving():
        failure = _run(page)
        if "chosen" in st.session_state or not failure:
            share_button(address.write(page.title))
    with top:
        for message in filter(None, [*record("messages"), failure]):
            notice(message)
    record("messages").clear()
    garbage_collection.release_if_due()


def _run(page: st.Page) -> str:
    """Run the page itself. Return a sentence that says why it failed, or an empty string."""
    try:
        check_visitor()
        with timed_page():
            address.follow(page.title)
            page.run()
        address.refuse_leftovers()
    except InputError as error:
        return str(error)
    except work.ApprovalNeeded as request:
        with work.status().container():
            notice(str(request))
            st.button("Go ahead", on_click=work.approve, args=(request.key,))
    except Exception as error:
        # The error's message is not logged, since it may quote a visitor's data.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger(__name__).error("A page failed with %s:\n%s", type(error), frames)
        return "Something went wrong on our side. Try another setting, or reload the page."
    return ""
