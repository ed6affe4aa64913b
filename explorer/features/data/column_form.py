"""The Columns tab: an overview of every column, and the choices for the selected one."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from engine.data.reading.choices import KINDS, ColumnChoices
from engine.data.reading.table import MODELLED_KINDS
from engine.render.problem_text import value_text
from engine.render.wording import percent
from explorer.features.data.column_figure import column_summary, distribution_figure
from explorer.features.data.column_profile import ColumnProfile, profile_column
from explorer.runtime import work
from explorer.state.choice import OpenedTable
from explorer.state.session import choice_or_default, forget, view_state
from explorer.state.workspace import ColumnOverrides
from explorer.ui.findings import show_figure
from explorer.ui.text import show, small_print, tag
from explorer.ui.widgets import bound_widget

_MAX_ORDERED_LEVELS = 200
_DECIMALS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDERS = {True: "Day first: 31/01", False: "Month first: 01/31"}


def columns_panel(opened: OpenedTable, height: int) -> None:
    """Draw the tab. At first it selects the first column about which there is a warning."""
    table = opened.table
    names = list(table.kinds)
    profiles = work.compute(
        opened.key.plus("profiles"),
        lambda: {name: profile_column(table.frame[name]) for name in names},
    )
    picked = view_state().for_table(opened.source.name)
    first_warned = next(
        (note.column for note in table.remarks if note.is_warning and note.column), names[0]
    )

    def pick() -> None:
        if cells := st.session_state["overview"].selection.cells:
            picked.column = names[cells[0][0]]

    listing, editor = st.columns((5, 2))
    listing.dataframe(
        _overview(opened, profiles),
        key="overview",
        on_select=pick,
        selection_mode="single-cell",
        hide_index=True,
        height=min(height, 32 * len(names) + 38),
        row_height=32,
        column_config={
            "Column": st.column_config.TextColumn(width=150),
            "Used": st.column_config.TextColumn(width=100),
            "Distribution": st.column_config.BarChartColumn(width=90, y_min=0, color="#1b9484"),
            "Distinct": st.column_config.NumberColumn(format="localized"),
            "Values": st.column_config.TextColumn(width=150),
        },
    )
    with editor.container(key="side-form"):
        default = choice_or_default(picked, "column", first_warned, names)
        name = bound_widget(
            st.selectbox,
            "Column",
            picked,
            "column",
            default,
            key="column",
            options=names,
            label_visibility="collapsed",
        )
        _column_editor(opened, name, profiles[name])


def _overview(opened: OpenedTable, profiles: dict[str, ColumnProfile]) -> pd.DataFrame:
    """Return the overview, with a row for each column of the table."""
    table = opened.table
    task_spec = opened.task_spec
    rows = []
    for name, profile in profiles.items():
        reason = table.left_out.get(name, "your choice").removeprefix("an ")
        use = task_spec.role_of(name) or ("Yes" if task_spec.uses(table, name) else f"No: {reason}")
        is_ordered = table.choices.columns[name].ordered
        missing_share = percent(profile.missing / len(table.frame))
        is_modelled = table.kinds[name] in MODELLED_KINDS
        rows.append(
            {
                "Column": name,
                "Kind": "ordered" if is_ordered else table.kinds[name],
                "Used": use,
                "Missing": f"{profile.missing:,} ({missing_share})" if profile.missing else "",
                "Distinct": profile.distinct,
                "Distribution": profile.bars.tolist() if is_modelled else None,
                "Values": column_summary(table.frame[name], profile),
            }
        )
    return pd.DataFrame(rows)


def _column_editor(opened: OpenedTable, name: str, profile: ColumnProfile) -> None:
    """Draw one column's distribution, its notes, and the overrides of how it is read."""
    table = opened.table
    overridden = opened.choices.reading.columns
    overrides = overridden.setdefault(name, ColumnOverrides())
    read_as = table.choices.columns[name]  # how it was read, with the overrides applied
    kind = table.kinds[name]
    if profile.distinct and kind in MODELLED_KINDS:
        show_figure(distribution_figure(profile), "distribution", f"Values of {name}")
    if notes := [note.text for note in table.remarks if note.column == name]:
        show(*(tag("p", text[0].upper() + text[1:], kind="small") for text in notes))

    def override(widget: Any, label: str, field: str, default: Any, **arguments: Any) -> Any:
        return bound_widget(
            widget, label, overrides, field, default, key=f"column:{field}", **arguments
        )

    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
        override(st.selectbox, "Kind", "kind", kind, options=KINDS)
        if not (task_spec := opened.task_spec).role_of(name):
            is_used = task_spec.uses(table, name)
            bound_widget(st.toggle, "Used", opened.choices.used, name, is_used, key="column:used")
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
        label = "Let the reader decide again"
        st.button(label, on_click=forget, args=(overridden, name), type="tertiary")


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
    override(st.toggle, "Merge case and spacing", "merge", True)
