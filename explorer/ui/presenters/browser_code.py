"""The app's script and style sheet: those of a report, plus the views in `explorer/ui/web/`."""

from functools import cache
from pathlib import Path

from engine.render import assets

_WEB = Path(__file__).parents[1] / "web"


@cache
def script() -> str:
    """Return the JavaScript module whose default export takes `styles`, to draw any view."""
    return assets.join_modules(_WEB / "app.js")


@cache
def styles() -> str:
    """Return the style sheet of all the app's views."""
    return f"{assets.styles()}\n{assets.join_style_sheets(_WEB)}"
