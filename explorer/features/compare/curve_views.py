"""How well chances rank the held-out rows, and whether they can be taken at their word."""

from collections.abc import Mapping

import numpy as np
from plotly.subplots import make_subplots

from engine.errors import InputError
from engine.evaluation.decisions import ClassPredictions
from engine.native.arrays import Floats
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.views import fixed_score
from engine.render.wording import number, percent, quoted, shortened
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
    "Calibration": ("predicted chance", "true share"),
    "Gains": ("rows taken, likeliest first", "share found"),
    "Lift": ("rows taken, likeliest first", "times the average"),
}
_SHARES = np.arange(1, 101) / 100
_MOST_POINTS = 400
_ONE_CLASS = "All three are of this class against the rest, and not a mean over the classes."
_TOP = 0.2
_LINES: list[Json] = [
    {"color": palette.ACCENT, "width": 2.5},
    *(
        {"color": color, "dash": dash, "width": 1.8}
        for dash in ("dot", "dashdot")
        for color in (palette.SECOND_ACCENT, *palette.class_colors(4)[::-1][::2])
    ),
]


def _lines_of(ranked: ClassPredictions) -> list[tuple[Floats, Floats]]:
    gains = ranked.gains(_SHARES)
    return [
        ranked.roc()[:2],
        ranked.precision_and_recall()[:2],
        ranked.calibration()[:2],
        (np.append(0, _SHARES), np.append(0, gains)),
        (_SHARES, gains / _SHARES),
    ]


def curves_view(fits: Mapping[str, Fit], label: int) -> StaticView:
    """The first model is the one spoken of."""
    problem = next(iter(fits.values())).problem
    rows, name = problem.held_out_rows, quoted(problem.classes[label], 16)
    ranked = {
        title: ClassPredictions.of(problem, rows, fit.model.outputs(fit.features)[rows], label)
        for title, fit in fits.items()
    }
    first = next(iter(ranked.values()))
    if first.rate in (0, 1):
        raise InputError(
            f"The held-out rows need both {name} and other classes. Hold out more rows."
        )
    specs = [[{}, {}, {}], [{}, {}, None]]
    figure = make_subplots(
        2,
        3,
        specs=specs,
        subplot_titles=list(_PANELS),
        horizontal_spacing=0.11,
        vertical_spacing=0.2,
    )
    by_chance = [(0, 1), (first.rate, first.rate), (0, 1), (0, 1), (1, 1)]
    for at, (x, y) in enumerate(_PANELS.values()):
        place = {"row": 1 + at // 3, "col": 1 + at % 3}
        line = {"color": palette.NEUTRAL, "dash": "dash", "width": 1}
        figure.add_scatter(
            x=(0, 1),
            y=by_chance[at],
            mode="lines",
            line=line,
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
    for (title, own), line in zip(ranked.items(), _LINES, strict=False):
        for at, (across, up) in enumerate(_lines_of(own)):
            kept = np.unique(np.linspace(0, len(across) - 1, _MOST_POINTS).round().astype(np.int64))
            figure.add_scatter(
                x=across[kept],
                y=up[kept],
                name=escape_for_plotly(shortened(title, 30)),
                mode="lines+markers" if at == 2 else "lines",
                line=line | {"shape": "vh" if at == 1 else "linear"},
                legendgroup=title,
                showlegend=not at,
                hoverinfo="x+y",
                row=1 + at // 3,
                col=1 + at % 3,
            )
    table = [("Held out", "AUC", "AP", "Brier")] + [
        (
            shortened(title, 22),
            *(f"{v:.3f}" for v in (own.roc()[2], own.precision_and_recall()[2], own.brier())),
        )
        for title, own in ranked.items()
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        "AUC and average precision (AP) are the areas under the first two curves. Brier is the "
        "mean squared error of the chances, where lower is better.",
        *([_ONE_CLASS] if len(problem.classes) > 2 else []),
        Heading("Reading it"),
        "Dashed lines are what guessing would give; in Calibration, what true chances would.",
        *["Pin a model to see its curves here beside the next one’s."] * (len(fits) == 1),
    ]
    (found,) = first.gains(np.array([_TOP]))
    title = f"The top {percent(_TOP)} of rows hold {percent(found)} of the {name}"
    sentence = (
        f"That is {number(found / _TOP, 2)} times what a random pick would "
        f"find.{views.few_rows_caveat(problem)}"
    )
    area = "held-out AUC" if len(problem.classes) == 2 else "held-out AUC, this class only"
    scores = [fixed_score(area, table[1][1]) | {"primary": True}, fixed_score("guessing", "0.500")]
    figure = apply_layout(figure, FIGURE_HEIGHT).update_layout(
        legend={"x": 0.74, "y": 0.4, "yanchor": "top", "orientation": "v"}, showlegend=True
    )
    return StaticView(views.headline(title, sentence, scores), [figure], aside)
