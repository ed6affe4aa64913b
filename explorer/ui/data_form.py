"""The sidebar's choice of table and target. If a choice fails, the last good one stays in use."""

import os
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine import InputError
from engine.export.saving.model_file import MODEL_FORMAT
from engine.render.wording import counted, quoted
from explorer.runtime.environment import FILE_VARIABLE
from explorer.runtime.hosting import host
from explorer.state import address, choice, project_reading, sources
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.project_file import PROJECT
from explorer.state.session import queue_message, record
from explorer.state.sources import TOY_TITLES, TableSource
from explorer.state.uploads import UserFile, open_path
from explorer.ui.text import notice, section, small_print
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget


@dataclass(frozen=True, eq=False)
class LoadResult:
    """How far the present choices got, from a source to a table to a problem."""

    source: TableSource
    opened: OpenedTable | None  # None if the file could not be read
    chosen: ChosenProblem | None  # None if no problem could be built from it
    error: str  # why not, or empty
    footnote: Any  # the container under the form


def data_form() -> ChosenProblem:
    """Draw the form for a page that shows models, and return the last problem that was sound."""
    loaded = table_form()
    messages = st.container()
    if loaded.chosen is None and "chosen" not in st.session_state:
        st.session_state["chosen"] = choice.choose(choice.open_source(sources.sample("titanic")))
    chosen: ChosenProblem = st.session_state["chosen"]
    if loaded.error:
        with messages:
            in_use = f"{quoted(chosen.problem.target_name)} in {chosen.opened.source.title}"
            notice(f"{loaded.error} Still showing {in_use}.")
    else:
        _show_footnote(chosen, loaded.footnote)
    return chosen


def _show_footnote(chosen: ChosenProblem, place: Any) -> None:
    """Draw the problem's size, and a link to the Data page if that has warnings."""
    problem = chosen.problem
    with place:
        task = counted(len(problem.classes), "class", "classes") if problem.classes else "A number"
        small_print(f"{task} · {len(problem.target):,} rows · {problem.held_out.sum():,} held out")
        if problem.sampled_from:
            small_print(f"Every page shows a random sample of the {problem.sampled_from:,} rows.")
        link = st.empty()
    reading_warnings = {note.text for note in chosen.opened.table.remarks if note.is_warning}
    if count := len(reading_warnings) + len(chosen.warnings()):
        label = f"{counted(count, 'thing')} to check"
        link.page_link(st.session_state["pages"]["Data"], label=label, icon=":material/error:")


def table_form() -> LoadResult:
    """Draw the menus of table and target, and the uploader, and load what they choose."""
    _open_new_files()
    with st.sidebar:
        section("Data")
        source = _source_menu()
        help = "CSV, Excel or Parquet; or a project that was saved on the Apply page."
        uploader("Or drop in a table or a project", "upload", take_file, help=help)
        target_place = st.container()
        footnote = st.container()
    try:
        opened = choice.open_source(source)
    except InputError as error:
        message = f"{quoted(source.title)} could not be read. {error}"
        return LoadResult(source, None, None, message, footnote)
    with target_place:
        bound_widget(
            st.selectbox,
            "Predict",
            opened.task_choices,
            "target",
            opened.target,
            "target",
            options=list(opened.table.kinds),
        )
    try:
        chosen = st.session_state["chosen"] = choice.choose(opened)
    except InputError as error:
        return LoadResult(source, opened, None, str(error), footnote)
    address.take_edits(chosen)
    return LoadResult(source, opened, chosen, "", footnote)


def _open_new_files() -> None:
    """Open the command's file on a first run, and give a new table to what is waiting for it."""
    if "started" not in st.session_state:
        st.session_state["started"] = True
        if path := os.environ.get(FILE_VARIABLE):
            open_path(path, take_file)
    # This is not done in the uploader's callback, since reading a table draws a progress bar.
    if arrived := record("table").pop("arrived", None):
        project_reading.finish_opening(arrived)
        address.finish_opening(arrived)
    if awaited := project_reading.awaited_file() or address.awaited_file():
        advice = (
            "Drop it in the sidebar, or a file like it."
            if host().uploads
            else "This host takes no uploads."
        )
        queue_message(f"This was made on {quoted(awaited)}, and holds none of its rows. {advice}")
        st.sidebar.button("Go on without that file", on_click=address.stop_waiting)


def take_file(upload: UserFile) -> None:
    """Open a file as a project if it is one, and otherwise as a table."""
    if PROJECT.is_in(upload.content):
        project_reading.open_project(upload.content)
    elif MODEL_FORMAT.is_in(upload.content):
        raise InputError("It is a saved model. Open it on the Apply page, under Score.")
    else:
        record("table")["arrived"] = sources.add_own_file(upload)


def _source_menu() -> TableSource:
    """Draw the menu of tables, with the visitor's newest first, and return the chosen one."""
    titles = {name: source.title for name, source in reversed(record("own files").items())}
    titles |= sources.sample_titles() | TOY_TITLES
    name = bound_widget(
        st.selectbox,
        "Table",
        record("table"),
        "name",
        sources.current_name(),
        "table",
        options=list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
    )
    if name in TOY_TITLES:
        _toy_sliders()
    return sources.current_source()


def _toy_sliders() -> None:
    with st.container(horizontal=True, wrap=False):
        bound_widget(
            st.select_slider,
            "Rows",
            record("table"),
            "rows",
            sources.DEFAULT_TOY_ROWS,
            "toy:rows",
            options=sources.TOY_SIZES,
        )
        bound_widget(
            st.slider,
            "Noise",
            record("table"),
            "noise",
            sources.DEFAULT_TOY_NOISE,
            "toy:noise",
            min_value=0.0,
            max_value=sources.MAX_TOY_NOISE,
            step=0.05,
        )
