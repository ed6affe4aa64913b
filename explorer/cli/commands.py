"""`tree-explorer fit` and `predict`. Only results go to standard output."""

import ast
import codecs
import os
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sklearn.base import clone

import engine
from engine import InputError, progress, warmup
from engine.data.reading.large import TABLE_SUFFIXES, LargeTable
from engine.data.reading.limits import TooLarge
from engine.data.reading.notes import quote
from engine.data.reading.table import Table
from engine.distributed.cluster import connected
from engine.evaluation.experiment import fit_with_steps
from engine.evaluation.scoring import model_error
from engine.export.files import atomic_write
from engine.export.scored_file import InputWarnings, scored_pieces
from engine.models.registry import FAMILIES
from engine.models.settings import checked_settings, settings_of
from engine.problem.all_rows import ONLY_HISTOGRAMS, can_fit_all_rows, fit_all_rows
from engine.problem.baseline import baseline
from engine.problem.problem import Problem, with_every_row
from engine.render import problem_text, views
from engine.render.wording import counted

_WORDS = {"none": None, "null": None, "true": True, "false": False}


def run(options: Namespace) -> int:
    """The exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"Note: {message}")
            (_fit if options.command == "fit" else _predict)(options)
    except InputError as error:
        _say(f"tree-explorer: {error}")
    except MemoryError:
        _say("tree-explorer: there is not enough memory. Try --chunks, or a smaller model.")
    except BrokenPipeError:  # whatever was reading has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    else:
        return 0
    return 1


def _say(message: str) -> None:
    """On one line, and with no code in it that a terminal would obey."""
    print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr, flush=True)


@contextmanager
def _stage(doing: str = "") -> Iterator[None]:
    """A terminal gets one line that counts up, and a log a line every few seconds."""
    is_terminal, shown = sys.stderr.isatty(), time.monotonic()

    def listen(share_done: float) -> None:
        nonlocal shown
        if time.monotonic() - shown > (0.2 if is_terminal else 5):
            shown = time.monotonic()
            print(
                f"  {share_done:.0%}",
                end="\r" if is_terminal else "\n",
                file=sys.stderr,
                flush=True,
            )

    if doing:
        _say(f"{doing}…")
    with progress.listening(listen):
        yield


def _check_out(out: str, *inputs: str) -> None:
    """Before the long work."""
    path = Path(out)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise InputError(f"{quote(out)} cannot be written: {cause}.")
    if path.exists() and any(Path(one).exists() and path.samefile(one) for one in inputs):
        raise InputError(f"{quote(out)} is one of the inputs. Give --out another name.")
    folders = [Path(one).resolve() for one in inputs if Path(one).is_dir()]
    if path.suffix.lower() in TABLE_SUFFIXES and any(map(path.resolve().is_relative_to, folders)):
        raise InputError(f"{quote(out)} would lie among the inputs. Give --out another folder.")


def _value(text: str) -> Any:
    """A Python literal, or else the word itself."""
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text


def _model(name: str, given: list[tuple[str, str]], problem: Problem) -> Any:
    family = FAMILIES[name]
    if not (estimator := family.estimator(bool(problem.classes))):
        raise InputError(
            f"{family.title} predicts classes, and {quote(problem.target_name)} is a number."
        )
    declared = settings_of(estimator)
    for setting, _ in given:
        if setting not in declared:
            near = get_close_matches(setting, declared, 1) or list(declared)
            raise InputError(
                f"{family.title} has no setting {quote(setting)}. It has {', '.join(near)}."
            )
    seed = {"random_state": 0} if "random_state" in declared else {}
    model = estimator(
        **{**seed, **family.fixed, **{setting: _value(text) for setting, text in given}}
    )
    checked_settings(model)
    return model


def _fit(options: Namespace) -> None:
    if options.model not in FAMILIES:
        raise InputError(f"--model must be one of {', '.join(FAMILIES)}, not {options.model!r}.")
    _check_out(options.out, options.file)
    with ExitStack() as stack:
        client = None
        if options.scheduler:
            client = stack.enter_context(connected(options.scheduler))
        model = _fitted(options, client)
    engine.save(model, options.out)
    _say(f"Saved {options.out}")


def _table(options: Namespace) -> tuple[Table, LargeTable | None]:
    """The table, or else a sample of it and the whole in chunks."""
    reason = ""
    if not (options.chunks or options.scheduler or Path(options.file).is_dir()):
        try:
            with _stage():
                return engine.read_table(options.file), None
        except TooLarge as error:
            reason = f"{error} "
    if not can_fit_all_rows((FAMILIES[options.model].classifier or object)()):
        raise InputError(f"{reason}To fit in chunks, use --model xgb or lgbm.")
    with _stage("Going through the rows"):
        large = engine.scan_table(Path(options.file).absolute())
    return large.sample, large


def _fitted(options: Namespace, client: Any) -> Any:
    table, large = _table(options)
    if unknown := [name for name in (options.target, *options.drop) if name not in table.kinds]:
        raise InputError(table.lacking(*unknown))
    inputs = [name for name in table.kinds if name not in (*table.left_out, *options.drop)]
    problem = engine.Experiment(table, options.target, inputs=inputs, task=options.task).problem
    model = _model(options.model, options.set, problem)
    if large and not can_fit_all_rows(model):
        raise InputError(ONLY_HISTOGRAMS)
    _say(". ".join(problem_text.problem_summary(problem)))
    for note in table.notes:
        _say(f"Note: {note}")
    if not all(map(warmup.is_compiled, warmup.STAGES)):
        _say("A first run compiles the engine, which can take a minute.")
    sampled = " of the sample" * bool(table.sampled_from)
    with _stage(f"Testing on held-out rows{sampled}"):
        tested = fit_with_steps(problem, clone(model))
        scores = views.final_scores(tested)
    if model_error(tested).held_out[0] >= baseline(problem)[1]:
        _say(
            "Note: it does not beat always giving the same answer. Try a smaller model, with --set."
        )
    with _stage(f"Fitting to all {counted(large.rows if large else len(problem.target), 'row')}"):
        if large:
            model = fit_all_rows(large, problem, tested.model, client)
        else:
            fit_with_steps(with_every_row(problem), model)
    print(", ".join(f"{score['label']}: {score['values'][0]}" for score in scores))
    return model


def _predict(options: Namespace) -> None:
    is_piped = options.out == "-"
    if not is_piped:
        _check_out(options.out, options.model, options.file)
    model = engine.load(options.model)
    findings, first = InputWarnings(model), None
    with (
        _stage(),
        nullcontext(sys.stdout.buffer) if is_piped else atomic_write(options.out) as file,
    ):
        for scored in scored_pieces(model, Path(options.file), findings):
            text, first = scored.csv(after=first), first or scored
            file.write(text.removeprefix(codecs.BOM_UTF8) if is_piped else text)
        file.flush()
    for note in findings.notes:
        _say(f"Note: {note}")
    if not is_piped:
        _say(f"Saved {counted(findings.rows, 'scored row')} in {options.out}")
