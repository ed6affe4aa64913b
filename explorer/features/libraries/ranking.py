"""Both rankers on generated searches, and one search's results falling into order."""

from itertools import chain
from typing import Any

import numpy as np

from engine import progress
from engine.data.toys import searches
from engine.models.lgbm_style import LGBMStyleRanker
from engine.models.xgb_style import XGBStyleRanker
from engine.render import palette, views
from engine.render.views import AnimatedView
from engine.render.wording import number
from engine.statistics.ndcg import NDCG_DEPTH, RankingQueries
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm
from explorer.ui.presenters import chart_views

_SEARCHES, _HELD_OUT, _RESULTS = 400, 100, 12


def ranking_view(settings: XGBSettings, seed: int) -> AnimatedView:
    table = searches(_SEARCHES, _RESULTS, seed)
    relevance, is_held = table.pop("relevance").to_numpy(np.float64), table["search"] < _HELD_OUT
    held = table[is_held]
    lists = RankingQueries.of(held["search"].to_numpy(), relevance[is_held])
    models = {
        "XGBoost style": XGBStyleRanker(**settings),
        "LightGBM style": LGBMStyleRanker(**for_lightgbm(settings)),
    }
    stages, by_search = {}, {}
    for at, (who, model) in enumerate(models.items()):
        with progress.part(at, len(models)):
            model.fit(table[~is_held], relevance[~is_held], qid="search")
        outputs = chain([np.zeros((len(held), 1))], model.staged_outputs(model.encode(held)))
        stages[who] = np.array([own[:, 0] for own in outputs])
        by_search[who] = np.array([lists.ndcg(scores, NDCG_DEPTH) for scores in stages[who]])
    means = {who: own.mean(axis=1) for who, own in by_search.items()}
    own, rounds = by_search["LightGBM style"], np.arange(settings["n_estimators"] + 1)
    # The search that gains the median amount is a fair example.
    search = int(np.argsort(own[-1] - own[0])[_HELD_OUT // 2])
    rows, pages = np.flatnonzero(held["search"] == search), list[list[Any]]()
    for step, scores in enumerate(stages["LightGBM style"]):
        order = rows[np.argsort(-scores[rows], kind="stable")]
        cells = [
            (
                "★" * int(relevance[row]) or "–",
                *map(number, held.iloc[row, 1:]),
                f"{scores[row]:.2f}".replace("-", "−"),
            )
            for row in order
        ]
        words = f"Its NDCG is {own[step, search]:.3f}, in the LightGBM style’s order."
        pages.append([views.number_table(("Relevance", *held.columns[1:], "score"), cells), words])
    colors = palette.SECOND_ACCENT, palette.ACCENT
    lines = [
        chart_views.series(who, mean, c)
        for (who, mean), c in zip(means.items(), colors, strict=True)
    ]
    chart = chart_views.curves(
        f"NDCG at {NDCG_DEPTH} on held-out searches", "rounds", rounds, lines
    )
    text = (
        "Each pair of results in the wrong order pulls as hard as swapping them would raise NDCG, "
        "which is 1 when the most relevant come first. Only the order within a search counts."
    )
    first, last = means["LightGBM style"][[0, -1]]
    scores_shown = [
        {"label": who, "values": [f"{v:.3f}" for v in mean]} for who, mean in means.items()
    ]
    sentence = (
        f"On {_SEARCHES} generated searches, not your table. {_HELD_OUT} of them are held out."
    )
    panes = [chart, views.sheet("One held-out search", pages) | {"wide": True}]
    return AnimatedView(
        views.playback(rounds, int(rounds[-1]), even=True),
        views.headline(
            f"LambdaRank takes NDCG from {first:.2f} to {last:.2f}", sentence, scores_shown
        ),
        views.stage(
            panes,
            [(f"Round {at}.", text) for at in rounds],
            [f"round {at} of {rounds[-1]}" for at in rounds],
            verb="Play",
        ),
    )
