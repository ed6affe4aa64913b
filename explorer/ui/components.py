"""Registering the app's browser components with Streamlit, once for each session."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from explorer.state.session import session_object


@dataclass
class _Components:
    """The functions that mount each component. `st.cache_resource` takes far longer to ask."""

    by_name: dict[str, Any] = field(default_factory=dict)


def component(name: str, script: str) -> Any:
    """Return the function that mounts the component of this name and JavaScript module."""
    registered = session_object(_Components).by_name
    if name not in registered:
        registered[name] = st.components.v2.component(name, js=script)
    return registered[name]
