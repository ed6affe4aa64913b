"""Getting an exercise's link: from the list of ready-made ones, or by setting one's own."""

from urllib.parse import urlencode, urljoin

import streamlit as st

from engine import InputError
from engine.data.reading.notes import quote
from engine.evaluation.scorers import scorers_for
from engine.render.wording import counted
from explorer.runtime.hosting import host
from explorer.runtime.private_apis import Container
from explorer.state import sources
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import attempt, problems, tasks
from explorer.state.exercises.catalog import READY_MADE
from explorer.state.exercises.link import link_text
from explorer.state.exercises.records import (
    MAX_QUESTION_LENGTH,
    MAX_SIZE,
    MAX_TITLE_LENGTH,
    Exercise,
    fixed_choices,
)
from explorer.state.exercises.tasks import TASKS
from explorer.state.link_format import EXERCISE
from explorer.state.session import view_state, workspace
from explorer.state.view_state import ExerciseDraft
from explorer.state.workspace import MAX_QUESTIONS, compacted
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_finding
from explorer.ui.text import notice, section, show, small_print, tag
from explorer.ui.widgets import bound_widget

NO_ACCOUNTS = (
    "There are no accounts, and nothing is stored on the server. An exercise is not proof against "
    "cheating: a student can open the same table outside it, or hand in another’s work."
)


def show_ready_made(top: Container, _: Container) -> None:
    """List the ready-made exercises, each with its link and a button that starts it."""
    sentence = "Students build a model without seeing its held-out score, and hand in one file."
    show_finding(top, "Start an exercise, or send its link to your class", sentence)
    columns = st.columns(len(READY_MADE), border=True)
    for column, (link, exercise) in zip(columns, READY_MADE.items(), strict=True):
        with column:
            target = quote(exercise.choices.target or "")
            show(
                tag("p", exercise.title, kind="exercise-title"),
                tag("p", tasks.statement(exercise)),
                tag("p", f"{problems.table_title(exercise)}: predict {target}.", kind="small"),
                tag("ol", *(tag("li", text) for text in exercise.questions), kind="questions"),
            )
            st.space("stretch")
            st.button(
                "Start", f"start:{link}", type="primary", on_click=attempt.start, args=(link,)
            )
            _show_link(link)
    _show_link_notes()


def _show_link(link: str) -> None:
    address = urljoin(st.context.url or "/", f"learn?{urlencode({EXERCISE: link})}")
    with st.container(key=f"exercise-link-{link[:20]}"):
        st.code(address, language=None, wrap_lines=True)


def _show_link_notes() -> None:
    if host().is_local:
        small_print(
            "This app runs on your own computer, so its links work only for students who run it "
            "on theirs. To reach a whole class, put it on a host."
        )
    small_print(NO_ACCOUNTS)


def show_setting_form(top: Container, _: Container) -> None:
    """Draw the form for an exercise on the open table, beside the link that it makes."""
    sentence = "Pick the table and the target in the sidebar. The Data page’s choices are included."
    show_finding(top, "Set an exercise, and send one link", sentence)
    chosen = data_form()
    draft = view_state().learn.draft
    form, result = st.columns(2, gap="large")
    with form:
        max_size, measure = _task_form(draft, chosen)
        _questions_form(draft)
    with result:
        section("The link for your class")
        try:
            exercise = _drafted(draft, max_size, measure, chosen)
            link = link_text(exercise)
        except InputError as error:
            notice(str(error))
            return
        show(tag("p", _summary(exercise, chosen)))
        _show_link(link)
        if file := exercise.choices.file:
            notice(
                f"Hand out {quote(file.name)} too, and keep it for marking. The link holds no "
                "rows, and accepts only that exact file."
            )
        st.button("Try it as a student", on_click=attempt.start, args=(link,))
        _show_link_notes()


def _task_form(draft: ExerciseDraft, chosen: ChosenProblem) -> tuple[int, str]:
    """Draw the title, the task, its largest size and the score. Return the last two."""
    title = {"max_chars": MAX_TITLE_LENGTH, "placeholder": _usual_title(chosen)}
    bound_widget(st.text_input, "Title", draft, "title", key="draft:title", **title)
    with st.container(horizontal=True):
        name = bound_widget(
            st.selectbox,
            "Task",
            draft,
            "task",
            key="draft:task",
            options=list(TASKS),
            format_func=lambda name: TASKS[name].title,
        )
        task = TASKS[name]
        max_size = bound_widget(
            st.number_input,
            f"Most {task.unit}",
            draft.max_sizes,
            name,
            task.usual_size,
            key=f"draft:size:{name}",
            min_value=2,
            max_value=MAX_SIZE,
            width=120,
        )
        scorers = scorers_for(chosen.problem)
        leads_with_accuracy = chosen.problem.classes and not chosen.problem.is_scored_by_auc
        measure = bound_widget(
            st.selectbox,
            "Score",
            draft,
            "measure",
            "accuracy" if leads_with_accuracy else next(iter(scorers)),
            key="draft:measure",
            options=list(scorers),
            format_func=lambda name: scorers[name].name,
            width=170,
        )
    return max_size, measure


def _questions_form(draft: ExerciseDraft) -> None:
    label = "Your questions, one on each line"
    bound_widget(st.text_area, label, draft, "questions", key="draft:questions", height=230)
    small_print(f"Up to {MAX_QUESTIONS} questions, of up to {MAX_QUESTION_LENGTH} characters each.")


def _usual_title(chosen: ChosenProblem) -> str:
    return chosen.opened.source.title[:MAX_TITLE_LENGTH]


def _drafted(draft: ExerciseDraft, max_size: int, measure: str, chosen: ChosenProblem) -> Exercise:
    """Return the exercise that the form describes, or raise an `InputError` saying what to mend."""
    source = chosen.opened.source
    task_spec = chosen.problem.task_spec
    if source.large:
        raise InputError(
            "This table is too large for an exercise. Save a part of it, and use that."
        )
    if task_spec != chosen.opened.task_spec or source.name != sources.current_name(workspace()):
        raise InputError("There is no link until the table and the target in the sidebar work.")
    choices = compacted(source.choices)
    choices.target = task_spec.target
    # Choices about columns that the table lacks are kept for the teacher, but are no part of this.
    kinds = chosen.opened.table.kinds
    choices.filters, choices.used = chosen.opened.filters, dict(task_spec.used)
    choices.weight_column = task_spec.weight_column
    choices.split, choices.split_column = task_spec.split, task_spec.split_column
    choices.reading.columns = {k: v for k, v in choices.reading.columns.items() if k in kinds}
    work = workspace()
    return Exercise(
        title=" ".join(draft.title.split()) or _usual_title(chosen),
        task=draft.task,
        max_size=max_size,
        measure=measure,
        questions=_questions(draft.questions),
        table=source.name,
        choices=fixed_choices(choices),
        held_out_percent=work.held_out_percent,
        seed=work.seed,
        toy_rows=work.toy_rows,
        toy_noise=work.toy_noise,
    )


def _questions(text: str) -> tuple[str, ...]:
    questions = tuple(filter(None, map(str.strip, text.splitlines())))
    if len(questions) > MAX_QUESTIONS:
        raise InputError(f"There are {len(questions)} questions, and the limit is {MAX_QUESTIONS}.")
    for number, question in enumerate(questions, 1):
        if len(question) > MAX_QUESTION_LENGTH:
            raise InputError(
                f"Question {number} has {len(question):,} characters, and the limit is "
                f"{MAX_QUESTION_LENGTH}."
            )
    return questions


def _summary(exercise: Exercise, chosen: ChosenProblem) -> str:
    problem = chosen.problem
    questions = len(exercise.questions)
    answering = f", and answer {counted(questions, 'question')}" if questions else ""
    return (
        f"{tasks.statement(exercise)} Students predict {quote(problem.target_name)} from "
        f"{counted(len(problem.training_rows), 'row')} of {quote(chosen.opened.source.title)}"
        f"{answering}. Their models are scored on "
        f"{counted(len(problem.held_out_rows), 'held-out row')}."
    )
