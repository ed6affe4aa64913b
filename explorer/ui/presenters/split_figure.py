"""The Plotly figure of one split: the column's rows above, and the gain of every cut below."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.data.schema import Column
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails
from engine.native.arrays import Floats, Ints
from engine.render import palette
from engine.render.wording import cell_text, shortened
from explorer.ui.presenters.figures import MILLISECONDS_A_DAY, escape_for_plotly

_BINS = 32
_MOST_CUTS = 400
_MOST_LINES = 40
_MOST_LEVELS_NAMED = 10


def split_figure(
    study: NodeDetails, candidate: SplitCandidate, band: tuple[float, float] | None = None
) -> go.Figure:
    """`band` is a range of thresholds to shade."""
    splitter, samples, rule = study.splitter, study.samples, candidate.rule
    column, classes = study.fit.model.schema_.columns[rule.column], study.fit.problem.classes
    values, target = (
        splitter.features[samples.rows, rule.column],
        splitter.training.target[samples.rows],
    )
    curve = splitter.curve(samples, rule.column)
    gains = np.where(np.isfinite(curve.gains), curve.gains / samples.summary.weight, np.nan)
    if column.scale == "category":
        # An algorithm that gives levels their own branches tries no cuts along them.
        gains = gains[: len(gains) * (splitter.most_children == 2)]
        levels, sides = _level_order(values, candidate, curve.cuts if len(gains) else np.zeros(0))
        slots = {level: at for at, level in enumerate(levels)}
        places = np.array([slots[level] for level in np.nan_to_num(values, nan=-1).tolist()])
        edges, cuts = np.arange(len(slots) + 1) - 0.5, np.arange(len(gains)) + 0.5
        names = [cell_text(column, level if level >= 0 else np.nan) for level in levels]
        made = (np.flatnonzero(np.diff(sides)) + 0.5).tolist()
    else:
        is_threshold, made = np.isfinite(curve.cuts), list(rule.cuts or ())
        places, cuts, gains = values, curve.cuts[is_threshold], gains[is_threshold]
        edges, names = _bin_edges(column, values[~np.isnan(values)]), list(column.levels)
    x_axis: dict[str, Any] = {"anchor": "y2" if len(gains) else "y", "showgrid": False}
    if names:
        x_axis |= {
            "tickvals": list(range(len(names))),
            "ticktext": [escape_for_plotly(shortened(n, 12)) for n in names],
        }
        x_axis["showticklabels"] = len(names) <= _MOST_LEVELS_NAMED
    scale = MILLISECONDS_A_DAY if column.scale == "date" else 1
    x_axis |= {"type": "date" if column.scale == "date" else "linear"}
    x_axis |= {"range": [edges[0] * scale, edges[-1] * scale]}

    traces: list[Any] = []
    is_drawn = ~np.isnan(places)
    hover = [escape_for_plotly(name) for name in names] if len(names) == len(edges) - 1 else None
    colors = palette.class_colors(len(classes)) or [palette.NEUTRAL]
    for label, color in enumerate(colors):
        shares = samples.shares * (target == label) if classes else samples.shares
        counts = np.histogram(places[is_drawn], edges, weights=shares[is_drawn])[0].round(1)
        traces.append(
            go.Bar(
                x=(edges[:-1] + edges[1:]) / 2 * scale,
                y=counts,
                name=escape_for_plotly(classes[label]) if classes else "",
                marker={"color": color, "line": {"width": 0}},
                customdata=hover,
                hovertemplate="%{customdata}: " * bool(hover) + "%{y:,} rows",
            )
        )
    upright = {"y0": 0, "y1": 1, "yref": "paper"}
    dotted = {"type": "line", "line": {"color": palette.NEUTRAL, "width": 1, "dash": "dot"}}
    shapes = [upright | dotted | {"x0": at * scale, "x1": at * scale} for at in made[:_MOST_LINES]]
    if band:
        wash = {"type": "rect", "fillcolor": palette.ACCENT, "opacity": 0.16, "line": {"width": 0}}
        shapes.append(upright | wash | {"x0": band[0] * scale, "x1": band[1] * scale})
    if np.isfinite(gains).any():
        best = int(np.nanargmax(gains))
        shown = np.union1d(np.linspace(0, len(gains) - 1, _MOST_CUTS).astype(np.int64), best)
        traces.append(
            go.Scatter(
                x=cuts[shown] * scale,
                y=gains[shown],
                yaxis="y2",
                mode="lines+markers",
                line={"color": palette.ACCENT, "width": 2},
                marker={"size": np.where(shown == best, 9, 5 * (len(shown) < 16)), "opacity": 1},
                hovertemplate="gain %{y:.4g}" + ("" if names else " at %{x}") + "<extra></extra>",
            )
        )
    y_axis = {"rangemode": "tozero", "nticks": 3, "fixedrange": True, "automargin": True}
    layout: dict[str, Any] = {
        "xaxis": x_axis | {"fixedrange": True, "automargin": True},
        "yaxis": y_axis | {"domain": [0.52 * bool(len(gains)), 1]},
        "barmode": "stack",
        "bargap": 0.12,
        "showlegend": False,
        "height": 170,
        "margin": {"l": 0, "r": 4, "t": 4, "b": 0},
        "shapes": shapes,
        "annotations": [_title("rows", 1, palette.NEUTRAL)],
    }
    if len(gains):
        layout["yaxis2"] = y_axis | {"domain": [0, 0.44]}
        name = "gain" if candidate.children == 2 else "gain of one cut"
        layout["annotations"].append(_title(name, 0.44, palette.ACCENT))
    return go.Figure(traces, layout)


def _title(text: str, height: float, color: str) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": 1, "y": height, "yanchor": "top"}
    return {"text": text, "showarrow": False, "font": {"size": 12, "color": color}, **place}


def _level_order(
    values: Floats, candidate: SplitCandidate, searched: Floats
) -> tuple[list[float], Ints]:
    """The levels here, with −1 for gaps: those `searched` in that order, the others by child."""
    present = np.unique(values)
    children = dict(
        zip(np.nan_to_num(present, nan=-1).tolist(), candidate.rule.answers(present), strict=True)
    )
    if -1 in children:
        children[-1] = (
            candidate.children if candidate.missing_child is None else candidate.missing_child
        )
    order = [*np.nan_to_num(searched, nan=-1).tolist(), *sorted(children, key=children.__getitem__)]
    levels = list(dict.fromkeys(order))
    return levels, np.array([children[level] for level in levels])


def _bin_edges(column: Column, present: Floats) -> Floats:
    low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
    if column.whole or low == high:
        width = np.ceil((high - low + 1) / _BINS)
        return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, high, _BINS + 1)
