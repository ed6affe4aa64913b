"""The menus that choose a picture's columns, and the class or the row that a page follows."""

from typing import Any

import streamlit as st

from engine.problem.problem import Fit, Problem
from explorer.state.choice import ChosenProblem
from explorer.state.session import view_state
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget

# The relative widths of a page's stage and of the panel beside it.
COLUMN_WIDTHS = (5, 2)


def stage_and_charts(fit: Fit, chosen: ChosenProblem) -> tuple[Any, Any, tuple[int, ...]]:
    """Return containers for a stage and its charts, and the columns chosen under the charts."""
    main, side = st.columns(COLUMN_WIDTHS)
    with side.container(key="side"):
        return main, st.container(key="charts-alone"), picture_columns(fit, chosen)


def picture_columns(fit: Fit, chosen: ChosenProblem, only_across: bool = False) -> tuple[int, ...]:
    """Draw the menus of the picture's axes, and return the indices of the chosen inputs.

    They start at the model's two most important inputs. Only one index is returned if the
    target is on the vertical axis.
    """
    names = [column.name for column in fit.model.schema_.columns]
    if len(names) == 1:
        return (0,)
    picked = view_state().for_table(chosen.opened.source.name)
    leading = [names[index] for index in (columns_by_importance(fit) if len(names) > 2 else (0, 1))]

    def pick(side: str, options: list[str], prefix: str, default: str) -> str:
        return bound_widget(
            st.selectbox,
            f"Picture: {side}",
            picked,
            side,
            default,
            key=f"axis:{side}",
            link=side,
            options=options,
            format_func=lambda name: f"{prefix} {name}",
            label_visibility="collapsed",
        )

    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        across = pick("across", names, "→", leading[0])
        if only_across:
            return (names.index(across),)
        others = [name for name in names if name != across]
        # A numeric target can itself be the vertical axis, which shows the fitted curve.
        options = others if fit.problem.classes else [*others, fit.problem.target_name]
        up = pick("up", options, "↑", next(name for name in leading if name != across))
    return tuple(names.index(name) for name in (across, up) if name in names)


def class_picker(chosen: ChosenProblem, label: str, help: str, place: Any = st.sidebar) -> int:
    """With three or more classes, draw a menu and return the chosen one's index. Else return 0."""
    classes = chosen.problem.classes
    if len(classes) <= 2:
        return 0
    name = bound_widget(
        place.selectbox,
        label,
        view_state(),
        "followed_class",
        classes[0],
        key="class",
        link="class",
        options=classes,
        help=help,
    )
    return classes.index(name)


def row_picker(problem: Problem, source_name: str, first_row: int) -> int:
    """Draw an input for a row's number in the table, and return its position in the problem.

    If that row is not in the problem, for example because of a filter, the next one is taken.
    """
    numbers = problem.inputs.index + 1
    default, highest = int(numbers[first_row]), int(numbers[-1])
    picked = view_state().for_table(source_name)
    picked.row = max(1, min(picked.row or default, highest))
    small_print("Row")
    number = bound_widget(
        st.number_input,
        "Row",
        picked,
        "row",
        default,
        key="row",
        link="row",
        width=150,
        min_value=1,
        max_value=highest,
        label_visibility="collapsed",
    )
    return min(int(numbers.searchsorted(number)), len(numbers) - 1)
