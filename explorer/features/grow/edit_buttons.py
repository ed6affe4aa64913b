"""Buttons that add an edit at the selected node to the tree's history."""

from typing import Any

import numpy as np
import streamlit as st

from engine.editing.edits import Edit, NamedSplit, path_to
from engine.grow.multiway.splitter import SplitCandidate
from explorer.state.session import view_state
from explorer.ui.tree_view import DisplayedTree


def branch_height(displayed: DisplayedTree) -> int:
    """Return the number of levels below the selected node, not counting pruned branches."""
    tree = displayed.details.tree
    timeline = displayed.presenter.timeline
    is_selected = np.arange(len(tree)) == displayed.node
    is_split = timeline.split_from <= timeline.last
    depths = tree.nodes["depth"][(is_selected | tree.below(is_selected)) & is_split]
    return int(depths.max() + 1 - tree.nodes["depth"][displayed.node]) if len(depths) else 0


def edit_button(
    label: str, displayed: DisplayedTree, is_enabled: bool, help: str | None = None, **fields: Any
) -> None:
    """Draw a button that makes the `Edit` with these fields at the selected node."""
    details = displayed.details
    edit = Edit(path_to(details.tree, details.node, details.splitter), **fields)
    # A callback would hold the edit of the run before, and miss a threshold that was just typed.
    if st.button(label, f"edit:{label}", help=help, disabled=not is_enabled, width="stretch"):
        displayed.session.history.edit(edit)
        st.rerun()


def split_button(
    label: str, displayed: DisplayedTree, candidate: SplitCandidate | None, is_typed: bool = False
) -> None:
    """Draw a button that gives the selected node this split. Without one, it does nothing.

    The button of a typed split is never disabled, since its click can bring a new threshold along.
    """
    if not candidate:
        st.button(label, f"edit:{label}", disabled=not is_typed, width="stretch")
        return
    split = NamedSplit.of(candidate, displayed.details.fit.model.schema_)
    height = branch_height(displayed)
    levels = height if height > 1 and view_state().edit.regrow else None
    edit_button(label, displayed, True, action="split", split=split, levels=levels)
