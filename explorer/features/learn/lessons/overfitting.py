"""Overfitting, the five stopping rules, and pruning."""

from engine.editing.steps import Pruning
from engine.evaluation.validated_path import cross_validate_paths
from engine.problem.problem import Problem
from engine.render import views
from engine.render.wording import counted, number
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl, anything
from explorer.features.prune.presenters import cost_complexity_presenter
from explorer.ui.presenters.tree_presenter import growth_presenter

_RULES = {
    "Depth": ("max_depth", "no row is asked more than {} questions"),
    "Split size": ("min_samples_split", "a node needs {} rows to be split"),
    "Leaf size": ("min_samples_leaf", "each leaf must hold {} rows"),
    "Most leaves": ("max_leaf_nodes", "growth ends at {} leaves"),
    "Least gain": ("min_impurity_decrease", "a split must lower the impurity by {}"),
}
_FOLDS = 10


def _too_far(problem: Problem, _: None) -> Slide:
    fitted = slide_views.cart(problem)
    presenter = growth_presenter(fitted)
    errors, leaves = presenter.context.errors(presenter.timeline), presenter.timeline.leaf_counts
    best, early = int(errors.held_out.argmin()), min(3, presenter.timeline.last)
    lowest, last, trained = (
        views.error_text(problem, e)
        for e in (errors.held_out[best], errors.held_out[-1], errors.training[-1])
    )
    has_risen = errors.held_out[-1] > errors.held_out[best]
    small = slide_views.cart(problem, max_leaf_nodes=early + 1 if early else 2)
    question = Quiz(
        slide_views.still(
            [
                slide_views.finished_picture(
                    small, f"With {counted(leaves[early], 'leaf', 'leaves')}"
                )
            ]
        ),
        f"This tree has {counted(leaves[early], 'leaf', 'leaves')}. We let it go on to "
        f"{leaves[-1]}, and its error on the training rows falls to {trained}.",
        "Where is its error on held-out rows lowest?",
        ["At the very end", "Well before the end"],
        int(has_risen),
        f"It is {lowest} with {counted(leaves[best], 'leaf', 'leaves')}, and {last} at the end.",
    )
    text = (
        "Early splits find the pattern. Late ones fence in single rows, whose accidents new rows "
        "do not share. So the training error says little about a tree."
    )
    picture = slide_views.playing(
        presenter, views.side_by_side(slide_views.regions(presenter), presenter.errors)
    )
    return Slide(picture, text, "Press Play, and watch the two curves part.", question)


def _stopping(problem: Problem, rule: str) -> Slide:
    whole, rows = slide_views.cart(problem), len(problem.training_rows)
    impurity = float(whole.model.tree_.nodes["impurity"][0])
    values = {
        "Depth": 3,
        "Split size": max(2, rows // 5),
        "Leaf size": max(1, rows // 15),
        "Most leaves": 6,
        "Least gain": float(f"{impurity / 50:.1g}"),
    }
    fits = {
        name: slide_views.cart(problem, **{_RULES[name][0]: value})
        for name, value in values.items()
    }
    cells = [
        (name, str(own.model.get_n_leaves()), slide_views.held_out(own))
        for name, own in {"No rule": whole, **fits}.items()
    ]
    figures = views.number_table(
        ("Rule", "leaves", "held out"), cells, stressed=[1 + list(fits).index(rule)]
    )
    setting, meaning = _RULES[rule]
    text = (
        f"There are {len(_RULES)} usual ways to stop early. With {setting}, "
        f"{meaning.format(number(values[rule]))}. That leaves "
        f"{counted(fits[rule].model.get_n_leaves(), 'leaf', 'leaves')} in place of "
        f"{whole.model.get_n_leaves()}."
    )
    picture = slide_views.still(
        [
            slide_views.tree_pane(fits[rule]),
            views.sheet(f"Held-out {slide_views.measure(problem)}", [[figures]]),
        ],
        scores=views.final_scores(fits[rule]),
    )
    return Slide(picture, text, "Pick each rule. Point at a leaf to read why it stopped.")


def _pruning(problem: Problem, _: None) -> Slide:
    fitted = slide_views.cart(problem)
    (sizing,) = cross_validate_paths(fitted, (), ["errors"], _FOLDS)
    presenter, leaves = (
        cost_complexity_presenter(fitted, sizing, Pruning("errors")).tree,
        sizing.timeline.leaf_counts,
    )
    lowest, simplest = sizing.validated.minimum, sizing.validated.one_standard_error
    text = (
        f"Stopping early can miss a good split below a weak one. Pruning grows all {leaves[0]} "
        "leaves, then cuts the weakest branches as the price of a leaf rises. Cross-validation "
        f"does best with {leaves[lowest]}; the smallest tree within a standard error of that has "
        f"{leaves[simplest]}."
    )
    picture = slide_views.playing(presenter, presenter.stage["panes"][0], presenter.errors)
    return Slide(picture, text, "Play the pruning, and stop at a ring.")


LESSON = Lesson(
    "Overfitting and pruning",
    [
        LessonStep(
            "Growing too far", "moons", _too_far, ("Overfitting", "Held-out rows"), suits=anything
        ),
        LessonStep(
            "Five ways to stop",
            "moons",
            _stopping,
            ("Stopping rule",),
            StepControl("Rule", tuple(_RULES), "Depth"),
            anything,
        ),
        LessonStep("Grow, then prune", "moons", _pruning, ("Cross-validation",), suits=anything),
    ],
    "Prune",
    "moons",
    {"model": "cart"},
)
