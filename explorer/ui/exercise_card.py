"""What a student sees of an exercise on every page: the card at the top of the sidebar.

The card stands in place of the menus of table and target, which the exercise fixes, so it takes no
room from the picture.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import streamlit as st

from engine import InputError
from engine.data.reading.notes import quote
from engine.evaluation.comparison import cross_validate_model
from engine.render.score_text import score_text
from explorer.runtime import work
from explorer.runtime.hosting import host
from explorer.runtime.scheduling import HostLimitExceeded
from explorer.state import choice
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import attempt, problems, tasks
from explorer.state.exercises.records import Exercise
from explorer.state.session import page_titled, view_state, workspace
from explorer.state.view_state import EXERCISES_PART
from explorer.ui.text import Markup, heading, show, small_print, tag
from explorer.ui.uploader import uploader


def exercise_problem(exercise: Exercise) -> ChosenProblem:
    """Return the problem for a student's page, or end the page with a request for its file."""
    chosen = attempt.chosen_problem(exercise)
    choice.put_on_screen(chosen)
    if not chosen:
        raise ask_for_table(exercise)
    return chosen


def ask_for_table(exercise: Exercise) -> InputError:
    """Draw the uploader for an exercise's own file, and return the error that ends the page."""
    with st.container(key="drop"):
        take = partial(problems.take_table_file, exercise)
        uploader("The exercise’s table", "exercise table", take, label_visibility="collapsed")
    advice = "Drop it in here." if host().uploads else "This host takes no uploads."
    name = quote(problems.table_title(exercise))
    return InputError(f"This exercise needs the file {name}, which is not in its link. {advice}")


@contextmanager
def exercise_card() -> Iterator[None]:
    """Draw the card, if an exercise is open, around the page that runs in this block.

    The model is judged after the page has run, so that the picture comes first and the page's
    changes count.
    """
    if not (exercise := attempt.current_exercise()):
        yield
        return
    with st.sidebar.container(key="exercise", gap="xsmall"):
        _show_task(exercise)
        status = st.container(key="exercise-status", gap="xsmall")
        _buttons()
    try:
        yield
    except InputError as error:
        # A view that waits for the held-out rows leaves the model as it is, and worth showing.
        if not isinstance(error, HostLimitExceeded):
            with status:
                _show_status(exercise)
        raise
    with status:
        _show_status(exercise)


def _show_task(exercise: Exercise) -> None:
    show(
        heading("Exercise"),
        tag("p", exercise.title, kind="exercise-title"),
        tag("p", tasks.statement(exercise)),
    )


def _buttons() -> None:
    with st.container(horizontal=True, wrap=False, gap="xsmall", vertical_alignment="center"):
        label = "Answer and hand in" if attempt.is_hiding() else "Your result"
        if st.button(label, key="exercise:questions", width="stretch"):
            view_state().learn.part = EXERCISES_PART
            st.switch_page(page_titled("Learn"))
        help = "Your earlier work comes back. Open the exercise’s link again to go on with it."
        st.button("Leave", key="exercise:leave", type="tertiary", help=help, on_click=attempt.leave)


def _show_status(exercise: Exercise) -> None:
    """Say whether the student's model meets the task, and give its cross-validated score."""
    try:
        if chosen := attempt.chosen_problem(exercise):
            candidate = attempt.candidate_for(exercise, chosen)
            show(_verdict(exercise, candidate, chosen))
            show(_cross_validated(exercise, candidate, chosen))
    except InputError as error:
        small_print(str(error))
    except work.ApprovalNeeded as request:
        work.status().empty()
        small_print(str(request))
        st.button("Score my model", on_click=work.approve, args=(request.key,))


def _verdict(exercise: Exercise, candidate: Candidate, chosen: ChosenProblem) -> Markup:
    edited = candidate.edited_fit(chosen)
    if fault := tasks.broken_rule(exercise, candidate, edited):
        return tag("p", tag("b", "Not yet. "), fault, kind="verdict", role="status")
    model = f"{tasks.model_text(candidate, edited)}."
    return tag("p", tag("b", "Task met. "), model, kind="verdict met", role="status")


def _cross_validated(exercise: Exercise, candidate: Candidate, chosen: ChosenProblem) -> Markup:
    folds = workspace().folds
    problem = candidate.problem_for(chosen).problem
    scores = work.compute(
        candidate.key(chosen).plus("cross-validation", folds),
        lambda: cross_validate_model(problem, candidate.fitter(chosen), folds),
        "Cross-validating your model",
    )
    scorer = problems.scorer_of(exercise, problem)
    score = tag("b", score_text(scorer, scores.mean(scorer)))
    help = f"The mean over {folds} folds of the training rows. {scorer.meaning}"
    lines = [tag("p", f"Cross-validated {scorer.name}: ", score, title=help)]
    if attempt.is_hiding():
        lines.append(tag("p", "Held-out score: after you hand in", kind="small"))
    return tag("div", *lines)
