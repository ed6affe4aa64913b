"""Ensemble: what do many trees add?"""

import streamlit as st

from engine.analysis.problem import fit
from engine.render.boosting_story import BoostingStory
from engine.render.scene import Json
from explorer import startup, work
from explorer.bench import bench_for
from explorer.choice import Chosen
from explorer.panels.axes import followed_class, picture_columns
from explorer.panels.data_form import data_form
from explorer.panels.settings_form import model_form
from explorer.panels.tree_view import COLUMN_WIDTHS
from explorer.panels.view import heard, show_view


def page() -> None:
    chosen = data_form()
    recipe = model_form("ensemble", chosen)
    label = followed_class(chosen, "Trees for", "Each round adds one tree for every class.")
    startup.wait_for("boosting")
    key = chosen.key.plus(recipe.identity)
    fitted = work.compute(key, lambda: fit(chosen.problem, recipe.build()), "Boosting")

    top = st.container()
    main, side = st.columns(COLUMN_WIDTHS)
    with side.container(key="side"):
        charts = st.container(key="charts-alone")
        columns = picture_columns(fitted, chosen)
    key = key.plus(columns, label)
    story = work.compute(key, lambda: BoostingStory(fitted, columns, label), "Scoring each round")
    playback = story.playback
    window = story.window(int(heard("wanted", playback).get("step", playback.start)))
    stage = work.compute(key.plus(window), lambda: story.stage(window))
    with top:
        show_view("ensemble-headline", playback, _beside_own_tree(story.headline, chosen))
    with main:
        show_view("ensemble-stage", playback, stage)
    with charts:
        show_view("ensemble-charts", playback, story.charts)


def _beside_own_tree(headline: Json, chosen: Chosen) -> Json:
    """A tree that the visitor has pruned or edited is the one that the ensemble has to beat."""
    bench = bench_for(chosen)
    if not (steps := bench.history.steps):
        return headline
    first, *rest = headline["scores"]
    own = bench.standing(steps, bench.history.pruning).score("your tree")
    return headline | {"scores": [first, own, *rest]}
