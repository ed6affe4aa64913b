"""A page's tabs. A tab holds one view, or several with a second switch to choose among them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from explorer.state import links
from explorer.state.session import choice_or_default, page_titled, set_choice, view_state
from explorer.ui.widgets import VIEW, controlled_widget

_MAX_VIEWS_AS_BUTTONS = 4  # more are offered as a menu


def view_switch(
    page: str, tabs: Mapping[str, Sequence[str]], labels: Mapping[str, str] | None = None
) -> str:
    """Draw the tabs, given as their views by title, and return the name of the chosen view.

    Links hold a view's name, so it must never change. `labels` can show another text for it.
    """
    chosen = view_state().tabs
    views = [view for listed in tabs.values() for view in listed]
    links.bind(VIEW, chosen, page, views)
    view = choice_or_default(chosen, page, views[0], views)
    title = next(title for title, listed in tabs.items() if view in listed)
    choose = partial(set_choice, chosen, page)
    hidden: dict[str, Any] = {"label_visibility": "collapsed"}
    with st.container(key="tabs", width="content"):
        controlled_widget(
            st.segmented_control,
            "Tab",
            title,
            lambda title: choose(tabs[title][0]),
            f"{page}:tab",
            options=list(tabs),
            required=True,
            **hidden,
        )
    if list(tabs[title]) != [title]:
        widget: Any = partial(st.segmented_control, required=True)
        if len(tabs[title]) > _MAX_VIEWS_AS_BUTTONS:
            widget = partial(st.selectbox, width=300)
        controlled_widget(
            widget,
            title,
            view,
            choose,
            f"{page}:view:{title}",
            options=tabs[title],
            format_func=lambda name: (labels or {}).get(name, name),
            **hidden,
        )
    return view


def open_view(page_title: str, page: str, view: str) -> None:
    """Go to another page, and open one of its views. `page` is as for `view_switch`."""
    view_state().tabs[page] = view
    st.switch_page(page_titled(page_title))
