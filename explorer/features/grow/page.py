"""The Grow page, which shows how a tree comes about and why each split was chosen."""

from functools import partial
from typing import Any

import streamlit as st

from engine.data.reading.notes import quote
from engine.editing.edits import Edit, NamedSplit, missing_versus_present
from engine.grow.multiway.splitter import SplitCandidate
from engine.problem.pitfalls import informative_missing_column
from explorer.features.grow.editor import edit_node, split_instead
from explorer.features.grow.optimal_panel import (
    TREE,
    greedy_comparison,
    optimal_tabs,
    show_optimal_tab,
    show_proof,
)
from explorer.runtime import work
from explorer.state.tree_session import TreeSession, tree_session_for
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import history_bar, show_edit_failures
from explorer.ui.inspector import node_rows, why_this_split
from explorer.ui.mars_panel import show_mars
from explorer.ui.model_files import tree_form
from explorer.ui.presenters.tree_presenter import growth_presenter
from explorer.ui.rare_class import offer_remedy
from explorer.ui.text import show, small_print, tag
from explorer.ui.tree_view import EDIT, ROWS, WHY, DisplayedTree, Tabs, show_tree
from explorer.ui.widgets import toolbar


def page() -> None:
    """Draw the page, with the view that the chosen family names."""
    session = tree_session_for(data_form())
    draw = session.spec.family.pick_view(
        {
            "tree": lambda: _show_growth(session),
            "splines": lambda: show_mars(session.chosen, pruning=False),
        }
    )
    draw()


def _show_growth(session: TreeSession) -> None:
    history = session.history
    tree_form(session, history.pruning)
    top = st.container()
    bar = st.container()
    is_optimal = session.spec.family.searches_whole_trees and not session.saved
    with bar:
        tabs_bar: Any = toolbar() if is_optimal else None
    if tabs_bar and (tab := optimal_tabs(tabs_bar)) != TREE:
        show_optimal_tab(session, tab, top)
        return
    # This is drawn before any long work, so that an edit that proves too slow can be undone.
    with bar:
        history_bar(history, tabs_bar)
    edited = session.current()
    automatic = session.scores() if history.steps else None
    key = session.key(history.steps, history.pruning).plus("grow", automatic)
    presenter = work.compute(key, lambda: growth_presenter(edited.fit, automatic))
    with st.sidebar:
        if "max_depth" in session.overridden_settings(history.pruning) and not session.saved:
            small_print("The pruning sets this tree’s size, in place of Depth.")
    if remark := edited.fit.model.remark():
        if tabs_bar and len(history.states) == 1:
            show_proof(remark, tabs_bar)
        else:
            with st.sidebar:
                small_print(remark)
    headline = presenter.headline
    if is_optimal and not history.steps:
        headline = greedy_comparison(session).added_to(headline)
    with top:
        show_view("grow-headline", presenter.playback, headline)
    with bar:
        show_edit_failures(edited)
        offer_remedy(edited.fit, session.chosen, key)
        if not is_optimal:  # which has tried that split
            _suggest_missing_value_split(session)
    why = partial(why_this_split, rival_actions=split_instead)
    tabs: Tabs = {WHY: why, ROWS: node_rows, EDIT: edit_node}
    show_tree("grow", DisplayedTree(session, presenter, key), tabs)


def _suggest_missing_value_split(session: TreeSession) -> None:
    """Offer to split first on whether a column is missing, if that beats the root's own split."""
    if session.saved or len(session.history.states) > 1:  # the history bar has the toolbar's place
        return
    fit = session.current().fit
    key = session.key((), None).plus("informative missing column")
    # The answer is wrapped in a tuple, since None cannot be cached.
    (index,) = work.compute(key, lambda: (informative_missing_column(fit),), may_ask=False)
    if index is None:
        return
    schema = fit.model.schema_
    column = schema.columns[index]
    split = NamedSplit.of(SplitCandidate(missing_versus_present(index, column), 2, 1), schema)
    edit = Edit((), "split", split, levels=fit.model.max_depth or fit.model.get_depth() or 1)
    with toolbar():
        text = f"Whether {quote(column.name)} is missing says more than any split on values."
        show(tag("p", text, kind="history"))
        st.button("Split on that first", on_click=session.history.edit, args=(edit,))
