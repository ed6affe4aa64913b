"""The `tree-explorer` command."""

import argparse
import gc
import os
import threading
from importlib import import_module
from pathlib import Path

from explorer.home import HOME

# Tells the app which file to open first.
FILE_VARIABLE = "TREE_EXPLORER_FILE"


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 65535")
    return int(text)


def _import_engine() -> None:
    """This takes seconds, which can pass while the browser loads the page."""
    gc.disable()  # imports make many objects and no garbage
    try:
        import_module("engine")
    finally:
        gc.freeze()
        gc.enable()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="tree-explorer", description="Watch decision trees grow on your own table."
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table to open")
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free from 8501")
    options = parser.parse_args(arguments)
    if options.file:
        if not (options.file.is_file() and os.access(options.file, os.R_OK)):
            parser.error(f"{options.file} is not a file that can be read")
        os.environ[FILE_VARIABLE] = str(options.file.resolve())

    from streamlit.web import cli  # slow to import, and --help should not wait for it

    threading.Thread(target=_import_engine, daemon=True).start()
    port = ["--server.port", str(options.port)] if options.port else []
    cli.main(["run", str(HOME / "app.py"), "--server.address", "127.0.0.1", *port])
