"""Widgets whose values live in our own records, not in Streamlit's.

Streamlit forgets a widget that is not drawn, and cannot tell a default from a choice. Here only
what the visitor has set is recorded, so a default can follow the table, and a choice the visitor.
"""

from collections.abc import Callable, MutableMapping
from typing import Any

import streamlit as st


def record(*path: object) -> dict[Any, Any]:
    """The visitor's own dictionary of this name."""
    return st.session_state.setdefault("records", {}).setdefault(path, {})


def current(choices: MutableMapping[Any, Any], name: Any, default: Any, options: Any = None) -> Any:
    """What the visitor chose, as far as it is still on offer; otherwise the default."""
    value = choices.get(name, default)
    if options is None:
        return value
    if isinstance(default, list):
        return [item for item in value if item in options]
    return value if value in options else default


def kept(
    widget: Callable[..., Any],
    label: str,
    choices: MutableMapping[Any, Any],
    name: Any,
    default: Any,
    key: str,
    **arguments: Any,
) -> Any:
    """Draw `widget` for `choices[name]`, and return its value."""
    options = None if arguments.get("accept_new_options") else arguments.get("options")
    st.session_state[key] = value = current(choices, name, default, options)

    def remember() -> None:
        choices[name] = st.session_state[key]

    widget(label, key=key, on_change=remember, **arguments)
    return value


def toolbar() -> Any:
    """The row between a page's headline and its picture."""
    return st.container(
        key="toolbar", horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"
    )


def switch(label: str, choices: dict[Any, Any], name: Any, options: list[str], key: str) -> str:
    """Buttons of which one is always down, at first the first."""
    arguments = {"options": options, "required": True, "label_visibility": "collapsed"}
    return kept(st.segmented_control, label, choices, name, options[0], key, **arguments)
