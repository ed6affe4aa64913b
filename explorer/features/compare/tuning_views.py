"""Shows cross-validated scores along one setting or two, by the number of rows, and in a search."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from engine.errors import InputError
from engine.evaluation.comparison import FoldScores, rank_models, within_noise
from engine.evaluation.scorers import Scorer
from engine.render import palette, views
from engine.render.score_text import score_text
from engine.render.view_types import Score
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

_HELD_OUT_UNUSED_NOTE = (
    "Every score comes from folds of the training rows. The held-out rows are not used."
)


class SweepAxis(NamedTuple):
    """A setting that is swept, with the values that are tried and its current value."""

    label: str
    stops: Sequence[str]  # as the slider shows them
    current: str


def _scored(trials: Mapping[Any, FoldScores | None]) -> dict[Any, FoldScores]:
    """Return the trials that have scores, or raise `InputError` if none has."""
    if not (scored := {key: trial for key, trial in trials.items() if trial}):
        raise InputError("The model cannot be fitted to the folds with any of these settings.")
    return scored


def _axis_format(scorer: Scorer) -> dict[str, str]:
    """Return Plotly's number formats for an axis of this scorer."""
    return (
        {"tickformat": ".1~%", "hoverformat": ".1%"} if scorer.is_share else {"hoverformat": ".4~r"}
    )


def _curves(x: Sequence[Any], trials: Sequence[FoldScores], scorer: Scorer) -> go.Figure:
    """Plot the training and cross-validated scores, with a band of one standard deviation."""
    figure = go.Figure()
    means = np.array([trial.mean(scorer) for trial in trials])
    spreads = np.array([trial.spread(scorer) for trial in trials])
    outline = {"x": [*x, *x[::-1]], "y": np.append(means + spreads, (means - spreads)[::-1])}
    shade = {"fill": "toself", "fillcolor": palette.ACCENT, "opacity": 0.13, "mode": "none"}
    figure.add_scatter(**outline, **shade, name="± 1 standard deviation", hoverinfo="skip")
    trained = [trial.scores(scorer, on_training=True).mean() for trial in trials]
    dashed = {"color": palette.NEUTRAL, "dash": "dash"}
    figure.add_scatter(x=x, y=trained, name="training", mode="lines+markers", line=dashed)
    figure.add_scatter(
        x=x,
        y=means,
        name="cross-validated",
        mode="lines+markers",
        line={"color": palette.ACCENT, "width": 2.5},
    )
    return figure.update_yaxes(**_axis_format(scorer)).update_layout(hovermode="x unified")


def _best_scores(scorer: Scorer, best: FoldScores, current: FoldScores | None) -> list[Score]:
    """Return the headline's scores: the best, and that of the current settings if known."""
    scores = [
        fixed_score(f"best {scorer.name}", score_text(scorer, best.mean(scorer)))
        | {"primary": True}
    ]
    if current:
        scores.append(fixed_score("current settings", score_text(scorer, current.mean(scorer))))
    return scores


def validation_curve_view(
    axis: SweepAxis, trials: Mapping[str, FoldScores | None], scorer: Scorer
) -> StaticView:
    """Show the scores over the values of one setting."""
    scored = _scored(trials)
    ranked = rank_models(scored, scorer)
    figure = _curves(list(scored), list(scored.values()), scorer)
    best = ranked.ranking[0]
    ring = {"size": 16, "symbol": "circle-open", "color": palette.ACCENT, "line": {"width": 2}}
    at_best = {"x": [best], "y": [scored[best].mean(scorer)], "hoverinfo": "skip"}
    figure.add_scatter(**at_best, name="best", mode="markers", marker=ring)
    figure.update_xaxes(type="category")
    sentence = "Every other value is clearly worse."
    if ranked.simplest != best:
        sentence = (
            f"The smallest model that is about as good has {axis.label} at {ranked.simplest}."
        )
    elif others := len(ranked.tied_with_best) - 1:
        sentence = f"{counted(others, 'other value is', 'other values are')} about as good."
    table = [(axis.label, scorer.name, "size")]
    table += [
        (
            f"{stop} (now)" if stop == axis.current else stop,
            spread_text(scorer, trial),
            f"{trial.size:,.0f}",
        )
        for stop, trial in scored.items()
    ]
    scores = _best_scores(scorer, scored[best], scored.get(axis.current))
    return StaticView(
        views.headline(f"{axis.label} does best at {best}", sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, axis.label, scorer.name)],
        [TextTable(table), _HELD_OUT_UNUSED_NOTE],
    )


def heatmap_view(
    across: SweepAxis, up: SweepAxis, trials: Mapping[Any, FoldScores | None], scorer: Scorer
) -> StaticView:
    """Show the scores over the values of two settings. `trials` is keyed by pairs of values."""
    scored = _scored(trials)
    ranked = rank_models(scored, scorer)
    cells = [[(x, y) for x in across.stops] for y in up.stops]

    def text(cell: tuple[str, str]) -> str:
        if cell not in scored:
            return ""
        score = escape_for_plotly(score_text(scorer, scored[cell].mean(scorer)))
        if cell == ranked.ranking[0]:
            return f"<b>{score} ★</b>"
        return f"{score} •" if cell in ranked.tied_with_best else score

    # Cells are coloured by rank, so that one very poor score does not make the rest look alike.
    distinct = sorted({scorer.sign * trial.mean(scorer) for trial in scored.values()})
    ranks = {
        cell: distinct.index(scorer.sign * trial.mean(scorer)) for cell, trial in scored.items()
    }
    cell_ranks = [list(map(ranks.get, row)) for row in cells]
    heat = go.Heatmap(
        x=across.stops,
        y=up.stops,
        z=cell_ranks,
        text=[list(map(text, row)) for row in cells],
        **LABELLED_HEATMAP,
    )
    figure = (
        go.Figure(heat).update_xaxes(type="category").update_yaxes(type="category", showgrid=False)
    )
    x, y = ranked.ranking[0]
    simplest_x, simplest_y = ranked.simplest
    title = f"Best with {across.label} at {x} and {up.label} at {y}"
    sentence = (
        f"{counted(len(ranked.tied_with_best) - 1, 'other pair is', 'other pairs are')} within the "
        "noise of it."
    )
    aside: list[TextBlock] = [
        Heading("Reading it"),
        f"Each cell is the mean {scorer.name} over the folds, and stronger colour is better. ★ "
        "is the best, and • is about as good.",
        Heading("Smallest model that is about as good"),
        f"{across.label} at {simplest_x} and {up.label} at {simplest_y}, of size "
        f"{scored[ranked.simplest].size:,.0f} against {scored[ranked.ranking[0]].size:,.0f}.",
        _HELD_OUT_UNUSED_NOTE,
    ]
    current = scored.get((across.current, up.current))
    return StaticView(
        views.headline(title, sentence, _best_scores(scorer, scored[ranked.ranking[0]], current)),
        [apply_layout(figure, FIGURE_HEIGHT, across.label, up.label)],
        aside,
    )


def learning_curve_view(trials: Sequence[FoldScores | None], scorer: Scorer) -> StaticView:
    """Show the scores by the number of training rows, and whether more rows would help."""
    by_rows = _scored({round(trial.rows): trial for trial in trials if trial})
    rows = list(by_rows)
    listed = list(by_rows.values())
    half = min(listed, key=lambda trial: abs(trial.rows - rows[-1] / 2))
    full = listed[-1]
    gain = scorer.sign * (listed[-1].mean(scorer) - half.mean(scorer))
    title = "More rows would probably help"
    if gain <= 0 or within_noise(full, half, scorer):
        title = "More rows make no clear difference"
    sentence = (
        f"From {half.rows:,.0f} to {full.rows:,.0f} rows, {scorer.name} goes from "
        f"{score_text(scorer, half.mean(scorer))} to {score_text(scorer, full.mean(scorer))}."
    )
    table = [("Rows", scorer.name, "one fit")]
    table += [
        (f"{n:,}", spread_text(scorer, t), seconds_text(t.seconds)) for n, t in by_rows.items()
    ]
    aside: list[TextBlock] = [
        TextTable(table),
        Heading("Reading it"),
        "A wide gap between the curves is overfitting, which more rows or a smaller model would "
        "mend. If they meet at a poor score, the model is too small or the columns say too little.",
        _HELD_OUT_UNUSED_NOTE,
    ]
    figure = _curves(rows, listed, scorer).update_xaxes(rangemode="tozero", tickformat=",")
    scores = [fixed_score(f"cross-validated {scorer.name}", score_text(scorer, full.mean(scorer)))]
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, "training rows", scorer.name)],
        aside,
    )


def search_view(
    tries: Sequence[tuple[Mapping[str, str], FoldScores]], scorer: Scorer, is_running: bool
) -> StaticView:
    """Show the score of each try in a search, and the best so far.

    Each try has its settings as text. The first try is the model as it was before the search.
    """
    if not tries:
        sentence = "Pick the settings and the time in the sidebar, and press Search."
        return StaticView(views.headline("Search for the best settings", sentence, []), [], [])
    means = np.array([trial.mean(scorer) for _, trial in tries])
    start, first = tries[0]
    settings, best = tries[int((scorer.sign * means).argmax())]
    title = f"The best of {counted(len(tries), 'try', 'tries')}"
    if is_running:
        title += " so far"
    sentence = "It beats the first settings by more than the noise."
    if best is first:
        sentence = "None beats the settings that it began with."
    elif within_noise(best, first, scorer):
        sentence = "Its lead over the first settings may be chance."
    numbers = np.arange(1, len(tries) + 1)
    figure = go.Figure()
    hover = [
        "<br>".join(escape_for_plotly(f"{k}: {v}") for k, v in try_settings.items())
        for try_settings, _ in tries
    ]
    dots = {
        "mode": "markers",
        "marker": {"color": palette.NEUTRAL, "size": 7},
        "hoverinfo": "y+text",
    }
    figure.add_scatter(x=numbers, y=means, name="each try", hovertext=hover, **dots)
    so_far = scorer.sign * np.maximum.accumulate(scorer.sign * means)
    line = {"color": palette.ACCENT, "width": 2.5, "shape": "hv"}
    figure.add_scatter(
        x=numbers, y=so_far, name="best so far", mode="lines", line=line, hoverinfo="skip"
    )
    figure.update_yaxes(**_axis_format(scorer)).update_xaxes(dtick=1 if len(tries) < 8 else None)
    table = [("Setting", "first", "best"), *((name, start[name], settings[name]) for name in start)]
    table.append((scorer.name, score_text(scorer, means[0]), score_text(scorer, best.mean(scorer))))
    aside: list[TextBlock] = [
        TextTable(table),
        _HELD_OUT_UNUSED_NOTE,
        "The best of many tries is partly luck. The held-out score, on the other views, is not.",
    ]
    scores = [
        *_best_scores(scorer, best, None),
        fixed_score("at first", score_text(scorer, means[0])),
    ]
    return StaticView(
        views.headline(title, sentence, scores),
        [apply_layout(figure, FIGURE_HEIGHT, "try", scorer.name)],
        aside,
    )
