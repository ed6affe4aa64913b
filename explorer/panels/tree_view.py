"""The layout of Grow and Prune: the canvas, and beside it the charts or the chosen node."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from engine.analysis.editing import nearest_node
from engine.analysis.node_study import NodeStudy
from engine.render import views
from engine.render.scene import Json
from engine.render.tree_story import TreeStory
from explorer import work
from explorer.bench import MOST_LEAVES, Bench
from explorer.panels.axes import COLUMN_WIDTHS, picture_columns
from explorer.panels.view import heard, selected_node, show_view
from explorer.text import small_print

CHARTS, TABLE, WHY, ROWS, EDIT = "Charts", "Table", "Why this split?", "Rows", "Edit"
Tabs = dict[str, Callable[["Shown"], None]]


@dataclass(frozen=True, eq=False)
class Shown:
    """A story on a page, and the node chosen in it."""

    bench: Bench
    story: TreeStory
    key: work.Key

    @property
    def node(self) -> int:
        return selected_node(self.story.playback, len(self.story.told.tree))

    @cached_property
    def study(self) -> NodeStudy:
        told, node = self.story.told, self.node
        # One at a time, so that clicking through a tree pushes no table out of the store.
        kept = st.session_state.get("study")
        if not (kept and kept.tree is told.tree and kept.node == node):
            kept = st.session_state["study"] = NodeStudy(told.fit, told.tree, told.landings, node)
        return kept


def show_tree(
    page: str,
    shown: Shown,
    tabs: Tabs,
    **listeners: Callable[[Json], None],
) -> None:
    """`tabs` stand after the charts."""
    story, tabs_key = shown.story, f"{page}:tabs"

    def open_inspector(message: Json) -> None:
        if message.get("node") is None:
            st.session_state[tabs_key] = CHARTS
        elif st.session_state.get(tabs_key) not in (ROWS, EDIT):
            st.session_state[tabs_key] = WHY

    main, side = st.columns(COLUMN_WIDTHS)
    with main:
        show_view(
            f"{page}-stage", story.playback, _stage(shown), selected=open_inspector, **listeners
        )
        if story.told.tree.leaf_count >= MOST_LEAVES:
            small_print(f"The app stops growing a tree at {MOST_LEAVES:,} leaves.")
    tabs = {CHARTS: _charts} | tabs
    with side.container(key="side"):
        places = st.tabs(list(tabs), key=tabs_key, on_change="rerun")
        for place, fill in zip(places, tabs.values(), strict=True):
            if place.open:
                with place:
                    fill(shown)


def _stage(shown: Shown) -> Json:
    """After an edit, or its undoing, the canvas opens with that node selected."""
    story, history = shown.story, shown.bench.history
    if history.focus is not None:
        node = nearest_node(story.told.tree, story.told.fit.model.schema_, history.focus)
        st.session_state["selected"] = {"playback": story.playback.id, "node": node}
        st.session_state["preselected"], history.focus = st.session_state["selected"], None
    selected = heard("preselected", story.playback).get("node")
    return story.stage | {"panes": [story.stage["panes"][0] | {"selected": selected}]}


def _charts(shown: Shown) -> None:
    story, place = shown.story, st.container(key="charts")
    columns = picture_columns(story.told.fit, shown.bench.chosen)
    picture = work.compute(shown.key.plus(columns), lambda: story.picture(columns))
    with place:
        show_view(
            "tree-charts", story.playback, views.stack(story.errors, picture), revision=columns
        )
