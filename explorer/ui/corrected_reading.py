"""Offers the reader's present rules for work that was saved under its first ones."""

from dataclasses import replace

import streamlit as st
from msgspec import UNSET

from engine import InputError
from engine.data.reading.notes import examples, quote
from engine.data.table import Table
from engine.render.wording import counted
from explorer.runtime import work
from explorer.state.sources import TableSource
from explorer.state.workspace import compacted
from explorer.ui.text import show, tag


def offer_corrected_reading(source: TableSource) -> None:
    """Say how the present rules would read the table, with a button that takes them up.

    If they read it just the same, they are taken up at once.
    """
    reading = source.choices.reading
    if reading.rules is UNSET:
        return
    table, key = source.read()
    choices = compacted(source.choices)
    choices.reading.rules = UNSET

    def compare() -> str:
        return reading_difference(table, replace(source, choices=choices).read()[0])

    try:
        difference = work.compute(key.plus("corrected reading"), compare, "Reading", may_ask=False)
    except InputError:  # the present rules cannot read it with these overrides
        return
    if not difference:
        reading.rules = UNSET
        return
    with st.container(key="corrected-reading", horizontal=True, vertical_alignment="center"):
        text = f"{quote(source.title)} is read as when your work was saved. {difference}"
        show(tag("p", text, role="status"))
        st.button("Use the corrected reading", on_click=setattr, args=(reading, "rules", UNSET))


def reading_difference(old: Table, new: Table) -> str:
    """Say how a table's present reading differs from its first one, or nothing if it does not."""
    if len(old.frame) != len(new.frame):
        return f"The reader now finds {counted(len(new.frame), 'row')}, not {len(old.frame):,}."
    if list(old.kinds) != list(new.kinds):
        return f"The reader now finds the columns {examples(new.kinds)}."
    changed = [
        name
        for name, kind in old.kinds.items()
        if kind != new.kinds[name] or not old.frame[name].equals(new.frame[name])
    ]
    return f"The reader now reads {examples(changed)} differently." if changed else ""
