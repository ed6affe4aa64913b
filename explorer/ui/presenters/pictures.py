"""Pictures of a model: the training rows on one or two columns, with its regions or fitted curve.

A single tree is sent as the rectangles that its splits make. Any other model is asked for its
prediction at the points of a grid, at each step.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Unpack
from weakref import WeakKeyDictionary

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.data.schema import Column
from engine.inspection.prediction_grid import (
    CorrelatedColumns,
    PredictionGrid,
    correlated_columns,
    points_along,
)
from engine.inspection.surface import CELLS, MOST_BANDS, Axis, axis_for, patches
from engine.models.registry import family_of
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, sample_rows
from engine.render import palette
from engine.render.tree_context import overall_scale, value_range
from engine.render.wording import cell_text, counted, counted_out_of, number
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline
from explorer.ui.presenters.chart_types import (
    DotsView,
    LineOptions,
    PictureAxis,
    PictureLine,
    PictureView,
)
from explorer.ui.presenters.chart_views import pack_steps

MAX_POINTS = 500
# Heights are sent as integers, with this value for the top of the chart.
FULL_HEIGHT = 2000

# The budget of a prediction grid: rows predicted times trees, kept within limits on the rows.
_MAX_ROWS_TIMES_TREES = 4_000_000
_MIN_GRID_ROWS, _MAX_GRID_ROWS = 8_000, 60_000
_MAX_FEATURE_CELLS = 5_000_000  # rows predicted times columns
_MAX_VALUES_SENT = 1_200_000  # grid points times steps
# Each grid point is averaged over this many training rows, which supply the other columns.
_MIN_BACKGROUND_ROWS, _MAX_BACKGROUND_ROWS = 12, 100

# What a picture's note says about the columns that are not drawn.
_AVERAGED = "averaged over {}"
_AT_TYPICAL_VALUES = "{} at typical values"

# A function from some rows to the model's outputs for them at each step.
StagedOutputs = Callable[[Floats], Iterable[Floats]]

# Every run of a page asks for its fit's order, which takes a pass over all the trees.
_column_orders: WeakKeyDictionary[Fit, list[int]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FeaturePlane:
    """The one or two columns that a picture shows, and the training rows drawn on them."""

    fit: Fit
    axes: list[Axis]
    rows: Ints
    places: list[Floats]  # for each axis, the rows' positions from 0 to 1
    label: int = 0  # the class whose probability a curve shows

    @cached_property
    def output_axis(self) -> Axis:
        """The vertical scale of a fitted curve."""
        problem = self.fit.problem
        if problem.classes:
            return Axis(-1, -0.08, 1.08, np.zeros(0), 0)
        values = problem.target[problem.training_rows]
        margin = float(np.ptp(values)) * 0.04 or 1.0
        return Axis(-1, values.min() - margin, values.max() + margin, np.zeros(0), 0)

    @cached_property
    def correlated(self) -> CorrelatedColumns:
        """The columns that move with the only axis, so that a curve stays near real rows."""
        if len(self.axes) > 1:
            return {}
        fit = self.fit
        rows = sample_rows(fit.problem.training_rows, 2000)
        return correlated_columns(fit.features[rows], fit.model.schema_, self.axes[0].column)

    @property
    def rows_text(self) -> str:
        """How many of the training rows are drawn."""
        return counted_out_of(len(self.rows), len(self.fit.problem.training_rows), "training row")

    def height(self, values: Floats) -> Floats:
        """Return the positions of outputs on `output_axis`, from 0 to 1."""
        axis = self.output_axis
        return (values - axis.low) / (axis.high - axis.low)

    def grid(self, steps: int, trees: int) -> PredictionGrid:
        """Return the finest grid that the budget allows, for a model of so many steps and trees.

        The columns that are not drawn take their values from a sample of the training rows.
        """
        fit = self.fit
        width = fit.features.shape[1]
        rows = np.clip(_MAX_ROWS_TIMES_TREES // trees, _MIN_GRID_ROWS, _MAX_GRID_ROWS)
        rows = min(rows, _MAX_FEATURE_CELLS // width)
        has_others = width > len(self.axes)
        max_points = rows // (_MIN_BACKGROUND_ROWS if has_others else 1)
        max_points = min(max_points, _MAX_VALUES_SENT // steps)
        for resolution in (CELLS, 120, 90, 60, 45, 36, 30, 24, 18, 12):
            points = np.prod([len(points_along(axis, resolution)[0]) for axis in self.axes])
            if points <= max_points:
                break
        count = np.clip(rows // points, 1, _MAX_BACKGROUND_ROWS if has_others else 1)
        background = fit.features[sample_rows(fit.problem.training_rows, count)]
        return PredictionGrid.of(self.axes, background, resolution, self.correlated)

    def slice(self) -> PredictionGrid:
        """Return a grid with the other columns at typical values, so that nothing is smoothed."""
        typical = self.fit.training.typical_values()[None]
        return PredictionGrid.of(self.axes, typical, CELLS, self.correlated)

    def axis_view(self, index: int) -> PictureAxis:
        axis = self.axes[index]
        return picture_axis(axis, self.fit.model.schema_.columns[axis.column])


def columns_by_importance(fit: Fit) -> list[int]:
    """Return all the columns, those that matter most to the model first.

    Two categories make a dull picture, so the best continuous column that the model uses leads.
    Categories with too many levels to draw come last.
    """
    if fit not in _column_orders:
        _column_orders[fit] = _order_columns(fit)
    return list(_column_orders[fit])


def _order_columns(fit: Fit) -> list[int]:
    columns = fit.model.schema_.columns
    importances = fit.model.feature_importances_
    if family_of(fit.model).single_tree:
        # A surrogate counts towards a column's importance, but divides no region.
        importances = fit.model.tree_.gain_by_column(len(columns))
    has_many_levels = [len(column.levels) > MOST_BANDS for column in columns]
    order = np.lexsort((-importances, np.array(has_many_levels))).tolist()
    for at in order:
        if importances[at] and not len(axis_for(at, columns[at], fit.features[:, at]).bands):
            return list(dict.fromkeys([at, *order]))
    return order


def feature_plane(fit: Fit, columns: tuple[int, ...], label: int = 0) -> FeaturePlane:
    """Return the plane of these columns, with a sample of the training rows placed on it."""
    training = fit.problem.training_rows
    rows = sample_rows(training, MAX_POINTS)
    schema = fit.model.schema_
    axes = [axis_for(at, schema.columns[at], fit.features[training, at]) for at in columns]
    jitters = np.random.default_rng(1).uniform(0.14, 0.86, (len(axes), len(rows)))
    places = np.array(
        [
            axis.place(fit.features[rows, axis.column], jitter)
            for axis, jitter in zip(axes, jitters, strict=True)
        ]
    )
    on_plane = ~np.isnan(places).any(axis=0)
    return FeaturePlane(fit, axes, rows[on_plane], list(places[:, on_plane].round(4)), label)


def picture_axis(axis: Axis, column: Column) -> PictureAxis:
    """Return an axis in the form that the browser draws."""
    return {
        "name": column.name,
        "low": axis.low,
        "high": axis.high,
        "dates": column.scale == "date",
        "bands": [cell_text(column, value) for value in axis.bands.tolist()],
        "share": axis.value_share,
    }


def tree_picture(plane: FeaturePlane, tree: Tree, timeline: Timeline) -> PictureView:
    """Return the picture of a single tree, which the browser can draw at any step of `timeline`.

    Numeric predictions are sent as positions on the scale that shows them.
    """
    if _shows_regions(plane):
        view = _empty_regions_picture(plane)
        values = tree.value if plane.fit.problem.classes else _ramp_position(plane, tree.value)
    else:
        view = _empty_curve_picture(plane, _AVERAGED)
        values = plane.height(tree.value)
    rectangles = patches(tree, timeline, values - values[0], plane.axes)
    # Many patches cover the same cells along an axis, so each set of cells is sent once.
    cell_sets = {bits for patch in rectangles for bits in patch.cells}
    span_index = {bits: at for at, bits in enumerate(cell_sets)}
    view["spans"] = [_runs_of_ones(bits) for bits in span_index]
    view["start"] = values[0].tolist()
    view["patches"] = [
        (
            [span_index[bits] for bits in patch.cells],
            patch.first_step,
            patch.until_step,
            patch.amounts.round(5).tolist(),
        )
        for patch in rectangles
    ]
    return view


def staged_picture(
    plane: FeaturePlane, stages: StagedOutputs, steps: int, trees: int
) -> PictureView:
    """Return the picture of any model at each of its steps. More `trees` get a coarser grid."""
    grid = plane.grid(steps, trees)
    frames = []
    for outputs in map(grid.averaged, stages(grid.features)):
        frames.append(_region_codes(plane, outputs) if _shows_regions(plane) else outputs[:, 0])
        progress.report(len(frames) / steps)
    if not _shows_regions(plane):
        return curve_picture(plane, grid, [picture_line(plane, np.array(frames), palette.ACCENT)])
    return _empty_regions_picture(plane) | {
        "frames": pack_steps(frames),
        "pointsOf": [points.tolist() for points in grid.points_of],
    }


def picture_line(
    plane: FeaturePlane,
    by_step: Floats,
    color: str,
    name: str = "",
    **options: Unpack[LineOptions],
) -> PictureLine:
    """Return a fitted curve, from its outputs at the points of a grid at each step."""
    heights = pack_steps(plane.height(by_step) * FULL_HEIGHT)
    return {"heights": heights, "color": color, "name": name, **options}


def curve_picture(
    plane: FeaturePlane, grid: PredictionGrid, lines: list[PictureLine]
) -> PictureView:
    """Return the picture of one column, with these curves over the training rows."""
    view = _empty_curve_picture(plane, _AVERAGED if grid.backgrounds > 1 else _AT_TYPICAL_VALUES)
    if plane.correlated:
        first, *rest = (plane.fit.model.schema_.columns[at].name for at in plane.correlated)
        moved = quote(first, 16) + (f" and {len(rest)} more move" if rest else " moves")
        view["note"] = f"{moved} with this column, as in the table. {view['note']}"
    return view | {
        "lines": lines,
        "fullHeight": FULL_HEIGHT,
        "pointsOf": [grid.points_of[0].tolist()],
        "muted": len(lines) > 1,
    }


def dot_plot(
    plane: FeaturePlane, title: str, layers: list[Floats], low: float, high: float, hint: str = ""
) -> DotsView:
    """Return a plot of a value for each row at each step, on a scale from `low` to `high`.

    The last layer is drawn in colour, and any others faintly behind it.
    """
    span = (high - low) or 1.0
    full_height = FULL_HEIGHT / 4
    return {
        "type": "dots",
        "title": title,
        "hint": hint,
        "x": plane.axis_view(0),
        "low": low,
        "high": low + span,
        "places": plane.places[0].tolist(),
        "layers": [pack_steps(np.clip((v - low) / span, 0, 1) * full_height) for v in layers],
        "fullHeight": full_height,
    }


def _shows_regions(plane: FeaturePlane) -> bool:
    """Tell whether the model is drawn as regions. A numeric target on one column gets a curve."""
    return bool(plane.fit.problem.classes) or len(plane.axes) == 2


def _scatter(
    plane: FeaturePlane, title: str, others: str, y: PictureAxis | None, heights: Floats
) -> PictureView:
    """Return a picture of the rows alone, at these heights.

    `others` is a template that says what became of the columns that are not drawn.
    """
    problem = plane.fit.problem
    columns = [plane.fit.model.schema_.columns[axis.column] for axis in plane.axes]
    note = plane.rows_text
    if any(len(column.levels) > MOST_BANDS for column in columns):
        note += f", in the {MOST_BANDS} commonest levels"
    if (not_drawn := plane.fit.features.shape[1] - len(columns)) > 0:
        note += "; " + others.format(counted(not_drawn, "other column"))
    view: PictureView = {
        "type": "picture",
        "title": title,
        "note": note,
        "cells": CELLS,
        "x": plane.axis_view(0),
        "y": y,
        "flat": len(plane.axes) == 1,
        "points": {"x": plane.places[0].tolist(), "y": heights.round(4).tolist()},
    }
    if problem.classes:
        view["points"]["label"] = problem.target[plane.rows].astype(np.int64).tolist()
        view["colors"] = palette.class_colors(len(problem.classes), problem.positive)
        view["key"] = {"keys": list(zip(problem.classes, view["colors"], strict=True))}
    return view


def _empty_regions_picture(plane: FeaturePlane) -> PictureView:
    """Return the axes and rows of a picture of regions. On one column, each class has a strip."""
    problem = plane.fit.problem
    target = problem.target[plane.rows]
    if len(plane.axes) == 1:
        strips = target + np.random.default_rng(0).uniform(0.2, 0.8, len(target))
        return _scatter(plane, "Regions", _AVERAGED, None, strips / len(problem.classes))
    view = _scatter(plane, "Regions", _AVERAGED, plane.axis_view(1), plane.places[1])
    if not problem.classes:
        average = np.array(overall_scale(plane.fit).average)
        view["ramp"] = palette.diverging_ramp(float(_ramp_position(plane, average)))
        low, high = map(number, value_range(plane.fit))
        view["key"] = {
            "ramp": view["ramp"][::4],
            "ends": (low, high),
            "note": problem.predicted_name,
        }
        view["points"]["level"] = _ramp_position(plane, target).round(3).tolist()
    return view


def _empty_curve_picture(plane: FeaturePlane, others: str) -> PictureView:
    """Return the axes and rows of a picture of curves. A class is jittered around 0 or 1."""
    problem = plane.fit.problem
    values = problem.truth(plane.label)[plane.rows]
    name = problem.predicted_name
    if problem.classes:
        name = f"probability of {quote(problem.classes[plane.label], 20)}"
        values = values + np.random.default_rng(0).uniform(-0.05, 0.05, len(values))
    y = picture_axis(plane.output_axis, Column(name))
    return _scatter(plane, "Fitted curve", others, y, plane.height(values)) | {"curve": True}


def _ramp_position(plane: FeaturePlane, values: Floats) -> Floats:
    """Return where values of a numeric target lie on its colour ramp, which runs from 0 to 1."""
    low, high = value_range(plane.fit)
    return (values - low) / ((high - low) or 1.0)


def _region_codes(plane: FeaturePlane, outputs: Floats) -> Floats:
    """Code each grid point's outputs as one small integer, which `prediction-grid.js` decodes.

    It is 64 times the most probable class, plus that class's probability on a scale of 0 to 63.
    For a numeric target it is the position on the colour ramp, on the same scale.
    """
    if plane.fit.problem.classes:
        return outputs.argmax(axis=1) * 64 + (outputs.max(axis=1) * 63).round()
    return (np.clip(_ramp_position(plane, outputs[:, 0]), 0, 1) * 63).round()


def _runs_of_ones(bits: int) -> list[tuple[int, int]]:
    """Return the start and end of each run of set bits, counting from the lowest."""
    return [run.span() for run in re.finditer("1+", f"{bits:b}"[::-1])]
