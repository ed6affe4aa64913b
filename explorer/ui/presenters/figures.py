"""Helpers that all Plotly figures share: escaping users' text, axes, and the layout."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.data.schema import Column
from engine.native.arrays import Floats
from engine.render.names import short_names

MILLISECONDS_A_DAY = 86_400_000
# The options of a heat map with text in its cells. Its middle tones suit either theme.
LABELLED_HEATMAP = {
    "texttemplate": "%{text}",
    "textfont": {"size": 13, "color": "#1c2530"},
    "colorscale": [[0, "#c4cdd4"], [1, "#3cc3ae"]],
    "showscale": False,
    "hoverinfo": "skip",
    "xgap": 3,
    "ygap": 3,
}


def escape_for_plotly(text: str) -> str:
    """Escape a user's text, in which Plotly would read tags, `%{...}` and `$...$` as markup."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def axis_values(column: Column, values: Floats) -> Floats:
    """Convert a column's encoded values to positions on its `column_axis`."""
    return values * (MILLISECONDS_A_DAY if column.scale == "date" else 1)


def bin_edges(values: Floats, most_bins: int, is_whole: bool) -> Floats:
    """Return a histogram's edges. Whole numbers get bins of a whole width, centred on them.

    Otherwise some bins would hold more numbers than others, and stand out for no other reason.
    """
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    if is_whole or low == high:
        width = np.ceil((high - low + 1) / most_bins)
        return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, high, most_bins + 1)


def column_axis(column: Column) -> dict[str, Any]:
    """Return the Plotly axis of a column, which shows dates as dates and levels by name."""
    axis: dict[str, Any] = {"type": "date" if column.scale == "date" else "linear"}
    if column.levels:
        axis |= {
            "tickvals": list(range(len(column.levels))),
            "ticktext": list(map(escape_for_plotly, column.levels)),
        }
    return axis


def names_axis(names: Sequence[str], longest: int = 26) -> dict[str, Any]:
    """Return a Plotly axis that labels the positions 0, 1, 2… with users' names."""
    labels = list(map(escape_for_plotly, short_names(names, longest)))
    return {"tickvals": list(range(len(names))), "ticktext": labels, "zeroline": False}


def apply_layout(figure: go.Figure, height: int, x: str = "", y: str = "") -> go.Figure:
    """Give a figure tight margins, its legend on top and these axis titles, and return it."""
    # Plotly stores the titles of subplots as annotations, which the legend has to clear.
    has_titles = any(note.yref == "paper" for note in figure.layout.annotations)
    legend = {"orientation": "h", "x": 0, "y": 1.06 if has_titles else 1, "yanchor": "bottom"}
    margin = {"l": 0, "r": 8, "t": 26, "b": 0}
    figure.update_layout(height=height, margin=margin, legend=legend, dragmode=False)
    figure.update_xaxes(automargin=True).update_yaxes(automargin=True)
    titles = {"xaxis_title": escape_for_plotly(x), "yaxis_title": escape_for_plotly(y)}
    figure.update_layout({name: text for name, text in titles.items() if text})
    return figure.update_annotations(font_size=13)
