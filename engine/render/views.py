"""The views that follow a playhead, as plain data. `web/mount.js` names the code for each."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.analysis.problem import Problem
from engine.analysis.scoring import Curve, baseline
from engine.native.arrays import Floats
from engine.render import palette
from engine.render.scene import Json
from engine.render.wording import counted, number, percent, quoted

# Longer timelines are scrubbed on a log scale, which leaves room for the steps that matter most.
_MOST_EVEN_STEPS = 24


@dataclass(frozen=True)
class Playback:
    """Views mounted with the same playback move together, wherever they are on the page."""

    positions: list[float]  # of each step along the scrubber, from 0 to 1
    start: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def is_long(sizes: Sequence[float] | Any) -> bool:
    return int(max(sizes)) > _MOST_EVEN_STEPS


def playback(sizes: Any, start: int, even: bool = False) -> Playback:
    """Steps are spaced by `sizes`, such as the tree's leaves at each."""
    scale = np.log(sizes) if is_long(sizes) and not even else np.asarray(sizes, np.float64)
    return Playback(((scale - scale[0]) / ((scale[-1] - scale[0]) or 1)).round(5).tolist(), start)


def compact(values: Floats) -> list[float]:
    """Enough digits to draw and label, and few to send."""
    return [float(f"{value:.5g}") for value in values.tolist()]


def score_texts(problem: Problem, errors: Floats) -> list[str]:
    """Accuracy for classes, and root mean squared error for numbers."""
    return [
        percent(1 - error, 1) if problem.classes else number(error) for error in errors.tolist()
    ]


def baseline_score(problem: Problem) -> Json:
    guess, error = baseline(problem)
    if problem.classes:
        label = f"always {quoted(problem.classes[int(guess)], 14)}"
    else:
        label = "always the mean"
    help = "The held-out score of always giving the same answer. A model has to beat this."
    return {"label": label, "values": score_texts(problem, np.array([error])), "help": help}


def scores(problem: Problem, error: Curve, size_label: str, sizes: Any) -> list[Json]:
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


def headline(title: str, sentence: str, shown_scores: list[Json]) -> Json:
    return {"type": "headline", "title": title, "sentence": sentence, "scores": shown_scores}


def stage(
    panes: list[Json], captions: list[tuple[str, str]], marks: list[str], **more: Any
) -> Json:
    """Tree canvases over one play control. `marks` name each step beside the scrubber."""
    return {"type": "stage", "panes": panes, "captions": captions, "marks": marks, **more}


def stack(*views: Json) -> Json:
    return {"type": "stack", "views": views}


def table(headings: Sequence[str], rows: list[Json], **more: Any) -> Json:
    """A row has `cells`. It has a `step` to follow, or a `message` to send when clicked."""
    return {"type": "table", "headings": headings, "rows": rows, **more}


def series(name: str, values: Floats, color: str, dashed: bool = False, **bars: Floats) -> Json:
    """`bars` are the `low` and `high` ends of error bars."""
    line = {"name": name, "values": compact(values), "color": color, "dashed": dashed}
    return line | {end: compact(heights) for end, heights in bars.items()}


def both_series(curve: Curve) -> list[Json]:
    return [
        series("held-out", curve.held_out, palette.ACCENT),
        series("training", curve.training, palette.NEUTRAL, dashed=True),
    ]


def curves(title: str, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    """`rings` mark steps, each as the step, the line that it is on, and its words."""
    across = compact(np.asarray(x, np.float64))
    return {"type": "curves", "title": title, "xName": x_name, "x": across, "series": lines, **more}


def error_curves(problem: Problem, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    title = "Rows misclassified" if problem.classes else "Error (RMSE)"
    return curves(title, x_name, x, lines, percent=bool(problem.classes), **more)


def error_text(problem: Problem, error: float) -> str:
    return percent(error, 1) if problem.classes else number(error)


def loss_curves(problem: Problem, x_name: str, x: Any, lines: list[Json], **more: Any) -> Json:
    return curves("Log loss" if problem.classes else "Loss (RMSE)", x_name, x, lines, **more)


def loss_name(problem: Problem) -> str:
    return "log loss" if problem.classes else "RMSE"
