"""`tree-explorer` with no subcommand: serve the app to this computer's own browser."""

import gc
import os
import threading
from importlib import import_module
from pathlib import Path

from explorer import server
from explorer.runtime import handover, private_apis
from explorer.runtime.environment import (
    FILE_VARIABLE,
    LOCAL_VARIABLE,
    MODEL_VARIABLE,
    TARGET_VARIABLE,
)
from explorer.runtime.loopback import LOOPBACK_NAMES


def run(
    file: Path | None, port: int | None, model: Path | None = None, target: str | None = None
) -> None:
    """Serve on loopback until interrupted. `file` is the table or project to open first."""
    for variable, path in ((FILE_VARIABLE, file), (MODEL_VARIABLE, model)):
        if path:
            os.environ[variable] = str(path.resolve())
    if target:
        os.environ[TARGET_VARIABLE] = target
    if handover.is_wanted():
        handover.listen()
    os.environ[LOCAL_VARIABLE] = "1"
    os.environ.setdefault("STREAMLIT_SERVER_ALLOWED_HOSTS", " ".join(LOOPBACK_NAMES))
    threading.Thread(target=_load_engine, daemon=True).start()
    options = ["--server.address", "127.0.0.1", "--logger.hideWelcomeMessage", "false"]
    if port:
        options += ["--server.port", str(port)]
    private_apis.send_without_delay()
    server.run(options)


def _load_engine() -> None:
    """Import the engine and start compiling it, during the seconds in which the browser opens."""
    gc.disable()  # imports make many objects and no garbage
    try:
        import_module("engine")
    finally:
        gc.freeze()
        gc.enable()
    import_module("explorer.runtime.startup").begin()
