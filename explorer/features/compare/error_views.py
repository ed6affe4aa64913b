"""What a model gets wrong on the held-out rows: confusion, costs, and residuals."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.evaluation import decisions
from engine.evaluation.decisions import THRESHOLDS, ErrorCosts
from engine.evaluation.scorers import scorers_for
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.score_text import score_text
from engine.render.wording import count_text, number, percent, quoted, shortened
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


def _share(part: float, whole: float) -> str:
    return percent(part / whole, 1) if whole else "–"


def _held_out(fit: Fit) -> tuple[Ints, Floats]:
    rows = fit.problem.held_out_rows
    return rows, fit.model.outputs(fit.features)[rows]


def _add_confusion(figure: go.Figure, counts: Floats, names: list[str]) -> None:
    """Coloured by the share of each true class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    texts = [
        [
            f"<b>{count_text(count)}</b>"
            + f"<br>{escape_for_plotly(percent(share))}" * (len(names) <= 6)
            for count, share in zip(*own, strict=True)
        ]
        for own in zip(counts, shares, strict=True)
    ]
    figure.add_heatmap(z=shares, text=texts, zmin=0, zmax=1, **LABELLED_HEATMAP, row=1, col=1)
    axis = names_axis(names, 14) | {"showgrid": False, "row": 1, "col": 1}
    figure.update_xaxes(title="predicted", **axis)
    figure.update_yaxes(title="true", autorange="reversed", **axis)


def confusion_view(fit: Fit) -> StaticView:
    """For three or more classes."""
    problem, (rows, outputs) = fit.problem, _held_out(fit)
    counts = decisions.confusion(problem, rows, fit.model.decide(outputs))
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    figure = make_subplots(1, 1)
    _add_confusion(figure, counts[np.ix_(shown, shown)], [problem.classes[at] for at in shown])
    wrong = counts * (1 - np.eye(len(counts)))
    true, said = np.unravel_index(wrong.argmax(), wrong.shape)
    names = [quoted(problem.classes[at], 16) for at in (true, said)]
    title = f"{names[0]} is most often taken for {names[1]}"
    sentence = (
        f"That is {count_text(wrong.max())} of the {count_text(wrong.sum())} held-out errors."
    )
    if not wrong.any():
        title, sentence = "No held-out row is predicted wrongly", ""
    table = [("Class", "precision", "recall")] + [
        (
            shortened(problem.classes[at], 18),
            *(_share(counts[at, at], counts.sum(axis)[at]) for axis in (0, 1)),
        )
        for at in shown
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        "Precision is how many of the rows called a class are of it. Recall is how many of the "
        "class are found.",
    ]
    if problem.task_spec.weight_column:
        aside.append("The figures are weights, not rows.")
    if len(shown) < len(counts):
        aside.append(f"These are the {len(shown)} commonest of {len(counts)} classes.")
    headline = views.headline(
        title, sentence + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(headline, [apply_layout(figure, FIGURE_HEIGHT)], aside)


def threshold_view(fit: Fit, chance: float, costs: ErrorCosts, validated: Floats) -> StaticView:
    """For two classes. `validated` is the cost curve on folds of the training rows."""
    problem, (rows, outputs), label = fit.problem, _held_out(fit), fit.problem.positive
    counts = decisions.confusion(problem, rows, fit.model.decide(outputs))
    titles = [
        f"Held-out {'weight' if problem.task_spec.weight_column else 'rows'} at {chance:.2f}",
        "Mean cost of a row, by threshold",
    ]
    figure = make_subplots(
        1, 2, column_widths=[2, 3], subplot_titles=titles, horizontal_spacing=0.12
    )
    _add_confusion(figure, counts, list(problem.classes))
    curves = {
        "cross-validated": (validated, {"color": palette.NEUTRAL, "dash": "dash"}),
        "held-out": (
            decisions.cost_curve(problem, rows, outputs, costs),
            {"color": palette.ACCENT},
        ),
    }
    for name, (curve, line) in curves.items():
        figure.add_scatter(
            x=THRESHOLDS, y=curve, name=name, line=line, hovertemplate="%{y:.3f}", row=1, col=2
        )
    best = decisions.cheapest_threshold(validated, costs)
    ring = {
        "size": 14,
        "symbol": "circle-open",
        "color": palette.SECOND_ACCENT,
        "line": {"width": 2.5},
    }
    figure.add_scatter(
        x=[best],
        y=[validated.min()],
        name="cheapest",
        mode="markers",
        marker=ring,
        hoverinfo="skip",
        row=1,
        col=2,
    )
    figure.add_vline(chance, line={"color": palette.NEUTRAL, "width": 1}, row=1, col=2)
    name = quoted(problem.classes[label], 16)
    figure.update_xaxes(
        title=escape_for_plotly(f"chance from which {name} is predicted"),
        range=[0, 1],
        row=1,
        col=2,
    )
    figure.update_yaxes(rangemode="tozero", row=1, col=2).update_yaxes(
        domain=[0.3, 1], row=1, col=1
    )
    found, called, true = counts[label, label], counts[:, label].sum(), counts[label].sum()
    rate, cost = true / counts.sum(), decisions.mean_cost(counts, label, costs)
    table = [
        ("Held out", ""),
        ("Precision", _share(found, called)),
        ("Recall", _share(found, true)),
        ("Specificity", _share(counts[1 - label, 1 - label], counts[1 - label].sum())),
        ("F1", f"{2 * found / (called + true):.3f}" if called + true else "–"),
        ("Cost of a row", number(cost)),
        (f"If none were {name}", number(rate * costs.miss)),
        (f"If all were {name}", number((1 - rate) * costs.false_alarm)),
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("The threshold"),
        f"At these costs the cheapest is {best:.2f}, chosen on folds of the training rows.",
        "The threshold in the sidebar is used for scored files, exports and saved models.",
    ]
    if cost > min(rate * costs.miss, (1 - rate) * costs.false_alarm):
        aside.insert(1, "On the held-out rows, giving every row the same answer would cost less.")
    title = f"It finds {percent(found / (true or 1))} of the {name} rows"
    sentence = f"{percent(found / (called or 1))} of the rows that it calls {name} really are."
    if not called:
        sentence = f"It calls no held-out row {name}. "
        sentence += (
            "Lower the threshold."
            if np.ptp(outputs[:, label])
            else "It gives every row one chance."
        )
    headline = views.headline(
        title, sentence + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(
        headline, [apply_layout(figure.update_layout(hovermode="x"), FIGURE_HEIGHT)], aside
    )


def residuals_view(fit: Fit) -> StaticView:
    problem, (rows, outputs) = fit.problem, _held_out(fit)
    said, true, weights = outputs[:, 0], problem.target[rows], problem.weights[rows]
    misses, shown = true - said, sample_rows(np.arange(len(rows)), _MOST_POINTS)
    figure = make_subplots(
        2,
        2,
        specs=[[{"rowspan": 2}, {}], [None, {}]],
        subplot_titles=["Predicted against actual", "Residuals", "Their distribution"],
        horizontal_spacing=0.13,
        vertical_spacing=0.2,
    )
    marker = {"color": palette.ACCENT, "size": 5, "opacity": 0.6 if len(shown) < 500 else 0.3}
    dots = {"mode": "markers", "marker": marker, "hoverinfo": "x+y"}
    guide = {
        "mode": "lines",
        "line": {"color": palette.NEUTRAL, "dash": "dash"},
        "hoverinfo": "skip",
    }
    ends = [min(true.min(), said.min()), max(true.max(), said.max())]
    figure.add_scatter(x=true[shown], y=said[shown], **dots, row=1, col=1)
    figure.add_scatter(x=ends, y=ends, **guide, row=1, col=1)
    figure.add_scatter(x=said[shown], y=misses[shown], **dots, row=1, col=2)
    figure.add_scatter(x=[said.min(), said.max()], y=[0, 0], **guide, row=1, col=2)
    counts, edges = np.histogram(misses, min(40, 3 + len(rows) // 5), weights=weights)
    figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2,
        y=counts,
        marker_color=palette.ACCENT,
        hoverinfo="x+y",
        row=2,
        col=2,
    )
    name = escape_for_plotly(shortened(problem.target_name, 24))
    for row, col, x, y in [
        (1, 1, f"actual {name}", "predicted"),
        (1, 2, "predicted", "actual − predicted"),
        (2, 2, "actual − predicted", "rows"),
    ]:
        figure.update_xaxes(title=x, row=row, col=col).update_yaxes(title=y, row=row, col=col)
    typical, most = np.quantile(np.abs(misses), [0.5, 0.9], weights=weights, method="inverted_cdf")
    table = [("Held out", "")]
    table += [
        (n, score_text(m, m.on(problem, rows, outputs))) for n, m in scorers_for(problem).items()
    ]
    table.append(("Mean residual", number(float(np.average(misses, weights=weights)))))
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("Reading it"),
        "A curve in the residuals is a pattern that the model missed. A funnel means that some "
        "predictions are surer than others.",
    ]
    if len(shown) < len(rows):
        aside.append(f"The dots are {len(shown):,} of the {len(rows):,} held-out rows.")
    words = (
        f"Half the predictions are within {number(typical)}",
        f"Nine in ten are within {number(most)}.",
    )
    headline = views.headline(
        words[0], words[1] + views.few_rows_caveat(problem), views.final_scores(fit)
    )
    return StaticView(
        headline, [apply_layout(figure.update_layout(showlegend=False), FIGURE_HEIGHT)], aside
    )
