"""Grow: how does this tree come about, and why this split?"""

from functools import partial

import streamlit as st

from engine.editing.edits import Edit, NamedSplit, missing_versus_present
from engine.grow.multiway.splitter import SplitCandidate
from engine.problem.pitfalls import informative_missing_column
from engine.render.wording import quoted
from explorer.features.grow.editor import edit_node, split_instead
from explorer.runtime import work
from explorer.state.tree_session import TreeSession, tree_session_for
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import edit_failures, history_bar
from explorer.ui.inspector import node_rows, why_this_split
from explorer.ui.mars_panel import show_splines
from explorer.ui.presenters.tree_presenter import growth_presenter
from explorer.ui.settings_form import model_form
from explorer.ui.text import show, small_print, tag
from explorer.ui.tree_view import EDIT, ROWS, WHY, DisplayedTree, show_tree


def page() -> None:
    session = tree_session_for(data_form())
    if not session.has_tree:
        show_splines(session.chosen, pruning=False)
        return
    history = session.history
    model_form("tree", session.chosen, hidden=session.overridden_settings(history.pruning))
    # Drawn before any long work, so that an edit that proves too slow can be undone.
    top, bar = st.container(), st.container()
    with bar:
        history_bar(history)
    shaped = session.current()
    automatic = session.scores() if history.steps else None
    key = session.key(history.steps, history.pruning).plus("grow", automatic)
    presenter = work.compute(key, lambda: growth_presenter(shaped.fit, automatic))
    with st.sidebar:
        if history.pruning and history.pruning.overgrown:
            small_print("The pruning sets this tree’s size, in place of Depth.")
        if remark := shaped.fit.model.remark():
            small_print(remark)
    with top:
        show_view("grow-headline", presenter.playback, presenter.headline)
    with bar:
        edit_failures(shaped)
        _offer_telling_gaps(session)
    why = partial(why_this_split, on_offer=split_instead)
    show_tree(
        "grow", DisplayedTree(session, presenter, key), {WHY: why, ROWS: node_rows, EDIT: edit_node}
    )


def _offer_telling_gaps(session: TreeSession) -> None:
    if len(session.history.states) > 1:
        return
    fit = session.current().fit
    (at,) = work.compute(
        session.key((), None).plus("gaps"),
        lambda: (informative_missing_column(fit),),
        may_ask=False,
    )
    if at is None:
        return
    column = fit.model.schema_.columns[at]
    question = NamedSplit.of(
        SplitCandidate(missing_versus_present(at, column), 2, 1), fit.model.schema_
    )
    edit = Edit((), "split", question, levels=fit.model.max_depth or fit.model.get_depth() or 1)
    with st.container(key="toolbar", horizontal=True, wrap=False, vertical_alignment="center"):
        words = f"Whether {quoted(column.name)} is missing says more than any split on values."
        show(tag("p", words, kind="history"))
        st.button("Split on that first", on_click=session.history.edit, args=(edit,))
