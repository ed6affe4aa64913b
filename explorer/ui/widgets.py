"""Widgets whose values live in our own records, not in Streamlit's.

Streamlit forgets a widget that is not drawn, and cannot tell a default from a choice. Here only
what the visitor has set is recorded, so a default can follow the table, and a choice the visitor.
"""

from collections.abc import Callable, Mapping, MutableMapping
from mimetypes import guess_type
from typing import Any

import streamlit as st

from engine import InputError
from explorer.runtime.limits import within_limits
from explorer.state import links
from explorer.state.session import choice_or_default, record

VIEW = links.Slug("view")


def bound_widget(
    widget: Callable[..., Any],
    label: str,
    choices: MutableMapping[Any, Any],
    name: Any,
    default: Any,
    key: str,
    link: Any = "",
    **arguments: Any,
) -> Any:
    """Draw `widget` for `choices[name]`, and return its value. `link` names it in the address."""
    options = None if arguments.get("accept_new_options") else arguments.get("options")
    if link:
        span = links.Span(arguments.get("min_value", 0), arguments.get("max_value", 0))
        links.bind(
            link, choices, name, (False, True) if isinstance(default, bool) else options or span
        )
    st.session_state[key] = value = choice_or_default(choices, name, default, options)

    def remember() -> None:
        choices[name] = st.session_state[key]

    widget(label, key=key, on_change=remember, **arguments)
    return value


def toolbar() -> Any:
    """The row between a page's headline and its picture."""
    return st.container(
        key="toolbar", horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"
    )


def view_switch(
    label: str,
    choices: dict[Any, Any],
    name: Any,
    options: list[str],
    key: str,
    labels: Mapping[str, str] | None = None,
) -> str:
    """A page's choice of view: buttons of which one is always down, at first the first."""
    # An option is shown as it is, unless `labels` has another text for it. Links hold the option.
    shown = labels or {}
    arguments = {
        "options": options,
        "format_func": lambda option: shown.get(option, option),
        "required": True,
        "label_visibility": "collapsed",
    }
    return bound_widget(
        st.segmented_control, label, choices, name, options[0], key, VIEW, **arguments
    )


def download(label: str, content: Callable[[], bytes | str], name: str, **arguments: Any) -> None:
    """`content` is called on the click, in another thread, where it cannot see the session."""
    looks: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore"}

    messages = record("messages")

    def make() -> bytes | str:
        try:
            with within_limits("Writing the file"):
                return content()
        except InputError as error:
            # Streamlit says only that it failed, so the reason tops the page on its next run.
            messages[f"{name} could not be written. {error}"] = None
            raise

    st.download_button(label, make, name, guess_type(name)[0], **looks | arguments)
