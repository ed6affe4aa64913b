"""The rows on one or two columns, with the model's regions or fitted curve behind them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.analysis.problem import Fit
from engine.analysis.surface import CELLS, MOST_BANDS, Axis, Layer, axis_for, patches
from engine.data.encoding import Column
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats, Ints
from engine.render import palette
from engine.render.scene import Json
from engine.render.wording import cell_text, counted

MOST_POINTS = 500


@dataclass(frozen=True)
class Plane:
    """The picture's axes, and the training rows drawn on them."""

    fit: Fit
    axes: list[Axis]
    rows: Ints
    places: list[Floats]

    def axis_json(self, number: int) -> Json:
        axis = self.axes[number]
        return _axis_json(axis, self.fit.model.schema_.columns[axis.column])


def leading_columns(fit: Fit) -> list[int]:
    """All the columns, those that the model leans on most first.

    Two categories make a dull picture, so a measurement that the model uses is put first.
    """
    importances, columns = fit.model.feature_importances_, fit.model.schema_.columns
    if isinstance(fit.model, SingleTree):  # a column that is only a surrogate divides no region
        importances = fit.model.tree_.gain_by_column(len(columns))
    is_crowded = [len(column.levels) > MOST_BANDS for column in columns]
    order = np.lexsort((-importances, is_crowded)).tolist()
    for at in order:
        if importances[at] and not len(axis_for(at, columns[at], fit.features[:, at]).bands):
            return list(dict.fromkeys([at, *order]))
    return order


def plane_for(fit: Fit, columns: tuple[int, ...]) -> Plane:
    generator, training = np.random.default_rng(0), fit.problem.training_rows
    rows = np.sort(generator.permutation(training)[:MOST_POINTS])
    schema = fit.model.schema_
    axes = [axis_for(at, schema.columns[at], fit.features[training, at]) for at in columns]
    jitters = generator.uniform(0.14, 0.86, (len(axes), len(rows)))
    places = np.array(
        [a.place(fit.features[rows, a.column], j) for a, j in zip(axes, jitters, strict=True)]
    )
    on_plane = ~np.isnan(places).any(axis=0)
    return Plane(fit, axes, rows[on_plane], list(places[:, on_plane].round(4)))


def value_range(fit: Fit) -> tuple[float, float]:
    """The ends of a numeric target's colour scale, on the canvas and in the picture alike."""
    target = fit.problem.target[fit.problem.training_rows]
    low, high = np.quantile(target, [0.01, 0.99], method="nearest")
    return (float(low), float(high)) if low < high else (float(target.min()), float(target.max()))


def picture(plane: Plane, layers: list[Layer], start: Floats, link: str, **more: Any) -> Json:
    """The prediction is `link` ("none", "logistic" or "softmax") of `start` plus the layers."""
    problem = plane.fit.problem
    target = problem.target[plane.rows]
    found = patches(layers, plane.axes)
    spans = {bits: at for at, bits in enumerate({bits for p in found for bits in p.cells})}
    view: Json = {
        "type": "picture",
        "title": "Regions",
        "note": _note(plane),
        "cells": CELLS,
        "x": plane.axis_json(0),
        "y": plane.axis_json(1) if len(plane.axes) == 2 else None,
        "spans": [_runs(bits) for bits in spans],
        "link": link,
        "points": {"x": plane.places[0].tolist()},
    }
    # Numbers are sent as positions on the scale that shows them.
    low, size = 0.0, 1.0
    if problem.classes:
        view["colors"] = palette.class_colors(len(problem.classes))
        view["points"]["label"] = target.astype(np.int64).tolist()
        strip = (target + np.random.default_rng(0).uniform(0.2, 0.8, len(target))) / len(
            view["colors"]
        )
        heights = plane.places[1] if view["y"] else strip
    elif view["y"]:
        low, high = value_range(plane.fit)
        size, heights = (high - low) or 1.0, plane.places[1]
        view["ramp"] = palette.ramp()
        view["points"]["level"] = ((target - low) / size).round(3).tolist()
    else:
        about, values = Column(problem.target_name), problem.target[problem.training_rows]
        margin = float(np.ptp(values)) * 0.04 or 1.0
        low, size = values.min() - margin, np.ptp(values) + 2 * margin
        view["y"] = _axis_json(Axis(-1, low, low + size, np.zeros(0), 0), about)
        view["title"], view["curve"], heights = "Fitted curve", True, (target - low) / size
    view["flat"] = len(plane.axes) == 1
    view["points"]["y"] = heights.round(4).tolist()
    view["start"] = ((start - low) / size).tolist()
    view["patches"] = [
        [
            [spans[bits] for bits in p.cells],
            p.first_step,
            p.until_step,
            (p.amounts / size).round(5).tolist(),
        ]
        for p in found
    ]
    return view | more


def residual_view(plane: Plane, residuals: Floats, title: str) -> Json:
    """`residuals` has a row per step. They are sent as thousandths of the largest."""
    largest = float(np.abs(residuals).max(initial=0)) or 1.0
    view = {"type": "residuals", "title": title, "x": plane.axis_json(0), "largest": largest}
    heights = (residuals / largest * 1000).round().astype(np.int64).tolist()
    return view | {"places": plane.places[0].tolist(), "heights": heights}


def _note(plane: Plane) -> str:
    training, others = len(plane.fit.problem.training_rows), plane.fit.features.shape[1]
    others -= len(plane.axes)
    shown = f"{len(plane.rows):,} of " * (len(plane.rows) < training)
    averaged = f"; averaged over {counted(others, 'other column')}" * (others > 0)
    columns = [plane.fit.model.schema_.columns[axis.column] for axis in plane.axes]
    if any(len(column.levels) > MOST_BANDS for column in columns):
        averaged = f", in the {MOST_BANDS} commonest levels{averaged}"
    return f"{shown}{counted(training, 'training row')}{averaged}"


def _runs(bits: int) -> list[tuple[int, int]]:
    return [run.span() for run in re.finditer("1+", f"{bits:b}"[::-1])]


def _axis_json(axis: Axis, column: Column) -> Json:
    """A scale's ticks are left to the browser, which knows how many fit."""
    return {
        "name": column.name,
        "low": axis.low,
        "high": axis.high,
        "dates": column.scale == "date",
        "bands": [cell_text(column, value) for value in axis.bands.tolist()],
        "share": axis.value_share,
    }
