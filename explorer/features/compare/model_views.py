"""Shows the models ranked by their scores on the same folds."""

from collections.abc import Mapping
from functools import partial

from engine.evaluation.comparison import FoldScores, ModelRanking, rank_models
from engine.evaluation.scorers import Scorer
from engine.render import palette, views
from engine.render.intervals import IntervalScale, interval_table, tick_text
from engine.render.score_text import score_text
from engine.render.view_types import IntervalRow, Score
from engine.render.views import fixed_score, single_frame
from engine.render.wording import capitalised, counted, number, shortened
from explorer.state.candidates import BASELINE


def spread_text(scorer: Scorer, trial: FoldScores) -> str:
    """Write the mean score over the folds, ± its standard deviation."""
    spread = trial.spread(scorer)
    figure = f"{100 * spread:.1f}" if scorer.is_share else number(spread, 2)
    if 0.1 <= abs(trial.mean(scorer)) <= 1 and not scorer.is_share:
        figure = f"{spread:.3f}"
    return f"{score_text(scorer, trial.mean(scorer))} ± {figure}"


def seconds_text(seconds: float) -> str:
    """Write a duration in seconds, or in milliseconds if it is under one second."""
    return f"{number(seconds, 2)} s" if seconds >= 0.9995 else f"{max(1, round(seconds * 1000))} ms"


def _finding(trials: Mapping[str, FoldScores], ranked: ModelRanking) -> tuple[str, str]:
    """Return a title and a sentence on the best model, and on the simplest that is as good."""
    best, simplest = (shortened(name, 28) for name in (ranked.ranking[0], ranked.simplest))
    others = len(ranked.tied_with_best) - 1
    if BASELINE in ranked.tied_with_best:
        return "No model clearly beats the baseline", "The folds differ more than the models do."
    if not others:
        return (
            f"{best} is clearly the best",
            "Its lead over every other model is too large to be chance.",
        )
    ties = f"{counted(others, 'other model is', 'other models are')} about as good."
    if ranked.simplest == ranked.ranking[0]:
        return f"{best} is the best, and no simpler model is as good", ties.capitalize()
    return f"Simplest model that is about as good: {simplest}", f"{best} scores best, but {ties}"


def models_view(
    trials: Mapping[str, FoldScores],
    pending: Mapping[str, str],
    scorer: Scorer,
    folds: int,
    rows: int,
) -> views.AnimatedView:
    """Show each model's cross-validated score with its spread, the best first.

    `pending` gives the reason why each of the other models has no score.
    """
    each_fold = [value for trial in trials.values() for value in trial.scores(scorer).tolist()]
    scale = IntervalScale(each_fold, partial(tick_text, is_share=scorer.is_share), 6)
    table_rows: list[IntervalRow] = []
    scores: list[Score] = []
    best_score = None
    noise_band = 0.0
    finding = (
        "Which model is best?",
        f"Each is fitted {folds} times, and tested on the rows left out.",
    )
    if trials:
        ranked = rank_models(trials, scorer)
        table_rows = [
            _model_row(name, trials[name], ranked, scorer, scale) for name in ranked.ranking
        ]
        best_score = trials[ranked.ranking[0]].mean(scorer)
        noise_band = -scorer.sign * ranked.noise
        scores = [
            fixed_score(f"best {scorer.name}", score_text(scorer, best_score)) | {"primary": True}
        ]
        if BASELINE in trials:
            scores.append(
                fixed_score("baseline", score_text(scorer, trials[BASELINE].mean(scorer)))
            )
        finding = _finding(trials, ranked)
        if any(state in ("waiting", "fitting…") for state in pending.values()):
            finding = (
                f"Scored so far: {len(trials)} of {counted(len(trials) + len(pending), 'model')}",
                "They are ranked as they finish.",
            )
    table_rows += [
        {"name": name, "cells": ["", "", ""], "tag": shortened(state, 60), "faint": True}
        for name, state in pending.items()
    ]
    note = (
        f"Mean ± standard deviation over the same {folds} folds of the {rows:,} training rows, "
        "with a tick for each. Scores in the band are about as good as the best. Size counts "
        "leaves or terms."
    )
    counted_folds = min((len(trial.scores(scorer)) for trial in trials.values()), default=folds)
    if counted_folds < folds:
        note += f" Only {counted_folds} of the folds are large enough for {scorer.name}."
    headings = "Model", capitalised(scorer.name), "One fit", "Size", ""
    axis = scale.axis(best_score, noise_band)
    if not trials:
        axis["ticks"] = []
    view = interval_table(headings, table_rows, axis, note)
    warnings = (f"{name}, in a fold. {t.divergence}" for name, t in trials.items() if t.divergence)
    return single_frame(views.headline(*finding, scores), view, next(warnings, None))


def _model_row(
    name: str, trial: FoldScores, ranked: ModelRanking, scorer: Scorer, scale: IntervalScale
) -> IntervalRow:
    """Return one model's row of the table."""
    mean = trial.mean(scorer)
    spread = trial.spread(scorer)
    is_good = name in ranked.tied_with_best
    distinction = {ranked.simplest: "simplest good one", ranked.ranking[0]: "best"}.get(name)
    color = palette.ACCENT if is_good else palette.NEUTRAL
    if distinction:
        tag = distinction
    elif trial.divergence:
        tag = "diverged"
    else:
        tag = "about as good" if is_good else "worse"
    return {
        "name": name,
        "estimates": scale.estimate(
            mean, mean - spread, mean + spread, color=color, hollow=not is_good
        ),
        "rug": list(map(scale.place, trial.scores(scorer).tolist())),
        "cells": [spread_text(scorer, trial), seconds_text(trial.seconds), f"{trial.size:,.0f}"],
        "tag": tag,
        "tone": "good" if distinction else "",
    }
