"""Widgets whose values live in the session's records, and the few that every page uses.

`explorer.state.session` explains why the values are not left to Streamlit.
"""

from collections.abc import Callable, Mapping, MutableMapping
from mimetypes import guess_type
from typing import Any

import streamlit as st

from engine import InputError
from explorer.runtime.limits import within_limits
from explorer.state import links
from explorer.state.session import choice_or_default, record

# The link parameter that names a page's open view.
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
    """Draw a Streamlit widget that shows and sets `choices[name]`, and return its value.

    Until the visitor changes it, it shows `default`, and nothing is recorded. `key` and `arguments`
    go to the widget. With `link`, the value is also a parameter of that name in the address.
    """
    options = None if arguments.get("accept_new_options") else arguments.get("options")
    if link:
        span = links.Span(arguments.get("min_value", 0), arguments.get("max_value", 0))
        allowed = (False, True) if isinstance(default, bool) else options or span
        links.bind(link, choices, name, allowed)
    st.session_state[key] = value = choice_or_default(choices, name, default, options)

    def remember() -> None:
        choices[name] = st.session_state[key]

    widget(label, key=key, on_change=remember, **arguments)
    return value


def toolbar() -> Any:
    """Return the container for the row of controls under a page's headline. A page has one."""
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
    """Draw the buttons that choose a page's view, and return it. The first is the default.

    A button shows its option, unless `labels` has another text for it. Links hold the option.
    """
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
    """Draw a button that downloads a file of this name.

    `content` is called only on the click, and in another thread, where it cannot see the session.
    """
    messages = record("messages")

    def write() -> bytes | str:
        try:
            with within_limits("Writing the file"):
                return content()
        except InputError as error:
            # Streamlit says only that it failed, so the reason is shown on the page's next run.
            messages[f"{name} could not be written. {error}"] = None
            raise

    defaults: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, write, name, guess_type(name)[0], **defaults | arguments)
