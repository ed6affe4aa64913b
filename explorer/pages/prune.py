"""Prune: how big should the tree be?"""

import streamlit as st

from engine.render.tree_story import pruning_story
from explorer.panels.data_form import data_form
from explorer.panels.settings_form import model_form
from explorer.panels.tree_view import show_tree
from explorer.widgets import kept, record


def page() -> None:
    chosen = data_form()
    choices = record("prune")
    recipe = model_form("tree", chosen, hidden=["max_depth"] * choices.get("overgrow", True))
    help = "Pruning usually starts from too large a tree. Off, it starts from Grow’s tree."
    kept(
        st.sidebar.toggle,
        "Grow without a depth limit",
        choices,
        "overgrow",
        True,
        "overgrow",
        help=help,
    )
    alpha = recipe.settings["ccp_alpha"]
    whole = recipe.but(ccp_alpha=0.0)
    show_tree("prune", chosen, whole, lambda fit: pruning_story(fit, alpha), alpha)
