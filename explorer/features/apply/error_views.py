"""Shows what a model gets wrong on the held-out rows: confusion, costs, and residuals."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.data.reading.notes import quote
from engine.evaluation import decisions
from engine.evaluation.decisions import THRESHOLDS, ErrorCosts
from engine.evaluation.scorers import scorers_for
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem, sample_rows
from engine.render import palette, views
from engine.render.score_text import score_text
from engine.render.wording import (
    capitalised,
    count_text,
    counted,
    number,
    percent,
    shortened,
    threshold_text,
)
from engine.statistics.metrics import mean_cost
from explorer.ui.presenters.figures import (
    LABELLED_HEATMAP,
    apply_layout,
    escape_for_plotly,
    names_axis,
)
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_MOST_CLASSES = 14
_MOST_POINTS = 3000
# Wrong, empty and right cells. They are light, so that their dark text is read in both themes.
_CONFUSION_COLORS = ["#ee9a55", "#dfe4e9", "#5fc7b6"]


def _share_text(part: float, whole: float) -> str:
    return percent(part / whole, 1) if whole else "–"


def _held_out(fit: Fit) -> tuple[Ints, Floats]:
    """Return the held-out rows, and the model's outputs for them."""
    rows = fit.problem.held_out_rows
    return rows, fit.model.outputs(fit.features)[rows]


def _add_confusion(figure: go.Figure, counts: Floats, names: list[str]) -> None:
    """Draw a confusion matrix in the first subplot, shaded by the share of each true class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)

    def cell_text(count: float, share: float) -> str:
        text = f"<b>{count_text(count)}</b>"
        return f"{text}<br>{escape_for_plotly(percent(share))}" if len(names) <= 6 else text

    texts = [list(map(cell_text, *row)) for row in zip(counts, shares, strict=True)]
    # Right predictions are positive and wrong ones negative, so that each has its own colour.
    signed = shares * (2 * np.eye(len(names)) - 1)
    style = LABELLED_HEATMAP | {"colorscale": _CONFUSION_COLORS}
    figure.add_heatmap(z=signed, text=texts, zmin=-1, zmax=1, **style, row=1, col=1)
    axis = names_axis(names, 14) | {"showgrid": False, "row": 1, "col": 1}
    figure.update_xaxes(title="predicted", **axis)
    figure.update_yaxes(title="actual", autorange="reversed", **axis)


def confusion_view(fit: Fit) -> StaticView:
    """Show the confusion matrix of three or more classes, with each one's precision and recall."""
    problem = fit.problem
    rows, outputs = _held_out(fit)
    counts = decisions.confusion(problem, rows, fit.model.decide(outputs))
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    figure = make_subplots(1, 1)
    _add_confusion(figure, counts[np.ix_(shown, shown)], [problem.classes[at] for at in shown])
    wrong = counts * (1 - np.eye(len(counts)))
    true, predicted = np.unravel_index(wrong.argmax(), wrong.shape)
    names = [quote(problem.classes[at], 16) for at in (true, predicted)]
    title = f"{names[0]} is most often mistaken for {names[1]}"
    sentence = f"That is {count_text(wrong.max())} of {counted(wrong.sum(), 'held-out error')}."
    if not wrong.any():
        title = "No held-out row is predicted wrongly"
        sentence = ""
    table = [("Class", "precision", "recall")] + [
        (
            shortened(problem.classes[at], 18),
            *(_share_text(counts[at, at], counts.sum(axis)[at]) for axis in (0, 1)),
        )
        for at in shown
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        "Precision is the share of a class’s predictions that are right. Recall is the share of "
        "its rows that are found.",
    ]
    if problem.task_spec.weight_column:
        aside.append("The figures are weights, not rows.")
    if len(shown) < len(counts):
        aside.append(f"These are the {len(shown)} commonest of {len(counts)} classes.")
    headline = views.headline(
        title, sentence + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(headline, [apply_layout(figure, FIGURE_HEIGHT)], aside)


def threshold_view(fit: Fit, threshold: float, costs: ErrorCosts, cv_costs: Floats) -> StaticView:
    """Show the confusion matrix of two classes at a threshold, and the cost of every threshold.

    `cv_costs` is the cost curve on folds of the training rows, from which the best is chosen.
    """
    problem = fit.problem
    rows, outputs = _held_out(fit)
    label = fit.problem.positive
    counts = decisions.confusion(problem, rows, fit.model.decide(outputs))
    name = quote(problem.classes[label], 16)
    best = decisions.cheapest_threshold(cv_costs, costs)
    held_out_costs = decisions.cost_curve(problem, rows, outputs, costs)
    figure = _threshold_figure(problem, counts, cv_costs, held_out_costs, threshold, best)
    true_positives = counts[label, label]
    predicted_positives = counts[:, label].sum()
    positives = counts[label].sum()
    rate = positives / counts.sum()
    cost = mean_cost(counts, label, *costs)
    f1_denominator = predicted_positives + positives
    table = [
        ("Held out", ""),
        ("Precision", _share_text(true_positives, predicted_positives)),
        ("Recall", _share_text(true_positives, positives)),
        ("Specificity", _share_text(counts[1 - label, 1 - label], counts[1 - label].sum())),
        ("F1", f"{2 * true_positives / f1_denominator:.3f}" if f1_denominator else "–"),
        ("Mean cost per row", number(cost)),
        (f"Cost if none is called {name}", number(rate * costs.miss)),
        (f"Cost if all are called {name}", number((1 - rate) * costs.false_alarm)),
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("The threshold"),
        f"At these costs the cheapest is {threshold_text(best)}, chosen on folds of the "
        "training rows.",
        "The threshold in the sidebar is used for scored files, exports and saved models.",
    ]
    if cost > min(rate * costs.miss, (1 - rate) * costs.false_alarm):
        aside.insert(1, "On the held-out rows, giving every row the same answer would cost less.")
    title = f"The model finds {percent(true_positives / (positives or 1))} of the {name} rows"
    precision = true_positives / (predicted_positives or 1)
    sentence = f"{percent(precision)} of the rows that it predicts to be {name} really are."
    if not predicted_positives:
        title = f"The model predicts {name} for no held-out row"
        if not np.ptp(outputs[:, label]):
            sentence = "It gives every row the same probability."
        elif best < threshold:
            sentence = f"Lower the threshold: at these costs {threshold_text(best)} is cheapest."
        else:
            sentence = "At these costs, that is cheapest. Raise the cost of a miss to find some."
    headline = views.headline(
        title, sentence + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(
        headline, [apply_layout(figure.update_layout(hovermode="x"), FIGURE_HEIGHT)], aside
    )


def _threshold_figure(
    problem: Problem,
    counts: Floats,
    cv_costs: Floats,
    held_out_costs: Floats,
    threshold: float,
    best: float,
) -> go.Figure:
    """Plot the confusion matrix beside both cost curves, with the current and best thresholds."""
    label = problem.positive
    titles = [
        f"Held-out {'weight' if problem.task_spec.weight_column else 'rows'}"
        f" at {threshold_text(threshold)}",
        "Mean cost of a row, by threshold",
    ]
    figure = make_subplots(
        1, 2, column_widths=[2, 3], subplot_titles=titles, horizontal_spacing=0.12
    )
    _add_confusion(figure, counts, list(problem.classes))
    curves = {
        "cross-validated": (cv_costs, {"color": palette.NEUTRAL, "dash": "dash"}),
        "held-out": (held_out_costs, {"color": palette.ACCENT}),
    }
    for name, (curve, line) in curves.items():
        figure.add_scatter(
            x=THRESHOLDS, y=curve, name=name, line=line, hovertemplate="%{y:.3f}", row=1, col=2
        )
    ring = {
        "size": 14,
        "symbol": "circle-open",
        "color": palette.SECOND_ACCENT,
        "line": {"width": 2.5},
    }
    figure.add_scatter(
        x=[best],
        y=[cv_costs.min()],
        name="cheapest",
        mode="markers",
        marker=ring,
        hoverinfo="skip",
        row=1,
        col=2,
    )
    figure.add_vline(threshold, line={"color": palette.NEUTRAL, "width": 1}, row=1, col=2)
    name = quote(problem.classes[label], 16)
    figure.update_xaxes(
        title=escape_for_plotly(f"probability from which {name} is predicted"),
        range=[0, 1],
        row=1,
        col=2,
    )
    figure.update_yaxes(rangemode="tozero", row=1, col=2).update_yaxes(
        domain=[0.3, 1], row=1, col=1
    )
    return figure


def residuals_view(fit: Fit) -> StaticView:
    """Show actual against predicted values, and the residuals with their distribution."""
    problem = fit.problem
    rows, outputs = _held_out(fit)
    predicted = outputs[:, 0]
    true = problem.target[rows]
    weights = problem.weights[rows]
    residuals = true - predicted
    shown = sample_rows(np.arange(len(rows)), _MOST_POINTS)
    figure = make_subplots(
        2,
        2,
        specs=[[{"rowspan": 2}, {}], [None, {}]],
        subplot_titles=["Actual against predicted", "Residuals", "Their distribution"],
        horizontal_spacing=0.13,
        vertical_spacing=0.2,
    )
    marker = {"color": palette.ACCENT, "size": 5, "opacity": 0.6 if len(shown) < 500 else 0.3}
    dots = {"mode": "markers", "marker": marker, "hoverinfo": "x+y"}
    reference_line = {
        "mode": "lines",
        "line": {"color": palette.NEUTRAL, "dash": "dash"},
        "hoverinfo": "skip",
    }
    ends = [predicted.min(), predicted.max()]
    figure.add_scatter(x=predicted[shown], y=true[shown], **dots, row=1, col=1)
    figure.add_scatter(x=ends, y=ends, **reference_line, row=1, col=1)
    figure.add_scatter(x=predicted[shown], y=residuals[shown], **dots, row=1, col=2)
    figure.add_scatter(x=ends, y=[0, 0], **reference_line, row=1, col=2)
    counts, edges = np.histogram(residuals, min(40, 3 + len(rows) // 5), weights=weights)
    figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2,
        y=counts,
        marker_color=palette.ACCENT,
        hoverinfo="x+y",
        row=2,
        col=2,
    )
    name = escape_for_plotly(shortened(problem.predicted_name, 40))
    for row, col, x, y in [
        (1, 1, "predicted", f"actual {name}"),
        (1, 2, "predicted", "actual − predicted"),
        (2, 2, "actual − predicted", "rows" if (weights == 1).all() else "weight"),
    ]:
        figure.update_xaxes(title=x, row=row, col=col).update_yaxes(title=y, row=row, col=col)
    median_error, ninetieth_percentile = np.quantile(
        np.abs(residuals), [0.5, 0.9], weights=weights, method="inverted_cdf"
    )
    table = [("Held out", "")]
    table += [
        (capitalised(scorer.name), score_text(scorer, scorer.on(problem, rows, outputs)))
        for scorer in scorers_for(problem).values()
    ]
    table.append(("Mean residual", number(float(np.average(residuals, weights=weights)))))
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("Reading it"),
        "A curve in the residuals is a pattern that the model missed. A funnel means that some "
        "predictions are more reliable than others.",
    ]
    if len(shown) < len(rows):
        aside.append(f"The dots are {len(shown):,} of the {len(rows):,} held-out rows.")
    title = f"Half the predictions are within {number(median_error)} of the actual value"
    sentence = f"Nine in ten are within {number(ninetieth_percentile)}."
    if problem.measure.loss_key == "quantile":
        below = percent(float(np.average(residuals <= 0, weights=weights)), 1)
        title = f"{below} of the actual values are at or below their prediction"
        sentence = f"The model aims at the {problem.measure.statistic}."
    headline = views.headline(
        title, sentence + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(
        headline, [apply_layout(figure.update_layout(showlegend=False), FIGURE_HEIGHT)], aside
    )
