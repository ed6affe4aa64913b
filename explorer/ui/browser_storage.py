"""Carrying the autosave between the session and the browser's storage.

A new session shows nothing until the browser has said what it holds, so that no page is ever drawn
with other choices than the visitor's.
"""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from explorer.state import autosave, held_files
from explorer.state.autosave import BrowserStorage
from explorer.state.link_format import TABLE_PARAMETERS
from explorer.state.session import session_object
from explorer.ui.components import component
from explorer.ui.presenters import browser_code

_KEY = "browser-storage"


@dataclass
class _Exchange:
    """How far the session has got in asking for the browser's storage."""

    is_answered: bool = False
    answer: BrowserStorage | None = None  # until it has been taken
    should_forget: bool = False
    has_seen_tour: bool = False


@cache
def _script() -> str:
    return (Path(__file__).parent / "web" / "storage.js").read_text("utf-8")


def _mount(**data: Any) -> None:
    component("tree_explorer_storage", _script())(
        key=_KEY,
        data=data | {"table_parameters": TABLE_PARAMETERS},
        on_stored_change=lambda: receive(st.session_state[_KEY].get("stored")),
        on_reconnected_change=lambda: None,
    )


def is_ready() -> bool:
    """Return whether the browser has answered. A client that is no browser sends no URL."""
    return session_object(_Exchange).is_answered or not st.context.url


def request() -> None:
    """Send the code that draws views, and ask what the browser holds. Its answer starts a run."""
    _mount(
        request=secrets.token_hex(4),
        forget=session_object(_Exchange).should_forget,
        script=browser_code.script(),
        styles=browser_code.styles(),
    )


def receive(message: object) -> None:
    """Take the browser's answer. If that is damaged, the session starts afresh."""
    exchange = session_object(_Exchange)
    if message and not exchange.is_answered:
        exchange.is_answered = True
        with suppress(msgspec.ValidationError):
            exchange.answer = msgspec.convert(message, BrowserStorage)


def take_answer() -> BrowserStorage | None:
    """Return what the browser holds, on the first run after its answer."""
    exchange = session_object(_Exchange)
    answer, exchange.answer = exchange.answer, None
    return answer


def store(page: str, is_latest: bool) -> None:
    """Send the autosave to the browser. With `is_latest`, a new tab is offered this work."""
    state = autosave.autosave_state()
    assert state.current
    earlier = [saved.text for saved in state.earlier]
    _mount(
        page=page,
        current=state.current.text,
        earlier=earlier,
        is_latest=is_latest,
        has_seen_tour=session_object(_Exchange).has_seen_tour,
    )


def remember_tour() -> None:
    """Have the browser remember that the tour was taken or declined, so that no tab offers it."""
    session_object(_Exchange).has_seen_tour = True


def forget_everything() -> None:
    """Drop this session, the browser's uploads, and on the next run what the browser stores."""
    held_files.forget_browser()
    st.session_state.clear()
    st.query_params.clear()
    session_object(_Exchange).should_forget = True
