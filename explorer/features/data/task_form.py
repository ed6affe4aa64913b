"""The forms that define the problem: the task, the hold-out, weights and row filters."""

from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from engine.problem.task_spec import guess_task
from explorer.state.choice import DEFAULT_HELD_OUT_PERCENT, ChosenProblem, OpenedTable
from explorer.state.session import record
from explorer.ui.text import section, small_print
from explorer.ui.widgets import bound_widget

_TASKS = {"classes": "Classes", "number": "A number"}
_SPLITS = {"random": "At random", "date": "The latest dates", "group": "Whole groups"}
_MAX_FILTER_LEVELS = 1000


def task_form(opened: OpenedTable, chosen: ChosenProblem | None) -> None:
    """Draw the choices of task, positive class and class balance that apply to this target."""
    choices = opened.task_choices
    target = opened.target
    values = opened.table.frame[target].dropna()
    if opened.table.kinds[target] == "number":
        bound_widget(
            st.selectbox,
            "Task",
            choices,
            ("task", target),
            guess_task(values),
            "task",
            options=list(_TASKS),
            format_func=_TASKS.get,
            help="Whether the target’s values are labels for classes, or amounts.",
        )
    classes = chosen.problem.classes if chosen else ()
    if chosen and len(classes) == 2:
        bound_widget(
            st.selectbox,
            "Positive class",
            choices,
            ("positive", target),
            classes[chosen.problem.positive],
            "positive",
            options=classes,
            help="The class that rates and probabilities speak of.",
        )
    if classes or choices.get("balanced"):
        help = "Gives every class the same total weight in training. Scores are not reweighted."
        bound_widget(
            st.toggle, "Balance the classes", choices, "balanced", False, "balanced", help=help
        )


def hold_out_form(opened: OpenedTable) -> None:
    """Draw the choices of which rows are held out, and how many."""
    choices = opened.task_choices
    hold_out = record("hold-out")  # the share and the seed are the same for every table
    section("Hold-out")
    split = bound_widget(
        st.selectbox,
        "Hold out",
        choices,
        "split",
        "random",
        "split",
        options=opened.splits,
        format_func=_SPLITS.get,
        help="By date, to test on the future. By group, to keep one customer’s rows together.",
    )
    if columns := opened.split_columns(split):
        bound_widget(
            st.selectbox,
            "By column",
            choices,
            ("split", split),
            columns[0],
            "split_column",
            options=columns,
        )
    with st.container(horizontal=True, wrap=False):
        share = {"min_value": 5, "max_value": 50, "step": 5, "format": "%d%%"}
        bound_widget(
            st.slider, "Share", hold_out, "percent", DEFAULT_HELD_OUT_PERCENT, "held_out", **share
        )
        seeds = {"min_value": 0, "max_value": 2**31 - 1, "width": 80}
        bound_widget(st.number_input, "Seed", hold_out, "seed", 0, "seed", **seeds)


def rows_form(opened: OpenedTable) -> None:
    """Draw the choice of a weight column, and the row filters."""
    choices = opened.task_choices
    bound_widget(
        st.selectbox,
        "Weight column",
        choices,
        "weights",
        "",
        "weights",
        options=["", *opened.columns_of("number")],
        format_func=lambda name: name or "None: every row counts the same",
        help="A row of weight 2 counts as two rows, in training and in the scores.",
    )
    filterable = [
        name for name, kind in opened.table.kinds.items() if kind in ("number", "category", "date")
    ]
    columns = bound_widget(
        st.multiselect,
        "Filter rows by",
        choices,
        "filtered",
        [],
        "filtered",
        options=filterable,
        placeholder="Every row is used",
        help="A row must pass every condition that you fill in. A missing value does not pass.",
    )
    for number, column in enumerate(columns):
        _filter_form(opened, column, number)


def _filter_form(opened: OpenedTable, column: str, number: int) -> None:
    """Draw one column's filter: the levels to keep, or the two ends of a range."""
    choices = opened.task_choices
    kind = opened.table.kinds[column]
    small_print(column)
    if kind == "category":
        levels = list(opened.table.choices.columns[column].levels[:_MAX_FILTER_LEVELS])
        bound_widget(
            st.multiselect,
            "Keep",
            choices,
            ("levels", column, kind),
            [],
            f"filter:{number}:levels",
            options=levels,
            placeholder="Choose the levels to keep",
            label_visibility="collapsed",
        )
        return
    widget: Any = partial(st.number_input, format="%g")
    if kind == "date":
        widget = partial(st.date_input, min_value=date.min, max_value=date.max)
    with st.container(horizontal=True, wrap=False):
        for part, label in (("low", "From"), ("high", "To")):
            bound_widget(
                widget,
                label,
                choices,
                (part, column, kind),
                None,
                f"filter:{number}:{kind}:{part}",
                value=None,
            )
