"""What a lesson is made of: steps, each of which makes a slide from a problem and one control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.problem.problem import Problem
from engine.render.views import AnimatedView
from explorer.ui.presenters.static_view import StaticView


class Quiz(NamedTuple):
    """A question to answer before a slide. Its picture and text stand in for the slide's."""

    picture: AnimatedView
    text: str
    question: str
    options: Sequence[str]
    correct: int  # the index of the right option
    explanation: str


@dataclass(frozen=True, eq=False)
class Slide:
    """What one step shows: a picture, its explanation, and something for the reader to try."""

    picture: AnimatedView | StaticView
    text: str
    exercise: str
    quiz: Quiz | None = None


class StepControl(NamedTuple):
    """The one setting that the reader can change in a step. Links hold its values."""

    label: str
    stops: Sequence[Any]  # numbers make a slider, and words make a menu
    start: Any


@dataclass(frozen=True)
class LessonStep:
    """One step of a lesson."""

    title: str
    table: str  # the name of a sample, a toy, or one of `examples.EXAMPLES`
    make: Callable[[Problem, Any], Slide]  # also takes the control's value, or None
    terms: tuple[str, ...] = ()  # the entries of the glossary to show
    control: StepControl | None = None
    # Tells whether a visitor's own table can replace `table`. Without it, none can.
    suits: Callable[[Problem], bool] | None = None
    stage: str = "split explanations"  # the last stage of the warm-up that the step needs


@dataclass(frozen=True)
class Lesson:
    """A lesson's steps, and the link that continues it on another page."""

    title: str
    steps: Sequence[LessonStep]
    page: str  # the title of that page
    table: str  # the table that it opens
    link: Mapping[str, str] = field(default_factory=dict)  # the link's other parameters


def any_table(_: Problem) -> bool:
    return True


def has_classes(problem: Problem) -> bool:
    return bool(problem.classes)


def has_numeric_target(problem: Problem) -> bool:
    return not problem.classes


def has_one_score(problem: Problem) -> bool:
    """Tell whether boosting fits one score, as it does for a number or for two classes."""
    return len(problem.classes) <= 2


def has_numeric_column(problem: Problem) -> bool:
    """Tell whether some column holds more than two different numbers in the training rows."""
    return any(
        values.dtype.kind in "fiu" and values.iloc[problem.training_rows].nunique() > 2
        for _, values in problem.inputs.items()
    )
