"""Showing a model that is about to be handed in, or has been: its tree, or else its settings."""

import streamlit as st

from engine.editing.steps import EditedFit
from engine.models.registry import FAMILIES
from engine.render import views
from engine.render.tree_growth import growth_animation
from explorer.runtime import work
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import family_settings, value_label
from explorer.ui.canvas import show_view
from explorer.ui.text import html_table, show


def show_model(candidate: Candidate, chosen: ChosenProblem) -> None:
    """Draw a single tree on the canvas, or list another model's settings."""
    if not FAMILIES[candidate.family].single_tree:
        declared = family_settings(candidate.family, chosen)
        rows = [
            (declared[name].label, name, value_label(control, value))
            for name, value in candidate.values.items()
            if name in declared and (control := declared[name].control)
        ]
        show(html_table([("Setting", "Name", "Value"), *rows], kind="wordy"))
        return
    edited: EditedFit = candidate.edited_fit(chosen)
    growth = work.compute(
        candidate.key(chosen).plus("growth"), lambda: growth_animation(edited.fit)
    )
    with st.container(key="exercise-tree"):
        show_view("exercise-stage", growth.playback, views.as_stage(growth.stage))
