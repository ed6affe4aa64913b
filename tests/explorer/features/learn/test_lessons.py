"""The lessons: their worked figures, their controls, and their use of a visitor's table."""

import json
import re
from dataclasses import asdict
from functools import cache

import pytest

from engine.problem.problem import scored_by_accuracy
from engine.render.glossary import TERMS
from explorer.features.learn import examples
from explorer.features.learn.lessons import LESSONS
from explorer.ui.presenters.static_view import StaticView
from tests.explorer.driving import notices, press, start, view
from tests.helpers import ODD_PROBLEMS

# Each table is read once, as in the app.
example = cache(examples.build_example)


@cache
def odd_problems():
    return [make() for make in ODD_PROBLEMS.values()]


@pytest.fixture(autouse=True)
def without_a_session(monkeypatch):
    monkeypatch.setattr(examples, "problem_for", example)


def slide_text(slide):
    """Return all of a slide's text, after checking that its pictures can be sent as JSON."""
    quiz = slide.quiz
    for picture in (slide.picture, *([quiz.picture] if quiz else [])):
        if not isinstance(picture, StaticView):
            json.dumps(asdict(picture), allow_nan=False)
    asked = [quiz.text, quiz.options[quiz.correct], quiz.explanation] if quiz else []
    found = " ".join([slide.text, *asked])
    assert not re.search(r"\b(nan|inf)\b", found)
    return found


def step_text(lesson, number, value=None):
    step = LESSONS[lesson].steps[number - 1]
    return slide_text(
        step.make(examples.problem_for(step.table), value or (step.control and step.control.start))
    )


@pytest.mark.parametrize(
    ("lesson", "number", "value", "figures"),
    [
        ("splits", 1, None, ["Gini is 0.5", "0.333, 0, 0.333", "x ≤ 0.1 "]),
        ("entropy", 1, None, ["0.940 bits", "1.585"]),
        ("entropy", 2, "outlook", ["0.247"]),
        ("entropy", 2, "humidity", ["0.152"]),
        ("entropy", 2, "wind", ["0.048"]),
        ("entropy", 2, "temperature", ["0.029"]),
        ("entropy", 3, None, ["all 0.940 bits", " day "]),
        ("entropy", 4, 2, ["0.247, which here still beats the 0.156", "root is “outlook”"]),
        ("entropy", 4, 1, ["root is “day”"]),
        ("regression", 2, None, [" 7 ", "France and Japan"]),
        ("overfitting", 1, None, ["falls to 0.0%", "Well before the end"]),
        ("weak-points", 2, 2, ["is 50.0%", "stops at 1 leaf", " 0 Wherever"]),
        ("weak-points", 4, "In the column", ["and 0 predictions change"]),
        ("weak-points", 5, None, ["11.7 times"]),
        ("bagging", 1, None, ["1/e, or 36.8%", "About 37%"]),
        ("bagging", 4, "A diagonal", ["Logistic regression wins"]),
        ("bagging", 4, "Two moons", ["Random forest wins"]),
        ("boosting", 2, None, ["270 − 230 = 40"]),
        ("xgboost-lightgbm", 2, None, ["overfits after", "depth 6", "31 leaves"]),
    ],
)
def test_the_worked_figures_come_out(lesson, number, value, figures):
    text = step_text(lesson, number, value)
    assert [figure for figure in figures if figure not in text] == []


@pytest.mark.parametrize("name", LESSONS)
def test_both_ends_of_each_control_and_any_table_that_suits(name):
    has_quiz = False
    for step in LESSONS[name].steps:
        assert set(step.terms) <= set(TERMS)
        values = (step.control.stops[0], step.control.stops[-1]) if step.control else (None,)
        slides = [step.make(examples.problem_for(step.table), value) for value in values]
        assert all(map(slide_text, slides))
        has_quiz |= bool(slides[0].quiz)
        for problem in map(scored_by_accuracy, odd_problems()) if step.suits else ():
            assert not step.suits(problem) or slide_text(step.make(problem, values[-1]))
    assert has_quiz


def test_a_lesson_runs_on_the_visitors_table_where_it_can():
    app = start("learn", lesson="splits", step="2", own="true", table="credit")
    assert "with 2 classes" in view(app, "lesson")["text"]
    assert view(press(app, "Back"), "lesson")["quiz"]["options"][1] == "x ≤ 0.1"
    assert notices(app) == []
