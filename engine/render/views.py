"""Builds the basic views (headline, stage and sheet), their playback, and a headline's scores."""

import math
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from engine.data.reading.notes import quote
from engine.evaluation.scoring import ErrorCurve, baseline_error, model_error
from engine.models.threshold import threshold_of
from engine.native.arrays import Floats
from engine.problem.baseline import baseline
from engine.problem.problem import Fit, Problem
from engine.render.view_types import (
    CanvasPane,
    Caption,
    EquationBlock,
    HeadlineView,
    NumberTable,
    NumberTableOptions,
    Pane,
    Score,
    SheetBlock,
    SheetView,
    StageOptions,
    StageView,
    View,
)
from engine.render.wording import counted, number, percent, threshold_text

# Longer timelines are scrubbed on a log scale, which leaves room for the first steps.
_MAX_EVEN_STEPS = 24
# With fewer held-out rows than this, a finding gets a caveat.
_FEW_HELD_OUT_ROWS = 30
_MEANINGS = {
    "accuracy": "The share of rows predicted correctly",
    "AUC": "How well the model ranks the rows, from 0.5 for guessing to 1 for perfect",
}


@dataclass(frozen=True)
class Playback:
    """The steps of an animation. Views with the same playback move together on a page."""

    positions: list[float]  # of each step along the scrubber, from 0 to 1
    start: int  # the step that is shown at first
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class AnimatedView:
    """A headline and the view under it, with the playback that both follow."""

    playback: Playback
    headline: HeadlineView
    stage: View  # a `StageView`, unless there is only one step
    warning: str | None = None  # about a fit that it shows


def has_many_steps(sizes: ArrayLike) -> bool:
    """Tell whether these sizes run high enough to be shown on a log scale."""
    return int(np.max(sizes)) > _MAX_EVEN_STEPS


def playback(sizes: ArrayLike, start: int, even: bool = False) -> Playback:
    """Return a playback whose steps are spaced by `sizes`, such as the tree's leaves at each.

    Many steps are spaced on a log scale, unless `even` is set.
    """
    scale = np.asarray(sizes, np.float64)
    if has_many_steps(sizes) and not even:
        scale = np.log(scale)
    return Playback(((scale - scale[0]) / ((scale[-1] - scale[0]) or 1)).round(5).tolist(), start)


def single_frame(headline: HeadlineView, view: View, warning: str | None = None) -> AnimatedView:
    """Return a headline and one view, with nothing to play."""
    return AnimatedView(playback([1], 0), headline, view, warning)


def compact_floats(values: Floats) -> list[float | None]:
    """Round values to seven digits for sending. JSON has no NaN or infinity, so those are None."""
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in values.tolist()]


def score_name(problem: Problem) -> str:
    """Return the name of the problem's leading score."""
    if problem.is_scored_by_auc:
        return "AUC"
    return "accuracy" if problem.classes else problem.measure.name


def error_name(problem: Problem) -> str:
    """Return the name of what `error_text` writes."""
    name = score_name(problem)
    return "error" if name == "accuracy" else name


def error_text(problem: Problem, error: float) -> str:
    """Write an error as a percentage of the rows, as a number, or as the AUC that it stands for."""
    if math.isnan(error):
        return "–"
    if problem.is_scored_by_auc:
        return f"{1 - error:.3f}"
    return percent(error, 1) if problem.classes else number(error)


def score_texts(problem: Problem, errors: Floats) -> list[str]:
    """Write errors as the problem's leading score."""
    if score_name(problem) == "accuracy":
        errors = 1 - errors
    return [error_text(problem, error) for error in errors.tolist()]


def loss_name(problem: Problem) -> str:
    return "log loss" if problem.classes else problem.measure.name


def fixed_score(label: str, value: str) -> Score:
    """Return a score that is the same at every step."""
    return {"label": label, "values": [value]}


def count_score(plural: str, counts: Iterable[int]) -> Score:
    """Return a score that counts something at each step, such as "leaves" or "rounds"."""
    singular = "leaf" if plural == "leaves" else plural.removesuffix("s")
    return {"label": plural, "singular": singular, "values": [f"{count:,}" for count in counts]}


def baseline_score(problem: Problem) -> Score:
    """Return the held-out score of always predicting the commonest class, or the best number."""
    if problem.is_scored_by_auc:
        label = "guessing"
    elif problem.classes:
        label = f"always {quote(problem.classes[int(baseline(problem)[0])], 14)}"
    else:
        label = f"always the {problem.measure.statistic}"
    help = "The held-out score of always giving the same answer. A model has to beat this."
    values = score_texts(problem, np.array([baseline_error(problem)]))
    return {"label": label, "values": values, "help": help}


def scores(
    problem: Problem, error: ErrorCurve, size_label: str, sizes: Iterable[int]
) -> list[Score]:
    """Return a headline's four usual scores by step: held out, training, baseline and size."""
    measure = score_name(problem)
    meaning = _MEANINGS.get(measure, problem.measure.meaning)
    held_out_rows = counted(problem.held_out.sum(), "row")
    training_rows = counted(len(problem.training_rows), "row")
    hidden = problem.hold_out_hidden
    unseen, seen = " that the model never saw", " that it was fitted to"
    if problem.is_fitted_elsewhere:
        unseen, seen = " that are held out here", " that are not held out"
    is_poor = error.held_out >= baseline_error(problem) * (1 - 1e-9)
    return [
        {
            "label": f"held-out {measure}",
            "values": ["hidden"] if hidden else score_texts(problem, error.held_out),
            "help": hidden or f"{meaning}, on the {held_out_rows}{unseen}.",
            "primary": True,
            "poor": [] if hidden else np.flatnonzero(is_poor).tolist(),
        },
        {
            "label": "in training",
            "values": score_texts(problem, error.training),
            "help": f"{meaning}, on the {training_rows}{seen}.",
        },
        baseline_score(problem),
        count_score(size_label, sizes),
    ]


def final_scores(fit: Fit) -> list[Score]:
    """Return a finished model's held-out, training and baseline scores."""
    held_out, training, usual, _ = scores(fit.problem, model_error(fit), "", ())
    if (threshold := threshold_of(fit.model)) and score_name(fit.problem) == "accuracy":
        held_out["label"] = f"held out, at {threshold_text(threshold.chance)}"
        held_out["help"] += " This is with the threshold that you chose."
    return [held_out, training, usual]


def few_rows_caveat(problem: Problem) -> str:
    """Return a sentence to append to a finding if few rows are held out, and otherwise ""."""
    rows = problem.held_out.sum()
    if rows >= _FEW_HELD_OUT_ROWS or problem.hold_out_hidden:
        return ""
    return f" Only {counted(rows, 'held-out row')} to judge by."


def headline(title: str, sentence: str, shown_scores: list[Score]) -> HeadlineView:
    """Return a headline. A score that is unknown at every step is left out."""
    known = [score for score in shown_scores if set(score["values"]) != {"–"}]
    return {"type": "headline", "title": title, "sentence": sentence, "scores": known}


def stage(
    panes: Sequence[Pane],
    captions: list[Caption],
    marks: list[str],
    **options: Unpack[StageOptions],
) -> StageView:
    """Return tree canvases or other views above playback controls. `marks` name the steps."""
    return {"type": "stage", "panes": panes, "captions": captions, "marks": marks, **options}


def still_stage(panes: Sequence[Pane], lead: str, caption: str) -> StageView:
    """Return a stage that has one caption, which opens with `lead` in bold, and no controls."""
    return stage(panes, [(lead, caption)], [""], verb="")


def as_stage(view: View) -> StageView:
    """Return a view that is known to be a stage, typed as one."""
    if view["type"] != "stage":
        raise TypeError(f"Expected a stage, but this view is a {view['type']}.")
    return cast(StageView, view)


def canvas_panes(view: View) -> list[CanvasPane]:
    """Return those panes of a stage that are tree canvases."""
    return [cast(CanvasPane, pane) for pane in as_stage(view)["panes"] if "type" not in pane]


def sheet(title: str, pages: Sequence[Sequence[SheetBlock]]) -> SheetView:
    """Return a sheet with a page for each step, or with one page for all."""
    return {"type": "sheet", "title": title, "pages": pages}


def equations(*lines: str) -> EquationBlock:
    """Return lines of arithmetic, to put on a sheet."""
    return {"equations": lines}


def number_table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], **options: Unpack[NumberTableOptions]
) -> NumberTable:
    """Return a table to put on a sheet."""
    return {"headings": headings, "rows": rows, **options}
