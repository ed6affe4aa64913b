"""The rows on one or two columns, with the model's regions or fitted curve behind them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine import progress
from engine.data.schema import Column
from engine.inspection.prediction_grid import (
    CorrelatedColumns,
    PredictionGrid,
    correlated_columns,
    points_along,
)
from engine.inspection.surface import CELLS, MOST_BANDS, Axis, axis_for, patches
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.wording import cell_text, counted, counted_out_of, quoted
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

MOST_POINTS = 500
# Heights travel as whole numbers, with this for the top of the chart.
FULL_HEIGHT = 2000

# A picture asks about this many rows of each tree, within these limits, and sends this many cells.
_ROWS_BY_TREES, _FEWEST_ROWS, _MOST_ROWS = 4_000_000, 8_000, 60_000
_MOST_CELLS_ASKED, _MOST_CELLS_SENT = 5_000_000, 1_200_000
_FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS = 12, 100
_AVERAGED = "averaged over {}"

Stages = Callable[[Floats], Iterable[Floats]]  # the outputs for some rows, at each step


@dataclass(frozen=True)
class FeaturePlane:
    """The picture's axes, and the training rows drawn on them."""

    fit: Fit
    axes: list[Axis]
    rows: Ints
    places: list[Floats]
    label: int = 0  # the class whose chance a curve shows

    @cached_property
    def upright(self) -> Axis:
        """The scale of a fitted curve."""
        problem = self.fit.problem
        if problem.classes:
            return Axis(-1, -0.08, 1.08, np.zeros(0), 0)
        values = problem.target[problem.training_rows]
        margin = float(np.ptp(values)) * 0.04 or 1.0
        return Axis(-1, values.min() - margin, values.max() + margin, np.zeros(0), 0)

    @cached_property
    def moving(self) -> CorrelatedColumns:
        """Along a curve."""
        fit, rows = self.fit, sample_rows(self.fit.problem.training_rows, 2000)
        if len(self.axes) > 1:
            return {}
        return correlated_columns(fit.features[rows], fit.model.schema_, self.axes[0].column)

    @property
    def rows_text(self) -> str:
        return counted_out_of(len(self.rows), len(self.fit.problem.training_rows), "training row")

    def height(self, values: Floats) -> Floats:
        return (values - self.upright.low) / (self.upright.high - self.upright.low)

    def grid(self, steps: int, trees: int) -> PredictionGrid:
        """As fine as the work allows. The other columns come from a sample of the rows."""
        fit, width = self.fit, self.fit.features.shape[1]
        rows = np.clip(_ROWS_BY_TREES // trees, _FEWEST_ROWS, _MOST_ROWS)
        rows = min(rows, _MOST_CELLS_ASKED // width)
        has_others = width > len(self.axes)
        most = min(rows // (_FEWEST_BACKGROUNDS if has_others else 1), _MOST_CELLS_SENT // steps)
        for finest in (CELLS, 120, 90, 60, 45, 36, 30, 24, 18, 12):
            points = np.prod([len(points_along(axis, finest)[0]) for axis in self.axes])
            if points <= most:
                break
        backgrounds = np.clip(rows // points, 1, _MOST_BACKGROUNDS if has_others else 1)
        return PredictionGrid.of(
            self.axes,
            fit.features[sample_rows(fit.problem.training_rows, backgrounds)],
            finest,
            self.moving,
        )

    def slice(self) -> PredictionGrid:
        """With the other columns at their typical values, so that nothing is smoothed away."""
        return PredictionGrid.of(
            self.axes, self.fit.training.typical_values()[None], CELLS, self.moving
        )

    def axis_json(self, number: int) -> Json:
        axis = self.axes[number]
        return picture_axis(axis, self.fit.model.schema_.columns[axis.column])


def columns_by_importance(fit: Fit) -> list[int]:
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


def feature_plane(fit: Fit, columns: tuple[int, ...], label: int = 0) -> FeaturePlane:
    generator, training = np.random.default_rng(1), fit.problem.training_rows
    rows = sample_rows(training, MOST_POINTS)
    schema = fit.model.schema_
    axes = [axis_for(at, schema.columns[at], fit.features[training, at]) for at in columns]
    jitters = generator.uniform(0.14, 0.86, (len(axes), len(rows)))
    places = np.array(
        [a.place(fit.features[rows, a.column], j) for a, j in zip(axes, jitters, strict=True)]
    )
    on_plane = ~np.isnan(places).any(axis=0)
    return FeaturePlane(fit, axes, rows[on_plane], list(places[:, on_plane].round(4)), label)


def value_range(fit: Fit) -> tuple[float, float]:
    """The ends of a numeric target's colour scale, on the canvas and in the picture alike."""
    target = fit.problem.target[fit.problem.training_rows]
    low, high = np.quantile(target, [0.01, 0.99], method="nearest")
    return (float(low), float(high)) if low < high else (float(target.min()), float(target.max()))


def _shows_regions(plane: FeaturePlane) -> bool:
    return bool(plane.fit.problem.classes) or len(plane.axes) == 2


def _frame(plane: FeaturePlane, title: str, others: str) -> Json:
    """`others` says what became of the columns that are not drawn."""
    note, count = plane.rows_text, plane.fit.features.shape[1]
    columns = [plane.fit.model.schema_.columns[axis.column] for axis in plane.axes]
    if any(len(column.levels) > MOST_BANDS for column in columns):
        note += f", in the {MOST_BANDS} commonest levels"
    if count > len(columns):
        note += "; " + others.format(counted(count - len(columns), "other column"))
    view = {"type": "picture", "title": title, "note": note, "cells": CELLS}
    return view | {"x": plane.axis_json(0), "flat": len(plane.axes) == 1}


def _points(plane: FeaturePlane, heights: Floats) -> Json:
    problem = plane.fit.problem
    points = {"x": plane.places[0].tolist(), "y": heights.round(4).tolist()}
    if not problem.classes:
        return {"points": points}
    labels = problem.target[plane.rows].astype(np.int64).tolist()
    return {
        "points": points | {"label": labels},
        "colors": palette.class_colors(len(problem.classes)),
    }


def _level(plane: FeaturePlane, values: Floats) -> Floats:
    low, high = value_range(plane.fit)
    return (values - low) / ((high - low) or 1.0)


def _regions_frame(plane: FeaturePlane, others: str) -> Json:
    problem, view = plane.fit.problem, _frame(plane, "Regions", others)
    target = problem.target[plane.rows]
    if len(plane.axes) == 1:
        strip = target + np.random.default_rng(0).uniform(0.2, 0.8, len(target))
        return view | {"y": None} | _points(plane, strip / len(problem.classes))
    view |= {"y": plane.axis_json(1)} | _points(plane, plane.places[1])
    if not problem.classes:
        view["ramp"] = palette.ramp()
        view["points"]["level"] = _level(plane, target).round(3).tolist()
    return view


def _curve_frame(plane: FeaturePlane, others: str) -> Json:
    problem, values = plane.fit.problem, plane.fit.problem.truth(plane.label)[plane.rows]
    name = problem.target_name
    if problem.classes:
        name = f"chance of {quoted(problem.classes[plane.label], 20)}"
        values = values + np.random.default_rng(0).uniform(-0.05, 0.05, len(values))
    view = _frame(plane, "Fitted curve", others) | _points(plane, plane.height(values))
    return view | {"curve": True, "y": picture_axis(plane.upright, Column(name))}


def tree_picture(plane: FeaturePlane, tree: Tree, timeline: Timeline) -> Json:
    """Numbers are sent as positions on the scale that shows them."""
    values = tree.value
    if not _shows_regions(plane):
        view, values = _curve_frame(plane, _AVERAGED), plane.height(values)
    else:
        view = _regions_frame(plane, _AVERAGED)
        values = values if plane.fit.problem.classes else _level(plane, values)
    found = patches(tree, timeline, values - values[0], plane.axes)
    spans = {bits: at for at, bits in enumerate({bits for p in found for bits in p.cells})}
    pieces = [
        [[spans[bits] for bits in p.cells], p.first_step, p.until_step, p.amounts.round(5).tolist()]
        for p in found
    ]
    runs = [_runs(bits) for bits in spans]
    return view | {"spans": runs, "start": values[0].tolist(), "patches": pieces}


def staged_picture(plane: FeaturePlane, stages: Stages, steps: int, trees: int) -> Json:
    """Of any model, at each of its steps. `trees` says how much work it is to ask."""
    grid, frames = plane.grid(steps, trees), []
    for outputs in map(grid.averaged, stages(grid.features)):
        frames.append(_coded(plane, outputs) if _shows_regions(plane) else outputs[:, 0])
        progress.report(len(frames) / steps)
    if not _shows_regions(plane):
        return curve_picture(plane, grid, [picture_line(plane, np.array(frames), palette.ACCENT)])
    view = _regions_frame(plane, _AVERAGED)
    return view | {
        "frames": views.pack_steps(frames),
        "pointsOf": [p.tolist() for p in grid.points_of],
    }


def _coded(plane: FeaturePlane, outputs: Floats) -> Floats:
    """The likeliest class times 64, plus its chance or the number's level in 63rds."""
    if plane.fit.problem.classes:
        return outputs.argmax(axis=1) * 64 + (outputs.max(axis=1) * 63).round()
    return (np.clip(_level(plane, outputs[:, 0]), 0, 1) * 63).round()


def picture_line(
    plane: FeaturePlane, by_step: Floats, color: str, name: str = "", **manner: object
) -> Json:
    """It may be `thin`, be shown only `since` a step, or leave a `trail` of its earlier steps."""
    heights = views.pack_steps(plane.height(by_step) * FULL_HEIGHT)
    return {"heights": heights, "color": color, "name": name, **manner}


def curve_picture(plane: FeaturePlane, grid: PredictionGrid, lines: list[Json]) -> Json:
    others = _AVERAGED if grid.backgrounds > 1 else "{} at typical values"
    view = _curve_frame(plane, others) | {"lines": lines, "fullHeight": FULL_HEIGHT}
    if plane.moving:
        first, *rest = (plane.fit.model.schema_.columns[at].name for at in plane.moving)
        moved = quoted(first, 16) + (f" and {len(rest)} more move" if rest else " moves")
        view["note"] = f"{moved} with this column, as in the table. {view['note']}"
    return view | {"pointsOf": [grid.points_of[0].tolist()], "muted": len(lines) > 1}


def dot_plot(
    plane: FeaturePlane, title: str, layers: list[Floats], low: float, high: float, hint: str = ""
) -> Json:
    """A value for each row at each step. The last layer is in colour, and the others faint."""
    span = (high - low) or 1.0
    heights = [views.pack_steps(np.clip((v - low) / span, 0, 1) * FULL_HEIGHT / 4) for v in layers]
    view = {
        "type": "dots",
        "title": title,
        "hint": hint,
        "x": plane.axis_json(0),
        "low": low,
        "high": low + span,
    }
    return view | {
        "places": plane.places[0].tolist(),
        "layers": heights,
        "fullHeight": FULL_HEIGHT / 4,
    }


def _runs(bits: int) -> list[tuple[int, int]]:
    return [run.span() for run in re.finditer("1+", f"{bits:b}"[::-1])]


def picture_axis(axis: Axis, column: Column) -> Json:
    """A scale's ticks are left to the browser, which knows how many fit."""
    return {
        "name": column.name,
        "low": axis.low,
        "high": axis.high,
        "dates": column.scale == "date",
        "bands": [cell_text(column, value) for value in axis.bands.tolist()],
        "share": axis.value_share,
    }
