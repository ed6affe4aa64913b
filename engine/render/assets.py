"""The browser code as one script and one style sheet, with no build step."""

import re
from functools import cache
from pathlib import Path

_WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import [^;]*? from "\./([\w-]+\.js)";\n', re.MULTILINE)
_NAMED_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


@cache
def script() -> str:
    """The modules joined in dependency order, so their top-level names must all differ."""
    joined: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in joined:
            source = (_WEB / name).read_text("utf-8")
            for dependency in _IMPORT.findall(source):
                add(dependency)
            joined[name] = _NAMED_EXPORT.sub("", _IMPORT.sub("", source))

    add("mount.js")
    return "\n".join(joined.values())


@cache
def styles() -> str:
    return "\n".join(sheet.read_text("utf-8") for sheet in sorted(_WEB.glob("*.css")))
