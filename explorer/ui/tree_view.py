"""The layout of Grow and Prune: the canvas, and beside it tabs of charts and node details."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from engine.caching import cached_property
from engine.editing.edits import nearest_node
from engine.inspection.node_details import NodeDetails
from engine.render import views
from engine.render.view_types import Message, StageView
from explorer.runtime import work
from explorer.state.session import session_object
from explorer.state.tree_session import TreeSession
from explorer.ui.axes import COLUMN_WIDTHS, picture_columns
from explorer.ui.canvas import last_message, selected_node, set_message, show_view
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.tree_presenter import TreePresenter
from explorer.ui.text import small_print

# The titles of the tabs.
CHARTS = "Charts"
TABLE = "Table"
WHY = "Why this split?"
ROWS = "Rows"
EDIT = "Edit"


@dataclass
class InspectedNode:
    """What has been worked out about the node that was selected last."""

    details: NodeDetails | None = None
    resampled: tuple[work.Key, int] | None = None  # the tree and node whose stability was asked for


@dataclass(frozen=True, eq=False)
class DisplayedTree:
    """The tree that a page shows, and the node that is selected in it. Each tab is given one."""

    session: TreeSession
    presenter: TreePresenter
    key: work.Key  # of the presenter

    @property
    def node(self) -> int:
        """The selected node, or the root if none is."""
        return selected_node(self.presenter.playback, len(self.presenter.context.tree))

    @cached_property
    def details(self) -> NodeDetails:
        """The selected node's rows, rates and candidate splits."""
        context = self.presenter.context
        node = self.node
        # Only one is kept, so that clicking through a tree pushes no table out of the cache.
        inspected = session_object(InspectedNode)
        details = inspected.details
        if not (details and details.tree is context.tree and details.node == node):
            details = NodeDetails(context.fit, context.tree, context.assignments, node)
            inspected.details = details
        return details

    @property
    def opened_column(self) -> int | None:
        """The column whose candidate split the visitor has clicked, at the selected node."""
        message = last_message("opened", self.presenter.playback)
        return message.get("column") if message.get("node") == self.details.node else None


# The function that draws each tab, by the tab's title.
Tabs = dict[str, Callable[[DisplayedTree], None]]


def open_tab(page: str, title: str) -> None:
    """Choose the tab that is open when this page's tree is next drawn."""
    st.session_state[_tabs_key(page)] = title


def _tabs_key(page: str) -> str:
    return f"{page}:tabs"


def show_tree(
    page: str, displayed: DisplayedTree, tabs: Tabs, **listeners: Callable[[Message], None]
) -> None:
    """Draw the canvas, and beside it the Charts tab followed by `tabs`. Only the open tab runs."""
    presenter = displayed.presenter
    tabs_key = _tabs_key(page)

    def open_inspector(message: Message) -> None:
        if message.get("node") is None:
            open_tab(page, CHARTS)
        elif st.session_state.get(tabs_key) not in (ROWS, EDIT):
            open_tab(page, WHY)

    main, side = st.columns(COLUMN_WIDTHS)
    with main:
        stage = _stage_with_focus(displayed)
        show_view(f"{page}-stage", presenter.playback, stage, selected=open_inspector, **listeners)
        cap = displayed.session.spec.family.leaf_cap
        if cap and presenter.context.tree.leaf_count >= cap:
            small_print(f"The app stops growing a tree at {cap:,} leaves.")
    tabs = {CHARTS: _charts} | tabs
    with side.container(key="side"):
        places = st.tabs(list(tabs), key=tabs_key, on_change="rerun")
        for place, draw in zip(places, tabs.values(), strict=True):
            if place.open:
                with place:
                    draw(displayed)


def _stage_with_focus(displayed: DisplayedTree) -> StageView:
    """Return the stage, with the node selected at which an edit was just made or undone."""
    presenter = displayed.presenter
    history = displayed.session.history
    if history.focus is not None:
        context = presenter.context
        node = nearest_node(context.tree, context.fit.model.schema_, history.focus)
        selection: Message = {"playback": presenter.playback.id, "node": node}
        set_message("selected", selection)
        set_message("preselected", selection)
        history.focus = None
    selected = last_message("preselected", presenter.playback).get("node")
    canvas = views.canvas_panes(presenter.stage)[0]
    return presenter.stage | {"panes": [canvas | {"selected": selected}]}


def _charts(displayed: DisplayedTree) -> None:
    """Draw the error curves and the picture, above the menus that choose the picture's columns."""
    presenter = displayed.presenter
    place = st.container(key="charts")
    columns = picture_columns(presenter.context.fit, displayed.session.chosen)
    picture = work.compute(displayed.key.plus(columns), lambda: presenter.picture(columns))
    with place:
        charts = chart_views.stack(presenter.errors, picture)
        show_view("tree-charts", presenter.playback, charts, revision=columns)
