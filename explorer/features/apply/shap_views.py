"""Shows SHAP values: of many rows as a beeswarm plot, and of one row as a list of contributions."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.data.reading.notes import quote
from engine.inspection.shap import SHAP_NOT_SUPPORTED, shap_of_encoded, supports_shap
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.view_types import View
from engine.render.wording import cell_text, number, percent, shortened
from explorer.features.apply.importance_views import output_name
from explorer.ui.presenters.figures import apply_layout, escape_for_plotly, names_axis
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_MOST_ROWS = 400
_MOST_COLUMNS = 14
_MOST_STEPS = 9
_SLICES = 90  # the number of bins along the axis within which dots are piled up


class ContributionLine(TypedDict):
    """One column's contribution to a row's score, or the total before or after all of them."""

    name: str
    value: str  # the row's value in this column
    text: str
    was: str  # the text before the row was edited, if that differs
    size: float | None  # the length of its bar from -1 to 1, or None for a total
    color: str


class ContributionsView(View):
    """The contributions that lead from the average score to one row's score."""

    title: str
    lines: list[ContributionLine]


@dataclass(frozen=True, eq=False)
class ScoreContributions:
    """The SHAP values of some rows for one of the model's raw scores."""

    values: Floats  # (rows, columns)
    start: float  # the expected value, to which a row's values add up to its score
    subject: str  # the name of the score
    is_probability: bool

    @classmethod
    def of(cls, fit: Fit, features: Floats, label: int) -> "ScoreContributions":
        """Compute the values of these encoded rows for the score of class `label`."""
        values = shap_of_encoded(fit.model, frozen(features))
        formula = fit.model.formula()
        assert formula is not None  # every model that supports SHAP has one
        link = formula.link
        starts = np.atleast_1d(fit.model.expected_value_)
        subject = output_name(fit, label)
        if link == "logistic":  # the one score is the log-odds of the second class
            sign = 2 * label - 1
            return cls(
                sign * values[..., 0],
                sign * starts[0],
                subject.replace("probability", "log-odds", 1),
                False,
            )
        if link == "softmax":
            subject = subject.replace("probability", "score", 1)
        if link in ("exponential", "sigmoid"):
            subject = f"{'logarithm' if link == 'exponential' else 'log-odds'} of the {subject}"
        is_probability = bool(fit.problem.classes) and link == "identity"
        return cls(values[..., label], starts[label], subject, is_probability)

    def text(self, value: float, is_step: bool = False) -> str:
        """Write a score, or a contribution with its sign if `is_step` is set."""
        figure = percent(abs(value), 1) if self.is_probability else number(abs(value))
        if value < 0:
            return f"−{figure}"
        return f"+{figure}" if is_step else figure


def _swarm_offsets(values: Floats, largest: float) -> Floats:
    """Return vertical offsets that pile the dots up where they are dense."""
    slices = np.round(values / largest * _SLICES / 2).astype(np.int64)
    rank_in_slice = pd.Series(slices).groupby(slices).cumcount().to_numpy()
    offsets = (rank_in_slice + 1) // 2 * np.where(rank_in_slice % 2, 1, -1)
    return 0.36 * offsets / max(np.abs(offsets).max(), 6)


def summary_view(fit: Fit, label: int) -> StaticView:
    """Show the SHAP values of a sample of held-out rows, the most influential columns first."""
    scores = views.final_scores(fit)
    if not supports_shap(fit.model):
        sentence = "Importance and Dependence work for every model."
        return StaticView(
            views.headline("SHAP does not apply to this model", sentence, scores),
            [],
            [SHAP_NOT_SUPPORTED],
        )
    columns = fit.model.schema_.columns
    rows = sample_rows(fit.problem.held_out_rows, _MOST_ROWS)
    contributions = ScoreContributions.of(fit, fit.features[rows], label)
    sizes = np.abs(contributions.values).mean(axis=0)
    shown = np.argsort(-sizes, kind="stable")[: min(_MOST_COLUMNS, max(1, np.count_nonzero(sizes)))]
    figure = _beeswarm(fit, rows, contributions, shown)
    table = [
        ("Column", "mean size"),
        *((shortened(columns[at].name, 24), contributions.text(sizes[at])) for at in shown),
    ]
    aside: list[TextBlock] = [
        Heading("Reading it"),
        f"Each dot is a held-out row, of {len(rows):,} in all. Starting from "
        f"{contributions.text(contributions.start)}, a row’s dots add up exactly to its "
        f"{contributions.subject}.",
        TextTable(table),
    ]
    title = f"{quote(columns[shown[0]].name, 26)} moves predictions most"
    mean_shift = contributions.text(sizes[shown[0]])
    sentence = f"On average it shifts a row’s {contributions.subject} by {mean_shift}."
    if contributions.is_probability:
        sentence = sentence.removesuffix("%.") + " points."
    if not sizes.any():
        title = "No column moves a prediction"
        sentence = "The model gives every row the same."
    height = min(FIGURE_HEIGHT, 150 + 80 * len(shown))
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, height, f"SHAP value, in {contributions.subject}")],
        aside,
    )


def _beeswarm(fit: Fit, rows: Ints, contributions: ScoreContributions, shown: Ints) -> go.Figure:
    """Plot a line of dots for each shown column, coloured by the rank of each row's value."""
    columns = fit.model.schema_.columns
    figure = go.Figure()
    ramp = palette.ramp()
    largest = np.abs(contributions.values).max() or 1.0
    for place, at in enumerate(shown.tolist()):
        cells = fit.features[rows, at]
        column = columns[at]
        shap_values = contributions.values[:, at]
        ranks = pd.Series(cells).rank(pct=True).to_numpy()
        has_shade = ~np.isnan(cells) & (column.scale != "category")
        shades = np.where(
            has_shade, np.array(ramp)[(np.nan_to_num(ranks) * 31).astype(np.int64)], palette.NEUTRAL
        )
        figure.add_scatter(
            x=shap_values,
            y=place + _swarm_offsets(shap_values, largest),
            mode="markers",
            marker={"color": shades.tolist(), "size": 5.5, "opacity": 0.8},
            hovertext=[
                escape_for_plotly(
                    f"{shortened(cell_text(column, cell), 40)}: {contributions.text(v, True)}"
                )
                for cell, v in zip(cells.tolist(), shap_values.tolist(), strict=True)
            ],
            hoverinfo="text",
            showlegend=False,
        )
        if column.scale == "category":
            _name_levels(figure, column.levels, cells, shap_values, place, largest)
    for name, color in (
        ("low value", ramp[0]),
        ("high value", ramp[-1]),
        ("a level, or missing", palette.NEUTRAL),
    ):
        figure.add_scatter(
            x=[None], y=[None], name=name, mode="markers", marker={"color": color, "size": 8}
        )
    figure.update_yaxes(
        **names_axis([columns[at].name for at in shown]), range=[len(shown) - 0.4, -0.7]
    )
    figure.update_xaxes(
        zeroline=True,
        zerolinecolor=palette.NEUTRAL,
        tickformat=".0%" if contributions.is_probability else "",
    )
    return figure


def _name_levels(
    figure: go.Figure,
    levels: tuple[str, ...],
    cells: Floats,
    shap_values: Floats,
    place: int,
    largest: float,
) -> None:
    """Label the levels with the lowest and highest mean values, since levels have no colour."""
    means = pd.Series(shap_values).groupby(cells).mean()
    if len(means) < 2 or np.ptp(means) < largest / 50:
        return
    for code, x, anchor in (
        (means.idxmin(), shap_values.min(), "right"),
        (means.idxmax(), shap_values.max(), "left"),
    ):
        text = escape_for_plotly(shortened(levels[int(code)], 18))
        shift = 6 if anchor == "left" else -6
        figure.add_annotation(
            x=x, y=place, text=text, xanchor=anchor, xshift=shift, showarrow=False
        )


def contributions_view(fit: Fit, rows: Floats, label: int) -> View:
    """Show each column's contribution to the score of the last of `rows`.

    If there are two rows, the first is the same row before it was edited.
    """
    if not supports_shap(fit.model):
        return views.sheet("Contributions", [[SHAP_NOT_SUPPORTED]])
    contributions = ScoreContributions.of(fit, rows, label)
    columns = fit.model.schema_.columns
    sizes = np.abs(contributions.values).max(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1e-12 * sizes.max())]
    shown = order[:_MOST_STEPS]
    rest = order[_MOST_STEPS:]
    steps = [
        (columns[at].name, cell_text(columns[at], rows[-1, at]), contributions.values[:, at])
        for at in shown
    ]
    if len(rest):
        steps.append((f"{len(rest):,} more", "", contributions.values[:, rest].sum(axis=1)))
    largest = max([1e-300, *(np.abs(shap_values).max() for *_, shap_values in steps)])
    down, up = palette.ramp(2)

    def line(name: str, value: str, shap_values: Floats, is_step: bool = True) -> ContributionLine:
        """Return one line from its values before and after the edits. A total has no bar."""
        was = (
            contributions.text(shap_values[0], is_step)
            if contributions.text(shap_values[0]) != contributions.text(shap_values[-1])
            else ""
        )
        return {
            "name": name,
            "value": value,
            "text": contributions.text(shap_values[-1], is_step),
            "was": was,
            "size": round(float(shap_values[-1] / largest), 3) if is_step else None,
            "color": up if shap_values[-1] > 0 else down,
        }

    lines = [
        line("An average row", "", np.array([contributions.start]), False),
        *(line(*step) for step in steps),
    ]
    lines.append(
        line("This row", "", contributions.start + contributions.values.sum(axis=1), False)
    )
    return ContributionsView(
        type="steps", title=f"Contributions to the {contributions.subject}", lines=lines
    )
