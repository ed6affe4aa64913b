"""The Streamlit app, the `tree-explorer` command, and `explore`, which opens the app from Python.

Imports run one way, down this list: `notebook`, `cli`, `proxy`, `server`, `features`, `ui`,
`state`, `runtime`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.notebook import explore

__all__ = ["explore"]


def __getattr__(name: str) -> Any:
    """Import `explore` only when it is used, since the command must start without the engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("explorer.notebook"), name)
