"""Data: was my file read rightly, and what am I predicting?"""

import streamlit as st

from engine.data.reading.notes import sentences
from engine.render import problem_text
from engine.render.wording import counted, quoted
from explorer.features.data import question_form
from explorer.features.data.column_form import columns_panel
from explorer.features.data.file_form import file_form, paste_form, path_form
from explorer.state.choice import OpenedTable
from explorer.state.sources import TableSource
from explorer.ui.data_form import LoadResult, attempt_form
from explorer.ui.text import notice, show, small_print, tag

_PREVIEW_CELLS = 40_000
_TABLE_HEIGHT = 486


def page() -> None:
    attempt = attempt_form()
    opened = attempt.opened
    with st.container(gap="xsmall"):
        _findings(attempt)
    if opened is None:
        file_form(attempt.source, None)
        paste_form()
        path_form()
        return
    with st.sidebar:
        question_form.task_form(opened, attempt.chosen)
        question_form.hold_out_form(opened)

    names = ["Columns", "Preview", "Weights and filter", "File or paste"]
    columns, preview, rows, file = st.tabs(names, key="data:tabs", on_change="rerun")
    if preview.open:
        with preview:
            _preview(opened)
    elif rows.open:
        with rows.container(width=520):
            question_form.rows_form(opened)
    elif file.open:
        with file:
            file_form(opened.source, opened.table)
            paste_form()
            path_form()
    else:
        with columns:
            columns_panel(opened, _TABLE_HEIGHT)


def _findings(attempt: LoadResult) -> None:
    title, sentence = quoted(attempt.source.title), ""
    if attempt.chosen:
        title, sentence = problem_text.problem_summary(attempt.chosen.problem)
    show(tag("h2", title), tag("p", sentence, kind="lead"))
    if attempt.error:
        notice(attempt.error)
    remarks = attempt.opened.table.remarks if attempt.opened else []
    to_check = attempt.chosen.warnings() if attempt.chosen else []
    to_check += sentences((note for note in remarks if note.is_warning), most_names=4)
    plain_notes = [note for note in remarks if not note.is_warning]
    if opened := attempt.opened:
        table, task_spec = opened.table, opened.task_spec
        unused = (
            n for n in table.left_out if not (task_spec.uses(table, n) or task_spec.role_of(n))
        )
        plain_notes += table.notes_on_leaving_out(unused)
    done = sentences(plain_notes, most_names=4)
    items = [tag("li", text, kind="check") for text in to_check] + [
        tag("li", text) for text in done
    ]
    if items:
        show(tag("ul", *items, kind="notes", tabindex="0"))
    if codes := sorted({note.sentinel for note in remarks if note.sentinel}):
        with st.container(horizontal=True):
            for code in codes:
                columns = [str(note.column) for note in remarks if note.sentinel == code]
                label = f"Mark {code} as missing in {counted(len(columns), 'column')}"
                st.button(label, on_click=_mark_as_missing, args=(attempt.source, columns, code))


def _mark_as_missing(source: TableSource, columns: list[str], code: str) -> None:
    for column in columns:
        choices = source.column_choices(column)
        choices["missing"] = [*choices.get("missing", ()), code]


def _preview(opened: OpenedTable) -> None:
    frame = opened.table.frame
    shown = frame.head(max(20, min(1000, _PREVIEW_CELLS // frame.shape[1])))
    days = [
        name
        for name, values in shown.select_dtypes("datetime").items()
        if (values.dropna().dt.normalize() == values.dropna()).all()
    ]
    config = {name: st.column_config.DateColumn(format="YYYY-MM-DD") for name in days}
    st.dataframe(
        shown,
        height=_TABLE_HEIGHT,
        row_height=28,
        hide_index=True,
        column_config=config,
        placeholder="",
    )
    small_print(f"{len(shown):,} of {len(frame):,} rows, as they were understood.")
