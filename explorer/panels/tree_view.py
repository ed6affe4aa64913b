"""The layout of Grow and Prune: the canvas, and beside it the charts or the chosen node."""

from collections.abc import Callable

import streamlit as st

from engine import progress
from engine.analysis.problem import Fit, fit
from engine.render import views
from engine.render.scene import Json
from engine.render.tree_story import TreeStory
from explorer import startup, work
from explorer.choice import Chosen
from explorer.panels.axes import picture_columns
from explorer.panels.inspector import node_rows, why_this_split
from explorer.panels.settings_form import Recipe
from explorer.panels.view import heard, show_view
from explorer.text import small_print

# Keeps the page responsive. The engine itself has no limit.
MOST_LEAVES = 3000
COLUMN_WIDTHS = (5, 2)

_CHARTS, _WHY, _ROWS = "Charts", "Why this split?", "Rows"


def show_tree(
    page: str, chosen: Chosen, recipe: Recipe, tell: Callable[[Fit], TreeStory], *told_with: float
) -> None:
    """`told_with` are the values, beyond the recipe's, on which the telling depends."""
    recipe = recipe.but(max_leaf_nodes=recipe.settings["max_leaf_nodes"] or MOST_LEAVES)
    key = chosen.key.plus(page, recipe.identity, *told_with)

    def grow() -> TreeStory:
        with progress.portion(0, 0.9):
            fitted = fit(chosen.problem, recipe.build())
        return tell(fitted)

    startup.wait_for("split explanations")
    story = work.compute(key, grow, "Growing the tree")
    tabs_key = f"{page}:tabs"

    def open_inspector(message: Json) -> None:
        if message.get("node") is None:
            st.session_state[tabs_key] = _CHARTS
        elif st.session_state.get(tabs_key) != _ROWS:
            st.session_state[tabs_key] = _WHY

    show_view(f"{page}-headline", story.playback, story.headline)
    main, side = st.columns(COLUMN_WIDTHS)
    with main:
        show_view(f"{page}-stage", story.playback, story.stage, on_message=open_inspector)
        if story.told.tree.leaf_count == MOST_LEAVES:
            small_print(f"The app stops growing a tree at {MOST_LEAVES:,} leaves.")
    node = heard("selected", story.playback).get("node", 0)
    if node not in range(len(story.told.tree)):
        node = 0
    with side.container(key="side"):
        charts, why, rows = st.tabs([_CHARTS, _WHY, _ROWS], key=tabs_key, on_change="rerun")
        if why.open:
            with why:
                why_this_split(story.told, node)
        elif rows.open:
            with rows:
                node_rows(story.told, node, chosen)
        else:
            with charts:
                place = st.container(key="charts")
                columns = picture_columns(story.told.fit, chosen)
                picture = work.compute(key.plus(columns), lambda: story.picture(columns))
                with place:
                    both = views.stack(story.errors, picture)
                    show_view(f"{page}-charts", story.playback, both, revision=columns)
