"""The Plotly figure of one split: the column's rows above, and the gain of every cut below."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.analysis.candidates import Candidates
from engine.data.encoding import Column
from engine.native.arrays import Floats
from engine.render import palette
from engine.render.wording import cell_text, shortened

_BINS = 32
_MOST_CUTS = 400
_MOST_LEVELS_NAMED = 10
_MILLISECONDS_A_DAY = 86_400_000


def plain(text: str) -> str:
    """Plotly reads tags everywhere, `%{...}` in templates and `$...$` as mathematics."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def split_figure(
    column: Column,
    values: Floats,
    target: Floats,
    classes: tuple[str, ...],
    found: Candidates,
    node_weight: float,
) -> go.Figure:
    """`values` and `target` are those of the node's training rows."""
    gains = np.where(np.isfinite(found.gains), found.gains / node_weight, np.nan)
    x_axis: dict[str, Any] = {"anchor": "y2" if len(gains) else "y", "showgrid": False}
    if column.scale == "category":
        slots = {level: at for at, level in enumerate(np.nan_to_num(found.cuts, nan=-1).tolist())}
        places = np.array([slots[level] for level in np.nan_to_num(values, nan=-1).tolist()])
        edges, cuts = np.arange(len(slots) + 1) - 0.5, np.arange(len(gains)) + 0.5
        names = [cell_text(column, level) for level in found.cuts.tolist()]
    else:
        is_threshold = np.isfinite(found.cuts)
        places, cuts, gains = values, found.cuts[is_threshold], gains[is_threshold]
        edges, names = _bin_edges(column, values[~np.isnan(values)]), list(column.levels)
    if names:
        x_axis |= {
            "tickvals": list(range(len(names))),
            "ticktext": [plain(shortened(n, 12)) for n in names],
        }
        x_axis["showticklabels"] = len(names) <= _MOST_LEVELS_NAMED
    scale = _MILLISECONDS_A_DAY if column.scale == "date" else 1
    x_axis |= {"type": "date" if column.scale == "date" else "linear"}
    x_axis |= {"range": [edges[0] * scale, edges[-1] * scale]}

    traces: list[Any] = []
    hover = [plain(name) for name in names] if len(names) == len(edges) - 1 else None
    colors = palette.class_colors(len(classes)) or [palette.NEUTRAL]
    for label, color in enumerate(colors):
        counts = np.histogram(places[target == label] if classes else places, edges)[0]
        traces.append(
            go.Bar(
                x=(edges[:-1] + edges[1:]) / 2 * scale,
                y=counts,
                name=plain(classes[label]) if classes else "",
                marker={"color": color, "line": {"width": 0}},
                customdata=hover,
                hovertemplate="%{customdata}: " * bool(hover) + "%{y:,} rows",
            )
        )
    shapes = []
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
        if np.isclose(gains[best] * node_weight, found.best_gain):
            line = {"color": palette.NEUTRAL, "width": 1, "dash": "dot"}
            at = cuts[best] * scale
            shapes.append(
                {
                    "type": "line",
                    "x0": at,
                    "x1": at,
                    "y0": 0,
                    "y1": 1,
                    "yref": "paper",
                    "line": line,
                }
            )
    y_axis = {"rangemode": "tozero", "nticks": 3, "fixedrange": True, "automargin": True}
    layout: dict[str, Any] = {
        "xaxis": x_axis | {"fixedrange": True, "automargin": True},
        "yaxis": y_axis | {"domain": [0.52 * bool(len(gains)), 1]},
        "barmode": "stack",
        "bargap": 0.12,
        "showlegend": False,
        "height": 200,
        "margin": {"l": 0, "r": 4, "t": 4, "b": 0},
        "shapes": shapes,
        "annotations": [_title("rows", 1, palette.NEUTRAL)],
    }
    if len(gains):
        layout["yaxis2"] = y_axis | {"domain": [0, 0.44]}
        layout["annotations"].append(_title("gain", 0.44, palette.ACCENT))
    return go.Figure(traces, layout)


def _title(text: str, height: float, color: str) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": 1, "y": height, "yanchor": "top"}
    return {"text": text, "showarrow": False, "font": {"size": 12, "color": color}, **place}


def _bin_edges(column: Column, present: Floats) -> Floats:
    low, high = present.min(), present.max()
    if column.whole or low == high:
        width = np.ceil((high - low + 1) / _BINS)
        return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, high, _BINS + 1)
