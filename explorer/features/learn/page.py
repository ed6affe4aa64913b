"""Learn: can I teach or learn this in ten minutes?"""

from typing import Any

import streamlit as st

from engine.render import views
from engine.render.scene import Json
from explorer.features.learn import examples
from explorer.features.learn.glossary import TERMS
from explorer.features.learn.lessons import LESSONS
from explorer.features.learn.structure import Lesson, LessonStep, Slide
from explorer.runtime import startup, work
from explorer.state import address, links
from explorer.state.choice import ChosenProblem
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_figure
from explorer.ui.presenters.static_view import StaticView
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget, record, toolbar

_NAMES = list(LESSONS)


def page() -> None:
    place = record("learn")
    name, chosen = _lesson_form(place)
    lesson, steps = LESSONS[name], record("lesson steps")
    links.bind("step", steps, name, range(1, len(lesson.steps) + 1))
    number = steps.setdefault(name, 1)
    links.shown().update(lesson=name, step=str(number))
    step, top = lesson.steps[number - 1], st.container()
    with toolbar():
        _step_buttons(place, name, number, chosen)
    main, side = st.columns((12, 5), gap="small")
    with side.container(key="words"):
        words, knob = st.container(), st.container()
    if (
        not (own := chosen if chosen and step.suits and step.suits(chosen.problem) else None)
        and chosen
    ):
        with st.sidebar:
            small_print("This step needs a particular kind of table, so it uses its own.")
    turned = record("knobs", name, number)
    if step.knob:
        links.bind("knob", turned, "value", step.knob.stops)
    value = step.knob and turned.get("value", step.knob.start)
    startup.wait_for(step.stage)
    problem, key = (
        (own.problem, own.scoring(own.key, is_staged=True))
        if own
        else (examples.problem_for(step.table), examples.key_for(step.table))
    )
    slide = work.compute(
        key.plus("lesson", name, number, value), lambda: step.make(problem, value), "Preparing"
    )
    answers = record("answers", name, number, key)
    is_asking = slide.question is not None and "option" not in answers
    picture = slide.question.picture if slide.question and is_asking else slide.picture
    with top:
        about = (
            f"Lesson {_NAMES.index(name) + 1}, {lesson.title}: step {number} of {len(lesson.steps)}"
        )
        show_view(
            "headline",
            picture.playback,
            views.headline(step.title, about, picture.headline["scores"]),
        )
    with main.container(key="lesson-picture"):
        if isinstance(picture, StaticView):
            show_figure(picture.figures[0], "lesson figure")
        else:
            show_view("study", picture.playback, picture.stage)
    with words:
        _words(step, slide, picture.playback, answers, value)
    if step.knob and not is_asking:
        label, stops, start = step.knob
        widget: Any = knob.selectbox if isinstance(start, str) else knob.select_slider
        bound_widget(
            widget, label, turned, "value", start, f"knob:{name}:{number}", options=list(stops)
        )


def _lesson_form(place: dict[Any, Any]) -> tuple[str, ChosenProblem | None]:
    with st.sidebar:
        titles = {name: f"{at}\\. {LESSONS[name].title}" for at, name in enumerate(_NAMES, 1)}
        arguments = {"options": _NAMES, "format_func": titles.get, "label_visibility": "collapsed"}
        name = bound_widget(
            st.radio, "Lesson", place, "lesson", _NAMES[0], "lesson", "lesson", **arguments
        )
        help = (
            "Steps that can will use the table that is open on the other pages, or one that you "
            "drop in."
        )
        is_own = bound_widget(
            st.toggle, "Use my table", place, "own", False, "own", "own", help=help
        )
    return name, data_form() if is_own else None


def _go(place: dict[Any, Any], name: str, number: int) -> None:
    place["lesson"], record("lesson steps")[name] = name, number


def _step_buttons(
    place: dict[Any, Any], name: str, number: int, chosen: ChosenProblem | None
) -> None:
    """Back and Next run on into the lessons before and after."""
    order = [(one, at) for one in _NAMES for at in range(1, len(LESSONS[one].steps) + 1)]
    here, is_last = order.index((name, number)), number == len(LESSONS[name].steps)
    st.button(
        "Back",
        icon=":material/arrow_back:",
        shortcut="PageUp",
        disabled=not here,
        on_click=_go,
        args=(place, *order[here - 1]),
    )
    st.button(
        "Next lesson" if is_last else "Next",
        icon=":material/arrow_forward:",
        type="primary",
        shortcut="PageDown",
        disabled=here == len(order) - 1,
        on_click=_go,
        args=(place, *order[(here + 1) % len(order)]),
    )
    if is_last:
        _explorer_link(LESSONS[name], chosen)
    st.space("stretch")
    # The style sheet looks for this name.
    links.bind("present", place, "present", (False, True))
    with st.container(
        key="presenting" if place.get("present") else "not-presenting", width="content"
    ):
        bound_widget(st.toggle, "Present", place, "present", False, "present")


def _explorer_link(lesson: Lesson, chosen: ChosenProblem | None) -> None:
    """The lesson's own table comes with no edits, though Undo brings back any that it had."""
    table = {} if chosen else {"table": lesson.table, "edits": address.packed([])}
    if not chosen and (toy := examples.TOYS.get(lesson.table)):
        table |= {name: str(value) for name, value in toy._asdict().items()}
    st.page_link(
        st.session_state["pages"][lesson.page],
        label="Open this in the explorer",
        icon=":material/open_in_new:",
        query_params={**table, **lesson.link},
    )


def _words(
    step: LessonStep, slide: Slide, playback: views.Playback, answers: dict[Any, Any], value: Any
) -> None:
    def answer(message: Json) -> None:
        if slide.question and message.get("option") in range(len(slide.question.options)):
            answers.update(option=int(message["option"]), value=value)

    view: Json = {"type": "lesson", "text": slide.text, "attempt": slide.attempt, "asked": None}
    view["terms"] = [(term, TERMS[term]) for term in step.terms]
    # An answer was given for one setting of the knob, and says nothing about the others.
    if (question := slide.question) and answers.get("value", value) == value:
        picked = answers.get("option")
        view["asked"] = {"asks": question.asks, "options": question.options, "picked": picked}
        view["asked"] |= {"right": question.right, "because": question.because}
        view["text"] = question.text if picked is None else slide.text
    show_view("lesson-words", playback, view, revision=answers.get("option"), taken=answer)
