"""Every column at a glance, and the choices for the one that is selected."""

from typing import Any

import pandas as pd
import streamlit as st

from engine.analysis.profile import Profile, profile
from engine.data.reading.choices import KINDS, ColumnChoices
from engine.data.reading.table import MODELLED_KINDS
from engine.render.data_story import distribution_figure, gist, value_text
from engine.render.wording import percent
from explorer import work
from explorer.choice import Opened
from explorer.text import show, small_print, tag
from explorer.widgets import current, kept, record

_MOST_ORDERED_LEVELS = 200
_DECIMALS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDERS = {True: "Day first: 31/01", False: "Month first: 01/31"}


def columns_panel(opened: Opened, height: int) -> None:
    table, names = opened.table, list(opened.table.kinds)
    profiles = work.compute(
        opened.key.plus("profiles"), lambda: {name: profile(table.frame[name]) for name in names}
    )
    picked = record("column", opened.source.name)
    doubted = next(
        (note.column for note in table.remarks if note.is_doubt and note.column), names[0]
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
        default = current(picked, "name", doubted, names)
        name = kept(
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


def _overview(opened: Opened, profiles: dict[str, Profile]) -> pd.DataFrame:
    table, framing, rows = opened.table, opened.framing, []
    for name, about in profiles.items():
        reason = table.left_out.get(name, "your choice").removeprefix("an ")
        use = framing.role_of(name) or ("Yes" if framing.uses(table, name) else f"No: {reason}")
        is_ordered = table.choices.columns[name].ordered
        rows.append(
            {
                "Column": name,
                "Kind": "ordered" if is_ordered else table.kinds[name],
                "Used": use,
                "Gaps": f"{about.gaps:,} ({percent(about.gaps / len(table.frame))})"
                if about.gaps
                else "",
                "Distinct": about.distinct,
                "Distribution": about.bars.tolist()
                if table.kinds[name] in MODELLED_KINDS
                else None,
                "Values": gist(table.frame[name], about),
            }
        )
    return pd.DataFrame(rows)


def _editor(opened: Opened, name: str, about: Profile) -> None:
    table, asked = opened.table, opened.source.column_choices(name)
    settled, kind = table.choices.columns[name], table.kinds[name]
    if about.distinct and kind in MODELLED_KINDS:
        st.plotly_chart(
            distribution_figure(about), key="distribution", config={"displayModeBar": False}
        )
    if notes := [note.text for note in table.remarks if note.column == name]:
        show(*(tag("p", text[0].upper() + text[1:], kind="small") for text in notes))

    def choice(widget: Any, label: str, field: str, default: Any, **arguments: Any) -> Any:
        return kept(widget, label, asked, field, default, f"column:{field}", **arguments)

    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
        choice(st.selectbox, "Kind", "kind", kind, options=KINDS)
        if not (framing := opened.framing).role_of(name):
            is_used = framing.uses(table, name)
            kept(st.toggle, "Used", opened.question, ("used", name), is_used, "column:used")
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
