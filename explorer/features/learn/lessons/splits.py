"""Find the split yourself."""

from engine.problem.problem import Problem
from engine.render.wording import counted, number, quoted
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    has_classes,
    has_numbers,
)
from explorer.features.learn.threshold_demo import ThresholdDemo


def _four_points(problem: Problem, _: None) -> Slide:
    cutting = ThresholdDemo(slide_views.cart(problem), 0)
    best, ginis = cutting.best(), list(map(number, cutting.after["gini"].tolist()))
    question = Quiz(
        slide_views.still([cutting.strips() | {"title": "Four rows"}]),
        "Four rows are half one class and half the other, so Gini is "
        f"{number(cutting.before['gini'])}. A tree tries a cut midway between each two "
        f"neighbours, which makes {len(ginis)}.",
        "Which cut leaves the purest sides?",
        [f"x ≤ {threshold}" for threshold in cutting.thresholds],
        best,
        f"Each side is then all one class, and Gini is {ginis[best]}.",
    )
    text = (
        "A cut is scored by each side’s Gini, weighed by its rows. From left to right the cuts "
        f"give {', '.join(ginis)}. The lowest wins."
    )
    return Slide(cutting.study(best), text, "Drag the line to the other two cuts.", question)


def _leading_number(problem: Problem) -> ThresholdDemo:
    fitted = slide_views.cart(problem, max_depth=1)
    columns = fitted.model.schema_.columns
    candidates = fitted.model.rival_splits(*problem.training_data)["column"].tolist()
    numbers = {column.name: at for at, column in enumerate(columns) if column.scale == "number"}
    is_varied = problem.inputs.iloc[problem.training_rows].nunique() > 2
    return ThresholdDemo(
        fitted, next(numbers[n] for n in (*candidates, *numbers) if n in numbers and is_varied[n])
    )


def _by_hand(problem: Problem, _: None) -> Slide:
    cutting = _leading_number(problem)
    text = (
        f"Now on real rows, with {len(problem.classes)} classes. Uncut, their Gini is "
        f"{number(cutting.before['gini'])} and their entropy {number(cutting.before['entropy'])} "
        "bits. Both figures above follow the threshold, and both would be 0 for pure sides."
    )
    return Slide(cutting.study(0), text, "Drag the line until Gini is as low as you can get it.")


def _by_search(problem: Problem, _: None) -> Slide:
    cutting = _leading_number(problem)
    best, other = cutting.best(), cutting.best("entropy")
    agrees = "the same cut" if other == best else f"a cut at {cutting.thresholds[other]}"
    text = (
        f"The tree simply tries every cut. On {quoted(cutting.name)} the best is at "
        f"{cutting.thresholds[best]}, where Gini is {number(cutting.after['gini'][best])}; "
        f"entropy picks {agrees}. It does the same for each of the "
        f"{counted(problem.inputs.shape[1], 'column')}, and takes the largest gain."
    )
    return Slide(
        cutting.study(best, with_curves=True),
        text,
        "Drag along the curves. How sharp is the minimum?",
    )


def _suits(problem: Problem) -> bool:
    return has_classes(problem) and has_numbers(problem)


LESSON = Lesson(
    "Find the split yourself",
    [
        LessonStep("Four points", "four points", _four_points, ("Threshold", "Gini")),
        LessonStep("Your turn", "penguins", _by_hand, ("Gini", "Entropy"), suits=_suits),
        LessonStep("The best cut", "penguins", _by_search, ("Gain",), suits=_suits),
    ],
    "Grow",
    "penguins",
    {"model": "cart", "node": "0"},
)
