"""Buttons that add an edit at the selected node to the tree's history."""

from typing import Any

import numpy as np
import streamlit as st

from engine.editing.edits import Edit, NamedSplit, path_to
from engine.grow.multiway.splitter import SplitCandidate
from explorer.state.session import record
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
    st.button(
        label,
        help=help,
        disabled=not is_enabled,
        on_click=displayed.session.history.edit,
        args=(edit,),
        width="stretch",
    )


def split_button(label: str, displayed: DisplayedTree, candidate: SplitCandidate | None) -> None:
    """Draw a button that gives the selected node this split. Without one, it is disabled."""
    split = candidate and NamedSplit.of(candidate, displayed.details.fit.model.schema_)
    height = branch_height(displayed)
    levels = height if height > 1 and record("editing").get("regrow", True) else None
    edit_button(label, displayed, bool(candidate), action="split", split=split, levels=levels)
