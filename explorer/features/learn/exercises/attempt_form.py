"""The student's view of an exercise: its task, their model, their answers, and handing in.

Handing in takes two clicks. The first writes the file, so that it holds an answer which was still
being typed. The second downloads it, and only that shows the held-out score.
"""

import re

import streamlit as st

from engine import InputError
from engine.data.reading.notes import quote
from engine.render import views
from engine.render.score_text import score_text
from engine.render.wording import counted
from explorer.features.learn.exercises import marking
from explorer.features.learn.exercises.model_panel import show_model
from explorer.features.learn.exercises.setting_form import NO_ACCOUNTS
from explorer.runtime import work
from explorer.runtime.private_apis import Container
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import attempt, problems, tasks
from explorer.state.exercises.records import Exercise, Submission, read_submission
from explorer.state.exercises.tasks import TASKS
from explorer.state.session import page_titled, workspace
from explorer.state.workspace import MAX_ANSWER_LENGTH, MAX_NAME_LENGTH, ExerciseAttempt
from explorer.ui.canvas import show_view
from explorer.ui.exercise_card import exercise_problem
from explorer.ui.findings import show_finding
from explorer.ui.text import heading, notice, show, small_print, tag
from explorer.ui.widgets import bound_widget, toolbar

_WIDTHS = (3, 2)


def show_attempt(exercise: Exercise) -> None:
    """Draw the form, or once the file is written, what it holds."""
    state = workspace().attempt
    assert state
    chosen = exercise_problem(exercise)
    if state.file:
        _show_file(exercise, state, chosen)
    else:
        _show_form(exercise, state, chosen)


def _show_form(exercise: Exercise, state: ExerciseAttempt, chosen: ChosenProblem) -> None:
    task = TASKS[exercise.task]
    problem = chosen.problem
    sentence = (
        f"Predict {quote(problem.target_name)} in {quote(problems.table_title(exercise))}. You "
        f"have {counted(len(problem.target), 'row')} to learn from. Your model will be scored by "
        f"its {problems.scorer_of(exercise, problem).name} on rows that are held out."
    )
    show_finding(st.container(), tasks.statement(exercise).rstrip("."), sentence)
    with toolbar():
        if st.button(f"Go to {task.page}", type="primary", icon=":material/arrow_forward:"):
            st.switch_page(page_titled(task.page))
        show(tag("p", task.how))
    main, side = st.columns(_WIDTHS, gap="medium")
    candidate = attempt.candidate_for(exercise, chosen)
    with side.container(key="exercise-answers", gap="xsmall"):
        _answers_form(exercise, state)
        if st.button("Hand in", icon=":material/check:"):
            _write_file(exercise, state, candidate)
        small_print(NO_ACCOUNTS)
    with main:
        show_model(candidate, chosen)


def _answers_form(exercise: Exercise, state: ExerciseAttempt) -> None:
    bound_widget(
        st.text_input, "Your name", state, "name", key="attempt:name", max_chars=MAX_NAME_LENGTH
    )
    for at, question in enumerate(exercise.questions):
        # A label is read as Markdown, so the teacher's words stand above it.
        show(tag("p", f"{at + 1}. {question}"))
        bound_widget(
            st.text_area,
            f"Answer {at + 1}",
            state.answers,
            at,
            "",
            key=f"attempt:answer:{at}",
            max_chars=MAX_ANSWER_LENGTH,
            height=68,
            label_visibility="collapsed",
        )


def _write_file(exercise: Exercise, state: ExerciseAttempt, candidate: Candidate) -> None:
    try:
        state.file = attempt.submission_text(exercise, candidate)
    except InputError as error:
        notice(str(error))
    else:
        st.rerun()


def _show_file(exercise: Exercise, state: ExerciseAttempt, chosen: ChosenProblem) -> None:
    """Show the model and the answers that the file holds, with the button that downloads it."""
    top = st.container()
    submission = read_submission(state.file.encode())
    with toolbar():
        _download_buttons(state, submission)
    candidate = marking.candidate_in(submission, chosen)
    if state.is_handed_in:
        _show_result(top, exercise, candidate, chosen)
    else:
        sentence = "That shows your held-out score, and the file cannot be changed afterwards."
        show_finding(top, "Download your file, and send it to your teacher", sentence)
    main, side = st.columns(_WIDTHS, gap="medium")
    with side.container(key="exercise-answers", gap="xsmall"):
        if fault := tasks.broken_rule(exercise, candidate, candidate.edited_fit(chosen)):
            notice(f"This model does not meet the task. {fault}")
        show_answers(submission)
    with main:
        show_model(candidate, chosen)


def _download_buttons(state: ExerciseAttempt, submission: Submission) -> None:
    words = re.findall(r"\w+", f"{submission.name} {submission.exercise.title}".lower())
    st.download_button(
        "Download it again" if state.is_handed_in else "Download my file",
        state.file,
        f"{'-'.join(words)[:80] or 'submission'}.json",
        "application/json",
        key="attempt:download",
        type="secondary" if state.is_handed_in else "primary",
        icon=":material/download:",
        on_click=setattr,
        args=(state, "is_handed_in", True),
    )
    if state.is_handed_in:
        show(tag("p", "Send that file to your teacher. Every page now shows held-out scores."))
    else:
        st.button("Change something first", on_click=setattr, args=(state, "file", ""))


def _show_result(
    top: Container, exercise: Exercise, candidate: Candidate, chosen: ChosenProblem
) -> None:
    """Draw the headline with the handed-in model's held-out score, as the teacher will get it."""
    scorer = problems.scorer_of(exercise, chosen.problem)

    def scores_of(model: Candidate) -> marking.ModelScores:
        key = model.key(chosen).plus("marks", exercise.task, exercise.max_size, exercise.measure)
        return work.compute(key, lambda: marking.score_model(exercise, model, chosen), "Scoring")

    own = scores_of(candidate)
    held_out = score_text(scorer, own.held_out)
    scores = [
        views.fixed_score(f"held-out {scorer.name}", held_out) | {"primary": True},
        views.fixed_score("training", score_text(scorer, own.training)),
    ]
    for other in marking.references(exercise, chosen):
        score = score_text(scorer, scores_of(other).held_out)
        scores.append(views.fixed_score(other.title.lower(), score))
    rows = counted(len(chosen.problem.held_out_rows), "row")
    headline = views.headline(
        f"Your held-out {scorer.name} is {held_out}",
        f"{own.model}, on {rows} it never saw.",
        scores,
    )
    with top:
        show_view("headline", views.Playback([0.0], 0, "result"), headline, repr(headline))


def show_answers(submission: Submission) -> None:
    """Draw a student's name, and each question with their answer."""
    parts = [heading("Name"), tag("p", submission.name)]
    pairs = zip(submission.exercise.questions, submission.answers, strict=True)
    for number, (question, answer) in enumerate(pairs, 1):
        parts.append(tag("p", f"{number}. {question}", kind="small spaced"))
        parts.append(tag("p", answer or "(no answer)", kind="answer"))
    show(*parts)
