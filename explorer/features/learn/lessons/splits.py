"""The lesson on how a threshold is found: the reader drags it, and then the search does."""

from engine.data.reading.notes import quote
from engine.problem.problem import Problem
from engine.render.wording import number
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    has_classes,
    has_numeric_column,
)
from explorer.features.learn.threshold_demo import ThresholdDemo


def _four_points(problem: Problem, _: None) -> Slide:
    """Ask which of three cuts through four rows is best."""
    demo = ThresholdDemo(slide_views.fit_cart(problem), 0)
    best = demo.best()
    ginis = list(map(number, demo.after["gini"].tolist()))
    quiz = Quiz(
        slide_views.still_slide([demo.strips() | {"title": "Four rows"}]),
        "Four rows are half one class and half the other, so Gini is "
        f"{number(demo.before['gini'])}. The tree tries a cut halfway between each pair of "
        f"neighbours, so there are {len(ginis)} to choose from.",
        "Which cut leaves the purest sides?",
        [f"x ≤ {threshold}" for threshold in demo.thresholds],
        best,
        f"Each side is then all one class, and Gini is {ginis[best]}.",
    )
    text = (
        "A cut is scored by the Gini of its two sides, weighted by their rows. From left to "
        f"right the cuts give {', '.join(ginis)}. The lowest wins."
    )
    return Slide(demo.animation(best), text, "Drag the line to the other two cuts.", quiz)


def _demo_of_best_number(problem: Problem) -> ThresholdDemo:
    """Return the demonstration on the numeric column that splits best, of those with a choice."""
    fitted = slide_views.fit_cart(problem, max_depth=1)
    columns = fitted.model.schema_.columns
    candidates = fitted.model.rival_splits(*problem.training_data)["column"].tolist()
    numbers = {column.name: at for at, column in enumerate(columns) if column.scale == "number"}
    is_varied = problem.inputs.iloc[problem.training_rows].nunique() > 2
    return ThresholdDemo(
        fitted, next(numbers[n] for n in (*candidates, *numbers) if n in numbers and is_varied[n])
    )


def _by_hand(problem: Problem, _: None) -> Slide:
    """Let the reader look for the best threshold on real rows."""
    demo = _demo_of_best_number(problem)
    text = (
        f"Now try real rows, with {len(problem.classes)} classes. Before any cut, their Gini is "
        f"{number(demo.before['gini'])} and their entropy {number(demo.before['entropy'])} bits. "
        "The two scores at the top change as you move the threshold. Both would be 0 if each "
        "side held only one class."
    )
    return Slide(demo.animation(0), text, "Drag the line until Gini is as low as you can get it.")


def _by_search(problem: Problem, _: None) -> Slide:
    """Show the impurity after every cut, and the cut that the search takes."""
    demo = _demo_of_best_number(problem)
    best, other = demo.best(), demo.best("entropy")
    agrees = "the same cut" if other == best else f"a cut at {demo.thresholds[other]}"
    text = (
        f"The tree simply tries every cut. On {quote(demo.name)} the best is at "
        f"{demo.thresholds[best]}, where Gini is {number(demo.after['gini'][best])}; entropy "
        f"picks {agrees}. It does the same for every column, and takes the cut with the largest "
        "gain."
    )
    return Slide(
        demo.animation(best, with_curves=True),
        text,
        "Drag along the curves. Are nearby cuts almost as good?",
    )


def _has_classes_and_numbers(problem: Problem) -> bool:
    return has_classes(problem) and has_numeric_column(problem)


LESSON = Lesson(
    "Find the split yourself",
    [
        LessonStep("Four points", "four points", _four_points, ("Threshold", "Gini")),
        LessonStep(
            "Your turn", "penguins", _by_hand, ("Gini", "Entropy"), suits=_has_classes_and_numbers
        ),
        LessonStep(
            "The best cut", "penguins", _by_search, ("Gain",), suits=_has_classes_and_numbers
        ),
    ],
    "Grow",
    "penguins",
    {"model": "cart", "node": "0"},
)
