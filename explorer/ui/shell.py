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

_HERE = Path(__file__).parent
ICON = str(_HERE / "icon.svg")


@cache
def _style() -> str:
    return f"<style>{(_HERE / 'style.css').read_text('utf-8')}</style>"


def show_page(page: st.Page) -> None:
    if st.session_state.get("page") != page.title:
        st.session_state["page"] = page.title
        forget_messages()
    st.html(_style())
    st.logo(ICON)
    top, failure = st.container(), ""
    work.reserve_status()
    result_cache.begin_run()
    with scheduling.serving():
        try:
            check_visitor()
            with timed_page():
                address.follow(page.title)
                page.run()
            address.finish()
        except InputError as error:
            failure = str(error)
        except work.ApprovalNeeded as request:
            with work.status().container():
                notice(str(request))
                st.button("Go ahead", on_click=work.approve, args=(request.key,))
        except Exception as error:
            # Without its message, which may quote a visitor's data.
            places = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("A page failed with %s:\n%s", type(error), places)
            failure = "Something went wrong on our side. Try another setting, or reload the page."
        if "chosen" in st.session_state or not failure:
            share_button(address.write(page.title))
    with top:
        for message in filter(None, [*record("messages"), failure]):
            notice(message)
    record("messages").clear()
    garbage_collection.release_if_due()
