"""Shows the importance of columns, by gain and by permutation, and partial dependence."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.data.reading.notes import quote
from engine.data.schema import Column
from engine.evaluation.scorers import Scorer
from engine.inspection import importance
from engine.models.registry import family_of
from engine.native.arrays import Floats
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.score_text import score_text
from engine.render.wording import cell_text, counted, digits_for, number, percent
from explorer.ui.presenters.figures import (
    apply_layout,
    axis_values,
    column_axis,
    escape_for_plotly,
    names_axis,
)
from explorer.ui.presenters.static_view import FIGURE_HEIGHT, Heading, StaticView, TextBlock

MOST_COLUMNS = 20
_MOST_CURVES = 60


def output_name(fit: Fit, label: int) -> str:
    """Name the output that is shown: the probability of a class, or the predicted target."""
    problem = fit.problem
    if problem.classes:
        return f"probability of {quote(problem.classes[label], 16)}"
    return f"predicted {quote(problem.predicted_name, 32)}"


def output_text(fit: Fit, value: float) -> str:
    """Write an output as a percentage for classes, or as a number for a numeric target."""
    if fit.problem.classes:
        return percent(value)
    return number(value, digits_for(fit.problem.target))


def importance_view(fit: Fit, scorer: Scorer) -> StaticView:
    """Show each column's share of the gain beside how much shuffling it worsens the score."""
    gains = importance.gain_shares(fit.model)
    columns = fit.model.schema_.columns
    used = np.count_nonzero(gains)
    permuted = importance.columns_by_gain(fit.model)[: min(MOST_COLUMNS, used or MOST_COLUMNS)]
    losses = importance.permutation_losses(fit, scorer, permuted)
    if np.isnan(losses).any():
        losses = np.zeros_like(losses)
    order = np.argsort(-losses.mean(axis=1), kind="stable")
    shown = permuted[order]
    means = losses.mean(axis=1)[order]
    spreads = losses.std(axis=1)[order]
    has_splits = bool((formula := fit.model.formula()) and formula.members)
    gain_title = "Gain, in training" if has_splits else "The model’s own importance"
    change, verb = ("Drop", "lowers") if scorer.sign > 0 else ("Rise", "raises")
    titles = [gain_title, f"{change} in {scorer.name} when shuffled"]
    figure = make_subplots(1, 2, shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.05)
    bars = {"y": np.arange(len(shown)), "orientation": "h", "hoverinfo": "x", "showlegend": False}
    figure.add_bar(x=gains[shown], marker_color=palette.NEUTRAL, **bars, row=1, col=1)
    whiskers = {"array": spreads, "thickness": 1, "width": 2, "color": palette.NEUTRAL}
    figure.add_bar(x=means, error_x=whiskers, marker_color=palette.ACCENT, **bars, row=1, col=2)
    figure.update_yaxes(**names_axis([columns[at].name for at in shown]), autorange="reversed")
    figure.update_xaxes(tickformat=".0%", hoverformat=".1%", col=1)
    figure.update_xaxes(tickformat=".1~%" if scorer.is_share else "", col=2).update_xaxes(
        showgrid=True
    )
    title = f"The model leans most on {quote(columns[shown[0]].name, 26)}"
    sentence = f"Shuffling it {verb} the held-out {scorer.name} by {score_text(scorer, means[0])}."
    if means[0] <= 0:
        title = "No column helps on the held-out rows"
        sentence = "Shuffling any of them costs nothing."
    rows = len(importance.shuffled_rows(fit))
    gain_note = (
        "Each column’s share of all that the splits gained. It favours columns of many values."
    )
    if family_of(fit.model).single_tree and fit.model.tree_.nodes["rule_count"].max() > 1:
        gain_note += " A surrogate gets part of the credit for the split that it stands in for."
    aside: list[TextBlock] = [
        Heading("Gain" if has_splits else "Own importance"),
        gain_note
        if has_splits
        else "This model has no splits of its own, so its terms or members are weighed.",
        Heading("Permutation"),
        f"The column is shuffled {importance.SHUFFLES} times among "
        f"{counted(rows, 'held-out row')}. Whiskers are a standard deviation. Columns that say "
        "the same thing cover for each other, and both look weak.",
    ]
    if len(shown) < len(columns):
        others = counted(len(columns) - len(shown), "other column has", "other columns have")
        aside.append(f"{others} {'no' if used == len(shown) else 'less'} gain.")
    headline = views.headline(
        title, sentence + views.few_rows_caveat(fit.problem), views.final_scores(fit)
    )
    return StaticView(
        headline, [apply_layout(figure, min(FIGURE_HEIGHT, 130 + 45 * len(shown)))], aside
    )


def _rounded_text(column: Column, value: float, digits: int) -> str:
    """Write a grid value, rounded to a whole number if the column holds those or dates."""
    is_rounded = column.whole or column.scale == "date"
    return cell_text(column, float(np.round(value)) if is_rounded else float(f"{value:.{digits}g}"))


def _value_phrase(column: Column, text: str, is_present: bool) -> str:
    """Name a point of the dependence curve, such as "at about 35" or "where it is missing"."""
    if column.has_levels:
        return f"at {quote(text, 20)}"
    return f"at about {text}" if is_present else "where it is missing"


def dependence_view(fit: Fit, at: int, label: int) -> StaticView:
    """Show the partial dependence on column `at`, over the curves of individual rows."""
    dependence = importance.partial_dependence(fit, at, label)
    column = fit.model.schema_.columns[at]
    is_value = ~np.isnan(dependence.values)
    mean = dependence.mean
    values = dependence.values[is_value]
    # The curves are sampled, since the first ones would all be from the top of a sorted file.
    drawn = sample_rows(np.arange(len(dependence.curves)), _MOST_CURVES)
    curves = dependence.curves[drawn][:, is_value]
    digits = digits_for(values if len(values) else np.zeros(1))
    texts = [_rounded_text(column, value, digits) for value in dependence.values.tolist()]
    figure = _dependence_figure(fit, at, dependence, curves, texts)
    where = [
        _value_phrase(column, text, is_present)
        for text, is_present in zip(texts, is_value, strict=True)
    ]
    low = int(mean.argmin())
    high = int(mean.argmax())
    subject = output_name(fit, label)
    title = (
        f"{quote(column.name, 22)} moves the mean from {output_text(fit, mean[low])} to "
        f"{output_text(fit, mean[high])}"
    )
    sentence = f"The mean {subject} is lowest {where[low]} and highest {where[high]}."
    if np.ptp(dependence.curves, axis=1).max() <= 1e-12 * np.abs(mean).max():
        title = f"{quote(column.name, 22)} moves no prediction"
        sentence = "Pick another column in the sidebar."
    aside: list[TextBlock] = [
        Heading("Partial dependence"),
        f"In each of {len(dependence.rows):,} training rows this column is set to every value "
        "in turn, and all else is left as it is. The thick line is the mean of their predictions.",
        Heading("Individual curves"),
        f"The thin lines are {len(curves)} of those rows. Where they are not parallel, the "
        "column’s effect depends on other columns.",
        "This is what the model does, and no proof of a cause. Some of the changed rows "
        "could not exist.",
    ]
    if not is_value.all():
        aside.insert(2, f"With the column missing, the mean is {output_text(fit, mean[-1])}.")
    if column.has_levels and len(values) < len(column.levels):
        aside.append(f"These are the {len(values)} commonest of {len(column.levels):,} levels.")
    headline = views.headline(title, sentence, views.final_scores(fit))
    return StaticView(headline, [apply_layout(figure, FIGURE_HEIGHT, column.name, subject)], aside)


def _dependence_figure(
    fit: Fit, at: int, dependence: importance.PartialDependence, curves: Floats, texts: list[str]
) -> go.Figure:
    """Plot some rows' `curves`, and the mean of all. `texts` name the column's values."""
    column = fit.model.schema_.columns[at]
    is_value = ~np.isnan(dependence.values)
    mean = dependence.mean
    values = dependence.values[is_value]
    x = np.arange(len(values)) * 1.0 if column.has_levels else axis_values(column, values)
    figure = go.Figure()
    faint = {"color": palette.NEUTRAL, "width": 1}
    # All the rows' curves form one trace, with NaN between them, which is quicker to draw.
    joined_x = np.tile(np.append(x, np.nan), len(curves))
    joined_y = np.pad(curves, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
    figure.add_scatter(
        x=joined_x,
        y=joined_y,
        name="one row each",
        mode="lines",
        line=faint,
        opacity=0.35,
        hoverinfo="skip",
    )

    figure.add_scatter(
        x=x,
        y=mean[is_value],
        name="their mean",
        mode="lines+markers" if len(x) <= 20 else "lines",
        line={"color": palette.ACCENT, "width": 3.5},
        marker={"size": 9},
        hovertext=[escape_for_plotly(text) for text in texts],
        hoverinfo="text+y",
    )
    figure.update_xaxes(
        **(names_axis(texts[: len(x)], 22) if column.has_levels else column_axis(column))
    )
    if not column.has_levels and len(values):
        present = fit.features[dependence.rows, at]
        present = present[(present >= values[0]) & (present <= values[-1])]
        tick = {"symbol": "line-ns-open", "color": palette.NEUTRAL, "size": 9}
        rug_height = np.full(len(present), curves.min() - 0.04 * (np.ptp(curves) or 1))
        figure.add_scatter(
            x=axis_values(column, present),
            y=rug_height,
            name="the rows’ own values",
            mode="markers",
            marker=tick,
            hoverinfo="skip",
        )
    if fit.problem.classes:
        figure.update_yaxes(tickformat=".0%", hoverformat=".1%")
    return figure
