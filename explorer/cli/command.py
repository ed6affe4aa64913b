"""Parsing the `tree-explorer` command line, and handing it to `serve` or to a subcommand.

Their modules take seconds to import, so each is imported only when it is about to run. That
keeps `--help` and a mistyped flag quick.
"""

import argparse
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

_INTERRUPTED = 130  # the shell's exit code for Ctrl-C


def main(arguments: list[str] | None = None) -> None:
    """Run the command with these arguments, or by default with the process's own."""
    is_own_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] in (["fit"], ["predict"], ["report"]):
        if status := _run_subcommand(_subcommand_parser().parse_args(arguments), is_own_process):
            sys.exit(status)
        return
    parser = _serve_parser()
    options = parser.parse_args(arguments)
    for path in filter(None, (options.file, options.model)):
        if not os.access(path, os.R_OK):
            parser.error(f"{path} is not a file that can be read")
    if options.target and not options.file:
        parser.error("--target needs the table that has that column")
    from explorer.cli import serve

    serve.run(options.file, options.port, options.model, options.target)


def _run_subcommand(options: argparse.Namespace, is_own_process: bool) -> int:
    """Run a subcommand, and return the exit code."""
    # SIGTERM is treated like Ctrl-C, so that temporary files are cleared away after it too.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if is_own_process:
            # Arrow reads this as it is imported. Its own pool sets a gigabyte aside.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            import_module("explorer.runtime.garbage_collection").tune_for_streaming()
        from explorer.cli import console

        command = import_module(f"explorer.cli.{options.command}").run
        return console.run_reporting_errors(command, options)
    except KeyboardInterrupt:
        print("tree-explorer: interrupted. No file was changed.", file=sys.stderr)
        return _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)


class _OneLineParser(argparse.ArgumentParser):
    """A parser that reports an error in one line, without the usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See --help.\n")


class _PrintVersion(argparse.Action):
    """Prints the version. Unlike argparse's own action, it imports the engine only when used."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(parser.prog, import_module("engine").__version__)
        parser.exit()


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 65535")
    return int(text)


def _row_count(text: str) -> int:
    if not (text.isdecimal() and int(text) >= 1):
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name.strip() and sign):
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _serve_parser() -> argparse.ArgumentParser:
    """Return the parser for a command line with no subcommand."""
    parser = _OneLineParser(
        prog="tree-explorer",
        description="Watch decision trees grow on your own table.",
        epilog="Without the app: tree-explorer fit, predict or report, each with --help.",
    )
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a table, a folder of tables or a project",
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="saved here, by XGBoost or by LightGBM"
    )
    parser.add_argument("--target", metavar="COLUMN", help="default: guessed from the table")
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free from 8501")
    parser.add_argument(
        "--version", action=_PrintVersion, nargs=0, help="show the version and exit"
    )
    return parser


def _subcommand_parser() -> argparse.ArgumentParser:
    """Return the parser of `fit`, `predict` and `report`."""
    parser = _OneLineParser(prog="tree-explorer")
    commands = parser.add_subparsers(dest="command")
    fit = commands.add_parser(
        "fit",
        description="Score a model on held-out rows, then fit it to all the rows and save it.",
    )
    fit.add_argument("file", metavar="FILE", help="a table file, or a folder of CSV or Parquet")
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
        "--task",
        choices=("classes", "number", "count", "amount", "quantile"),
        help="what a target of numbers is, which sets the loss (default: classes or any number)",
    )
    fit.add_argument(
        "--quantile", type=float, metavar="SHARE", help="the quantile to predict, as in 0.9"
    )
    fit.add_argument(
        "--exposure", metavar="COLUMN", help="predict a count or an amount per unit of this column"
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
    fit.add_argument(
        "--coverage",
        type=float,
        metavar="SHARE",
        help="such as 0.9: predict then adds a lower and an upper end to each number",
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
        "--out",
        default="scored.csv",
        help="a .csv or .xlsx file (default: scored.csv), or - for standard output",
    )
    predict.add_argument(
        "--ticked", action="store_true", help="keep only the segments that were ticked in the app"
    )
    predict.add_argument("--best", type=_row_count, metavar="N", help="keep only the best N rows")
    predict.add_argument("--reasons", action="store_true", help="add each row’s three main reasons")
    report = commands.add_parser(
        "report", description="Write a saved model’s deck, workbook, HTML report or picture."
    )
    report.add_argument("model", metavar="MODEL", help="saved by fit, by the app or by engine.save")
    report.add_argument("file", metavar="FILE", help="a table with the true outcomes to measure on")
    report.add_argument(
        "--out",
        default="report.pptx",
        help="a .pptx, .xlsx, .html or .svg file (default: report.pptx)",
    )
    report.add_argument(
        "--target", metavar="COLUMN", help="default: the one that the model records"
    )
    for name in ("title", "author", "notes"):
        report.add_argument(f"--{name}", default="", metavar="TEXT", help=f"the report’s {name}")
    for command in (predict, report):
        command.add_argument(
            "--join",
            action="append",
            default=[],
            metavar="FILE",
            help="a second table that the model joins; repeat it for several",
        )
        command.add_argument(
            "--positive", metavar="CLASS", help="the class to rank by (default: the model’s own)"
        )
    return parser
