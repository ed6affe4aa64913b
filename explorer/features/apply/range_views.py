"""Shows how the ranges of a numeric prediction did on the held-out rows, also over time."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.evaluation.coverage import Coverage, coverage_by_prediction, is_covered
from engine.native.arrays import Floats
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.wording import counted, number, percent, shortened
from engine.statistics.conformal import Calibration
from explorer.ui.presenters.figures import apply_layout
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_MOST_POINTS = 3000


def ranges_view(fit: Fit, calibration: Calibration, dates: pd.Series | None) -> StaticView:
    """Show the held-out rows against their ranges: by prediction, or along `dates` if given."""
    problem, wanted = fit.problem, calibration.coverage
    rows = problem.held_out_rows
    predicted, actual = fit.model.outputs(fit.features)[rows, 0], problem.target[rows]
    intervals = calibration.intervals(predicted)
    whole = Coverage.of(predicted, intervals, actual)
    groups = coverage_by_prediction(predicted, intervals, actual)
    share = percent(whole.share, 1)
    title = f"The {percent(wanted)} ranges hold {share} of the held-out values"
    scores = [
        views.fixed_score("held-out coverage", share)
        | {"primary": not whole.falls_short_of(wanted)},
        views.fixed_score("mean width", number(whole.width)),
    ]
    headline = views.headline(title, _verdict(fit, whole, groups, wanted), scores)
    table = [("Predicted", "coverage", "width")]
    table += [(_span(one), percent(one.share), number(one.width)) for one in groups]
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("How they are made"),
        "Each training row is predicted by a model that was fitted without it. A range is as wide "
        "as the errors on the rows with a similar prediction. Every row counts once.",
        "“Add ranges” in the sidebar puts them in One row, scored files and the saved model.",
    ]
    along = predicted if dates is None else dates.iloc[rows].to_numpy()
    known = np.flatnonzero(~pd.isna(along))
    shown = sample_rows(known, _MOST_POINTS)
    if dates is not None and not pd.Index(along[shown]).is_unique:
        aside.append("Where rows share a date, the line and the band are their averages.")
    if len(shown) < len(rows):
        aside.append(f"The chart has {len(shown):,} of the {counted(len(rows), 'held-out row')}.")
    figure = _figure(along[shown], predicted[shown], intervals[shown], actual[shown])
    x = "predicted" if dates is None else shortened(str(dates.name), 40)
    y = f"actual {shortened(problem.predicted_name, 40)}"
    return StaticView(headline, [apply_layout(figure, FIGURE_HEIGHT, x, y)], aside)


def _span(group: Coverage) -> str:
    return " to ".join(dict.fromkeys(map(number, (group.lowest, group.highest))))


def _verdict(fit: Fit, whole: Coverage, groups: list[Coverage], wanted: float) -> str:
    """Say plainly whether the ranges can be trusted."""
    if whole.falls_short_of(wanted):
        by_date = fit.problem.task_spec.split == "date"
        rows = "later dates" if by_date else "held-out rows"
        return f"They fall short: the errors on the {rows} are larger than those in training."
    worst = min(groups, key=lambda one: one.share)
    if worst.falls_short_of(wanted):
        return f"They fall short for predictions of {_span(worst)}, at {percent(worst.share)}."
    return "That is as promised, or within chance of it." + views.few_rows_caveat(fit.problem)


def _figure(along: Floats, predicted: Floats, intervals: Floats, actual: Floats) -> go.Figure:
    figure = go.Figure()
    edge = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    means = pd.DataFrame(np.column_stack([intervals, predicted])).groupby(along).mean()
    places, (lower, upper, middle) = means.index.to_numpy(), means.to_numpy().T
    figure.add_scatter(x=places, y=lower, showlegend=False, **edge)
    band = {"fill": "tonexty", "fillcolor": "rgba(27, 148, 132, 0.25)"}
    figure.add_scatter(x=places, y=upper, name="range", **band, **edge)
    line = {"color": palette.ACCENT, "width": 1}
    figure.add_scatter(x=places, y=middle, name="predicted", mode="lines", line=line)
    inside = is_covered(intervals, actual)
    outside_color = palette.class_colors(2)[1]
    for name, rows, color in (
        ("within", inside, palette.NEUTRAL),
        ("outside", ~inside, outside_color),
    ):
        marker = {"color": color, "size": 4, "opacity": 0.7}
        dots = {"x": along[rows], "y": actual[rows], "mode": "markers", "marker": marker}
        figure.add_scatter(name=f"actual, {name}", hoverinfo="x+y", **dots)
    return figure
