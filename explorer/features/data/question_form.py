"""What is asked of the table: the task, the hold-out, weights and the row filter."""

from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from engine.problem.task_spec import guess_task
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.session import record
from explorer.ui.text import section, small_print
from explorer.ui.widgets import bound_widget

_TASKS = {"classes": "Classes", "number": "A number"}
_SPLITS = {"random": "At random", "date": "The latest dates", "group": "Whole groups"}
_MOST_FILTER_LEVELS = 1000


def task_form(opened: OpenedTable, chosen: ChosenProblem | None) -> None:
    asked, target = opened.question, opened.target
    values = opened.table.frame[target].dropna()
    if opened.table.kinds[target] == "number":
        bound_widget(
            st.selectbox,
            "Task",
            asked,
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
            asked,
            ("positive", target),
            classes[chosen.problem.positive],
            "positive",
            options=classes,
            help="The class that rates and chances speak of.",
        )
    if classes or asked.get("balanced"):
        help = "Gives every class the same total weight in training. Scores are not reweighted."
        bound_widget(
            st.toggle, "Balance the classes", asked, "balanced", False, "balanced", help=help
        )


def hold_out_form(opened: OpenedTable) -> None:
    asked, shared = opened.question, record("hold-out")
    section("Hold-out")
    split = bound_widget(
        st.selectbox,
        "Hold out",
        asked,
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
            asked,
            ("split", split),
            columns[0],
            "split_column",
            options=columns,
        )
    with st.container(horizontal=True, wrap=False):
        share = {"min_value": 5, "max_value": 50, "step": 5, "format": "%d%%"}
        bound_widget(st.slider, "Share", shared, "percent", 25, "held_out", **share)
        seeds = {"min_value": 0, "max_value": 2**31 - 1, "width": 80}
        bound_widget(st.number_input, "Seed", shared, "seed", 0, "seed", **seeds)


def rows_form(opened: OpenedTable) -> None:
    asked = opened.question
    bound_widget(
        st.selectbox,
        "Weight column",
        asked,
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
        asked,
        "filtered",
        [],
        "filtered",
        options=filterable,
        placeholder="Every row is used",
        help="A row must pass every condition that you fill in. A gap does not pass.",
    )
    for number, column in enumerate(columns):
        kind = opened.table.kinds[column]
        small_print(column)
        if kind == "category":
            levels = list(opened.table.choices.columns[column].levels[:_MOST_FILTER_LEVELS])
            bound_widget(
                st.multiselect,
                "Keep",
                asked,
                ("levels", column, kind),
                [],
                f"filter:{number}:levels",
                options=levels,
                placeholder="Choose the levels to keep",
                label_visibility="collapsed",
            )
            continue
        widget: Any = partial(st.number_input, format="%g")
        if kind == "date":
            widget = partial(st.date_input, min_value=date.min, max_value=date.max)
        with st.container(horizontal=True, wrap=False):
            for part, label in (("low", "From"), ("high", "To")):
                bound_widget(
                    widget,
                    label,
                    asked,
                    (part, column, kind),
                    None,
                    f"filter:{number}:{kind}:{part}",
                    value=None,
                )
