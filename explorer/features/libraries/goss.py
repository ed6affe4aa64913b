"""Shows gradient-based one-side sampling (GOSS): the rows that it keeps, and what that costs."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from engine.boosting.sampling import GossSampler
from engine.problem.problem import Problem
from engine.render import palette, views
from engine.render.views import fixed_score
from engine.render.wording import counted, number, percent
from explorer.features.libraries.boosting_fits import (
    InspectedRound,
    XGBSettings,
    divergence_in,
    fit_and_time,
    lgbm_model,
)
from explorer.ui.presenters.figures import apply_layout
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
    held_out_loss_name,
    relative_change_text,
)

_MOST_BARS = 400


def goss_view(
    problem: Problem, settings: XGBSettings, top_rate: float, other_rate: float
) -> StaticView:
    """Show the rows that GOSS uses in its last round, and compare it with other sampling.

    `top_rate` is the share of rows kept for their large gradients, and `other_rate` the share that
    is drawn from the rest.
    """
    models = {
        "All rows": lgbm_model(problem, settings),
        "GOSS": lgbm_model(
            problem, settings, boosting_type="goss", top_rate=top_rate, other_rate=other_rate
        ),
        "At random": lgbm_model(
            problem, settings, subsample=top_rate + other_rate, subsample_freq=1
        ),
    }
    runs = fit_and_time(*((problem, model) for model in models.values()))
    all_rows, goss, _ = runs
    model = models["GOSS"]
    last = model.member_count
    sampler = GossSampler.for_learning_rate(top_rate, other_rate, model.learning_rate)
    pairs = InspectedRound(goss.fit, last).pairs
    if not (sample := sampler.draw(model.seed, last - 1, pairs)):
        warmup = counted(sampler.warmup_rounds, "round")
        sentence = f"It uses every row in the first {warmup}. Raise Rounds or the learning rate."
        return StaticView(views.headline("GOSS has not begun yet", sentence, []), [], [])
    sizes = sampler.sizes(pairs)
    is_scaled = np.asarray(sample.is_scaled)
    order = np.argsort(-sizes, kind="stable")
    places = np.unique(np.linspace(0, len(order) - 1, _MOST_BARS).astype(np.int64))
    row_kinds = {
        "kept": (sample.is_in & ~is_scaled, palette.ACCENT, 1.0),
        f"sampled, and scaled by {number(sample.factor)}": (
            is_scaled,
            f"rgba{(*hex_to_rgb(palette.SECOND_ACCENT), 0.35)}",
            sample.factor,
        ),
        "sampled, at its own size": (is_scaled, palette.SECOND_ACCENT, 1.0),
        "left out": (~sample.is_in, palette.NEUTRAL, 1.0),
    }
    figure = go.Figure(layout={"barmode": "overlay", "bargap": 0})
    for name, (flags, color, factor) in row_kinds.items():
        bars = np.flatnonzero(flags[order[places]])
        marker = {"color": color, "line": {"width": 0}}
        heights = sizes[order[places[bars]]] * factor
        figure.add_bar(
            x=bars * 100 / len(places), y=heights, width=100 / len(places), name=name, marker=marker
        )
    cells = [
        (name, number(run.loss, 4), f"{run.seconds:.3f}")
        for name, run in zip(models, runs, strict=True)
    ]
    counts = [int(flags.sum()) for flags in (sample.is_in & ~is_scaled, is_scaled, ~sample.is_in)]
    aside: list[TextBlock] = [
        Heading(f"Round {last}"),
        f"GOSS keeps the {counted(counts[0], 'row')} with the largest |g × h|, draws {counts[1]:,} "
        f"of the rest and counts each {number(sample.factor)} times, so that they stand for the "
        f"{counts[2]:,} left out. It begins after round {sampler.warmup_rounds}.",
        Heading("The whole fit"),
        TextTable([("Rows", held_out_loss_name(problem), "seconds"), *cells]),
        f"“At random” draws {percent(top_rate + other_rate)} of the rows with no regard to their "
        "gradients. Times are our engine’s, from one run. Sampling has a cost of its own, which "
        "only a large, wide table repays.",
    ]
    used = percent(sample.is_in.mean())
    title = (
        f"On {used} of the rows, GOSS’s loss is {relative_change_text(goss.loss, all_rows.loss)}"
    )
    sentence = f"It takes {goss.seconds / all_rows.seconds:.1f}× as long as a fit to all the rows."
    scores = [
        fixed_score(name.replace("All", "all").replace("At", "at"), number(run.loss))
        for name, run in zip(models, runs, strict=True)
    ]
    shown = f" ({len(places)} drawn)" if len(places) < len(order) else ""
    figure = apply_layout(
        figure,
        FIGURE_HEIGHT,
        f"% of the training rows, largest first{shown}",
        "|gradient × hessian|",
    )
    return StaticView(
        views.headline(title, sentence + views.few_rows_caveat(problem), scores),
        [figure],
        aside,
        warning=divergence_in(runs),
    )
