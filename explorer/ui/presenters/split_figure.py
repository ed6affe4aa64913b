"""The Plotly figure of one split: a histogram of its column above, and each cut's gain below."""

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from engine.data.schema import Column
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails
from engine.native.arrays import Floats, Ints
from engine.render import palette
from engine.render.names import short_names
from engine.render.wording import cell_text
from explorer.ui.presenters.figures import MILLISECONDS_A_DAY, bin_edges, escape_for_plotly

_BINS = 32
_MAX_CUTS_DRAWN = 400
_MAX_THRESHOLD_LINES = 40
_MAX_LEVELS_NAMED = 10


class _SplitAxis(NamedTuple):
    """What the figure shows, as positions on its x axis. A category's levels are at 0, 1, 2…"""

    rows: Floats  # of each row of the node, or NaN if it is not drawn
    edges: Floats  # of the histogram's bins
    names: list[str]  # of the levels, if the column has any
    cuts: Floats  # that were tried
    gains: Floats  # of those cuts, for each unit of weight
    thresholds: list[float]  # of the split itself
    unit: float  # what a position is multiplied by, since Plotly takes dates in milliseconds


def split_figure(
    details: NodeDetails, candidate: SplitCandidate, band: tuple[float, float] | None = None
) -> go.Figure:
    """Return the figure of a candidate split. `band` is a range of thresholds to shade."""
    column = details.fit.model.schema_.columns[candidate.rule.column]
    axis = _split_axis(details, candidate, column)
    has_gains = len(axis.gains) > 0
    traces: list[go.Bar | go.Scatter] = [*_histogram(details, axis)]
    if np.isfinite(axis.gains).any():
        traces.append(_gain_line(axis))

    x_axis: dict[str, Any] = {
        "anchor": "y2" if has_gains else "y",
        "showgrid": False,
        "type": "date" if column.scale == "date" else "linear",
        "range": [axis.edges[0] * axis.unit, axis.edges[-1] * axis.unit],
        "fixedrange": True,
        "automargin": True,
    }
    if axis.names:
        x_axis |= {
            "tickvals": list(range(len(axis.names))),
            "ticktext": list(map(escape_for_plotly, short_names(axis.names, 12))),
            "showticklabels": len(axis.names) <= _MAX_LEVELS_NAMED,
        }
    y_axis = {"rangemode": "tozero", "nticks": 3, "fixedrange": True, "automargin": True}
    layout: dict[str, Any] = {
        "xaxis": x_axis,
        "yaxis": y_axis | {"domain": [0.52 if has_gains else 0.0, 1], "title": _title("rows")},
        "barmode": "stack",
        "bargap": 0.12,
        "showlegend": False,
        "height": 186,
        "margin": {"l": 0, "r": 4, "t": 22, "b": 0},  # the download button is at the top
        "shapes": _threshold_shapes(axis, band),
    }
    if has_gains:
        name = "gain" if candidate.children == 2 else "gain of<br>one cut"
        layout["yaxis2"] = y_axis | {"domain": [0, 0.44], "title": _title(name)}
    return go.Figure(traces, layout)


def _split_axis(details: NodeDetails, candidate: SplitCandidate, column: Column) -> _SplitAxis:
    """Place the node's rows, the cuts that were tried and the split along the column's axis."""
    splitter, samples, rule = details.splitter, details.samples, candidate.rule
    values = splitter.features[samples.rows, rule.column]
    curve = splitter.curve(samples, rule.column)
    gains = np.where(np.isfinite(curve.gains), curve.gains / samples.summary.weight, np.nan)
    if column.scale != "category":
        is_threshold = np.isfinite(curve.cuts)
        return _SplitAxis(
            rows=values,
            edges=bin_edges(values[~np.isnan(values)], _BINS, column.whole),
            names=list(column.levels),
            cuts=curve.cuts[is_threshold],
            gains=gains[is_threshold],
            thresholds=list(rule.cuts or ()),
            unit=MILLISECONDS_A_DAY if column.scale == "date" else 1,
        )
    if splitter.most_children != 2:
        # An algorithm that gives each level its own branch tries no cuts along the levels.
        gains = gains[:0]
    levels, sides = _level_order(values, candidate, curve.cuts if len(gains) else np.zeros(0))
    positions = {level: at for at, level in enumerate(levels)}
    return _SplitAxis(
        rows=np.array([positions[level] for level in np.nan_to_num(values, nan=-1).tolist()]),
        edges=np.arange(len(levels) + 1, dtype=np.float64) - 0.5,
        names=[cell_text(column, level if level >= 0 else np.nan) for level in levels],
        cuts=np.arange(len(gains), dtype=np.float64) + 0.5,
        gains=gains,
        thresholds=(np.flatnonzero(np.diff(sides)) + 0.5).tolist(),
        unit=1,
    )


def _histogram(details: NodeDetails, axis: _SplitAxis) -> list[go.Bar]:
    """Return the bars of the node's rows: one trace for each class, or one for a numeric target."""
    classes = details.fit.problem.classes
    samples = details.samples
    target = details.splitter.training.target[samples.rows]
    is_drawn = ~np.isnan(axis.rows)
    has_bar_per_level = len(axis.names) == len(axis.edges) - 1
    names = list(map(escape_for_plotly, axis.names)) if has_bar_per_level else None
    bars = []
    colors = palette.class_colors(len(classes), details.fit.problem.positive)
    for label, color in enumerate(colors or [palette.NEUTRAL]):
        shares = samples.shares * (target == label) if classes else samples.shares
        counts, _ = np.histogram(axis.rows[is_drawn], axis.edges, weights=shares[is_drawn])
        bars.append(
            go.Bar(
                x=(axis.edges[:-1] + axis.edges[1:]) / 2 * axis.unit,
                y=counts.round(1),
                name=escape_for_plotly(classes[label]) if classes else "",
                marker={"color": color, "line": {"width": 0}},
                customdata=names,
                hovertemplate="%{customdata}: %{y:,} rows" if names else "%{y:,} rows",
            )
        )
    return bars


def _gain_line(axis: _SplitAxis) -> go.Scatter:
    """Return the gain of each cut, with the best one marked. Many cuts are thinned out."""
    best = int(np.nanargmax(axis.gains))
    spaced = np.linspace(0, len(axis.gains) - 1, _MAX_CUTS_DRAWN).astype(np.int64)
    shown = np.union1d(spaced, best)
    return go.Scatter(
        x=axis.cuts[shown] * axis.unit,
        y=axis.gains[shown],
        yaxis="y2",
        mode="lines+markers",
        line={"color": palette.ACCENT, "width": 2},
        marker={"size": np.where(shown == best, 9, 5 if len(shown) < 16 else 0), "opacity": 1},
        hovertemplate="gain %{y:.4g}" + ("" if axis.names else " at %{x}") + "<extra></extra>",
    )


def _threshold_shapes(axis: _SplitAxis, band: tuple[float, float] | None) -> list[dict[str, Any]]:
    """Return a dotted line at each of the split's thresholds, and the shaded band if any."""
    full_height = {"y0": 0, "y1": 1, "yref": "paper"}
    dotted = {"type": "line", "line": {"color": palette.NEUTRAL, "width": 1, "dash": "dot"}}
    shapes = [
        full_height | dotted | {"x0": at * axis.unit, "x1": at * axis.unit}
        for at in axis.thresholds[:_MAX_THRESHOLD_LINES]
    ]
    if band:
        fill = {"type": "rect", "fillcolor": palette.ACCENT, "opacity": 0.16, "line": {"width": 0}}
        shapes.append(full_height | fill | {"x0": band[0] * axis.unit, "x1": band[1] * axis.unit})
    return shapes


def _title(text: str) -> dict[str, Any]:
    return {"text": text, "font": {"size": 12}, "standoff": 10}


def _level_order(
    values: Floats, candidate: SplitCandidate, searched: Floats
) -> tuple[list[float], Ints]:
    """Return the node's levels in the order of drawing, and the child that each goes to.

    The `searched` levels come first, in the order of the search, and then the others by child.
    A missing value is the level −1.
    """
    present = np.unique(values)
    children = dict(
        zip(np.nan_to_num(present, nan=-1).tolist(), candidate.rule.answers(present), strict=True)
    )
    if -1 in children:
        missing_child = candidate.missing_child
        children[-1] = candidate.children if missing_child is None else missing_child
    order = [*np.nan_to_num(searched, nan=-1).tolist(), *sorted(children, key=children.__getitem__)]
    levels = list(dict.fromkeys(order))
    return levels, np.array([children[level] for level in levels])
