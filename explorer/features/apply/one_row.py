"""The One row tab: a picked or typed row's path and contributions, and a form to edit it."""

import math
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import numpy as np
import streamlit as st

from engine.data.schema import EPOCH, Column
from engine.native.arrays import Floats, frozen
from explorer.features.apply.row_views import row_path_view
from explorer.features.apply.shap_views import contributions_view
from explorer.runtime import startup, work
from explorer.state.session import record
from explorer.ui.axes import row_picker
from explorer.ui.canvas import show_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.text import show, small_print, tag
from explorer.ui.widgets import bound_widget

_MOST_FIELDS = 40
_MOST_LEVELS = 1000
_MISSING_CODE = -1  # the option that stands for a missing value in a menu of levels


def show_one_row(context: ModelPageContext) -> None:
    """Show a row's form, its path through the tree, and each column's contribution."""
    fit = context.fit
    surrogate = context.surrogate_tree
    context.threshold_form()
    problem = fit.problem
    source = context.chosen.opened.source
    with context.bar:
        is_typed = bound_widget(
            st.toggle, "Type a new row", record("row", source.name), "typed", False, "typed"
        )
        row = -1 if is_typed else row_picker(problem, source.name, int(problem.held_out_rows[0]))
    original = np.full(fit.features.shape[1], np.nan) if is_typed else fit.features[row]
    form, main, side = st.columns((4, 11, 5))
    with form.container(key="row-form"):
        edited = _row_form(context, original, record("row edits", context.chosen.key, row))
    is_edited = not (is_typed or np.array_equal(edited, original, equal_nan=True))
    rows = np.array([original, edited] if is_edited else [edited])
    name = "This row"
    actual = math.nan
    if not is_typed:
        name = f"Row {problem.inputs.index[row] + 1:,}"
        actual = problem.target[row]
    label = problem.positive
    if len(problem.classes) > 2:  # explain the class that is predicted
        label = int(fit.model.outputs(frozen(edited[None])).argmax())
    startup.wait_for("contributions")
    path_view, contributions = work.compute(
        context.key.unshared.plus("row", row, label, edited.tobytes()),
        lambda: (
            row_path_view(fit, surrogate, rows, label, name, actual),
            contributions_view(fit, rows, label),
        ),
    )
    with context.top:
        show_view("headline", path_view.playback, path_view.headline)
    with main:
        show_view("row-path", path_view.playback, path_view.stage)
    with side:
        show_view("contributions", path_view.playback, contributions)


def _row_form(context: ModelPageContext, original: Floats, edits: dict[str, Any]) -> Floats:
    """Show a field for each column, the most important first, and return the edited row."""
    columns = context.fit.model.schema_.columns
    edited = original.copy()
    for at in context.leading_columns[:_MOST_FIELDS]:
        name = columns[at].name
        show(tag("p", name, kind="field edited" if name in edits else "field", title=name))
        value = _field(columns[at], float(original[at]), edits, f"cell:{at}:{columns[at].scale}")
        edited[at] = value if name in edits else original[at]
    if len(columns) > _MOST_FIELDS:
        small_print(f"These are the {_MOST_FIELDS} columns that the model leans on most.")
    context.side.button(
        "Undo the edits", icon=":material/undo:", disabled=not edits, on_click=edits.clear
    )
    return edited


def _field(column: Column, cell: float, edits: dict[str, Any], key: str) -> float:
    """Show the widget for one cell, and return its value as the model encodes it."""

    def widget_for(widget: Callable[..., Any], default: Any, **arguments: Any) -> Any:
        # The label is only for screen readers, since the form shows the name as plain text.
        return bound_widget(
            widget,
            column.name,
            edits,
            column.name,
            default,
            key,
            label_visibility="collapsed",
            **arguments,
        )

    is_missing = math.isnan(cell)
    if column.has_levels:
        first = _MISSING_CODE if is_missing else int(cell)
        codes = sorted({_MISSING_CODE, first, *range(min(len(column.levels), _MOST_LEVELS))})
        code = widget_for(
            st.selectbox,
            first,
            options=codes,
            format_func=lambda at: "(missing)" if at == _MISSING_CODE else column.levels[at],
        )
        return math.nan if code == _MISSING_CODE else code
    if column.scale == "date":
        day = None if is_missing else EPOCH.date() + timedelta(days=math.floor(cell))
        day = widget_for(
            st.date_input,
            day,
            value=None,
            min_value=date.min,
            max_value=date.max,
            format="YYYY-MM-DD",
        )
        return math.nan if day is None else (day - EPOCH.date()).days
    value = widget_for(
        st.number_input,
        None if is_missing else cell,
        value=None,
        step=1.0,
        format="%.12g",
        placeholder="missing",
    )
    return math.nan if value is None else value
