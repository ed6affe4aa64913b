"""Showing text that may hold a user's words.

Streamlit reads Markdown in most of its elements and no escaping stops all of it, so such text
goes out as escaped HTML instead.
"""

from collections.abc import Sequence
from html import escape

import streamlit as st


class Markup(str):
    """HTML that is already safe."""


def tag(name: str, *children: str, kind: str = "", **attributes: str) -> Markup:
    """An element of CSS class `kind`. Children that are not `Markup` stay text."""
    named = {"class": kind} | attributes
    opening = "".join(f' {key}="{escape(value)}"' for key, value in named.items() if value)
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{opening}>{content}</{name}>")


def show(*parts: Markup) -> None:
    st.html(tag("div", *parts, kind="te"))


def notice(message: str) -> None:
    show(tag("p", message, kind="notice", role="alert"))


def small_print(message: str) -> None:
    show(tag("p", message, kind="small"))


def heading(title: str) -> Markup:
    return tag("p", title, kind="section")


def section(title: str) -> None:
    show(heading(title))


def html_table(rows: Sequence[Sequence[str]], kind: str = "") -> Markup:
    """A small table, whose first row is its headings."""
    lines = [tag("tr", *(tag("td" if at else "th", c) for c in row)) for at, row in enumerate(rows)]
    return tag("table", *lines, kind=kind)
