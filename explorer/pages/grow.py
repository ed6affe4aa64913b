"""Grow: how does this tree come about, and why this split?"""

from engine.render.tree_story import growth_story
from explorer.panels.data_form import data_form
from explorer.panels.settings_form import model_form
from explorer.panels.tree_view import show_tree


def page() -> None:
    chosen = data_form()
    show_tree("grow", chosen, model_form("tree", chosen), growth_story)
