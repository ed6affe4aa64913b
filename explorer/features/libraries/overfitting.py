"""Shows where leaf-wise growth overfits, and what a limit on depth does about it."""

import numpy as np

from engine.problem.problem import Problem
from engine.render import palette, views
from engine.render.view_types import Score, View
from engine.render.views import AnimatedView
from engine.render.wording import counted, number
from explorer.features.libraries.boosting_fits import (
    XGBSettings,
    divergence_in,
    fit_and_time,
    lgbm_model,
    xgb_model,
)
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.static_view import held_out_loss_name, relative_change_text

_COLORS = palette.SECOND_ACCENT, palette.ACCENT, palette.class_colors(2)[1]


def overfitting_view(problem: Problem, settings: XGBSettings, depth: int) -> AnimatedView:
    """Show the losses by round of level-wise, leaf-wise and depth-limited leaf-wise growth."""
    no_depth_limit = {**settings, "max_depth": 0}
    models = {
        "level-wise": xgb_model(problem, no_depth_limit),
        "leaf-wise": lgbm_model(problem, no_depth_limit),
        f"leaf-wise to depth {depth}": lgbm_model(problem, {**settings, "max_depth": depth}),
    }
    runs = dict(zip(models, fit_and_time(*((problem, m) for m in models.values())), strict=True))
    losses = [run.scores.loss for run in runs.values()]
    rounds = np.arange(len(losses[0].training))
    name = views.loss_name(problem)
    rings = [(int(loss.held_out.argmin()), at, "Its lowest") for at, loss in enumerate(losses)]
    charts: list[View] = []
    for part, title in (("training", f"Training {name}"), ("held_out", f"Held-out {name}")):
        lines = [
            chart_views.series(growth, getattr(loss, part), color)
            for growth, loss, color in zip(runs, losses, _COLORS, strict=True)
        ]
        charts.append(
            chart_views.curves(
                title, "rounds", rounds, lines, rings=rings if part == "held_out" else []
            )
        )
    scores: list[Score] = [
        {"label": growth, "values": list(map(number, loss.held_out.tolist()))}
        for growth, loss in zip(runs, losses, strict=True)
    ]
    captions = [("The start.", "All three begin from the same constant.")]
    for at in rounds[1:]:
        trees = {growth: run.fit.model.ensemble_.rounds[at - 1] for growth, run in runs.items()}
        shapes = [
            f"{growth}, {counted(max(tree.leaf_count for tree in round_trees), 'leaf', 'leaves')} "
            f"and depth {max(tree.depth for tree in round_trees)}"
            for growth, round_trees in trees.items()
        ]
        captions.append((f"Round {at}.", f"Its trees: {'; '.join(shapes)}."))
    _, unlimited_loss, limited_loss = (loss.held_out for loss in losses)
    best = int(unlimited_loss.argmin())
    title = f"Leaf-wise growth overfits after round {best}"
    # A rise of under a fiftieth of the whole fall does not count as overfitting.
    if unlimited_loss[-1] <= unlimited_loss[best] + (unlimited_loss[0] - unlimited_loss[best]) / 50:
        title = "Leaf-wise growth does not overfit here"
    sentence = (
        f"With a depth limit of {depth}, its final {held_out_loss_name(problem)} is "
        f"{relative_change_text(limited_loss[-1], unlimited_loss[-1])}."
        f"{views.few_rows_caveat(problem)}"
    )
    marks = [f"round {at} of {rounds[-1]}" for at in rounds]
    return AnimatedView(
        views.playback(rounds, int(rounds[-1]), even=True),
        views.headline(title, sentence, scores),
        views.stage([chart_views.side_by_side(*charts)], captions, marks, verb="Play"),
        divergence_in(runs.values()),
    )
