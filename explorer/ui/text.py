"""Showing text that may hold a user's words.

Streamlit reads Markdown in most of its elements and no escaping stops all of it, so such text
is sent as escaped HTML instead.
"""

from collections.abc import Sequence
from html import escape

import streamlit as st


class Markup(str):
    """HTML in which all text has already been escaped."""


def tag(name: str, *children: str, kind: str = "", **attributes: str) -> Markup:
    """Return an HTML element of CSS class `kind`. Children that are not `Markup` are escaped."""
    named = {"class": kind} | attributes
    opening = "".join(f' {key}="{escape(value)}"' for key, value in named.items() if value)
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{opening}>{content}</{name}>")


def show(*parts: Markup) -> None:
    """Draw HTML, inside the element to which the rules of `style.css` apply."""
    st.html(tag("div", *parts, kind="te"))


def notice(message: str) -> None:
    """Draw a warning or an error."""
    show(tag("p", message, kind="notice", role="alert"))


def small_print(message: str) -> None:
    """Draw a note in small, muted type."""
    show(tag("p", message, kind="small"))


def heading(title: str) -> Markup:
    """Return the heading of a section."""
    return tag("p", title, kind="section")


def section(title: str) -> None:
    """Draw the heading of a section."""
    show(heading(title))


def html_table(rows: Sequence[Sequence[str]], kind: str = "") -> Markup:
    """Return a small table, whose first row holds its headings."""
    lines = [
        tag("tr", *(tag("td" if index else "th", cell) for cell in row))
        for index, row in enumerate(rows)
    ]
    return tag("table", *lines, kind=kind)
