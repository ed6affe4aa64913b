"""The session, which holds the visitor's workspace and view state.

Streamlit forgets the value of a widget that is not drawn, and cannot tell a default from a choice,
so no choice is left to it. `explorer.ui.widgets` binds each widget to a field of these records.
"""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from msgspec import Struct

from explorer.state.view_state import ViewState
from explorer.state.workspace import Workspace

Instance = TypeVar("Instance")
# What holds a choice: a record, by the name of a field, or a dictionary, by a key.
Owner = Struct | dict[Any, Any]


@dataclass
class Session:
    """The choices of one browser tab, and the messages that it has yet to be shown."""

    workspace: Workspace = field(default_factory=Workspace)
    view: ViewState = field(default_factory=ViewState)
    messages: list[str] = field(default_factory=list)


def session_object(kind: type[Instance]) -> Instance:
    """Return the session's one instance of this class, which is made on first use.

    A module uses it for what it must remember between runs. Only `Session` is autosaved.
    """
    key = key_of(kind)
    if key not in st.session_state:
        st.session_state[key] = kind()
    return st.session_state[key]


def key_of(kind: type) -> str:
    """Return the key of a class's instance. Two modules may have classes of the same name."""
    return f"{kind.__module__}.{kind.__qualname__}"


def session() -> Session:
    """Return this tab's session."""
    return session_object(Session)


def workspace() -> Workspace:
    """Return the choices that decide the visitor's models."""
    return session().workspace


def view_state() -> ViewState:
    """Return what the visitor is looking at on each page."""
    return session().view


def page_titled(title: str) -> st.Page:
    """Return one of the pages that the entry script lists, to go to it or to link to it."""
    return st.session_state["pages"][title]


def queue_message(message: str) -> None:
    """Show a message once, at the top of the page. Unlike drawing, this works in a callback."""
    session().messages.append(message)


def is_chosen(owner: Owner, name: Any) -> bool:
    """Return whether a choice has been made: a key is present, or a field is not at its default."""
    if isinstance(owner, dict):
        return name in owner
    return getattr(owner, name) != getattr(type(owner)(), name)


def choice_or_default(owner: Owner, name: Any, default: Any = None, options: Any = None) -> Any:
    """Return a choice if it has been made and is still among the options, and else the default.

    If the default is a list, several options can be chosen. Those that remain are then returned.
    """
    if isinstance(owner, dict):
        value = owner.get(name, default)
    elif (value := getattr(owner, name)) is None:
        value = default
    if options is None:
        return value
    if isinstance(default, list):
        return [item for item in value if item in options]
    return value if value in options else default


def set_choice(owner: Owner, name: Any, value: Any) -> None:
    """Make a choice."""
    if isinstance(owner, dict):
        owner[name] = value
    else:
        setattr(owner, name, value)


def forget(owner: Owner, name: Any) -> None:
    """Remove a choice, so that its default applies again."""
    if isinstance(owner, dict):
        owner.pop(name, None)
    else:
        setattr(owner, name, getattr(type(owner)(), name))
