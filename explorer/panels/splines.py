"""Grow and Prune, when the model is MARS."""

from engine.analysis.problem import fit
from engine.render.splines_story import SplinesStory
from explorer import startup, work
from explorer.choice import Chosen
from explorer.panels.axes import followed_class, stage_and_charts
from explorer.panels.settings_form import model_form
from explorer.panels.view import show_view


def show_splines(chosen: Chosen, pruning: bool) -> None:
    recipe = model_form("tree", chosen)
    label = followed_class(chosen, "Formula for", "Each class has its own coefficients.")
    startup.wait_for("splines")
    key = chosen.key.plus(recipe.identity)
    fitted = work.compute(key, lambda: fit(chosen.problem, recipe.build()), "Searching for knots")
    key = chosen.scoring(key.plus(label, pruning), is_staged=True)
    story = work.compute(key, lambda: SplinesStory(fitted, label, pruning), "Scoring each step")
    show_view("splines-headline", story.playback, story.headline)
    main, side, columns = stage_and_charts(fitted, chosen)
    stage, charts = work.compute(
        key.plus(columns), lambda: (story.stage(columns[0]), story.charts(columns)), "Drawing"
    )
    with main:
        show_view("splines-stage", story.playback, stage, revision=columns)
    with side:
        show_view("splines-charts", story.playback, charts, revision=columns)
