"""The Exercises part of the Learn page: a student's exercise, or else the teacher's three views."""

import streamlit as st

from explorer.features.learn.exercises.attempt_form import show_attempt
from explorer.features.learn.exercises.marking_panel import show_marking
from explorer.features.learn.exercises.setting_form import show_ready_made, show_setting_form
from explorer.state.exercises import attempt
from explorer.state.links import Slug
from explorer.state.session import view_state
from explorer.state.view_state import EXERCISES_PART, LESSONS_PART
from explorer.ui.tabs import view_switch
from explorer.ui.widgets import bound_widget, toolbar

_VIEWS = {"Ready-made": show_ready_made, "Set your own": show_setting_form, "Mark": show_marking}


def part_switch() -> bool:
    """Draw the switch between lessons and exercises, and return whether it is on the exercises."""
    part = bound_widget(
        st.sidebar.segmented_control,
        "Lessons or exercises",
        view_state().learn,
        "part",
        LESSONS_PART,
        key="part",
        link=Slug("part"),
        options=[LESSONS_PART, EXERCISES_PART],
        required=True,
        label_visibility="collapsed",
        width="stretch",
    )
    return part == EXERCISES_PART


def show_exercises() -> None:
    """Draw the exercises. Marking shows held-out scores, so it is not offered during an attempt."""
    if exercise := attempt.current_exercise():
        show_attempt(exercise)
        return
    top = st.container()
    with (bar := toolbar()):
        title = view_switch("exercises", {title: [title] for title in _VIEWS})
        st.space("stretch")
    _VIEWS[title](top, bar)
