"""The `tree-explorer` command."""

import argparse
import gc
import os
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from explorer.runtime.environment import FILE_VARIABLE, LOCAL_VARIABLE

_INTERRUPTED = 130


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
    import_module("explorer.runtime.startup").begin()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See --help.\n")


def _setting(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name.strip() and sign):
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _command_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tree-explorer")
    commands = parser.add_subparsers(dest="command")
    fit = commands.add_parser(
        "fit",
        description="Score a model on held-out rows, then fit it to all the rows and save it.",
    )
    fit.add_argument("file", metavar="FILE", help="CSV, Excel or Parquet, or a folder of them")
    fit.add_argument("--target", required=True, metavar="COLUMN", help="what to predict")
    fit.add_argument(
        "--model",
        default="cart",
        metavar="NAME",
        help="cart (the default), forest, xgb, lgbm, mars…",
    )
    fit.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="the model’s settings, as in max_depth=4",
    )
    fit.add_argument(
        "--task", choices=("classes", "number"), help="default: guessed from the target"
    )
    fit.add_argument(
        "--drop",
        action="extend",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="columns to leave out",
    )
    fit.add_argument(
        "--chunks",
        action="store_true",
        help="keep the rows on disk, as is done for a folder or a very large file (xgb, lgbm)",
    )
    fit.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="fit on this Dask cluster, whose workers must see FILE under the same path",
    )
    fit.add_argument("--out", default="model.json", help="default: model.json")
    predict = commands.add_parser(
        "predict", description="Add a saved model’s predictions to a table."
    )
    predict.add_argument(
        "model", metavar="MODEL", help="saved by fit, by the app or by engine.save"
    )
    predict.add_argument(
        "file", metavar="FILE", help="a table with the model’s columns, or a folder of them"
    )
    predict.add_argument(
        "--out", default="scored.csv", help="default: scored.csv; - for standard output"
    )
    return parser


def main(arguments: list[str] | None = None) -> None:
    is_own_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] not in (["fit"], ["predict"]):
        _serve(arguments)
        return
    options = _command_parser().parse_args(arguments)
    # Being told to end is an interruption too, after which temporary files are cleared away.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if is_own_process:
            # Arrow reads this as it is imported. Its own pool sets a gigabyte aside.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            import_module("explorer.runtime.garbage_collection").stay_level()
        from explorer.cli.commands import run  # slow to import, and --help should not wait for it

        status = run(options)
    except KeyboardInterrupt:
        print("tree-explorer: interrupted. No file was changed.", file=sys.stderr)
        status = _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    if status:
        sys.exit(status)


def _serve(arguments: list[str]) -> None:
    parser = _Parser(
        prog="tree-explorer",
        description="Watch decision trees grow on your own table.",
        epilog="Without the app: tree-explorer fit --help, and tree-explorer predict --help.",
    )
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a table, a folder of tables or a project",
    )
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free from 8501")
    options = parser.parse_args(arguments)
    if options.file:
        if not os.access(options.file, os.R_OK):
            parser.error(f"{options.file} is not a file that can be read")
        os.environ[FILE_VARIABLE] = str(options.file.resolve())

    os.environ[LOCAL_VARIABLE] = "1"
    from explorer import server
    from explorer.runtime.loopback import LOOPBACK_NAMES

    os.environ.setdefault("STREAMLIT_SERVER_ALLOWED_HOSTS", " ".join(LOOPBACK_NAMES))
    threading.Thread(target=_import_engine, daemon=True).start()
    port = ["--server.port", str(options.port)] if options.port else []
    server.run(["--server.address", "127.0.0.1", "--logger.hideWelcomeMessage", "false", *port])
