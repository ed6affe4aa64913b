"""What has been done to the current tree, and the buttons that take it back."""

import streamlit as st

from engine.data.reading.notes import list_in_words
from engine.editing.steps import EditedFit
from engine.render.wording import counted
from explorer.state.history import History
from explorer.ui.presenters.pruning_text import pruning_text
from explorer.ui.text import notice, show, tag


def history_words(history: History) -> str:
    edits = [f"has {counted(len(history.edits), 'edit')} by hand"] if history.edits else []
    pruned = [f"is {pruning_text(history.pruning)}"] if history.pruning else []
    return f"The current tree {' and '.join(pruned + edits) or 'is the automatic one'}."


def history_bar(history: History) -> None:
    if len(history.states) == 1:
        return
    with st.container(
        key="toolbar", horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"
    ):
        kept = " Edits are kept when a setting changes." * bool(history.edits)
        show(tag("p", history_words(history) + kept, kind="history"))
        st.button(
            "Undo", icon=":material/undo:", disabled=not history.can_undo, on_click=history.undo
        )
        st.button(
            "Redo", icon=":material/redo:", disabled=not history.can_redo, on_click=history.redo
        )
        if history.pruning and history.edits:
            st.button("Remove the pruning", on_click=history.prune, args=(None,))
        st.button("Back to automatic", disabled=not history.steps, on_click=history.reset)


def edit_failures(shaped: EditedFit) -> None:
    if count := len(shaped.edit_failures):
        reasons = list_in_words(list(dict.fromkeys(shaped.edit_failures)))
        notice(
            f"{counted(count, 'edit')} cannot be made for now, because {reasons}. Nothing is lost."
        )
