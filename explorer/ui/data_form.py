"""The sidebar's choice of table and target. If a choice fails, the last good one stays in use."""

import os
from dataclasses import dataclass
from typing import Any, NoReturn

import streamlit as st

from engine import InputError
from engine.data.reading.notes import list_in_words, quote
from engine.problem.task_spec import looks_like_count
from engine.render.wording import counted, shortened
from explorer.runtime.environment import FILE_VARIABLE
from explorer.runtime.hosting import host
from explorer.runtime.work import compute
from explorer.state import choice, held_files, link_reading, own_tables, project, sources
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.exercises import attempt
from explorer.state.file_reference import FileReference
from explorer.state.preparation import take_second_file
from explorer.state.saved_model import is_model
from explorer.state.session import page_titled, queue_message, session_object, set_choice, workspace
from explorer.state.sources import TOY_TITLES, TableSource
from explorer.state.uploads import UserFile, open_path
from explorer.state.workspace import MAX_TOY_NOISE, PROJECT, TableChoices
from explorer.ui.command_model import open_commands_model
from explorer.ui.corrected_reading import offer_corrected_reading
from explorer.ui.database_form import confirm_query, run_requested_query
from explorer.ui.exercise_card import exercise_problem
from explorer.ui.model_files import take_model
from explorer.ui.text import notice, section, small_print
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget


@dataclass
class _FormState:
    has_started: bool = False
    has_prepared: bool = False  # whether the command's target and model have been taken
    # Files are opened in the run and not in the uploader's callback, since reading shows progress.
    arrived: UserFile | None = None
    absent_columns: tuple[str, ...] = ()  # those about which the visitor has been told


@dataclass(frozen=True, eq=False)
class LoadResult:
    """How far the present choices got, from a source to a table to a problem."""

    source: TableSource
    opened: OpenedTable | None  # None if the file could not be read
    chosen: ChosenProblem | None  # None if no problem could be built from it
    error: str  # why not, or empty
    footnote: Any  # the container under the form, or None if an exercise stands in its place


def data_form() -> ChosenProblem:
    """Draw the form for a page that shows models, and return the last problem that was sound."""
    loaded = table_form()
    messages = st.container()
    if not (chosen := choice.on_screen()):
        raise InputError(loaded.error)
    if loaded.error:
        with messages:
            in_use = f"{quote(chosen.problem.target_name)} in {chosen.opened.source.title}"
            notice(f"{loaded.error} Still showing {in_use}.")
    elif loaded.footnote is not None:
        _show_footnote(chosen, loaded.footnote)
    return chosen


def _show_footnote(chosen: ChosenProblem, place: Any) -> None:
    """Draw the problem's size, and a link to the Data page if that has warnings."""
    problem = chosen.problem
    with place:
        small_print(
            f"{len(problem.target):,} rows: {len(problem.training_rows):,} to learn from, "
            f"{len(problem.held_out_rows):,} held out to test"
        )
        if problem.sampled_from:
            small_print(f"Every page shows a random sample of the {problem.sampled_from:,} rows.")
        link = st.empty()
    reading_warnings = {note.text for note in chosen.opened.table.remarks if note.is_warning}
    if count := len(reading_warnings) + len(chosen.warnings()):
        label = f"{counted(count, 'thing')} to check"
        link.page_link(page_titled("Data"), label=label, icon=":material/error:")


def table_form() -> LoadResult:
    """Draw the menus of table and target, and the uploader, and load what they choose."""
    _open_new_files()
    run_requested_query()
    if exercise := attempt.current_exercise():
        chosen = exercise_problem(exercise)
        return LoadResult(chosen.opened.source, chosen.opened, chosen, "", None)
    with st.sidebar:
        section("Data")
        _table_menu()
    if not (source := sources.current_source()):
        _ask_for_file()
    with st.sidebar:
        sheet_place = st.empty()
        help = (
            "A table as CSV, a spreadsheet, Parquet, SQLite, SPSS, Stata, SAS or ARFF, zipped or "
            "not; a project or a model that you saved here; or a model that XGBoost or LightGBM "
            "saved."
        )
        uploader("Or drop a table, model or project", "upload", take_file, help=help)
        target_place = st.container()
        footnote = st.container()
    try:
        opened = choice.open_source(source)
    except InputError as error:
        message = f"{quote(source.title)} could not be read. {error}"
        return LoadResult(source, None, None, message, footnote)
    if len(sheets := opened.table.sheets) > 1:
        with sheet_place:
            small_print(f"Sheet {quote(str(opened.table.choices.sheet))}, one of {len(sheets)}")
    _name_absent_columns(opened)
    for message in opened.failure_messages:
        notice(message)
    offer_corrected_reading(source)
    with target_place:
        columns = list(opened.table.kinds)
        bound_widget(
            st.selectbox,
            "Predict",
            opened.choices,
            "target",
            opened.target,
            key="target",
            options=columns,
            format_func=lambda name: _with_description(opened, name),
        )
    try:
        chosen = choice.choose(opened)
    except InputError as error:
        return LoadResult(source, opened, None, str(error), footnote)
    with target_place:
        _suggest_count(chosen)
    choice.put_on_screen(chosen)
    link_reading.apply_deferred(chosen)
    return LoadResult(source, opened, chosen, "", footnote)


def _suggest_count(chosen: ChosenProblem) -> None:
    """Offer to predict a target as a count, if it looks like one and its kind is not chosen."""
    target, problem = chosen.target_choices, chosen.problem
    if target.task:
        return
    values = chosen.opened.table.frame[problem.target_name]
    if compute(chosen.key.plus("is count"), lambda: looks_like_count(values.dropna())):
        st.button(
            "Looks like a count. Predict it as one",
            type="tertiary",
            icon=":material/lightbulb:",
            key="suggest-count",
            help="Predictions are then never negative. The Data page has other kinds of number.",
            on_click=set_choice,
            args=(target, "task", "count"),
        )


def _with_description(opened: OpenedTable, name: str) -> str:
    description = opened.table.descriptions.get(name)
    return f"{name}: {shortened(description, 80)}" if description else name


def take_file(upload: UserFile) -> None:
    """Open a file as a project if it is one, and otherwise as a model or a table."""
    if PROJECT.is_in(upload.content):
        project.open_project(project.read_project(upload.content))
    else:
        session_object(_FormState).arrived = upload


def _open_new_files() -> None:
    """Open the command's file on a first run, and a file that has just been dropped in."""
    state = session_object(_FormState)
    if not state.has_started:
        state.has_started = True
        if path := os.environ.get(FILE_VARIABLE):
            open_path(path, _take_commands_file)
    if file := state.arrived:
        try:
            if is_model(file):
                state.arrived = None  # going to the model's page ends this run
                take_model(file)
            elif sources.awaited_table() or not take_second_file(_current_choices(), file):
                own_tables.open_table(file)
        except InputError as error:
            queue_message(f"{quote(file.name)} could not be opened. {error}")
        state.arrived = None
    if not state.has_prepared:
        state.has_prepared = True
        open_commands_model()


def _current_choices() -> TableChoices:
    return workspace().for_table(sources.current_name(workspace()))


def _take_commands_file(file: UserFile) -> None:
    """Open the file that the command named, unless a link or the autosave has chosen another."""
    work = workspace()
    if work.table in (None, sources.own_name(file.name)):
        take_file(file)
    elif not PROJECT.is_in(file.content):
        work.tables.setdefault(sources.own_name(file.name), TableChoices(held_files.hold(file)))


def _ask_for_file() -> NoReturn:
    """End the page with a request for the chosen table's file, so that no other model is shown."""
    choice.put_on_screen(None)
    awaited = sources.awaited_table()
    assert awaited and awaited.file
    if awaited.query and host().is_local:
        confirm_query(awaited.query, awaited.file.name)
        st.button("Go on without it", on_click=_give_up_on, args=(awaited.file,))
        raise InputError(
            "This was made on the result of a query. Read it, and run it only if you trust it."
        )
    with st.container(key="drop"):
        uploader("Its file", "awaited", take_file, label_visibility="collapsed")
    st.button("Go on without that file", on_click=_give_up_on, args=(awaited.file,))
    advice = "Drop it in, or a file like it, and the work on it comes back."
    raise InputError(
        f"This was made on {quote(awaited.file.name)}, and the app does not hold that file. "
        + (advice if host().uploads else "This host takes no uploads.")
    )


def _give_up_on(file: FileReference) -> None:
    """Open the first sample. Saved work on the file stays, in case it is dropped in later."""
    work = workspace()
    work.table = None
    if not file.sha256:
        del work.tables[sources.own_name(file.name)]


def _name_absent_columns(opened: OpenedTable) -> None:
    """Say, once, which of the visitor's choices are about columns that the table does not have."""
    state = session_object(_FormState)
    absent = tuple(opened.absent_columns)
    if absent and absent != state.absent_columns:
        queue_message(
            f"{quote(opened.source.title)} has no column {list_in_words([*map(quote, absent)])}, "
            f"so your choices about {'it' if len(absent) == 1 else 'them'} are not used."
        )
    state.absent_columns = absent


def _table_menu() -> None:
    """Draw the menu of tables, and the sliders of a toy table."""
    work = workspace()
    titles = sources.titles(work)
    for name, choices in work.tables.items():
        if choices.file and not held_files.find(choices.file):
            titles[name] += " (needs its query run)" if choices.query else " (needs its file)"
    name = bound_widget(
        st.selectbox,
        "Table",
        work,
        "table",
        sources.current_name(work),
        key="table",
        options=list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
    )
    if name not in TOY_TITLES:
        return
    with st.container(horizontal=True, wrap=False):
        sizes = sources.TOY_SIZES
        bound_widget(st.select_slider, "Rows", work, "toy_rows", key="toy:rows", options=sizes)
        noise = {"min_value": 0.0, "max_value": MAX_TOY_NOISE, "step": 0.05}
        bound_widget(st.slider, "Noise", work, "toy_noise", key="toy:noise", **noise)
