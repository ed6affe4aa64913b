"""Shows how well the predicted probabilities rank the held-out rows, and how well calibrated they
are.
"""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.evaluation.decisions import ClassPredictions
from engine.native.arrays import Floats
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.views import fixed_score
from engine.render.wording import number, percent, shortened
from explorer.ui.presenters.figures import apply_layout, escape_for_plotly
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

# Each panel's title and axes.
_PANELS = {
    "ROC": ("false positive rate", "true positive rate"),
    "Precision and recall": ("recall", "precision"),
    "Calibration": ("predicted probability", "true share"),
    "Gains": ("rows taken, likeliest first", "share found"),
    "Lift": ("rows taken, likeliest first", "times the average"),
}
_SHARES = np.arange(1, 101) / 100
_MOST_POINTS = 400
_ONE_CLASS_NOTE = "All three are of this class against the rest, and not a mean over the classes."
_TOP_SHARE = 0.2  # the share of the rows that the headline is about
# The line styles of the current model, and then of the pinned ones.
_LINE_STYLES: list[dict[str, float | str]] = [
    {"color": palette.ACCENT, "width": 2.5},
    *(
        {"color": color, "dash": dash, "width": 1.8}
        for dash in ("dot", "dashdot")
        for color in (palette.SECOND_ACCENT, *palette.class_colors(4)[::-1][::2])
    ),
]


def _curve_points(predictions: ClassPredictions) -> list[tuple[Floats, Floats]]:
    """Return the x and y values of one model's curve in each panel."""
    gains = predictions.gains(_SHARES)
    return [
        predictions.roc()[:2],
        predictions.precision_and_recall()[:2],
        predictions.calibration()[:2],
        (np.append(0, _SHARES), np.append(0, gains)),
        (_SHARES, gains / _SHARES),
    ]


def curves_view(fits: Mapping[str, Fit], label: int) -> StaticView:
    """Show the ROC, precision-recall, calibration, gains and lift curves of these models.

    The headline is about the first model.
    """
    problem = next(iter(fits.values())).problem
    rows = problem.held_out_rows
    name = quote(problem.classes[label], 16)
    predictions = {
        title: ClassPredictions.of(problem, rows, fit.model.outputs(fit.features)[rows], label)
        for title, fit in fits.items()
    }
    first = next(iter(predictions.values()))
    if first.rate in (0, 1):
        raise InputError(
            f"The held-out rows need both {name} and other classes. Hold out more rows."
        )
    figure = _curves_figure(predictions, first.rate)
    table = [("Held out", "AUC", "AP", "Brier")]
    for title, model_predictions in predictions.items():
        auc = model_predictions.roc()[2]
        average_precision = model_predictions.precision_and_recall()[2]
        brier = model_predictions.brier()
        table.append(
            (shortened(title, 22), f"{auc:.3f}", f"{average_precision:.3f}", f"{brier:.3f}")
        )
    aside: list[TextBlock] = [
        TextTable(table),
        "AUC and average precision (AP) are the areas under the first two curves. Brier is the "
        "mean squared error of the probabilities, where lower is better.",
        *([_ONE_CLASS_NOTE] if len(problem.classes) > 2 else []),
        Heading("Reading it"),
        "Dashed lines are what guessing would give; in Calibration, what true probabilities would.",
    ]
    if len(fits) == 1:
        aside.append("Pin a model to see its curves here beside the next one’s.")
    (top_gain,) = first.gains(np.array([_TOP_SHARE]))
    title = f"The top {percent(_TOP_SHARE)} of rows hold {percent(top_gain)} of the {name} cases"
    sentence = (
        f"That is {number(top_gain / _TOP_SHARE, 2)} times what a random pick would "
        f"find.{views.few_rows_caveat(problem)}"
    )
    area = "held-out AUC" if len(problem.classes) == 2 else "held-out AUC, this class only"
    scores = [fixed_score(area, table[1][1]) | {"primary": True}, fixed_score("guessing", "0.500")]
    figure = apply_layout(figure, FIGURE_HEIGHT).update_layout(
        legend={"x": 0.74, "y": 0.4, "yanchor": "top", "orientation": "v"}, showlegend=True
    )
    return StaticView(views.headline(title, sentence, scores), [figure], aside)


def _curves_figure(predictions: Mapping[str, ClassPredictions], rate: float) -> go.Figure:
    """Plot every model's curve in each panel. `rate` is the class's share of the held-out rows."""
    specs = [[{}, {}, {}], [{}, {}, None]]
    figure = make_subplots(
        2,
        3,
        specs=specs,
        subplot_titles=list(_PANELS),
        horizontal_spacing=0.11,
        vertical_spacing=0.2,
    )
    reference_lines = [(0, 1), (rate, rate), (0, 1), (0, 1), (1, 1)]
    for at, (x, y) in enumerate(_PANELS.values()):
        place = {"row": 1 + at // 3, "col": 1 + at % 3}
        dashed = {"color": palette.NEUTRAL, "dash": "dash", "width": 1}
        figure.add_scatter(
            x=(0, 1),
            y=reference_lines[at],
            mode="lines",
            line=dashed,
            showlegend=False,
            hoverinfo="skip",
            **place,
        )
        shares = {"tickformat": ".0%", "hoverformat": ".1%", "range": [-0.02, 1.02], "dtick": 0.5}
        figure.update_xaxes(
            title={"text": x, "standoff": 10, "font": {"size": 12}}, **shares, **place
        )
        figure.update_yaxes(
            title={"text": y, "standoff": 10, "font": {"size": 12}},
            **(shares if at < 4 else {"rangemode": "tozero"}),
            **place,
        )
    for (title, model_predictions), line in zip(predictions.items(), _LINE_STYLES, strict=False):
        for at, (xs, ys) in enumerate(_curve_points(model_predictions)):
            sampled = np.unique(np.linspace(0, len(xs) - 1, _MOST_POINTS).round().astype(np.int64))
            figure.add_scatter(
                x=xs[sampled],
                y=ys[sampled],
                name=escape_for_plotly(shortened(title, 30)),
                mode="lines+markers" if at == 2 else "lines",
                line=line | {"shape": "vh" if at == 1 else "linear"},
                legendgroup=title,
                showlegend=not at,
                hoverinfo="x+y",
                row=1 + at // 3,
                col=1 + at % 3,
            )
    return figure
