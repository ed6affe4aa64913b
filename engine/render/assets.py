"""Joins the browser code into one script and one style sheet, so that there is no build step."""

import re
from functools import cache
from pathlib import Path

_WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import [^;]*? from "(\.[\w./-]+\.js)";\n', re.MULTILINE)
_NAMED_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


def join_modules(entry: Path) -> str:
    """Return a JavaScript module and all that it imports as one module, dependencies first.

    The modules then share one scope, so their top-level names must all differ.
    """
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text("utf-8")
            for dependency in _IMPORT.findall(source):
                add((path.parent / dependency).resolve())
            sources[path] = _NAMED_EXPORT.sub("", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(sources.values())


def join_style_sheets(folder: Path) -> str:
    """Return all the style sheets in a folder as one, in the order of their names."""
    return "\n".join(sheet.read_text("utf-8") for sheet in sorted(folder.glob("*.css")))


@cache
def script() -> str:
    """Return the script of a report. It defines `mount`, which draws one view."""
    return join_modules(_WEB / "report.js")


@cache
def styles() -> str:
    """Return the style sheet of a report's views."""
    return join_style_sheets(_WEB)
