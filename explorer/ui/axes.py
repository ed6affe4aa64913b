"""Choosing the picture's columns, and the class or the row that a page follows."""

from typing import Any

import streamlit as st

from engine.problem.problem import Fit, Problem
from explorer.state.choice import ChosenProblem
from explorer.state.session import record
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget

COLUMN_WIDTHS = (5, 2)


def stage_and_charts(fit: Fit, chosen: ChosenProblem) -> tuple[Any, Any, tuple[int, ...]]:
    """The places for a stage and for the charts beside it, and the columns picked under those."""
    main, side = st.columns(COLUMN_WIDTHS)
    with side.container(key="side"):
        return main, st.container(key="charts-alone"), picture_columns(fit, chosen)


def picture_columns(fit: Fit, chosen: ChosenProblem, only_across: bool = False) -> tuple[int, ...]:
    """Until the visitor picks, the two columns that the model leans on most."""
    names = [column.name for column in fit.model.schema_.columns]
    if len(names) == 1:
        return (0,)
    picked = record("axes", chosen.opened.source.name, fit.problem.target_name)
    leading = [names[at] for at in (columns_by_importance(fit) if len(names) > 2 else (0, 1))]

    def pick(side: str, options: list[str], prefix: str, default: str) -> str:
        return bound_widget(
            st.selectbox,
            f"Picture: {side}",
            picked,
            side,
            default,
            f"axis:{side}",
            side,
            options=options,
            format_func=lambda name: f"{prefix} {name}",
            label_visibility="collapsed",
        )

    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        across = pick("across", names, "→", leading[0])
        if only_across:
            return (names.index(across),)
        others = [name for name in names if name != across]
        # A numeric target can stand upright itself, which shows the fitted curve.
        options = others if fit.problem.classes else [*others, fit.problem.target_name]
        up = pick("up", options, "↑", next(name for name in leading if name != across))
    return tuple(names.index(name) for name in (across, up) if name in names)


def class_picker(chosen: ChosenProblem, label: str, help: str, place: Any = st.sidebar) -> int:
    """With three or more classes, the index of the one picked; otherwise 0."""
    classes = chosen.problem.classes
    if len(classes) <= 2:
        return 0
    arguments = {"options": classes, "help": help}
    return classes.index(
        bound_widget(
            place.selectbox,
            label,
            record("class"),
            "name",
            classes[0],
            "class",
            "class",
            **arguments,
        )
    )


def row_picker(problem: Problem, source_name: str, first_row: int) -> int:
    """By its number in the table. One that is not in use gives way to the next that is."""
    numbers, picked = problem.inputs.index + 1, record("row", source_name)
    first = int(numbers[first_row])
    small_print("Row")
    picked["number"] = min(picked.get("number", first), int(numbers[-1]))
    limits = {"min_value": 1, "max_value": int(numbers[-1]), "label_visibility": "collapsed"}
    number = bound_widget(
        st.number_input, "Row", picked, "number", first, "row", "row", width=150, **limits
    )
    return min(int(numbers.searchsorted(number)), len(numbers) - 1)
