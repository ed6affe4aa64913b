"""Prune: how big should the tree be?"""

import streamlit as st

from engine.render.tree_story import pruning_story
from explorer.panels.data_form import data_form
from explorer.panels.settings_form import model_form
from explorer.panels.tree_view import show_tree


def page() -> None:
    chosen = data_form()
    overgrow = st.session_state.get("overgrow", True)
    recipe = model_form("tree", chosen, hidden=["max_depth"] if overgrow else [])
    st.sidebar.toggle(
        "Grow without a depth limit",
        True,
        key="overgrow",
        help="Pruning usually starts from too large a tree. Off, it starts from Grow’s tree.",
        persist_state="session",
    )
    alpha = recipe.settings["ccp_alpha"]
    whole = recipe.but(ccp_alpha=0.0)
    show_tree("prune", chosen, whole, lambda fit: pruning_story(fit, alpha), alpha)
