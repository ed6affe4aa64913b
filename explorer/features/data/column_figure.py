"""Shows what one column holds: a short summary of its values, and a histogram or bar chart."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from engine.render import palette
from engine.render.names import short_names
from engine.render.problem_text import value_text
from engine.render.wording import isolated, number, shortened
from explorer.features.data.column_profile import ColumnProfile
from explorer.ui.presenters.figures import escape_for_plotly


def column_summary(values: pd.Series, profile: ColumnProfile) -> str:
    """Return the range of numbers or dates, the first ordered levels, or the commonest values."""
    if values.dtype.kind in "fiuM" and profile.distinct:
        ends = [
            value_text(end) if values.dtype.kind == "M" else number(end, 4)
            for end in (values.min(), values.max())
        ]
        return " to ".join(dict.fromkeys(ends))
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype)
    levels = (profile.bars if is_ordered else profile.commonest).index[:6]
    separator = " < " if is_ordered else ", "
    more = "…" if profile.distinct > len(levels) else ""
    return separator.join(isolated(shortened(str(level), 30)) for level in levels) + more


def distribution_figure(profile: ColumnProfile) -> go.Figure:
    """Return a histogram of a column's binned values, or a bar for each of its few values."""
    places = profile.bars.index
    bar = {"y": profile.bars.to_numpy(), "marker": {"color": palette.ACCENT}}
    x_axis: dict[str, Any] = {"fixedrange": True, "automargin": True}
    if places.dtype.kind == "M" or (places.dtype.kind in "fiu" and profile.distinct > len(places)):
        bar |= {"x": places, "hovertemplate": "about %{x}: %{y:,} rows<extra></extra>"}
    else:
        # The bars are placed by position. Otherwise Plotly would read the labels 1, 02 and 10 as
        # numbers, and merge two long labels that are shortened to the same text.
        names = [value_text(place) for place in places]
        x_axis |= {
            "tickvals": list(range(len(names))),
            "ticktext": list(map(escape_for_plotly, short_names(names, 12))),
        }
        bar |= {
            "customdata": list(map(escape_for_plotly, names)),
            "hovertemplate": "%{customdata}: %{y:,} rows<extra></extra>",
        }
    layout = {"height": 160, "margin": {"l": 0, "r": 0, "t": 24, "b": 0}, "bargap": 0.12}
    y_axis = {"fixedrange": True, "automargin": True, "nticks": 3}
    return go.Figure(go.Bar(bar), layout | {"xaxis": x_axis, "yaxis": y_axis})
