"""Shows both rankers on generated searches, and one search's results as they are put in order."""

from itertools import chain

import numpy as np

from engine import progress
from engine.data.toys import searches
from engine.models.lgbm_style import LGBMStyleRanker
from engine.models.xgb_style import XGBStyleRanker
from engine.render import palette, views
from engine.render.view_types import Score, SheetBlock
from engine.render.views import AnimatedView
from engine.render.wording import number
from engine.statistics.ndcg import NDCG_DEPTH, RankingQueries
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm
from explorer.ui.presenters import chart_views

_SEARCHES = 400
_HELD_OUT_SEARCHES = 100
_RESULTS = 12


def ranking_view(settings: XGBSettings, seed: int) -> AnimatedView:
    """Fit both rankers, and show their held-out NDCG by round beside one example search."""
    table = searches(_SEARCHES, _RESULTS, seed)
    relevance = table.pop("relevance").to_numpy(np.float64)
    is_held_out = table["search"] < _HELD_OUT_SEARCHES
    held_out = table[is_held_out]
    queries = RankingQueries.of(held_out["search"].to_numpy(), relevance[is_held_out])
    models = {
        "XGBoost style": XGBStyleRanker(**settings),
        "LightGBM style": LGBMStyleRanker(**for_lightgbm(settings)),
    }
    stages = {}
    ndcg_by_search = {}
    for at, (style, model) in enumerate(models.items()):
        with progress.part(at, len(models)):
            model.fit(table[~is_held_out], relevance[~is_held_out], qid="search")
        outputs = chain(
            [np.zeros((len(held_out), 1))], model.staged_outputs(model.encode(held_out))
        )
        stages[style] = np.array([stage[:, 0] for stage in outputs])
        ndcg_by_search[style] = np.array(
            [queries.ndcg(scores, NDCG_DEPTH) for scores in stages[style]]
        )
    means = {style: ndcg.mean(axis=1) for style, ndcg in ndcg_by_search.items()}
    lgbm_ndcg = ndcg_by_search["LightGBM style"]
    rounds = np.arange(settings["n_estimators"] + 1)
    # The search that gains the median amount is a fair example.
    search = int(np.argsort(lgbm_ndcg[-1] - lgbm_ndcg[0])[_HELD_OUT_SEARCHES // 2])
    rows = np.flatnonzero(held_out["search"] == search)
    pages: list[list[SheetBlock]] = []
    for step, scores in enumerate(stages["LightGBM style"]):
        order = rows[np.argsort(-scores[rows], kind="stable")]
        cells = [
            (
                "★" * int(relevance[row]) or "–",
                *map(number, held_out.iloc[row, 1:]),
                f"{scores[row]:.2f}".replace("-", "−"),
            )
            for row in order
        ]
        note = f"Its NDCG is {lgbm_ndcg[step, search]:.3f}, in the LightGBM style’s order."
        pages.append(
            [views.number_table(("Relevance", *held_out.columns[1:], "score"), cells), note]
        )
    colors = palette.SECOND_ACCENT, palette.ACCENT
    lines = [
        chart_views.series(style, mean, c)
        for (style, mean), c in zip(means.items(), colors, strict=True)
    ]
    chart = chart_views.curves(
        f"NDCG at {NDCG_DEPTH} on held-out searches", "rounds", rounds, lines
    )
    text = (
        "Each pair of results in the wrong order pulls as hard as swapping them would raise NDCG, "
        "which is 1 when the most relevant come first. Only the order within a search counts."
    )
    first, last = means["LightGBM style"][[0, -1]]
    scores_shown: list[Score] = [
        {"label": style, "values": [f"{v:.3f}" for v in mean]} for style, mean in means.items()
    ]
    sentence = (
        f"On {_SEARCHES} generated searches, not your table. "
        f"{_HELD_OUT_SEARCHES} of them are held out."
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
