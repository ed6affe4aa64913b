"""XGBoost vs LightGBM: how do level-wise and leaf-wise growth differ, on this table?"""

from dataclasses import replace

import streamlit as st

from engine import XGBStyleRegressor
from engine.analysis.problem import one_against_rest
from engine.analysis.race import run_race
from engine.models.settings import Control, settings_of
from engine.render import palette
from engine.render.race_story import race_story
from explorer import startup, work
from explorer.panels.axes import followed_class
from explorer.panels.data_form import data_form
from explorer.panels.settings_form import settings_form
from explorer.panels.view import show_view
from explorer.text import section, small_print

_SHARED = settings_of(XGBStyleRegressor)
_SETTINGS = {
    "max_leaves": replace(
        _SHARED["max_leaves"],
        label="Leaf budget",
        help="Both trees stop at this many leaves.",
        control=Control((*range(2, 17), 24, 32, 48, 64), 8, prominent=True),
    ),
    **{name: _SHARED[name] for name in ("min_child_weight", "gamma", "reg_lambda", "max_bin")},
}


def page() -> None:
    chosen = data_form()
    with st.sidebar:
        section("Both trees")
        settings = settings_form("race", _SETTINGS, chosen)
        label = followed_class(chosen, "Class", "The race is run on this class against the rest.")
        small_print(
            "Each is the first tree of a boosted model, with a full step, grown by our engine. "
            "Level-wise splits every leaf of a level before going deeper. Leaf-wise always splits "
            "the leaf that gains most."
        )
    problem, colors = chosen.problem, None
    if len(problem.classes) > 2:
        colors = [palette.NEUTRAL, palette.class_colors(len(problem.classes))[label]]
        problem = one_against_rest(problem, label)
    startup.wait_for("boosting")
    key = chosen.key.plus("race", label, *settings.items())
    story = work.compute(
        key, lambda: race_story(run_race(problem, **settings), colors), "Growing both trees"
    )
    show_view("race-headline", story.playback, story.headline)
    show_view("race-stage", story.playback, story.stage)
