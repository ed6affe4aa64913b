"""The Learn page, which shows one step of a lesson: its picture, text, quiz and control."""

from collections.abc import Sequence
from typing import Any, TypedDict

import plotly.graph_objects as go
import streamlit as st

from engine.problem.problem import as_any_number, scored_by_accuracy
from engine.render import views
from engine.render.glossary import TERMS
from engine.render.view_types import Message, View
from explorer.features.learn import examples
from explorer.features.learn.exercises import page as exercises
from explorer.features.learn.lessons import LESSONS
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide
from explorer.runtime import startup, work
from explorer.state import links
from explorer.state.choice import ChosenProblem
from explorer.state.session import choice_or_default, page_titled, view_state
from explorer.state.view_state import LearnView, LessonStepView
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_figure
from explorer.ui.help import note_own_words
from explorer.ui.presenters.static_view import StaticView
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget, toolbar

_LESSON_NAMES = list(LESSONS)
_PROJECTED_FONT_SIZE = 16


class QuizState(TypedDict):
    """A quiz as the browser shows it: still open, or answered with the option `picked`."""

    question: str
    options: Sequence[str]
    picked: int | None
    correct: int
    explanation: str


class LessonView(View):
    """The text beside a step's picture."""

    text: str
    exercise: str
    terms: list[tuple[str, str]]  # each with its definition
    quiz: QuizState | None


def page() -> None:
    """Show the lessons or the exercises."""
    if exercises.part_switch():
        exercises.show_exercises()
    else:
        _show_lesson()


def _show_lesson() -> None:
    """Show the current step. A step with a quiz shows the quiz until it is answered."""
    position = view_state().learn
    name, chosen = _lesson_form(position)
    lesson = LESSONS[name]
    numbers = range(1, len(lesson.steps) + 1)
    links.bind("step", position.step_numbers, name, numbers)
    number = choice_or_default(position.step_numbers, name, 1, numbers)
    links.current_parameters().update(lesson=name, step=str(number))
    step = lesson.steps[number - 1]
    top = st.container()
    with toolbar():
        _step_buttons(position, name, number, chosen)
    main, side = st.columns((12, 5), gap="small")
    with side.container(key="words"):
        text_area, control_area = st.container(), st.container()
    own = chosen if chosen and step.suits and step.suits(chosen.problem) else None
    if chosen and not own:
        with st.sidebar:
            small_print("This step needs a particular kind of table, so it shows an example.")
    state = position.steps.setdefault(f"{name}/{number}", LessonStepView())
    value = None
    if step.control:
        links.bind("knob", state, "value", step.control.stops)
        value = choice_or_default(state, "value", step.control.start, step.control.stops)
    startup.wait_for(step.stage)
    if own:
        own.problem.require_hold_out()
        problem, key = as_any_number(own.problem), own.scoring_key(own.key, is_staged=True)
    else:
        problem, key = examples.problem_for(step.table), examples.key_for(step.table)
    problem = scored_by_accuracy(problem)  # the lessons speak of misclassified rows
    note_own_words((*problem.inputs, problem.target_name, *problem.classes))
    slide = work.compute(
        key.plus("lesson", name, number, value), lambda: step.make(problem, value), "Preparing"
    )
    if slide.quiz:
        _bind_answer(state, slide.quiz, own, value)
    is_asking = slide.quiz is not None and state.answer is None
    picture = slide.quiz.picture if slide.quiz and is_asking else slide.picture
    with top:
        lesson_number = _LESSON_NAMES.index(name) + 1
        about = f"Lesson {lesson_number}, {lesson.title}: step {number} of {len(lesson.steps)}"
        show_view(
            "headline",
            picture.playback,
            views.headline(step.title, about, picture.headline["scores"]),
        )
    with main.container(key="lesson-picture"):
        if isinstance(picture, StaticView):
            show_figure(_for_the_room(picture.figures[0], position), "lesson figure")
        else:
            show_view("lesson-stage", picture.playback, picture.stage)
    with text_area:
        _show_text(step, slide, picture.playback, state, value)
    if step.control and not is_asking:
        label, stops, start = step.control
        widget: Any = (
            control_area.selectbox if isinstance(start, str) else control_area.select_slider
        )
        bound_widget(
            widget,
            label,
            state,
            "value",
            start,
            key=f"knob:{name}:{number}",
            options=list(stops),
        )


def _for_the_room(figure: go.Figure, position: LearnView) -> go.Figure:
    """Return the figure, or for a projector a copy in larger type."""
    if not position.is_presenting:
        return figure
    font = {"size": _PROJECTED_FONT_SIZE}
    copy = go.Figure(figure).update_layout(font=font, legend_font=font)
    return copy.update_xaxes(tickfont=font, title_font=font).update_yaxes(
        tickfont=font, title_font=font
    )


def _bind_answer(state: LessonStepView, quiz: Quiz, own: ChosenProblem | None, value: Any) -> None:
    """Drop an answer that was given on another table, and let a link hold the answer."""
    table = f"{own.opened.source.name}/{own.problem.target_name}" if own else ""
    options = range(len(quiz.options))
    if state.answered_table != table or state.answer not in options:
        state.answer, state.answered_table = None, table
    if "answer" in links.pending_parameters():
        state.answered_value = value
    links.bind("answer", state, "answer", options)


def _lesson_form(position: LearnView) -> tuple[str, ChosenProblem | None]:
    """Show the sidebar. Return the lesson's name, and the visitor's own table if it is used."""
    with st.sidebar:
        titles = {
            name: f"{at}\\. {LESSONS[name].title}" for at, name in enumerate(_LESSON_NAMES, 1)
        }
        arguments = {
            "options": _LESSON_NAMES,
            "format_func": titles.get,
            "label_visibility": "collapsed",
        }
        name = bound_widget(
            st.radio,
            "Lesson",
            position,
            "lesson",
            _LESSON_NAMES[0],
            key="lesson",
            link="lesson",
            **arguments,
        )
        help = (
            "Where possible, a step uses the table that is open on the other pages, or one that "
            "you drop in."
        )
        is_own = bound_widget(
            st.toggle, "Use my table", position, "uses_own_table", key="own", link="own", help=help
        )
    return name, data_form() if is_own else None


def _go_to_step(position: LearnView, name: str, number: int) -> None:
    position.lesson = name
    position.step_numbers[name] = number


def _step_buttons(
    position: LearnView, name: str, number: int, chosen: ChosenProblem | None
) -> None:
    """Show the toolbar. Back and Next continue into the lessons before and after this one.

    `lesson.js` finds those two buttons by their keys, and presses them on Page Up and Page Down.
    """
    order = [(one, at) for one in _LESSON_NAMES for at in range(1, len(LESSONS[one].steps) + 1)]
    here = order.index((name, number))
    is_last = number == len(LESSONS[name].steps)
    st.button(
        "Back",
        icon=":material/arrow_back:",
        key="lesson-back",
        disabled=not here,
        on_click=_go_to_step,
        args=(position, *order[here - 1]),
    )
    st.button(
        "Next lesson" if is_last else "Next",
        icon=":material/arrow_forward:",
        type="primary",
        key="lesson-next",
        disabled=here == len(order) - 1,
        on_click=_go_to_step,
        args=(position, *order[(here + 1) % len(order)]),
    )
    if is_last:
        _explorer_link(LESSONS[name], chosen)
    st.space("stretch")
    links.bind("present", position, "is_presenting", (False, True))
    # The style sheet switches to presentation mode when it finds the key "presenting".
    with st.container(
        key="presenting" if position.is_presenting else "not-presenting", width="content"
    ):
        bound_widget(st.toggle, "Present", position, "is_presenting", key="present")


def _explorer_link(lesson: Lesson, chosen: ChosenProblem | None) -> None:
    """Show the link that continues a lesson on another page. Any work is set aside for it."""
    table = {} if chosen else {"table": lesson.table}
    if not chosen and (toy := examples.TOYS.get(lesson.table)):
        table |= {name: str(value) for name, value in toy._asdict().items()}
    st.page_link(
        page_titled(lesson.page),
        label=f"Continue on {lesson.page}",
        icon=":material/open_in_new:",
        query_params={**table, **lesson.link},
    )


def _show_text(
    step: LessonStep, slide: Slide, playback: views.Playback, state: LessonStepView, value: Any
) -> None:
    """Show a step's text, quiz and terms, and store the reader's answer in `state`."""
    quiz = slide.quiz

    def answer(message: Message) -> None:
        if quiz and message.get("option") in range(len(quiz.options)):
            state.answer, state.answered_value = int(message["option"]), value

    view: LessonView = {
        "type": "lesson",
        "text": slide.text,
        "exercise": slide.exercise,
        "terms": [(term, TERMS[term].definition) for term in step.terms],
        "quiz": None,
    }
    # An answer holds for one value of the control, so the quiz is left out at the others.
    if quiz and (state.answer is None or state.answered_value == value):
        picked = state.answer
        view["quiz"] = {
            "question": quiz.question,
            "options": quiz.options,
            "picked": picked,
            "correct": quiz.correct,
            "explanation": quiz.explanation,
        }
        if picked is None:
            view["text"] = quiz.text
    show_view("lesson-words", playback, view, revision=state.answer, taken=answer)
