"""The Data page, where the visitor checks how the file was read and chooses what to predict."""

from dataclasses import replace

import streamlit as st

from engine.data.reading.notes import quote, sentences
from engine.data.table import Table
from engine.render import problem_text
from engine.render.wording import counted
from explorer.features.data import task_form
from explorer.features.data.column_form import columns_panel
from explorer.features.data.file_form import file_form, paste_form, path_form
from explorer.features.data.prepare_panel import prepare_panel
from explorer.features.data.preview import show_preview
from explorer.runtime.hosting import host
from explorer.state.choice import OpenedTable
from explorer.state.column_overrides import ColumnOverrides
from explorer.state.preparation import column_source
from explorer.state.sources import TableSource
from explorer.ui.data_form import LoadResult, table_form
from explorer.ui.database_form import database_form
from explorer.ui.tabs import view_switch
from explorer.ui.text import notice, show, tag
from explorer.ui.widgets import toolbar

_TABS = ("Columns", "Preview", "Prepare", "Source")


def page() -> None:
    """Draw the page. If the file cannot be read, it shows only the forms that can mend that."""
    loaded = table_form()
    opened = loaded.opened
    with st.container(gap="xsmall"):
        _show_findings(loaded)
    if opened is None:
        _file_forms(loaded.source, None)
        return
    with st.sidebar:
        task_form.task_form(opened, loaded.chosen)
        task_form.hold_out_form(opened)

    with toolbar():
        view = view_switch("data", {name: [name] for name in _TABS})
    if view == "Columns":
        columns_panel(opened)
    elif view == "Preview":
        show_preview(opened.table)
    elif view == "Prepare":
        prepare_panel(opened)
    else:
        _file_forms(opened.source, opened.table)


def _file_forms(source: TableSource, table: Table | None) -> None:
    file_form(source, table)
    first, second = st.columns(2, gap="large") if host().is_local else (st.container(),) * 2
    with first:
        paste_form()
        path_form()
    with second:
        database_form(source.choices.query, source.title)


def _show_findings(loaded: LoadResult) -> None:
    """Draw the headline, any error, and the notes about the table."""
    title, sentence = quote(loaded.source.title), ""
    if loaded.chosen:
        title, sentence = problem_text.problem_summary(loaded.chosen.problem)
    show(tag("h2", title), tag("p", sentence, kind="lead"))
    if loaded.error:
        notice(loaded.error)
    if loaded.opened:
        _show_notes(loaded.opened, loaded.chosen.warnings() if loaded.chosen else [])
        _sentinel_buttons(loaded.opened)


def _show_notes(opened: OpenedTable, problem_warnings: list[str]) -> None:
    """List the things to check, followed by what the reader did to the table."""
    table = opened.table
    task_spec = opened.task_spec
    table = replace(table, left_out=task_spec.left_out(table))
    unused = (
        name
        for name in table.left_out
        if not (task_spec.uses(table, name) or task_spec.role_of(name))
    )
    warnings = [note for note in table.remarks if note.is_warning]
    plain_notes = [note for note in table.remarks if not note.is_warning]
    plain_notes += table.notes_on_leaving_out(unused)
    to_check = [*problem_warnings, *sentences(warnings, most_names=4)]
    items = [tag("li", text, kind="check") for text in to_check]
    items += [tag("li", text) for text in sentences(plain_notes, most_names=4)]
    if items:
        show(tag("ul", *items, kind="notes", tabindex="0"))


def _sentinel_buttons(opened: OpenedTable) -> None:
    """Draw a button for each value that the reader suspects of being a code for missing."""
    remarks = opened.table.remarks
    if codes := sorted({note.sentinel for note in remarks if note.sentinel}):
        with st.container(horizontal=True):
            for code in codes:
                columns = [str(note.column) for note in remarks if note.sentinel == code]
                label = f"Mark {code} as missing in {counted(len(columns), 'column')}"
                st.button(label, on_click=_mark_as_missing, args=(opened, columns, code))


def _mark_as_missing(opened: OpenedTable, columns: list[str], code: str) -> None:
    """Read a sentinel value, such as -999, as missing in these columns."""
    for source in filter(None, (column_source(opened.table, opened.choices, c) for c in columns)):
        overrides = source.overridden.setdefault(source.name, ColumnOverrides())
        overrides.missing = [*(overrides.missing or ()), code]
