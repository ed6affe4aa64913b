"""Saying what has been done to the current tree, and the buttons that take it back."""

from typing import Any

import streamlit as st

from engine.data.reading.notes import list_in_words
from engine.editing.steps import EditedFit
from engine.render.wording import counted
from explorer.state.history import History, Steps, pruning_in
from explorer.ui.presenters.pruning_text import pruning_text
from explorer.ui.text import notice, show, tag
from explorer.ui.widgets import toolbar


def steps_summary(steps: Steps, subject: str = "The current tree") -> str:
    """Return a sentence that says how a tree is pruned and edited."""
    clauses = []
    if pruning := pruning_in(steps):
        clauses.append(f"is {pruning_text(pruning)}")
    if edits := len(steps) - (pruning is not None):
        clauses.append(f"has {counted(edits, 'edit')}")
    return f"{subject} {' and '.join(clauses) or 'has no pruning or edits of yours'}."


def undo_button(history: History) -> None:
    st.button("Undo", icon=":material/undo:", disabled=not history.can_undo, on_click=history.undo)


def history_bar(history: History, bar: Any = None) -> None:
    """Draw the summary with its buttons, unless nothing has ever been done to the tree.

    `bar` is the page's toolbar, if it has one already.
    """
    if len(history.states) == 1:
        return
    with bar or toolbar():
        note = " Edits are kept when a setting changes." if history.edits and not bar else ""
        show(tag("p", steps_summary(history.steps) + note, kind="history"))
        undo_button(history)
        st.button(
            "Redo", icon=":material/redo:", disabled=not history.can_redo, on_click=history.redo
        )
        if history.pruning and history.edits:
            st.button("Remove the pruning", on_click=history.prune, args=(None,))
        st.button("Back to automatic", disabled=not history.steps, on_click=history.reset)


def show_edit_failures(edited: EditedFit) -> None:
    """Say which edits do not apply to the tree with its present settings, if there are any."""
    if count := len(edited.edit_failures):
        reasons = list_in_words(list(dict.fromkeys(edited.edit_failures)))
        notice(
            f"{counted(count, 'edit')} cannot be made for now, because {reasons}. Nothing is lost."
        )
