"""The layout of Grow and Prune: the canvas, and beside it the charts or the chosen node."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from engine.editing.edits import nearest_node
from engine.inspection.node_details import NodeDetails
from engine.render.scene import Json
from explorer.runtime import work
from explorer.state.tree_session import TreeSession
from explorer.ui.axes import COLUMN_WIDTHS, picture_columns
from explorer.ui.canvas import last_message, selected_node, show_view
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.tree_presenter import TreePresenter
from explorer.ui.text import small_print

CHARTS, TABLE, WHY, ROWS, EDIT = "Charts", "Table", "Why this split?", "Rows", "Edit"
Tabs = dict[str, Callable[["DisplayedTree"], None]]


@dataclass(frozen=True, eq=False)
class DisplayedTree:
    """A story on a page, and the node chosen in it."""

    session: TreeSession
    presenter: TreePresenter
    key: work.Key

    @property
    def node(self) -> int:
        return selected_node(self.presenter.playback, len(self.presenter.context.tree))

    @cached_property
    def study(self) -> NodeDetails:
        context, node = self.presenter.context, self.node
        # One at a time, so that clicking through a tree pushes no table out of the store.
        kept = st.session_state.get("study")
        if not (kept and kept.tree is context.tree and kept.node == node):
            kept = st.session_state["study"] = NodeDetails(
                context.fit, context.tree, context.assignments, node
            )
        return kept


def show_tree(
    page: str,
    shown: DisplayedTree,
    tabs: Tabs,
    **listeners: Callable[[Json], None],
) -> None:
    """`tabs` stand after the charts."""
    presenter, tabs_key = shown.presenter, f"{page}:tabs"

    def open_inspector(message: Json) -> None:
        if message.get("node") is None:
            st.session_state[tabs_key] = CHARTS
        elif st.session_state.get(tabs_key) not in (ROWS, EDIT):
            st.session_state[tabs_key] = WHY

    main, side = st.columns(COLUMN_WIDTHS)
    with main:
        show_view(
            f"{page}-stage", presenter.playback, _stage(shown), selected=open_inspector, **listeners
        )
        cap = shown.session.spec.family.leaf_cap
        if cap and presenter.context.tree.leaf_count >= cap:
            small_print(f"The app stops growing a tree at {cap:,} leaves.")
    tabs = {CHARTS: _charts} | tabs
    with side.container(key="side"):
        places = st.tabs(list(tabs), key=tabs_key, on_change="rerun")
        for place, fill in zip(places, tabs.values(), strict=True):
            if place.open:
                with place:
                    fill(shown)


def _stage(shown: DisplayedTree) -> Json:
    """After an edit, or its undoing, the canvas opens with that node selected."""
    presenter, history = shown.presenter, shown.session.history
    if history.focus is not None:
        node = nearest_node(
            presenter.context.tree, presenter.context.fit.model.schema_, history.focus
        )
        st.session_state["selected"] = {"playback": presenter.playback.id, "node": node}
        st.session_state["preselected"], history.focus = st.session_state["selected"], None
    selected = last_message("preselected", presenter.playback).get("node")
    return presenter.stage | {"panes": [presenter.stage["panes"][0] | {"selected": selected}]}


def _charts(shown: DisplayedTree) -> None:
    presenter, place = shown.presenter, st.container(key="charts")
    columns = picture_columns(presenter.context.fit, shown.session.chosen)
    picture = work.compute(shown.key.plus(columns), lambda: presenter.picture(columns))
    with place:
        show_view(
            "tree-charts",
            presenter.playback,
            chart_views.stack(presenter.errors, picture),
            revision=columns,
        )
