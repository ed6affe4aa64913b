"""The session's records: named dictionaries that hold what the visitor has chosen.

Streamlit forgets the value of a widget that is not drawn, and cannot tell a default from a choice.
A record holds only what the visitor has set. A default can therefore follow the table, while a
choice stays with the visitor from page to page. `explorer.ui.widgets` binds widgets to records.
"""

from collections.abc import MutableMapping
from typing import Any

import streamlit as st


def record(*path: object) -> dict[Any, Any]:
    """Return the session's record of this name, which is empty at first.

    A name can have several parts. `record("pins", source.name)` is one record for each table.
    """
    return st.session_state.setdefault("records", {}).setdefault(path, {})


def records_under(*start: object) -> dict[tuple[Any, ...], dict[Any, Any]]:
    """Return the records whose names begin with these parts, keyed by the remaining parts."""
    records = st.session_state.setdefault("records", {}).items()
    return {path[len(start) :]: found for path, found in records if path[: len(start)] == start}


def queue_message(message: str) -> None:
    """Show a message once, at the top of the page. Unlike drawing, this works in a callback."""
    record("messages")[message] = None


def choice_or_default(
    choices: MutableMapping[Any, Any], name: Any, default: Any, options: Any = None
) -> Any:
    """Return `choices[name]` if it is set and still among the options, and else the default.

    If the default is a list, several options can be chosen. Those that remain are then returned.
    """
    value = choices.get(name, default)
    if options is None:
        return value
    if isinstance(default, list):
        return [item for item in value if item in options]
    return value if value in options else default


def forget(choices: MutableMapping[Any, Any], name: Any) -> None:
    """Remove a choice, so that its default applies again."""
    choices.pop(name, None)
