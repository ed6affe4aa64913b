"""The tabs that Grow has for an optimal tree, besides the tree itself."""

from typing import Any, get_args

import pandas as pd
import streamlit as st

from engine import InputError
from engine.editing.edits import edits_making
from engine.export.spreadsheet import csv_bytes
from engine.models.checks import narrow
from engine.models.optimal import OptimalTree, alternatives_on
from engine.render.view_types import Message
from engine.render.wording import counted
from explorer.features.grow.optimal_views import GoodTrees, GreedyComparison, size_view
from explorer.runtime import startup, work
from explorer.state.session import view_state
from explorer.state.tree_session import TreeSession
from explorer.state.view_state import TolerancePercent
from explorer.ui.axes import COLUMN_WIDTHS
from explorer.ui.canvas import show_view
from explorer.ui.findings import show_animated_view
from explorer.ui.tabs import view_switch
from explorer.ui.text import show, small_print, tag
from explorer.ui.widgets import bound_widget, download

TREE = "Tree"
_GREEDY, _BY_SIZE, _OTHERS = "Beside greedy", "By size", "Other good trees"
_PAGE = "optimal"
_MOST_TREES = 8
_MAX_ROWS_LISTED = 1000


def optimal_tabs(toolbar: Any) -> str:
    """Draw the tabs, and return the open one."""
    with toolbar:
        return view_switch(_PAGE, {name: [name] for name in (TREE, _GREEDY, _BY_SIZE, _OTHERS)})


def show_proof(remark: str, toolbar: Any) -> None:
    """Show the first sentence of what the search has proved, with the rest behind a button."""
    claim, _, details = remark.partition(". ")
    with toolbar:
        show(tag("p", claim.removesuffix(".") + ".", kind="proof"))
        if details:
            with st.popover("Details", key="proof"), st.container(width=300):
                small_print(details)


def greedy_comparison(session: TreeSession) -> GreedyComparison:
    """Compare the tree that the settings give with the greedy tree of its size."""
    fit = session.edited_fit((), None).fit
    return work.compute(session.key((), None).plus(_GREEDY), lambda: GreedyComparison.of(fit))


def show_optimal_tab(session: TreeSession, tab: str, top: Any) -> None:
    """Draw a tab other than the tree's. These are about the search, and so leave any edits out."""
    key = session.chosen.scoring_key(session.key((), None)).plus(tab, "view")
    if tab == _GREEDY:
        show_animated_view(work.compute(key, greedy_comparison(session).view), top)
    elif tab == _BY_SIZE:
        fit = session.edited_fit((), None).fit
        startup.wait_for("boosting")
        show_animated_view(work.compute(key, lambda: size_view(fit), "Searching each size"), top)
    else:
        _show_other_trees(session, key, top)


def _show_other_trees(session: TreeSession, key: work.Key, top: Any) -> None:
    main, side = st.columns(COLUMN_WIDTHS)
    listing = side.container()
    with side:
        tolerance, banned, required = _search_form(session)
    fit = session.edited_fit((), None).fit
    model = narrow(fit.model, OptimalTree)

    def search() -> GoodTrees:
        found = alternatives_on(model, fit.training, _MOST_TREES, tolerance, banned, required)
        if not found:
            raise InputError(
                "No split lowers the training loss on these columns and within these limits."
            )
        return GoodTrees(list(map(fit.of, found)))

    key = key.plus(tolerance, banned, required)
    trees = work.compute(key, search, "Searching without each column")
    view = work.compute(key.plus("drawn"), trees.view)

    def use(message: Message) -> None:
        if (step := message.get("step", -1)) in range(len(trees.fits)):
            tree = trees.fits[int(step)].model.tree_
            session.history.push(edits_making(tree, model.splitter(fit.training)))
            view_state().tabs[_PAGE] = TREE

    with top:
        show_view("headline", view.playback, view.headline)
    with main:
        show_view("good-trees", view.playback, view.stage, taken=use)
    with listing:
        show_view("good-trees-list", view.playback, trees.table)
    if len(trees.fits) > 1:
        with side:
            small_print(trees.disagreement)
            if st.button("See those rows"):
                _show_disputed_rows(trees, session.chosen.opened.table.frame)


@st.dialog("The rows on which the trees disagree", width="large")
def _show_disputed_rows(trees: GoodTrees, frame: pd.DataFrame) -> None:
    rows = trees.disputed_rows(frame)
    st.dataframe(rows[:_MAX_ROWS_LISTED], row_height=28, placeholder="", hide_index=True)
    download(f"Download {counted(len(rows), 'row')}", lambda: csv_bytes(rows), "disputed_rows.csv")


def _search_form(session: TreeSession) -> tuple[float, tuple[str, ...], str | None]:
    """Draw the tolerance and the columns to ban or require, and return them."""
    choices = view_state().for_table(session.chosen.opened.source.name)
    columns = list(session.chosen.problem.inputs)
    with st.container(horizontal=True, wrap=False):
        banned = bound_widget(
            st.multiselect,
            "Do without",
            choices,
            "banned_columns",
            [],
            key="banned",
            options=columns,
            placeholder="None",
        )
        required = bound_widget(
            st.selectbox,
            "Must use",
            choices,
            "required_column",
            "",
            key="required",
            options=["", *(name for name in columns if name not in banned)],
            format_func=lambda name: name or "Any",
        )
    percent = bound_widget(
        st.select_slider,
        "Tolerance",
        choices,
        "tolerance_percent",
        key="tolerance",
        options=get_args(TolerancePercent),
        format_func="{}%".format,
        help="How much more than the best a tree may lose in training, as a share of the "
        "loss without any split.",
    )
    return percent / 100, tuple(banned), required or None
