"""The Mark view: the teacher drops the class's files in, and gets the marks and each model."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from engine import InputError
from engine.data.reading.notes import quote
from engine.evaluation.scorers import Scorer
from engine.export.spreadsheet import csv_bytes
from engine.render import views
from engine.render.score_text import score_text
from engine.render.view_types import Message
from engine.render.wording import counted
from explorer.features.learn.exercises import marking
from explorer.features.learn.exercises.attempt_form import show_answers
from explorer.features.learn.exercises.marking import MAX_FILES, DroppedFile, MarkedRow, MarkingJob
from explorer.features.learn.exercises.marks_table import marks_frame, marks_html, meets_task
from explorer.features.learn.exercises.model_panel import show_model
from explorer.features.learn.exercises.setting_form import NO_ACCOUNTS
from explorer.runtime.hosting import host
from explorer.runtime.private_apis import Container, discard_uploaded_file
from explorer.state import autosave
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import problems, tasks
from explorer.state.exercises.records import MAX_SUBMISSION_BYTES, Exercise
from explorer.state.session import queue_message, session_object
from explorer.ui.canvas import show_view
from explorer.ui.exercise_card import ask_for_table
from explorer.ui.findings import show_finding
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import TableRow
from explorer.ui.text import html_table, notice, section, show, small_print, tag
from explorer.ui.widgets import controlled_widget, download

_LIST_PLAYBACK = views.Playback([0.0], 0, "marks")


@dataclass
class Marking:
    """The files that this teacher has dropped in. They go when the session ends."""

    files: list[DroppedFile] = field(default_factory=list)
    size: int = 0  # of those that could be read, in bytes
    drops: int = 0  # the uploader's key changes with each, which empties it for the next
    exercise_id: str = ""  # the one to mark, if the files belong to several
    job: MarkingJob | None = None
    shows_models: bool = False
    opened: int = 0  # the index of the row whose model is shown

    def add(self, contents: list[tuple[str, bytes]]) -> None:
        """Take more files, each with its name, or none of them if that would pass a limit."""
        if (count := len(self.files) + len(contents)) > MAX_FILES:
            raise InputError(f"That makes {count} files, and up to {MAX_FILES} are marked at once.")
        size = self.size + sum(len(one) for _, one in contents if len(one) <= MAX_SUBMISSION_BYTES)
        if size > host().upload_mb * 2**20:
            raise InputError(
                f"This host takes up to {host().upload_mb:,.0f} MB. Mark the files in smaller lots."
            )
        self.files = [*self.files, *(DroppedFile.read(*one) for one in sorted(contents))]
        self.size = size

    def clear(self) -> None:
        self.files, self.size, self.job, self.opened = [], 0, None, 0


def show_marking(top: Container, bar: Container) -> None:
    """Draw the uploader, or once there are files, their marks."""
    state = session_object(Marking)
    autosave.note_unsaved("the files that you dropped in for marking", bool(state.files))
    if not state.files:
        _ask_for_files(state, top)
        return
    with st.sidebar:
        section(counted(len(state.files), "file"))
        _files_uploader(state, "Add more files")
        st.button("Remove all files", on_click=state.clear)
    if not (exercise := _exercise_menu(state)):
        show_finding(top, "None of these files can be marked", "Each row says why.")
        rows = [(file.name, file.error) for file in state.files]
        show(html_table([("File", "Cause"), *rows], kind="wordy roomy"))
        return
    exercise.check()
    if not (source := problems.source_of(exercise)):
        raise ask_for_table(exercise)
    chosen = problems.whole_problem(exercise, source)
    scorer = problems.scorer_of(exercise, chosen.problem)
    job = _job_for(state, exercise, problems.table_sha256(source))
    job.run(chosen)
    _show_marks(state, job, chosen, scorer, top, bar)


def _ask_for_files(state: Marking, top: Container) -> None:
    if not host().uploads:
        raise InputError(
            "This host takes no uploads. Run Tree Explorer on your own computer to mark the files."
        )
    sentence = f"Drop in up to {MAX_FILES} files at once. Each model is fitted and scored afresh."
    show_finding(top, "Mark the files that your class handed in", sentence)
    with st.container(key="drop"):
        _files_uploader(state, "Handed-in files", label_visibility="collapsed")
    small_print(NO_ACCOUNTS)


def _files_uploader(state: Marking, label: str, label_visibility: str = "visible") -> None:
    key = f"submissions:{state.drops}"

    def take() -> None:
        if not (files := st.session_state[key]):
            return
        state.drops += 1
        for file in files:
            discard_uploaded_file(file.file_id)
        try:
            state.add([(file.name, file.getvalue()) for file in files])
        except InputError as error:
            queue_message(f"The files were not taken. {error}")

    with st.container(key="submissions"):
        options: dict[str, Any] = {"label_visibility": label_visibility}
        st.file_uploader(label, accept_multiple_files=True, key=key, on_change=take, **options)


def _exercise_menu(state: Marking) -> Exercise | None:
    """Return the exercise to mark: that of most files, unless the teacher picks another."""
    if not (found := marking.exercises_in(state.files)):
        return None
    current = state.exercise_id if state.exercise_id in found else next(iter(found))
    exercise = found[current][0]
    with st.sidebar:
        section("Exercise")
        if len(found) > 1:
            titles = {
                key: f"{number}. {one.title} ({counted(count, 'file')})"
                for number, (key, (one, count)) in enumerate(found.items(), 1)
            }
            controlled_widget(
                st.selectbox,
                "Exercise to mark",
                current,
                partial(setattr, state, "exercise_id"),
                "marking:exercise",
                options=list(titles),
                format_func=titles.__getitem__,
                label_visibility="collapsed",
            )
        else:
            show(tag("p", exercise.title, kind="exercise-title"))
        small_print(
            f"{tasks.statement(exercise)} The target is {quote(exercise.choices.target or '')} in "
            f"{quote(problems.table_title(exercise))}, "
            f"with {exercise.held_out_percent}% held out and seed {exercise.seed}."
        )
    return exercise


def _job_for(state: Marking, exercise: Exercise, sha256: str) -> MarkingJob:
    """Return the job for these files, which is begun again if they or the table have changed."""
    job = state.job
    if not (
        job and job.files is state.files and (job.exercise, job.table_sha256) == (exercise, sha256)
    ):
        job = state.job = MarkingJob(exercise, state.files, sha256)
        state.opened = 0
    return job


def _show_marks(
    state: Marking,
    job: MarkingJob,
    chosen: ChosenProblem,
    scorer: Scorer,
    top: Container,
    bar: Container,
) -> None:
    rows = job.rows(scorer.sign)
    show_finding(top, *_finding(job, scorer))
    with bar:
        switch = partial(setattr, state, "shows_models")
        controlled_widget(
            st.toggle, "Show each model", state.shows_models, switch, "marking:models"
        )
        download("Marks", lambda: csv_bytes(marks_frame(rows, job.exercise, scorer)), "marks.csv")
    if job.stop_reason and (remaining := len(job.files) - len(job.marked)):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            notice(f"The host’s limits stopped the job with {counted(remaining, 'file')} to go.")
            st.button("Mark the rest", on_click=setattr, args=(job, "stop_reason", ""))
    if state.shows_models and (scored := [row for row in rows if row.scores]):
        _show_models(state, scored, chosen, scorer)
    else:
        show(marks_html(rows, job.exercise, scorer))


def _finding(job: MarkingJob, scorer: Scorer) -> tuple[str, str]:
    """Return the headline's title and sentence."""
    met = [row.scores.held_out for row in job.marked if row.scores and meets_task(row)]
    verb = "meets" if len(met) == 1 else "meet"
    title = f"{len(met)} of {counted(len(job.files), 'file')} {verb} the task"
    sentences = []
    if met:
        best = score_text(scorer, max(met, key=lambda score: scorer.sign * score))
        sentences.append(f"The best held-out {scorer.name} is {best}.")
    if job.references and (automatic := job.references[0].scores):
        sentences.append(f"The automatic tree scores {score_text(scorer, automatic.held_out)}.")
    if noted := sum(bool(row.note) for row in job.marked):
        sentences.append(f"{counted(noted, 'file has', 'files have')} a note.")
    return title, " ".join(sentences)


def _show_models(
    state: Marking, rows: list[MarkedRow], chosen: ChosenProblem, scorer: Scorer
) -> None:
    """Draw the list of names, beside the model and the answers of the one that is clicked."""

    def open_row(message: Message) -> None:
        if message.get("option") in range(len(rows)):
            state.opened = int(message["option"])

    opened = min(state.opened, len(rows) - 1)
    lines: list[TableRow] = [
        {
            "cells": [row.name, score_text(scorer, row.scores.held_out)],
            "message": {"option": at},
            "current": at == opened,
            "chosen": not row.file,
            "tag": "" if meets_task(row) or not row.file else "task not met",
        }
        for at, row in enumerate(rows)
        if row.scores
    ]
    names, main, side = st.columns((2, 6, 3))
    with names:
        view = chart_views.table(("Name", "Held out"), lines, sends="opened")
        show_view("marks-list", _LIST_PLAYBACK, view, hash(repr(lines)), opened=open_row)
    row = rows[opened]
    with side.container(key="exercise-answers"):
        if row.note:
            notice(row.note)
        if row.file and row.file.submission:
            show_answers(row.file.submission)
        else:
            small_print(f"{row.name}, for comparison. No student made it.")
    assert row.candidate
    with main:
        show_model(row.candidate, chosen)
