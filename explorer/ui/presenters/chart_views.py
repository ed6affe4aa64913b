"""Builds the charts and tables that follow playback: line charts, matrices and clickable tables."""

import base64
import zlib
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from engine.evaluation.scoring import ErrorCurve
from engine.native.arrays import Floats
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.view_types import View
from engine.render.views import compact_floats, loss_name
from engine.render.wording import capitalised
from explorer.ui.presenters.chart_types import (
    CurveSeries,
    CurvesOptions,
    CurvesView,
    MatrixAxis,
    MatrixOptions,
    MatrixView,
    PackedSteps,
    StackView,
    TableOptions,
    TableRow,
    TableView,
)


def pack_steps(by_step: ArrayLike) -> PackedSteps:
    """Round a row of values for each step to 16-bit integers, and compress them for sending.

    Each row is stored as its difference from the row before, since steps usually change little.
    """
    values = np.clip(np.round(np.asarray(by_step)), -32_000, 32_000).astype("<i2")
    changes = np.diff(values, axis=0, prepend=np.int16(0)).astype("<i2")
    text = base64.b64encode(zlib.compress(changes.tobytes(), 3)).decode()
    return {"packed": text, "width": values.shape[1]}


def stack(*views: View) -> StackView:
    """Return views one above the other."""
    return {"type": "stack", "views": views}


def side_by_side(*views: View) -> StackView:
    return stack(*views) | {"across": True}


def matrix(
    title: str,
    cells: ArrayLike,
    colors: list[str],
    x: MatrixAxis,
    y: MatrixAxis,
    **options: Unpack[MatrixOptions],
) -> MatrixView:
    """Return a grid of coloured cells. `cells` has a row for each step if `paged`, or else one."""
    return {
        "type": "matrix",
        "title": title,
        "cells": pack_steps(cells),
        "colors": colors,
        "x": x,
        "y": y,
        **options,
    }


def table(
    headings: Sequence[str], rows: list[TableRow], **options: Unpack[TableOptions]
) -> TableView:
    """Return a table whose rows can be clicked."""
    return {"type": "table", "headings": headings, "rows": rows, **options}


def series(
    name: str,
    values: Floats,
    color: str,
    dashed: bool = False,
    low: Floats | None = None,
    high: Floats | None = None,
) -> CurveSeries:
    """Return one line of a chart, with error bars from `low` to `high` if those are given."""
    line = CurveSeries(name=name, values=compact_floats(values), color=color, dashed=dashed)
    if low is not None and high is not None:
        line["low"], line["high"] = compact_floats(low), compact_floats(high)
    return line


def held_out_and_training(curve: ErrorCurve) -> list[CurveSeries]:
    """Return the two usual lines: the held-out error, and the training error dashed."""
    return [
        series("held-out", curve.held_out, palette.ACCENT),
        series("training", curve.training, palette.NEUTRAL, dashed=True),
    ]


def curves(
    title: str,
    x_name: str,
    x: ArrayLike,
    lines: list[CurveSeries],
    **options: Unpack[CurvesOptions],
) -> CurvesView:
    """Return a line chart in which step k lies at `x[k]`."""
    return {
        "type": "curves",
        "title": title,
        "xName": x_name,
        "x": compact_floats(np.asarray(x, np.float64)),
        "series": lines,
        **options,
    }


def error_curves(
    problem: Problem,
    x_name: str,
    x: ArrayLike,
    lines: list[CurveSeries],
    **options: Unpack[CurvesOptions],
) -> CurvesView:
    """Return a line chart of errors, as misclassified rows, as the AUC, or for a number."""
    if problem.is_scored_by_auc:
        if "level" in options:
            name, error = options["level"]
            options["level"] = name, 1 - error
        return curves("AUC (higher is better)", x_name, x, list(map(_as_auc, lines)), **options)
    title = "Rows misclassified" if problem.classes else _loss_title(problem)
    return curves(title, x_name, x, lines, **options) | {"percent": bool(problem.classes)}


def _as_auc(errors: CurveSeries) -> CurveSeries:
    def areas(values: Sequence[float | None]) -> list[float | None]:
        return compact_floats(1 - np.array(values, np.float64))

    line = errors | {"values": areas(errors["values"])}
    if "low" in errors:
        line["low"], line["high"] = areas(errors["high"]), areas(errors["low"])
    return line


def loss_curves(
    problem: Problem,
    x_name: str,
    x: ArrayLike,
    lines: list[CurveSeries],
    **options: Unpack[CurvesOptions],
) -> CurvesView:
    """Return a line chart of the log loss, or of the error of a numeric target."""
    return curves(_loss_title(problem), x_name, x, lines, **options)


def _loss_title(problem: Problem) -> str:
    return f"{capitalised(loss_name(problem))} (lower is better)"
