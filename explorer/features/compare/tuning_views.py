"""Cross-validated scores along one setting or two, along the number of rows, and in a search."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from engine.errors import InputError
from engine.evaluation.comparison import FoldScores, rank_models, within_noise
from engine.evaluation.scorers import Scorer
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.score_text import score_text
from engine.render.views import fixed_score
from engine.render.wording import counted
from explorer.features.compare.model_views import seconds_text, spread_text
from explorer.ui.presenters.figures import LABELLED_HEATMAP, apply_layout, escape_for_plotly
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_UNSEEN = "Every score comes from folds of the training rows. The held-out rows are not used."


class SweepAxis(NamedTuple):
    label: str
    stops: Sequence[str]  # as the slider shows them
    current: str


def _scored(trials: Mapping[Any, FoldScores | None]) -> dict[Any, FoldScores]:
    if not (found := {key: trial for key, trial in trials.items() if trial}):
        raise InputError("The model cannot be fitted to the folds with any of these settings.")
    return found


def _format(measure: Scorer) -> dict[str, str]:
    return (
        {"tickformat": ".1~%", "hoverformat": ".1%"}
        if measure.is_share
        else {"hoverformat": ".4~r"}
    )


def _curves(x: Sequence[Any], trials: Sequence[FoldScores], measure: Scorer) -> go.Figure:
    figure, means = go.Figure(), np.array([trial.mean(measure) for trial in trials])
    spreads = np.array([trial.spread(measure) for trial in trials])
    outline = {"x": [*x, *x[::-1]], "y": np.append(means + spreads, (means - spreads)[::-1])}
    shade = {"fill": "toself", "fillcolor": palette.ACCENT, "opacity": 0.13, "mode": "none"}
    figure.add_scatter(**outline, **shade, name="± 1 standard deviation", hoverinfo="skip")
    trained = [trial.scores(measure, on_training=True).mean() for trial in trials]
    dashed = {"color": palette.NEUTRAL, "dash": "dash"}
    figure.add_scatter(x=x, y=trained, name="training", mode="lines+markers", line=dashed)
    figure.add_scatter(
        x=x,
        y=means,
        name="cross-validated",
        mode="lines+markers",
        line={"color": palette.ACCENT, "width": 2.5},
    )
    return figure.update_yaxes(**_format(measure)).update_layout(hovermode="x unified")


def _best_scores(measure: Scorer, best: FoldScores, current: FoldScores | None) -> list[Json]:
    found = [
        fixed_score(f"best {measure.name}", score_text(measure, best.mean(measure)))
        | {"primary": True}
    ]
    return found + (
        [fixed_score("sliders as now", score_text(measure, current.mean(measure)))]
        if current
        else []
    )


def validation_curve_view(
    swept: SweepAxis, trials: Mapping[str, FoldScores | None], measure: Scorer
) -> StaticView:
    scored = _scored(trials)
    verdict, figure = (
        rank_models(scored, measure),
        _curves(list(scored), list(scored.values()), measure),
    )
    best = verdict.ranking[0]
    ring = {"size": 16, "symbol": "circle-open", "color": palette.ACCENT, "line": {"width": 2}}
    at_best = {"x": [best], "y": [scored[best].mean(measure)], "hoverinfo": "skip"}
    figure.add_scatter(**at_best, name="best", mode="markers", marker=ring)
    figure.update_xaxes(type="category")
    sentence = "Every other value is worse, beyond the noise."
    if verdict.simplest != best:
        sentence = (
            f"The smallest model within the noise of it has {swept.label} at {verdict.simplest}."
        )
    elif others := len(verdict.tied_with_best) - 1:
        sentence = (
            f"{counted(others, 'other value is', 'other values are')} within the noise of it."
        )
    table = [(swept.label, measure.name, "size")]
    table += [
        (
            stop + " (now)" * (stop == swept.current),
            spread_text(measure, trial),
            f"{trial.size:,.0f}",
        )
        for stop, trial in scored.items()
    ]
    scores = _best_scores(measure, scored[best], scored.get(swept.current))
    return StaticView(
        views.headline(f"{swept.label} does best at {best}", sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, swept.label, measure.name)],
        [TextTable(table), _UNSEEN],
    )


def heatmap_view(
    across: SweepAxis, up: SweepAxis, trials: Mapping[Any, FoldScores | None], measure: Scorer
) -> StaticView:
    scored = _scored(trials)
    verdict = rank_models(scored, measure)
    cells = [[(x, y) for x in across.stops] for y in up.stops]

    def text(cell: Any) -> str:
        figure = (
            escape_for_plotly(score_text(measure, scored[cell].mean(measure)))
            if cell in scored
            else ""
        )
        return (
            f"<b>{figure} ★</b>"
            if cell == verdict.ranking[0]
            else figure + " •" * (cell in verdict.tied_with_best)
        )

    # By rank, so that one hopeless corner does not make all the other cells look alike.
    distinct = sorted({measure.sign * trial.mean(measure) for trial in scored.values()})
    ranks = {cell: distinct.index(measure.sign * one.mean(measure)) for cell, one in scored.items()}
    merits = [list(map(ranks.get, row)) for row in cells]
    heat = go.Heatmap(
        x=across.stops,
        y=up.stops,
        z=merits,
        text=[list(map(text, row)) for row in cells],
        **LABELLED_HEATMAP,
    )
    figure = (
        go.Figure(heat).update_xaxes(type="category").update_yaxes(type="category", showgrid=False)
    )
    (x, y), (plain_x, plain_y) = verdict.ranking[0], verdict.simplest
    title = f"Best with {across.label} at {x} and {up.label} at {y}"
    sentence = (
        f"{len(verdict.tied_with_best) - 1} of the other {len(scored) - 1} pairs are within the noise "  # noqa: E501
        "of it."
    )
    aside: list[TextBlock] = [
        Heading("Reading it"),
        f"Each cell is the mean {measure.name} over the folds, and stronger colour is better. ★ "
        "is the best, and • is within the noise of it.",
        Heading("The smallest as good"),
        f"{across.label} at {plain_x} and {up.label} at {plain_y}, of size "
        f"{scored[verdict.simplest].size:,.0f} against {scored[verdict.ranking[0]].size:,.0f}.",
        _UNSEEN,
    ]
    now = scored.get((across.current, up.current))
    return StaticView(
        views.headline(title, sentence, _best_scores(measure, scored[verdict.ranking[0]], now)),
        [apply_layout(figure, FIGURE_HEIGHT, across.label, up.label)],
        aside,
    )


def learning_curve_view(trials: Sequence[FoldScores | None], measure: Scorer) -> StaticView:
    by_rows = _scored({round(trial.rows): trial for trial in trials if trial})
    rows, listed = list(by_rows), list(by_rows.values())
    half = min(listed, key=lambda trial: abs(trial.rows - rows[-1] / 2))
    full, gain = listed[-1], measure.sign * (listed[-1].mean(measure) - half.mean(measure))
    title = "More rows would probably help"
    if gain <= 0 or within_noise(full, half, measure):
        title = "More rows make no clear difference"
    sentence = (
        f"From {half.rows:,.0f} to {full.rows:,.0f} rows, {measure.name} goes from "
        f"{score_text(measure, half.mean(measure))} to {score_text(measure, full.mean(measure))}."
    )
    table = [("Rows", measure.name, "one fit")]
    table += [
        (f"{n:,}", spread_text(measure, t), seconds_text(t.seconds)) for n, t in by_rows.items()
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("Reading it"),
        "A wide gap between the curves is overfitting, which more rows or a smaller model would "
        "mend. If they meet at a poor score, the model is too small or the columns say too little.",
        _UNSEEN,
    ]
    figure = _curves(rows, listed, measure).update_xaxes(rangemode="tozero", tickformat=",")
    scores = [
        fixed_score(f"cross-validated {measure.name}", score_text(measure, full.mean(measure)))
    ]
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, "training rows", measure.name)],
        aside,
    )


def search_view(
    tries: Sequence[tuple[Mapping[str, str], FoldScores]], measure: Scorer, is_running: bool
) -> StaticView:
    """Each try's settings are in words. The first try is the model as it was."""
    if not tries:
        sentence = "Pick the settings and the time in the sidebar, and press Search."
        return StaticView(views.headline("Let the settings be searched", sentence, []), [], [])
    means = np.array([trial.mean(measure) for _, trial in tries])
    (start, first), (settings, best) = tries[0], tries[int((measure.sign * means).argmax())]
    title = f"The best of {counted(len(tries), 'try', 'tries')}" + " so far" * is_running
    sentence = "It beats the first settings by more than the noise."
    if best is first:
        sentence = "None beats the settings that it began with."
    elif within_noise(best, first, measure):
        sentence = "Its gain on the first settings is within the noise."
    numbers, figure = np.arange(1, len(tries) + 1), go.Figure()
    hover = [
        "<br>".join(escape_for_plotly(f"{k}: {v}") for k, v in own.items()) for own, _ in tries
    ]
    dots = {
        "mode": "markers",
        "marker": {"color": palette.NEUTRAL, "size": 7},
        "hoverinfo": "y+text",
    }
    figure.add_scatter(x=numbers, y=means, name="each try", hovertext=hover, **dots)
    so_far = measure.sign * np.maximum.accumulate(measure.sign * means)
    line = {"color": palette.ACCENT, "width": 2.5, "shape": "hv"}
    figure.add_scatter(
        x=numbers, y=so_far, name="best so far", mode="lines", line=line, hoverinfo="skip"
    )
    figure.update_yaxes(**_format(measure)).update_xaxes(dtick=1 if len(tries) < 8 else None)
    table = [("Setting", "first", "best"), *((name, start[name], settings[name]) for name in start)]
    table.append(
        (measure.name, score_text(measure, means[0]), score_text(measure, best.mean(measure)))
    )
    aside: list[TextBlock] = [
        TextTable(table),
        _UNSEEN,
        "The best of many tries is partly luck. The held-out score, on the other views, is not.",
    ]
    scores = [
        *_best_scores(measure, best, None),
        fixed_score("at first", score_text(measure, means[0])),
    ]
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, "try", measure.name)],
        aside,
    )
