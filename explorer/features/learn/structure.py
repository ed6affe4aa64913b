"""What a lesson is made of. A step is a function from a problem and a knob's value to a slide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.problem.problem import Problem
from engine.render.views import AnimatedView
from explorer.ui.presenters.static_view import StaticView


class Quiz(NamedTuple):
    """The slide's own picture and text appear once it is answered."""

    picture: AnimatedView
    text: str
    asks: str
    options: Sequence[str]
    right: int
    because: str


@dataclass(frozen=True, eq=False)
class Slide:
    picture: AnimatedView | StaticView
    text: str
    attempt: str
    question: Quiz | None = None


class StepControl(NamedTuple):
    label: str
    stops: Sequence[Any]  # numbers make a slider, and words a menu
    start: Any


@dataclass(frozen=True)
class LessonStep:
    title: str
    table: str  # a sample, a toy, or one of `examples.EXAMPLES`
    make: Callable[[Problem, Any], Slide]
    terms: tuple[str, ...] = ()
    knob: StepControl | None = None
    suits: Callable[[Problem], bool] | None = None  # which of a visitor's own tables can stand in
    stage: str = "split explanations"  # the last that has to be compiled


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: Sequence[LessonStep]
    page: str  # where the explorer takes it up, with this table and these parameters
    table: str
    link: Mapping[str, str] = field(default_factory=dict)


def anything(_: Problem) -> bool:
    return True


def has_classes(problem: Problem) -> bool:
    return bool(problem.classes)


def has_one_score(problem: Problem) -> bool:
    return len(problem.classes) <= 2


def has_numbers(problem: Problem) -> bool:
    return any(
        v.dtype.kind in "fiu" and v.iloc[problem.training_rows].nunique() > 2
        for _, v in problem.inputs.items()
    )
