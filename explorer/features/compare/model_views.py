"""Models side by side on the same folds."""

from collections.abc import Mapping
from functools import partial

from engine.evaluation.comparison import FoldScores, ModelRanking, rank_models
from engine.evaluation.scorers import Scorer
from engine.render import palette, views
from engine.render.intervals import IntervalScale, interval_table, tick_text
from engine.render.scene import Json
from engine.render.score_text import score_text
from engine.render.views import fixed_score, single_frame
from engine.render.wording import counted, number, shortened
from explorer.state.candidates import DO_NOTHING


def spread_text(measure: Scorer, trial: FoldScores) -> str:
    spread = trial.spread(measure)
    figure = f"{100 * spread:.1f}" if measure.is_share else number(spread, 2)
    if 0.1 <= abs(trial.mean(measure)) <= 1 and not measure.is_share:
        figure = f"{spread:.3f}"
    return f"{score_text(measure, trial.mean(measure))} ± {figure}"


def seconds_text(seconds: float) -> str:
    return f"{number(seconds, 2)} s" if seconds >= 0.9995 else f"{max(1, round(seconds * 1000))} ms"


def _finding(trials: Mapping[str, FoldScores], verdict: ModelRanking) -> tuple[str, str]:
    best, simplest = (shortened(name, 28) for name in (verdict.ranking[0], verdict.simplest))
    others = len(verdict.tied_with_best) - 1
    if DO_NOTHING in verdict.tied_with_best:
        return "No model clearly beats doing nothing", "The folds differ more than the models do."
    if not others:
        return (
            f"{best} is best, beyond the noise",
            "It is also the simplest model that is this good.",
        )
    near = f"{counted(others, 'other model is', 'other models are')} within the noise of it."
    if verdict.simplest == verdict.ranking[0]:
        return f"{best} is best, and none simpler is as good", near.capitalize()
    return f"{simplest} is the simplest as good as the best", f"{best} scores best, but {near}"


def models_view(
    trials: Mapping[str, FoldScores],
    pending: Mapping[str, str],
    measure: Scorer,
    folds: int,
    rows: int,
) -> views.AnimatedView:
    """`pending` says of each other model why it has no score."""
    each_fold = [value for trial in trials.values() for value in trial.scores(measure).tolist()]
    scale = IntervalScale(each_fold, partial(tick_text, is_share=measure.is_share), 6)
    lines, scores, rule = list[Json](), list[Json](), None
    reach = 0.0
    words = (
        "Which model is best?",
        f"Each is fitted {folds} times, and tested on the rows left out.",
    )
    if trials:
        verdict = rank_models(trials, measure)
        lines = [_line(name, trials[name], verdict, measure, scale) for name in verdict.ranking]
        rule = trials[verdict.ranking[0]].mean(measure)
        reach = -measure.sign * verdict.noise
        scores = [
            fixed_score(f"best {measure.name}", score_text(measure, rule)) | {"primary": True}
        ]
        if DO_NOTHING in trials:
            scores.append(
                fixed_score("doing nothing", score_text(measure, trials[DO_NOTHING].mean(measure)))
            )
        words = _finding(trials, verdict)
        if any(state in ("waiting", "fitting…") for state in pending.values()):
            words = (
                f"{len(trials)} of {len(trials) + len(pending)} models are scored",
                "They are ranked as they finish.",
            )
    lines += [
        {"name": name, "cells": ["", "", ""], "tag": shortened(state, 60), "faint": True}
        for name, state in pending.items()
    ]
    note = (
        f"Mean ± standard deviation over the same {folds} folds of the {rows:,} training rows, "
        "with a tick for each. The band is the noise below the best. Size is a fold’s leaves or "
        "terms."
    )
    if (
        counted_folds := min((len(t.scores(measure)) for t in trials.values()), default=folds)
    ) < folds:
        note += f" Only {counted_folds} of the folds are large enough for {measure.name}."
    headings = "Model", measure.name[0].upper() + measure.name[1:], "One fit", "Size", ""
    view = interval_table(
        headings, lines, scale.axis(rule, reach) | ({} if trials else {"ticks": []}), note
    )
    warnings = (f"{name}, in a fold. {t.divergence}" for name, t in trials.items() if t.divergence)
    return single_frame(views.headline(*words, scores), view, next(warnings, None))


def _line(
    name: str, trial: FoldScores, verdict: ModelRanking, measure: Scorer, scale: IntervalScale
) -> Json:
    mean, spread, is_good = (
        trial.mean(measure),
        trial.spread(measure),
        name in verdict.tied_with_best,
    )
    honour = {verdict.simplest: "simplest as good", verdict.ranking[0]: "best"}.get(name)
    looks = {"color": palette.ACCENT if is_good else palette.NEUTRAL, "hollow": not is_good}
    return {
        "name": name,
        "estimates": scale.estimate(mean, mean - spread, mean + spread, **looks),
        "rug": list(map(scale.place, trial.scores(measure).tolist())),
        "cells": [spread_text(measure, trial), seconds_text(trial.seconds), f"{trial.size:,.0f}"],
        "tag": honour
        or ("diverged" if trial.divergence else "within noise" if is_good else "worse"),
        "tone": "good" * bool(honour),
    }
