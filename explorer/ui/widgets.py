"""Widgets whose values live in the session, and the few that every page uses.

`explorer.state.session` explains why the values are not left to Streamlit.
"""

from collections.abc import Callable
from functools import partial
from mimetypes import guess_type
from typing import Any

import streamlit as st

from engine import InputError
from explorer.runtime.limits import within_limits
from explorer.state import links
from explorer.state.exercises import attempt
from explorer.state.session import Owner, choice_or_default, session, set_choice

# The link parameter that names a page's open view.
VIEW = links.Slug("view")


def controlled_widget(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    on_change: Callable[[Any], None],
    key: str,
    /,
    **arguments: Any,
) -> None:
    """Draw a Streamlit widget that shows `value`, and passes a new value to `on_change`."""
    # Sending a text box the value that it has sent would undo what has been typed since.
    if not (arguments.get("live") and st.session_state.get(key) == value):
        st.session_state[key] = value
    widget(label, key=key, on_change=lambda: on_change(st.session_state[key]), **arguments)


def bound_widget(
    widget: Callable[..., Any],
    label: str,
    owner: Owner,
    name: Any,
    default: Any = None,
    *,
    key: str,
    link: Any = "",
    **arguments: Any,
) -> Any:
    """Draw a Streamlit widget that shows and sets a field of `owner`, and return its value.

    While the field is None or not among the options, the widget shows `default`. `key` and
    `arguments` go to the widget. With `link`, the value is also that parameter of the address.
    """
    options = None if arguments.get("accept_new_options") else arguments.get("options")
    if link:
        span = links.ValueRange(arguments.get("min_value", 0), arguments.get("max_value", 0))
        is_switch = isinstance(choice_or_default(owner, name, default), bool)
        links.bind(link, owner, name, (False, True) if is_switch else options or span)
    if attempt.is_fixed(owner, name):
        arguments["disabled"] = True
    value = choice_or_default(owner, name, default, options)
    controlled_widget(widget, label, value, partial(set_choice, owner, name), key, **arguments)
    return value


def toolbar() -> Any:
    """Return the container for the row of controls under a page's headline. A page has one."""
    return st.container(
        key="toolbar", horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"
    )


def download(label: str, content: Callable[[], bytes | str], name: str, **arguments: Any) -> None:
    """Draw a button that downloads a file of this name.

    `content` is called only on the click, and in another thread, where it cannot see the session.
    """
    messages = session().messages

    def write() -> bytes | str:
        try:
            with within_limits("Writing the file"):
                return content()
        except InputError as error:
            # Streamlit says only that it failed, so the reason is shown on the page's next run.
            messages.append(f"{name} could not be written. {error}")
            raise

    defaults: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, write, name, guess_type(name)[0], **defaults | arguments)
