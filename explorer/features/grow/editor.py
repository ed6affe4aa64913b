"""The Edit tab, in which the visitor splits, regrows or collapses the selected node by hand."""

import streamlit as st

from engine.editing.edits import Edit
from engine.grow.multiway.splitter import SplitCandidate
from explorer.features.grow.edit_buttons import branch_height, edit_button, split_button
from explorer.features.grow.split_form import split_form
from explorer.state.session import choice_or_default, view_state
from explorer.state.tree_session import TreeSession
from explorer.ui.inspector import show_rule
from explorer.ui.text import html_table, show
from explorer.ui.tree_view import DisplayedTree
from explorer.ui.widgets import bound_widget

_LEVELS = {"1 level": 1, "2 levels": 2, "3 levels": 3, "5 levels": 5, "no limit": None}
_DEFAULT_LEVELS = "3 levels"


def edit_node(displayed: DisplayedTree) -> None:
    """Draw the tab."""
    details = displayed.details
    history = displayed.session.history
    has_rows = bool(details.tree.nodes["rows"][details.node])
    height = branch_height(displayed)
    show_rule(displayed)
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        split_button("Best split", displayed, next(iter(details.candidates), None))
        edit_button("Make a leaf", displayed, height > 0, action="leaf")
    _grow_from_here(displayed, has_rows)
    if has_rows:
        split_form(displayed)
    if height > 1:
        bound_widget(
            st.toggle,
            "Regrow below a new split",
            view_state().edit,
            "regrow",
            key="regrow",
            help="After a new split here, the algorithm grows the branch back to its former depth.",
        )
    if history.steps:
        _compare_with_automatic(displayed.session)
    st.button(
        "Start from a bare root",
        width="stretch",
        disabled=not displayed.presenter.timeline.last,
        on_click=history.edit,
        args=(Edit((), "leaf"),),
    )


def split_instead(displayed: DisplayedTree, candidate: SplitCandidate) -> None:
    """Draw the button that makes a rival the node's split, for the "Why this split?" tab."""
    label = "Split here instead" if branch_height(displayed) else "Split here"
    split_button(label, displayed, candidate)


def _grow_from_here(displayed: DisplayedTree, has_rows: bool) -> None:
    """Draw the button that lets the algorithm grow the branch, and the menu of how far."""
    choices = view_state().edit
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        levels = _LEVELS[choice_or_default(choices, "levels", _DEFAULT_LEVELS, _LEVELS)]
        help = "The algorithm grows the leaves here, down to this many levels below this node."
        edit_button("Grow from here", displayed, has_rows, help, action="grow", levels=levels)
        bound_widget(
            st.selectbox,
            "Levels",
            choices,
            "levels",
            _DEFAULT_LEVELS,
            key="levels",
            options=list(_LEVELS),
            label_visibility="collapsed",
        )


def _compare_with_automatic(session: TreeSession) -> None:
    trees = {
        "This tree": session.scores(session.history.steps, session.history.pruning),
        "Automatic": session.scores(),
    }
    rows = [
        (name, scores.held_out, scores.training, f"{scores.leaves:,}")
        for name, scores in trees.items()
    ]
    show(html_table([("", "Held out", "Training", "Leaves"), *rows], kind="standings"))
