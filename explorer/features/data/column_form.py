"""Every column at a glance, and the choices for the one that is selected."""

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
from explorer.state.session import choice_or_default, record
from explorer.ui.text import show, small_print, tag
from explorer.ui.widgets import bound_widget

_MOST_ORDERED_LEVELS = 200
_DECIMALS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDERS = {True: "Day first: 31/01", False: "Month first: 01/31"}


def columns_panel(opened: OpenedTable, height: int) -> None:
    table, names = opened.table, list(opened.table.kinds)
    profiles = work.compute(
        opened.key.plus("profiles"),
        lambda: {name: profile_column(table.frame[name]) for name in names},
    )
    picked = record("column", opened.source.name)
    doubted = next(
        (note.column for note in table.remarks if note.is_warning and note.column), names[0]
    )

    def pick() -> None:
        if cells := st.session_state["overview"].selection.cells:
            picked["name"] = names[cells[0][0]]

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
        default = choice_or_default(picked, "name", doubted, names)
        name = bound_widget(
            st.selectbox,
            "Column",
            picked,
            "name",
            default,
            "column",
            options=names,
            label_visibility="collapsed",
        )
        _editor(opened, name, profiles[name])


def _overview(opened: OpenedTable, profiles: dict[str, ColumnProfile]) -> pd.DataFrame:
    table, task_spec, rows = opened.table, opened.task_spec, []
    for name, about in profiles.items():
        reason = table.left_out.get(name, "your choice").removeprefix("an ")
        use = task_spec.role_of(name) or ("Yes" if task_spec.uses(table, name) else f"No: {reason}")
        is_ordered = table.choices.columns[name].ordered
        rows.append(
            {
                "Column": name,
                "Kind": "ordered" if is_ordered else table.kinds[name],
                "Used": use,
                "Gaps": f"{about.missing:,} ({percent(about.missing / len(table.frame))})"
                if about.missing
                else "",
                "Distinct": about.distinct,
                "Distribution": about.bars.tolist()
                if table.kinds[name] in MODELLED_KINDS
                else None,
                "Values": column_summary(table.frame[name], about),
            }
        )
    return pd.DataFrame(rows)


def _editor(opened: OpenedTable, name: str, about: ColumnProfile) -> None:
    table, asked = opened.table, opened.source.column_choices(name)
    settled, kind = table.choices.columns[name], table.kinds[name]
    if about.distinct and kind in MODELLED_KINDS:
        st.plotly_chart(
            distribution_figure(about), key="distribution", config={"displayModeBar": False}
        )
    if notes := [note.text for note in table.remarks if note.column == name]:
        show(*(tag("p", text[0].upper() + text[1:], kind="small") for text in notes))

    def choice(widget: Any, label: str, field: str, default: Any, **arguments: Any) -> Any:
        return bound_widget(widget, label, asked, field, default, f"column:{field}", **arguments)

    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
        choice(st.selectbox, "Kind", "kind", kind, options=KINDS)
        if not (task_spec := opened.task_spec).role_of(name):
            is_used = task_spec.uses(table, name)
            bound_widget(st.toggle, "Used", opened.question, ("used", name), is_used, "column:used")
    if kind in MODELLED_KINDS:
        missing = list(settled.missing or ())
        offered = [*missing, *map(value_text, about.commonest.index[:200])]
        choice(
            st.multiselect,
            "Values that mean missing",
            "missing",
            missing,
            options=list(dict.fromkeys(offered)),
            accept_new_options=True,
            placeholder="Choose or type",
        )
    if kind == "number":
        choice(
            st.selectbox,
            "Decimal mark",
            "decimal",
            settled.decimal,
            options=list(_DECIMALS),
            format_func=_DECIMALS.get,
        )
    if kind == "date" and settled.day_first is not None:
        choice(
            st.selectbox,
            "Date order",
            "day_first",
            settled.day_first,
            options=list(_DATE_ORDERS),
            format_func=_DATE_ORDERS.get,
        )
    if kind == "category":
        _level_choices(choice, settled)
    if asked:
        st.button("Let the reader decide again", on_click=asked.clear, type="tertiary")


def _level_choices(choice: Any, settled: ColumnChoices) -> None:
    help = "Splits then keep neighbouring levels together."
    can_order = len(settled.levels) <= _MOST_ORDERED_LEVELS
    if can_order and choice(
        st.toggle, "The levels have an order", "ordered", settled.ordered, help=help
    ):
        choice(
            st.multiselect,
            "Pick them from lowest to highest",
            "levels",
            [],
            options=sorted(settled.levels),
        )
        small_print(" < ".join(settled.levels))
    choice(st.toggle, "Merge case and spacing", "merge", True)
