"""The forms that define the problem: the task, the hold-out, weights and row filters."""

from typing import Any, get_args

import streamlit as st

from engine.data.reading.notes import list_in_words, quote
from engine.problem.task_spec import DEFAULT_QUANTILE, guess_task
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.session import workspace
from explorer.state.workspace import MAX_SEED, Filter, QuantilePercent
from explorer.ui.text import notice, section, small_print
from explorer.ui.typed_values import date_format, number_format, typed_input
from explorer.ui.widgets import bound_widget, controlled_widget

_TASKS = {
    "classes": "Labels of classes",
    "number": "Any number",
    "count": "A count",
    "amount": "A positive amount",
    "quantile": "A quantile of it",
}
_SPLITS = {"random": "At random", "date": "The latest dates", "group": "Whole groups"}
_MAX_FILTER_LEVELS = 1000


def task_form(opened: OpenedTable, chosen: ChosenProblem | None) -> None:
    """Draw the choices of task, positive class and class balance that apply to this target."""
    choices = opened.choices
    target = opened.target
    values = opened.table.frame[target].dropna()
    if opened.table.kinds[target] == "number":
        bound_widget(
            st.selectbox,
            "What kind of number is this?",
            choices.for_target(target),
            "task",
            guess_task(values),
            key="task",
            options=list(_TASKS),
            format_func=_TASKS.get,
            help="A count or an amount is never predicted to be negative, and is scored by its "
            "deviance. A quantile is a value that the target seldom exceeds, or seldom falls "
            "below. For these three, the menus list only the models that can be fitted to them.",
        )
        _number_form(opened)
    classes = chosen.problem.classes if chosen else ()
    if chosen and len(classes) == 2:
        bound_widget(
            st.selectbox,
            "Positive class",
            choices.for_target(target),
            "positive",
            classes[chosen.problem.positive],
            key="positive",
            options=classes,
            help="The class whose rate is shown, such as those who buy or default.",
        )
    if classes or choices.balanced:
        help = "Gives every class the same total weight in training. Scores are not reweighted."
        bound_widget(
            st.toggle, "Balance the classes", choices, "balanced", key="balanced", help=help
        )


def _number_form(opened: OpenedTable) -> None:
    """Draw the choice of exposure or of quantile, if the kind of number has one."""
    target = opened.choices.for_target(opened.target)
    if opened.takes_exposure:
        bound_widget(
            st.selectbox,
            "Exposure",
            target,
            "exposure_column",
            "",
            key="exposure",
            options=["", *opened.columns_of("number")],
            format_func=lambda name: name or "None: every row had the same",
            help="Such as years insured or hours open. "
            "The model then predicts a rate per unit of it.",
        )
    elif target.task == "quantile":
        bound_widget(
            st.select_slider,
            "Quantile",
            target,
            "quantile_percent",
            round(100 * DEFAULT_QUANTILE),
            key="quantile",
            options=get_args(QuantilePercent),
            format_func="{}%".format,
            help="This share of the actual values should be at or below the prediction.",
        )


def hold_out_form(opened: OpenedTable) -> None:
    """Draw the choices of which rows are held out, and how many."""
    choices = opened.choices
    work = workspace()  # the share and the seed are the same for every table
    section("Hold-out")
    split = bound_widget(
        st.selectbox,
        "Hold out",
        choices,
        "split",
        "random",
        key="split",
        options=opened.splits,
        format_func=_SPLITS.get,
        help="By date, to test on the future. By group, to keep one customer’s rows together.",
    )
    if columns := opened.split_columns(split):
        bound_widget(
            st.selectbox,
            "By column",
            choices,
            "split_column",
            columns[0],
            key="split_column",
            options=columns,
        )
    with st.container(horizontal=True, wrap=False):
        share = {"min_value": 5, "max_value": 50, "step": 5, "format": "%d%%"}
        bound_widget(st.slider, "Share", work, "held_out_percent", key="held_out", **share)
        seeds = {"min_value": 0, "max_value": MAX_SEED, "width": 80}
        bound_widget(st.number_input, "Seed", work, "seed", key="seed", **seeds)


def rows_form(opened: OpenedTable) -> None:
    """Draw the choice of a weight column, and the row filters."""
    choices = opened.choices
    bound_widget(
        st.selectbox,
        "Weight column",
        choices,
        "weight_column",
        "",
        key="weights",
        options=["", *opened.columns_of("number")],
        format_func=lambda name: name or "None: every row counts the same",
        help="A row of weight 2 counts as two rows, in training and in the scores.",
    )
    kinds: dict[str, Any] = opened.table.kinds
    filters = {row_filter.column: row_filter for row_filter in opened.filters}

    def filter_by(columns: list[str]) -> None:
        choices.filters = [filters.get(name) or Filter(name, kinds[name]) for name in columns]

    controlled_widget(
        st.multiselect,
        "Filter rows by",
        list(filters),
        filter_by,
        "filtered",
        options=[name for name, kind in kinds.items() if kind in ("number", "category", "date")],
        placeholder="Every row is used",
        help="A row must pass every condition that you fill in. A missing value does not pass.",
    )
    for number, row_filter in enumerate(filters.values()):
        small_print(row_filter.column)
        if row_filter.kind == "category":
            _levels_form(opened, row_filter, f"filter:{number}:levels")
        else:
            _range_form(opened, row_filter, f"filter:{number}:{row_filter.kind}")


def _levels_form(opened: OpenedTable, row_filter: Filter, key: str) -> None:
    """Draw the levels that a filter keeps, including any that the column no longer has."""
    levels = opened.table.choices_of(row_filter.column).levels
    bound_widget(
        st.multiselect,
        "Keep",
        row_filter,
        "levels",
        [],
        key=key,
        options=list(dict.fromkeys([*levels[:_MAX_FILTER_LEVELS], *row_filter.levels])),
        placeholder="Choose the levels to keep",
        label_visibility="collapsed",
    )
    if absent := [quote(level) for level in row_filter.levels if level not in levels]:
        notice(f"No row has {list_in_words(absent)} now. A value marked as missing is not a level.")


def _range_form(opened: OpenedTable, row_filter: Filter, key: str) -> None:
    """Draw the two ends of a filter on numbers or dates."""
    day_first = opened.table.choices_of(row_filter.column).day_first
    value_format: Any = date_format(day_first) if row_filter.kind == "date" else number_format()
    with st.container(horizontal=True, wrap=False):
        for part, label in (("low", "From"), ("high", "To")):
            typed_input(label, row_filter, part, None, f"{key}:{part}", value_format)
