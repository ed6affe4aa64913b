"""`tree-explorer fit`: score a model on held-out rows, then fit it to all rows and save it."""

import ast
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sklearn.base import clone

import engine
from engine import InputError, warmup
from engine.data.reading.large import LargeTable
from engine.data.reading.limits import TooLarge
from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.distributed.cluster import connected
from engine.evaluation.final_model import provenance_for
from engine.evaluation.fitting import fit_with_steps
from engine.evaluation.scoring import baseline_error, model_error
from engine.models.base import Estimator
from engine.models.calibration import with_calibration
from engine.models.registry import FAMILIES
from engine.models.settings import checked_settings, settings_of
from engine.problem.all_rows import ONLY_HISTOGRAMS, can_fit_all_rows, fit_all_rows
from engine.problem.problem import Fit, Problem, scored_by_accuracy, with_every_row
from engine.problem.provenance import with_provenance
from engine.render import problem_text, views
from engine.render.wording import counted
from engine.statistics.conformal import Calibration
from explorer.cli.console import check_output_path, print_message, showing_progress

_LITERAL_WORDS = {"none": None, "null": None, "true": True, "false": False}


def run(options: Namespace) -> None:
    """Fit the model that the options describe, print its scores, and save it."""
    if options.model not in FAMILIES:
        raise InputError(f"--model must be one of {', '.join(FAMILIES)}, not {options.model!r}.")
    check_output_path(options.out, options.file)
    with ExitStack() as stack:
        client = None
        if options.scheduler:
            client = stack.enter_context(connected(options.scheduler))
        model = _score_and_fit(options, client)
    engine.save(model, options.out)
    print_message(f"Saved {options.out}")


def _score_and_fit(options: Namespace, client: Any) -> Estimator:
    """Print the model's held-out scores, and return it fitted to every row."""
    table, large = _read(options)
    if unknown := [name for name in (options.target, *options.drop) if name not in table.kinds]:
        raise InputError(table.lacking(*unknown))
    inputs = [name for name in table.kinds if name not in (*table.left_out, *options.drop)]
    problem = engine.Experiment(
        table, options.target, inputs=inputs, **_kind_of_target(options)
    ).problem
    model = _build_model(options.model, options.set, problem)
    if options.coverage is not None and problem.classes:
        raise InputError(f"--coverage is for a number, and {quote(options.target)} has classes.")
    if large and not can_fit_all_rows(model):
        raise InputError(ONLY_HISTOGRAMS)

    print_message(". ".join(problem_text.problem_summary(problem)))
    for note in table.notes:
        print_message(f"Note: {note}")
    if not all(map(warmup.is_compiled, warmup.STAGES)):
        print_message("A first run compiles the engine, which can take a minute.")

    of_sample = " of the sample" if table.sampled_from else ""
    with showing_progress(f"Testing on held-out rows{of_sample}"):
        tested = fit_with_steps(problem, clone(model))
        scores = _score_line(replace(tested, problem=scored_by_accuracy(problem)))
        if problem.is_scored_by_auc:
            print_message(f"Note: accuracy says little about a rare class; {_score_line(tested)}.")
    if model_error(tested).held_out[0] >= baseline_error(problem):
        print_message(
            "Note: it does not beat always giving the same answer. Try a smaller model, with --set."
        )

    calibration = None
    if options.coverage is not None:
        held_out = problem.held_out_rows
        predicted = tested.model.outputs(tested.features)[held_out, 0]
        calibration = Calibration.of(predicted, problem.target[held_out]).at(options.coverage)

    rows = large.rows if large else len(problem.target)
    with showing_progress(f"Fitting to all {counted(rows, 'row')}"):
        if large:
            model = fit_all_rows(large, problem, tested.model, client)
        else:
            fit_with_steps(with_every_row(problem), model)
    print(scores)
    model = with_calibration(model, calibration)
    return with_provenance(model, provenance_for(tested, "beyond the sample" if large else "all"))


def _kind_of_target(options: Namespace) -> dict[str, Any]:
    """Return the arguments of `Experiment` that say what kind of target it is."""
    if options.quantile is None:
        return {
            "task": options.task or (options.exposure and "count"),
            "exposure_column": options.exposure,
        }
    if options.exposure or options.task not in (None, "quantile"):
        raise InputError("--quantile goes with neither another --task nor --exposure.")
    return {"task": "quantile", "quantile": options.quantile}


def _score_line(fit: Fit) -> str:
    """Write a fit's scores on one line. Scripts read it, so its labels must not change."""
    scores = views.final_scores(fit)
    return ", ".join(f"{one['label'].removeprefix('in ')}: {one['values'][0]}" for one in scores)


def _read(options: Namespace) -> tuple[Table, LargeTable | None]:
    """Return the table and None, or else a sample and the whole table to read in chunks."""
    reason = ""
    if not (options.chunks or options.scheduler or Path(options.file).is_dir()):
        try:
            with showing_progress():
                return engine.read_table(options.file), None
        except TooLarge as error:
            reason = f"{error} "
    if not FAMILIES[options.model].fits_in_chunks:
        able = [name for name, family in FAMILIES.items() if family.fits_in_chunks]
        raise InputError(f"{reason}To fit in chunks, use --model {' or '.join(able)}.")
    with showing_progress("Going through the rows"):
        large = engine.scan_table(Path(options.file).absolute())
    return large.sample, large


def _build_model(family_name: str, given: list[tuple[str, str]], problem: Problem) -> Estimator:
    """Return an unfitted model of this family, with the settings given by --set checked."""
    family = FAMILIES[family_name]
    if not (estimator := family.estimator(bool(problem.classes))):
        raise InputError(
            f"{family.title} predicts classes, and {quote(problem.target_name)} is a number."
        )
    if (loss := family.loss_settings(problem.measure)) is None:
        able = [name for name, other in FAMILIES.items() if other.loss_settings(problem.measure)]
        raise InputError(
            f"{family.title} cannot lower the {problem.measure.name}. "
            f"Use --model {' or '.join(able)}."
        )
    declared = settings_of(estimator)
    for name, _ in given:
        if name not in declared:
            near = get_close_matches(name, declared, 1) or list(declared)
            raise InputError(
                f"{family.title} has no setting {quote(name)}. It has {', '.join(near)}."
            )
    seed = {"random_state": 0} if "random_state" in declared else {}
    values = {name: _parse_value(text) for name, text in given}
    model = estimator(**{**seed, **family.fixed, **loss, **values})
    checked_settings(model)
    return model


def _parse_value(text: str) -> Any:
    """Read a setting's value as a Python literal, or else as the text itself."""
    if text.lower() in _LITERAL_WORDS:
        return _LITERAL_WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text
