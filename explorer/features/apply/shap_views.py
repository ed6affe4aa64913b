"""SHAP values: of many rows at a glance, and of one row as the steps to its score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.inspection.shap import SHAP_NOT_SUPPORTED, shap_of_encoded, supports_shap
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.wording import cell_text, number, percent, quoted, shortened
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
_SLICES = 90


@dataclass(frozen=True, eq=False)
class ScoreContributions:
    """Some rows' parts in one raw score."""

    values: Floats  # (rows, columns)
    start: float
    subject: str
    is_chance: bool

    @classmethod
    def of(cls, fit: Fit, features: Floats, label: int) -> "ScoreContributions":
        found, link = shap_of_encoded(fit.model, frozen(features)), fit.model.formula().link
        starts, subject = np.atleast_1d(fit.model.expected_value_), output_name(fit, label)
        if link == "logistic":  # which is the log-odds of the second class
            sign = 2 * label - 1
            return cls(
                sign * found[..., 0],
                sign * starts[0],
                subject.replace("chance", "log-odds", 1),
                False,
            )
        subject = subject.replace("chance", "score", link == "softmax")
        is_chance = bool(fit.problem.classes) and link == "identity"
        return cls(found[..., label], starts[label], subject, is_chance)

    def text(self, value: float, is_step: bool = False) -> str:
        figure = percent(abs(value), 1) if self.is_chance else number(abs(value))
        return ("−" if value < 0 else "+" * is_step) + figure


def _swarm(values: Floats, reach: float) -> Floats:
    """Offsets that pile the dots up where they are dense."""
    slices = np.round(values / reach * _SLICES / 2).astype(np.int64)
    turn = pd.Series(slices).groupby(slices).cumcount().to_numpy()
    offsets = (turn + 1) // 2 * np.where(turn % 2, 1, -1)
    return 0.36 * offsets / max(np.abs(offsets).max(), 6)


def summary_view(fit: Fit, label: int) -> StaticView:
    scores = views.final_scores(fit)
    if not supports_shap(fit.model):
        sentence = "Importance and Dependence work for every model."
        return StaticView(
            views.headline("SHAP does not apply to this model", sentence, scores),
            [],
            [SHAP_NOT_SUPPORTED],
        )
    columns, rows = fit.model.schema_.columns, sample_rows(fit.problem.held_out_rows, _MOST_ROWS)
    found = ScoreContributions.of(fit, fit.features[rows], label)
    sizes = np.abs(found.values).mean(axis=0)
    shown = np.argsort(-sizes, kind="stable")[: min(_MOST_COLUMNS, max(1, np.count_nonzero(sizes)))]
    figure, ramp, reach = go.Figure(), palette.ramp(), np.abs(found.values).max() or 1.0
    for place, at in enumerate(shown.tolist()):
        cells, column, own = fit.features[rows, at], columns[at], found.values[:, at]
        ranks = pd.Series(cells).rank(pct=True).to_numpy()
        has_shade = ~np.isnan(cells) & (column.scale != "category")
        shades = np.where(
            has_shade, np.array(ramp)[(np.nan_to_num(ranks) * 31).astype(np.int64)], palette.NEUTRAL
        )
        figure.add_scatter(
            x=own,
            y=place + _swarm(own, reach),
            mode="markers",
            marker={"color": shades.tolist(), "size": 5.5, "opacity": 0.8},
            hovertext=[
                escape_for_plotly(
                    f"{shortened(cell_text(column, cell), 40)}: {found.text(v, True)}"
                )
                for cell, v in zip(cells.tolist(), own.tolist(), strict=True)
            ],
            hoverinfo="text",
            showlegend=False,
        )
        if column.scale == "category":
            _name_levels(figure, column.levels, cells, own, place, reach)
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
        zeroline=True, zerolinecolor=palette.NEUTRAL, tickformat=".0%" * found.is_chance
    )
    table = [
        ("Column", "mean size"),
        *((shortened(columns[at].name, 24), found.text(sizes[at])) for at in shown),
    ]
    aside: list[TextBlock] = [
        Heading("Reading it"),
        f"Each dot is one of {len(rows):,} held-out rows. Starting from "
        f"{found.text(found.start)}, a row’s dots add up exactly to its {found.subject}.",
        TextTable(table),
    ]
    title = f"{quoted(columns[shown[0]].name, 26)} moves predictions most"
    sentence = f"On average it shifts a row’s {found.subject} by {found.text(sizes[shown[0]])}."
    if found.is_chance:
        sentence = sentence.removesuffix("%.") + " points."
    if not sizes.any():
        title, sentence = "No column moves a prediction", "The model gives every row the same."
    height = min(FIGURE_HEIGHT, 150 + 80 * len(shown))
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, height, f"SHAP value, in {found.subject}")],
        aside,
    )


def _name_levels(
    figure: go.Figure, levels: tuple[str, ...], cells: Floats, own: Floats, place: int, reach: float
) -> None:
    """Levels have no colour, so the two that pull furthest apart are named beside their dots."""
    means = pd.Series(own).groupby(cells).mean()
    if len(means) < 2 or np.ptp(means) < reach / 50:
        return
    for code, x, anchor in (
        (means.idxmin(), own.min(), "right"),
        (means.idxmax(), own.max(), "left"),
    ):
        text, shift = (
            escape_for_plotly(shortened(levels[int(code)], 18)),
            6 if anchor == "left" else -6,
        )
        figure.add_annotation(
            x=x, y=place, text=text, xanchor=anchor, xshift=shift, showarrow=False
        )


def contributions_view(fit: Fit, rows: Floats, label: int) -> Json:
    """Of the last of `rows`. If there are two, the first is the same row before it was edited."""
    if not supports_shap(fit.model):
        return views.sheet("Contributions", [[SHAP_NOT_SUPPORTED]])
    found, columns = ScoreContributions.of(fit, rows, label), fit.model.schema_.columns
    sizes = np.abs(found.values).max(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1e-12 * sizes.max())]
    shown, rest = order[:_MOST_STEPS], order[_MOST_STEPS:]
    steps = [
        (columns[at].name, cell_text(columns[at], rows[-1, at]), found.values[:, at])
        for at in shown
    ]
    steps += [(f"{len(rest):,} more", "", found.values[:, rest].sum(axis=1))] * bool(len(rest))
    reach, (down, up) = max([1e-300, *(np.abs(own).max() for *_, own in steps)]), palette.ramp(2)

    def line(name: str, value: str, own: Floats, is_step: bool = True) -> Json:
        was = found.text(own[0], is_step) if found.text(own[0]) != found.text(own[-1]) else ""
        return {
            "name": name,
            "value": value,
            "text": found.text(own[-1], is_step),
            "was": was,
            "size": round(float(own[-1] / reach), 3) if is_step else None,
            "color": up if own[-1] > 0 else down,
        }

    lines = [
        line("An average row", "", np.array([found.start]), False),
        *(line(*step) for step in steps),
    ]
    lines.append(line("This row", "", found.start + found.values.sum(axis=1), False))
    return {"type": "steps", "title": f"Contributions to the {found.subject}", "lines": lines}
