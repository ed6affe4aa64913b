"""What surrounds every page: the style sheet, the address, the autosave, Help and errors."""

import logging
import re
import traceback
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from engine import InputError
from engine.render import assets
from explorer.runtime import garbage_collection, handover, result_cache, startup, turns, work
from explorer.runtime.hosting import check_visitor
from explorer.runtime.limits import timed_page
from explorer.state import address, autosave
from explorer.state.candidates import current_fit
from explorer.state.choice import on_screen
from explorer.state.session import session
from explorer.ui import browser_storage, tour
from explorer.ui.canvas import forget_other_pages_messages
from explorer.ui.exercise_card import exercise_card
from explorer.ui.help import help_button
from explorer.ui.saved_work import offer_earlier_work, saved_work_menu
from explorer.ui.share import share_button
from explorer.ui.text import notice
from explorer.ui.uploader import limit_style

_FOLDER = Path(__file__).parent
ICON = str(_FOLDER / "icon.svg")


@cache
def _style() -> str:
    sheets = (_FOLDER / "style.css", Path(assets.__file__).parent / "web" / "terms.css")
    rules = "".join(sheet.read_text("utf-8") for sheet in sheets)
    # Streamlit goes through the text several times on every run, and line by line.
    short = " ".join(re.sub(r"/\*.*?\*/", "", rules, flags=re.DOTALL).split())
    return f"<style>{short}</style>"


def show_page(page: st.Page) -> None:
    """Run a page, with any messages above it, and then write the address and the autosave."""
    address.redirect(page.title)
    forget_other_pages_messages(page.title)
    st.html(_style())
    st.logo(ICON)
    # This place is always there, so that the browser's part of the autosave stays mounted.
    storage_place = st.container(key="storage")
    try:
        check_visitor()
    except InputError as error:  # or the host's settings cannot be read
        notice(str(error))
        return
    with turns.taking_turns():
        _show_to_visitor(page, storage_place)
        garbage_collection.release_if_due()


def _show_to_visitor(page: st.Page, storage_place: Any) -> None:
    st.html(f"<style>{limit_style()}</style>")
    if not browser_storage.is_ready():
        startup.begin()
        with storage_place:
            browser_storage.request()
        return
    tour.open_its_page(page.title)
    top = st.container()
    work.reserve_status()
    result_cache.begin_run()
    failure = _run(page, top)
    link = address.write(page.title)
    has_changed = autosave.save(address.written())
    with storage_place:
        browser_storage.store(page.title, is_latest=has_changed)
    with st.container(key="header-actions", horizontal=True, wrap=False, gap="xsmall"):
        saved_work_menu()
        help_button(page.title)
        share_button(link)
    messages = session().messages
    with top:
        for message in dict.fromkeys(filter(None, [*messages, failure])):
            notice(message)
        offer_earlier_work()
    messages.clear()


def _run(page: st.Page, top: Any) -> str:
    """Run the page itself. Return a sentence that says why it failed, or an empty string."""
    try:
        with timed_page():
            address.follow(page.title, browser_storage.take_answer())
            with exercise_card():
                page.run()
            with top:
                tour.show_tour(page.title)
        address.refuse_leftovers()
        if handover.is_wanted() and (chosen := on_screen()):
            handover.offer(current_fit(chosen).model)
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
