"""The Columns tab: an overview of every column, and the choices for the selected one."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import streamlit as st

from engine.data.reading.choices import KINDS, ColumnChoices
from engine.data.reading.table import MODELLED_KINDS
from engine.render.problem_text import value_text
from engine.render.wording import capitalised
from explorer.features.data.column_figure import distribution_figure
from explorer.features.data.column_list import show_columns
from explorer.features.data.column_profile import ColumnProfile, profile_column
from explorer.runtime import work
from explorer.state.choice import OpenedTable
from explorer.state.column_overrides import ColumnOverrides
from explorer.state.preparation import column_source
from explorer.state.session import choice_or_default, forget, view_state
from explorer.ui.findings import show_figure
from explorer.ui.text import show, small_print, tag
from explorer.ui.widgets import bound_widget

_MAX_ORDERED_LEVELS = 200
_DECIMALS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDERS = {True: "Day first: 31/01", False: "Month first: 01/31"}


def columns_panel(opened: OpenedTable) -> None:
    """Draw the tab. It opens on the first column with a warning, or else the first input."""
    table = opened.table
    names = list(table.kinds)
    profiles = work.compute(
        opened.key.plus("profiles"),
        lambda: {name: profile_column(table.frame[name]) for name in names},
    )
    picked = view_state().for_table(opened.source.name)
    warned = (note.column for note in table.remarks if note.is_warning and note.column)
    usable = (name for name in names if name not in table.left_out)
    name = choice_or_default(picked, "column", next(chain(warned, usable, names)), names)
    listing, editor = st.columns((5, 2))
    with listing.container(key="column-list"):
        show_columns(opened, profiles, name)
    with editor.container(key="side-form"):
        show(tag("p", name, kind="column-name"))
        _column_editor(opened, name, profiles[name])


def _column_editor(opened: OpenedTable, name: str, profile: ColumnProfile) -> None:
    """Draw one column's distribution, its notes, and the overrides of how it is read."""
    table = opened.table
    kind = table.kinds[name]
    if description := table.descriptions.get(name):
        small_print(description)
    if profile.distinct and kind in MODELLED_KINDS:
        show_figure(distribution_figure(profile), "distribution", f"Values of {name}")
    if notes := [note.text for note in table.remarks if note.column == name]:
        show(*(tag("p", capitalised(text), kind="small") for text in notes))
    if not (found := column_source(table, opened.choices, name)):
        small_print("A step makes this column. Change it on the Prepare tab.")
        return
    source, read_as, overridden = found
    overrides = overridden.setdefault(source, ColumnOverrides())

    def override(widget: Any, label: str, field: str, default: Any, **arguments: Any) -> Any:
        return bound_widget(
            widget, label, overrides, field, default, key=f"column:{field}", **arguments
        )

    override(st.selectbox, "Kind", "kind", kind, options=KINDS)
    if kind in MODELLED_KINDS:
        missing = list(read_as.missing or ())
        suggestions = [
            *(overrides.missing or missing),
            *map(value_text, profile.commonest.index[:200]),
        ]
        override(
            st.multiselect,
            "Values that mean missing",
            "missing",
            missing,
            options=list(dict.fromkeys(suggestions)),
            accept_new_options=True,
            placeholder="Choose or type",
        )
    if kind == "number":
        override(
            st.selectbox,
            "Decimal mark",
            "decimal",
            read_as.decimal,
            options=list(_DECIMALS),
            format_func=_DECIMALS.get,
        )
    if kind == "date" and read_as.day_first is not None:
        override(
            st.selectbox,
            "Date order",
            "day_first",
            read_as.day_first,
            options=list(_DATE_ORDERS),
            format_func=_DATE_ORDERS.get,
        )
    if kind == "category":
        _level_choices(override, read_as)
    if overrides != ColumnOverrides():
        label = "Undo my choices for this column"
        st.button(label, on_click=forget, args=(overridden, source), type="tertiary")


def _level_choices(override: Callable[..., Any], read_as: ColumnChoices) -> None:
    """Draw a category's choices: the order of its levels, and merging their spellings."""
    help = "Splits then keep neighbouring levels together."
    can_order = len(read_as.levels) <= _MAX_ORDERED_LEVELS
    if can_order and override(
        st.toggle, "The levels have an order", "ordered", read_as.ordered, help=help
    ):
        override(
            st.multiselect,
            "Pick them from lowest to highest",
            "levels",
            [],
            options=sorted(read_as.levels),
        )
        small_print(" < ".join(read_as.levels))
    override(st.toggle, "Ignore case and spacing", "merge", True)
