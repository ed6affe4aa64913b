"""The sidebar's choice of table and target. If one fails, the last good one stays in use."""

import os
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine import InputError
from engine.export.saving.model_file import MODEL_FORMAT
from engine.render.wording import counted, quoted
from explorer.runtime.environment import FILE_VARIABLE
from explorer.runtime.hosting import host
from explorer.state import address, choice, project, sources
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
    """How far the visitor's present choices got."""

    source: TableSource
    opened: OpenedTable | None
    chosen: ChosenProblem | None
    error: str
    footnote: Any  # the place under the form


def data_form() -> ChosenProblem:
    """For the pages that draw models."""
    attempt, messages = attempt_form(), st.container()
    if attempt.chosen is None and "chosen" not in st.session_state:
        st.session_state["chosen"] = choice.choose(choice.open_source(sources.sample("titanic")))
    chosen: ChosenProblem = st.session_state["chosen"]
    if attempt.error:
        with messages:
            shown = f"{quoted(chosen.problem.target_name)} in {chosen.opened.source.title}"
            notice(f"{attempt.error} Still showing {shown}.")
        return chosen
    with attempt.footnote:
        problem = chosen.problem
        task = counted(len(problem.classes), "class", "classes") if problem.classes else "A number"
        small_print(f"{task} · {len(problem.target):,} rows · {problem.held_out.sum():,} held out")
        if problem.sampled_from:
            small_print(f"Every page shows a random sample of the {problem.sampled_from:,} rows.")
        pointer = st.empty()
    doubts = {note.text for note in chosen.opened.table.remarks if note.is_warning}
    if count := len(doubts) + len(chosen.warnings()):
        label = f"{counted(count, 'thing')} to check"
        pointer.page_link(st.session_state["pages"]["Data"], label=label, icon=":material/error:")
    return chosen


def attempt_form() -> LoadResult:
    if "started" not in st.session_state:
        st.session_state["started"] = True
        if path := os.environ.get(FILE_VARIABLE):
            open_path(path, take_file)
    if arrived := record("table").pop("arrived", None):  # here, since reading it shows progress
        project.finish_opening(arrived)
        address.finish_opening(arrived)
    if wanted := project.wanted_table() or address.wanted_table():
        how = (
            "Drop it in the sidebar, or a file like it."
            if host().uploads
            else "This host takes no uploads."
        )
        queue_message(f"This was made on {quoted(wanted)}, and holds none of its rows. {how}")
        st.sidebar.button("Go on without that file", on_click=address.stop_waiting)
    with st.sidebar:
        section("Data")
        source = _source()
        help = "CSV, Excel or Parquet; or a project that was saved on the Apply page."
        uploader("Or drop in a table or a project", "upload", take_file, help=help)
        target_place, footnote = st.container(), st.container()
    try:
        opened = choice.open_source(source)
    except InputError as error:
        return LoadResult(
            source, None, None, f"{quoted(source.title)} could not be read. {error}", footnote
        )
    with target_place:
        options = list(opened.table.kinds)
        bound_widget(
            st.selectbox,
            "Predict",
            opened.question,
            "target",
            opened.target,
            "target",
            options=options,
        )
    try:
        st.session_state["chosen"] = choice.choose(opened)
    except InputError as error:
        return LoadResult(source, opened, None, str(error), footnote)
    address.take_edits(st.session_state["chosen"])
    return LoadResult(source, opened, st.session_state["chosen"], "", footnote)


def take_file(upload: UserFile) -> None:
    """A table, or a project."""
    if PROJECT.is_in(upload.content):
        project.open_project(upload.content)
    elif MODEL_FORMAT.is_in(upload.content):
        raise InputError("It is a saved model. Open it on the Apply page, under Score.")
    else:
        record("table")["arrived"] = sources.keep_own(upload)


def _source() -> TableSource:
    own, choices = record("own files"), record("table")
    titles = {name: source.title for name, source in reversed(own.items())}
    titles |= sources.sample_titles() | TOY_TITLES
    name = bound_widget(
        st.selectbox,
        "Table",
        choices,
        "name",
        sources.current_name(),
        "table",
        options=list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
    )
    if name in TOY_TITLES:
        with st.container(horizontal=True, wrap=False):
            sizes = {"options": sources.TOY_SIZES}
            bound_widget(
                st.select_slider, "Rows", choices, "rows", sources.TOY_ROWS, "toy:rows", **sizes
            )
            limits = {"min_value": 0.0, "max_value": sources.MOST_NOISE, "step": 0.05}
            bound_widget(
                st.slider, "Noise", choices, "noise", sources.TOY_NOISE, "toy:noise", **limits
            )
    return sources.current_source()
