"""The Export tab: SQL, Python, a script, the files for readers, the model and the project."""

from contextlib import suppress
from functools import partial

import streamlit as st

from engine import InputError, to_python, to_sql
from engine.data.reading.raw import RawRows, first_raw_rows, raw_rows
from engine.export.saving.model_file import model_bytes
from engine.export.script import script_for
from engine.export.sql.checking import SQLCheck, check_sql
from engine.export.sql.dialects import DIALECTS
from engine.export.sql.notes import dialect_limitations, query_limitations, sql_file
from engine.render.wording import counted
from explorer.features.apply.ranges_panel import ranges_form
from explorer.features.apply.readers_files import show_readers_files
from explorer.features.apply.selection import SegmentSelection
from explorer.runtime import work
from explorer.state import project
from explorer.state.column_overrides import as_changes
from explorer.state.preparation import second_files, step_of
from explorer.state.session import view_state
from explorer.ui.findings import show_finding
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.text import notice, section, small_print
from explorer.ui.widgets import bound_widget, download

_MOST_SHOWN_CHARACTERS = 12_000
_MOST_CHECKED_ROWS = 100_000
_MOST_CHECKED_CELLS = 1_000_000
# With more leaves and terms than this, a query is too long for a database to plan in good time.
_MOST_LEAVES_AND_TERMS = 60_000
# Up to this product of leaves and rows, a query is checked in a few seconds, and so unasked.
_MOST_LEAVES_BY_ROWS_UNASKED = 20_000_000
_CODE_HEIGHT = 430


def show_exports(context: ModelPageContext) -> None:
    """Show the model as code in one of three forms, beside the files that can be saved."""
    selection = SegmentSelection(context, context.class_index())
    context.threshold_form()
    ranges_form(context)
    main, side = st.columns((5, 2), gap="medium")
    with side.container(key="files"):
        _show_downloads(selection)
    tab_contents = {
        "SQL": _show_sql,
        "Python function": _show_python,
    }
    if not context.fit.problem.is_fitted_elsewhere:
        tab_contents["Show the code"] = _show_script
    tabs = main.tabs(list(tab_contents), key="export:tabs", on_change="rerun")
    for tab, show_tab in zip(tabs, tab_contents.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    show_tab(selection)
                except InputError as error:
                    show_finding(
                        context.top,
                        "This model cannot be written as code",
                        "The files beside can still be saved.",
                    )
                    notice(str(error))


def _show_downloads(selection: SegmentSelection) -> None:
    """Offer the files for readers, the model and the project as downloads."""
    context, final = selection.context, selection.final
    source = context.chosen.opened.source
    section("For readers")
    show_readers_files(selection)
    section("To use later")
    download("Model", lambda: model_bytes(final.model), "model.json", width="stretch")
    small_print("With its ticks and names, for Score, the command, or engine.load.")
    has_own_files = source.key.private or second_files(source.choices.steps)
    can_hold_rows = bool(has_own_files) and not source.large
    with_rows = can_hold_rows and view_state().export.with_rows
    download(
        "Project",
        project.project_writer(context.chosen, with_rows),
        "project.json",
        width="stretch",
    )
    if can_hold_rows:
        bound_widget(
            st.toggle, "Put the rows in it", view_state().export, "with_rows", key="export:rows"
        )
    small_print("Settings, data choices, edits and pinned models. Drop it in the sidebar to go on.")


def _show_code(text: str, language: str) -> None:
    """Show code, cut short if it is long. The download always has all of it."""
    shown = text if len(text) <= _MOST_SHOWN_CHARACTERS else text[:_MOST_SHOWN_CHARACTERS] + "\n…"
    st.code(shown, language, height=_CODE_HEIGHT)


def _checked_size(context: ModelPageContext) -> int:
    """Return the number of leaves and terms, or raise `InputError` if it is too many for code."""
    if (size := context.compute(lambda fit: fit.model.size(), "size")) > _MOST_LEAVES_AND_TERMS:
        raise InputError(
            f"This model has {size:,} leaves, and the app writes code for up to "
            f"{_MOST_LEAVES_AND_TERMS:,}. "
            "Use fewer or smaller trees, or save the model and score with tree-explorer predict."
        )
    return size


def _show_sql(selection: SegmentSelection) -> None:
    """Show the model as a query, provided that it agrees with the model when run in SQLite."""
    context, final = selection.context, selection.final
    choices = view_state().export
    problem = context.fit.problem
    size = _checked_size(context)
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
        titles = {name: dialect.title for name, dialect in DIALECTS.items()}
        arguments = {"options": list(titles), "format_func": titles.get, "width": 140}
        dialect = bound_widget(
            st.selectbox, "Database", choices, "dialect", "sqlite", key="dialect", **arguments
        )
        help = "For a table in a schema, type schema.table. Names are quoted, so their case counts."
        table = bound_widget(
            st.text_input,
            "Table name",
            choices,
            "table_name",
            key="sql:table",
            live=True,
            help=help,
            max_chars=200,
        )
        probabilities = bool(problem.classes) and bound_widget(
            st.toggle, "Probabilities", choices, "probabilities", key="probabilities"
        )
        segment = bound_widget(st.toggle, "Segment", choices, "segment", key="sql:segment")
        download_place = st.container(width="content")
    raw = work.compute(
        context.chosen.opened.key.plus("raw rows"), partial(_raw_rows, context), "Reading"
    )

    def check_query() -> SQLCheck:
        others = context.chosen.opened.table.second_tables
        return check_sql(
            final.model, raw.frame, probabilities, raw.cells, segment, second_tables=others
        )

    key = selection.key.plus("SQL check", probabilities, segment)
    check = None
    if size * len(raw.frame) <= _MOST_LEAVES_BY_ROWS_UNASKED or work.is_done_or_approved(key):
        with suppress(work.ApprovalNeeded):  # it is slower than its size suggests
            check = work.compute(key, check_query, "Checking the query in SQLite")
    if check is None:
        _offer_check(context, key, len(raw.frame))
        return
    if not _show_check(context, check, raw.total):
        return
    model = final.model
    limits = query_limitations(model.schema_, check, raw.headers)
    for limit in limits:
        notice(limit)
    if remarks := dialect_limitations(DIALECTS[dialect], model):
        small_print(" ".join(remarks))
    names = tuple(part.strip() for part in table.split(".") if part.strip()) or ("t",)
    key = selection.key.unshared.plus("sql", names, dialect, probabilities, segment)
    write = partial(to_sql, model, names, dialect, probabilities=probabilities, segment=segment)
    # The check has taken longer than this will, so the visitor is not asked a second time.
    query = work.compute(key, write, "Writing the query", may_ask=False)
    text = sql_file(query, DIALECTS[dialect], problem, limits, model)
    with download_place:
        download("Download SQL", lambda: text, "model.sql", type="primary")
    _show_code(text, "sql")


def _offer_check(context: ModelPageContext, key: work.Key, rows: int) -> None:
    """Say that the query takes long to check, and draw the button that starts the check."""
    work.status().empty()
    sentence = "It is offered once it agrees with the model. The files beside need no check."
    show_finding(context.top, "The model can be written as a SQL query", sentence)
    st.button("Write and check the SQL", type="primary", on_click=work.approve, args=(key,))
    small_print(
        f"The check runs the query in SQLite on {counted(rows, 'row')}, which takes a while."
    )


def _raw_rows(context: ModelPageContext) -> RawRows:
    """Read the rows on which the query is checked, as the file has them."""
    opened = context.chosen.opened
    table = opened.table.as_read or opened.table
    most = min(_MOST_CHECKED_ROWS, _MOST_CHECKED_CELLS // len(table.kinds))
    if large := opened.source.large:
        return first_raw_rows(large, most)
    return raw_rows(table, opened.source.content(), most)


def _show_check(context: ModelPageContext, check: SQLCheck, total: int) -> bool:
    """Show the result of checking the query, and return whether the query may be offered."""
    title = f"The SQL agrees on {check.agreeing:,} of {counted(check.rows, 'row')}"
    rows = "your rows" if check.rows == total else f"part of your {total:,} rows"
    sentence = f"It was run in SQLite on {rows}, both as text from your file and in typed columns."
    if check.agreeing < check.rows:
        sentence = "So it is not offered. Use the Python function, or the saved model."
    elif check.stop:
        title = "The SQL needs typed columns for this file"
        sentence = (
            f"In typed columns, it agrees with the model on {rows}. On the file’s text it stops."
        )
    show_finding(context.top, title, sentence)
    return check.agreeing == check.rows


def _show_python(selection: SegmentSelection) -> None:
    """Show the model as a Python function that needs no libraries."""
    context, final = selection.context, selection.final
    _checked_size(context)
    key = selection.key.plus("python")
    code = work.compute(key, lambda: to_python(final.model), "Writing the function")
    sentence = (
        "Give predict one row as a dict, typed or straight from a CSV file. It needs only Python."
    )
    show_finding(context.top, "The model as a Python function", sentence)
    download("Download Python", lambda: code, "model.py", type="primary")
    _show_code(code, "python")


def _show_script(selection: SegmentSelection) -> None:
    """Show a script that reads the table and fits the same model again."""
    context = selection.context
    opened = context.chosen.opened
    source = context.chosen.opened.source
    code = script_for(
        context.fit,
        context.candidate.steps,
        opened.table,
        source.overrides,
        source.file_name,
        bool(source.large),
        selection.choices.uses_all_rows,
        (query.sql, query.url) if (query := source.choices.query) else None,
        lambda join: as_changes(step_of(source.choices, join).columns),
    )
    sentence = (
        "Run it beside the table. It holds out the same rows, and makes the same edits and pruning."
    )
    show_finding(context.top, "This script makes the same model", sentence)
    with st.container(horizontal=True):
        download("Download the script", lambda: code, "reproduce.py", type="primary")
        if not source.key.private:
            download("Download the table", source.content, source.file_name)
    _show_code(code, "python")
