"""The views that follow a playhead, as plain data. `web/mount.js` names the code for each."""

import base64
import math
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.evaluation.scoring import ErrorCurve, model_error
from engine.native.arrays import Floats
from engine.problem.baseline import baseline
from engine.problem.problem import Fit, Problem
from engine.render import palette
from engine.render.scene import Json
from engine.render.wording import counted, number, percent, quoted

# Longer timelines are scrubbed on a log scale, which leaves room for the steps that matter most.
_MOST_EVEN_STEPS = 24
_FEW_JUDGES = 30


@dataclass(frozen=True)
class Playback:
    """Views mounted with the same playback move together, wherever they are on the page."""

    positions: list[float]  # of each step along the scrubber, from 0 to 1
    start: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class AnimatedView:
    """Something with a playback of its own."""

    playback: Playback
    headline: Json
    stage: Json
    warning: str | None = None  # about a fit behind it


def has_many_steps(sizes: Sequence[float] | Any) -> bool:
    return int(max(sizes)) > _MOST_EVEN_STEPS


def playback(sizes: Any, start: int, even: bool = False) -> Playback:
    """Steps are spaced by `sizes`, such as the tree's leaves at each."""
    scale = np.log(sizes) if has_many_steps(sizes) and not even else np.asarray(sizes, np.float64)
    return Playback(((scale - scale[0]) / ((scale[-1] - scale[0]) or 1)).round(5).tolist(), start)


def compact_floats(values: Floats) -> list[float | None]:
    """Enough digits to draw and label, and few to send. A line skips what is not finite."""
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in values.tolist()]


def pack_steps(by_step: Any) -> Json:
    """Rows of small whole numbers, sent as each row's change from the last, which packs well."""
    values = np.clip(np.round(by_step), -32_000, 32_000).astype("<i2")
    changes = np.diff(values, axis=0, prepend=np.int16(0)).astype("<i2")
    text = base64.b64encode(zlib.compress(changes.tobytes(), 3)).decode()
    return {"packed": text, "width": values.shape[1]}


def score_texts(problem: Problem, errors: Floats) -> list[str]:
    """Accuracy for classes, and root mean squared error for numbers."""
    return [error_text(problem, 1 - e if problem.classes else e) for e in errors.tolist()]


def baseline_score(problem: Problem) -> Json:
    guess, error = baseline(problem)
    if problem.classes:
        label = f"always {quoted(problem.classes[int(guess)], 14)}"
    else:
        label = "always the mean"
    help = "The held-out score of always giving the same answer. A model has to beat this."
    return {"label": label, "values": score_texts(problem, np.array([error])), "help": help}


def scores(problem: Problem, error: ErrorCurve, size_label: str, sizes: Any) -> list[Json]:
    measure = "accuracy" if problem.classes else "RMSE"
    meaning = (
        "The share of rows predicted rightly" if problem.classes else "Root mean squared error"
    )
    held_out, training = problem.held_out.sum(), len(problem.training_rows)
    return [
        {
            "label": f"held-out {measure}",
            "values": score_texts(problem, error.held_out),
            "help": f"{meaning}, on the {counted(held_out, 'row')} that the model never saw.",
            "leads": True,
        },
        {
            "label": "training",
            "values": score_texts(problem, error.training),
            "help": f"{meaning}, on the {counted(training, 'row')} that it was fitted to.",
        },
        baseline_score(problem),
        {"label": size_label, "values": [f"{size:,}" for size in sizes]},
    ]


def few_rows_caveat(problem: Problem) -> str:
    """To follow a verdict that few rows have reached."""
    rows = len(problem.held_out_rows)
    return f" Only {counted(rows, 'held-out row')} to judge by." * (rows < _FEW_JUDGES)


def final_scores(fit: Fit) -> list[Json]:
    """Of a finished model."""
    found = scores(fit.problem, model_error(fit), "", ())[:-1]
    if threshold := getattr(fit.model, "threshold_", None):
        found[0]["label"] = f"held out, at {threshold.chance:.2f}"
        found[0]["help"] += " This is with the threshold that was chosen on Compare."
    return found


def headline(title: str, sentence: str, shown_scores: list[Json]) -> Json:
    return {"type": "headline", "title": title, "sentence": sentence, "scores": shown_scores}


def stage(
    panes: list[Json], captions: list[tuple[str, str]], marks: list[str], **more: Any
) -> Json:
    """Tree canvases, or other views, over one play control. `marks` name each step beside it."""
    return {"type": "stage", "panes": panes, "captions": captions, "marks": marks, **more}


def still_stage(panes: list[Json], lead: str, caption: str) -> Json:
    """Canvases with nothing to play."""
    return stage(panes, [(lead, caption)], [""], verb="")


def stack(*views: Json) -> Json:
    return {"type": "stack", "views": views}


def side_by_side(*views: Json) -> Json:
    return stack(*views) | {"across": True}


def sheet(title: str, pages: list[list[Any]]) -> Json:
    """A page for each step, or one for all. It is a list of paragraphs, `sums` and `figures`."""
    return {"type": "sheet", "title": title, "pages": pages}


def equations(*lines: str) -> Json:
    return {"sums": lines}


def number_table(headings: Sequence[str], rows: Sequence[Sequence[str]], **more: Any) -> Json:
    """`bars` underline the rows' first cells, from 0 to 1, and `stressed` rows are bold."""
    return {"headings": headings, "rows": rows, **more}


def matrix(title: str, cells: Any, colors: list[str], x: Json, y: Json, **more: Any) -> Json:
    """`cells` index `colors`, by step if `paged`; otherwise each step shows `perStep` more.

    An axis has a `name`, a `count` of cells, and perhaps `labels`. A negative cell is left empty.
    """
    view = {"type": "matrix", "title": title, "cells": pack_steps(cells), "colors": colors}
    return view | {"x": x, "y": y, **more}


def table(headings: Sequence[str], rows: list[Json], **more: Any) -> Json:
    """A row has `cells`. It has a `step` to follow, or a `message` to send when clicked."""
    return {"type": "table", "headings": headings, "rows": rows, **more}


def series(name: str, values: Floats, color: str, dashed: bool = False, **bars: Floats) -> Json:
    """`bars` are the `low` and `high` ends of error bars."""
    line = {"name": name, "values": compact_floats(values), "color": color, "dashed": dashed}
    return line | {end: compact_floats(heights) for end, heights in bars.items()}


def held_out_and_training(curve: ErrorCurve) -> list[Json]:
    return [
        series("held-out", curve.held_out, palette.ACCENT),
        series("training", curve.training, palette.NEUTRAL, dashed=True),
    ]


def curves(title: str, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    """`rings` mark steps, each as the step, the line that it is on, and its words."""
    across = compact_floats(np.asarray(x, np.float64))
    return {"type": "curves", "title": title, "xName": x_name, "x": across, "series": lines, **more}


def error_curves(problem: Problem, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    title = "Rows misclassified" if problem.classes else "Error (RMSE)"
    return curves(title, x_name, x, lines, percent=bool(problem.classes), **more)


def error_text(problem: Problem, error: float) -> str:
    if math.isnan(error):
        return "–"
    return percent(error, 1) if problem.classes else number(error)


def loss_curves(problem: Problem, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    return curves("Log loss" if problem.classes else "Loss (RMSE)", x_name, x, lines, **more)


def loss_name(problem: Problem) -> str:
    return "log loss" if problem.classes else "RMSE"
