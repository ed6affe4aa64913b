"""The lesson on overfitting, the five stopping rules, and pruning."""

from engine.editing.steps import Pruning
from engine.evaluation.validated_path import cross_validate_paths
from engine.problem.problem import Problem
from engine.render import views
from engine.render.wording import counted, number
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    any_table,
)
from explorer.features.prune.presenters import cost_complexity_presenter
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.tree_presenter import growth_presenter

# Each stopping rule's setting, and what a value of it means.
_RULES = {
    "Depth": ("max_depth", "no row is asked more than {} questions"),
    "Split size": ("min_samples_split", "a node needs {} rows to be split"),
    "Leaf size": ("min_samples_leaf", "each leaf must hold {} rows"),
    "Most leaves": ("max_leaf_nodes", "growth ends at {} leaves"),
    "Least gain": ("min_impurity_decrease", "a split must lower the impurity by {}"),
}
_FOLDS = 10


def _growing_too_far(problem: Problem, _: None) -> Slide:
    """Grow a whole tree, and show its training and held-out errors parting."""
    fitted = slide_views.fit_cart(problem)
    presenter = growth_presenter(fitted)
    errors = presenter.context.errors(presenter.timeline)
    leaves = presenter.timeline.leaf_counts
    best = int(errors.held_out.argmin())
    early = min(3, presenter.timeline.last)
    lowest, last, training_error = (
        views.error_text(problem, e)
        for e in (errors.held_out[best], errors.held_out[-1], errors.training[-1])
    )
    has_risen = errors.held_out[-1] > errors.held_out[best]
    small = slide_views.fit_cart(problem, max_leaf_nodes=early + 1 if early else 2)
    quiz = Quiz(
        slide_views.still_slide(
            [
                slide_views.finished_picture(
                    small, f"With {counted(leaves[early], 'leaf', 'leaves')}"
                )
            ]
        ),
        f"This tree has {counted(leaves[early], 'leaf', 'leaves')}. If it grows on to "
        f"{leaves[-1]}, its error on the training rows falls to {training_error}.",
        "Where is its error on held-out rows lowest?",
        ["At the very end", "Well before the end"],
        int(has_risen),
        f"It is {lowest} with {counted(leaves[best], 'leaf', 'leaves')}, and {last} at the end.",
    )
    text = (
        "Early splits find the pattern. Late ones fit the noise in a few rows, which new rows do "
        "not share. So a low training error does not show that a tree is good."
    )
    picture = slide_views.with_panes(
        presenter,
        chart_views.side_by_side(slide_views.regions_picture(presenter), presenter.errors),
    )
    return Slide(picture, text, "Press Play, and watch the two curves separate.", quiz)


def _stopping(problem: Problem, rule: str) -> Slide:
    """Compare the five stopping rules, and draw the tree of the chosen one."""
    whole = slide_views.fit_cart(problem)
    rows = len(problem.training_rows)
    impurity = float(whole.model.tree_.nodes["impurity"][0])
    values = {
        "Depth": 3,
        "Split size": max(2, rows // 5),
        "Leaf size": max(1, rows // 15),
        "Most leaves": 6,
        "Least gain": float(f"{impurity / 50:.1g}"),
    }
    fits = {
        name: slide_views.fit_cart(problem, **{_RULES[name][0]: value})
        for name, value in values.items()
    }
    cells = [
        (name, str(fitted.model.get_n_leaves()), slide_views.held_out_score(fitted))
        for name, fitted in {"No rule": whole, **fits}.items()
    ]
    table = views.number_table(
        ("Rule", "leaves", "held out"), cells, highlighted=[1 + list(fits).index(rule)]
    )
    setting, meaning = _RULES[rule]
    text = (
        f"There are {len(_RULES)} usual ways to stop early. With {setting}, "
        f"{meaning.format(number(values[rule]))}. The tree then has "
        f"{counted(fits[rule].model.get_n_leaves(), 'leaf', 'leaves')} instead of "
        f"{whole.model.get_n_leaves()}."
    )
    picture = slide_views.still_slide(
        [
            slide_views.tree_pane(fits[rule], unfolded=True),
            views.sheet(f"Held-out {slide_views.score_name(problem)}", [[table]]),
        ],
        scores=views.final_scores(fits[rule]),
    )
    return Slide(picture, text, "Pick each rule. Point at a leaf to read why it stopped.")


def _pruning(problem: Problem, _: None) -> Slide:
    """Prune a whole tree by cost-complexity, and choose its size by cross-validation."""
    fitted = slide_views.fit_cart(problem)
    (path,) = cross_validate_paths(fitted, (), ["errors"], _FOLDS)
    presenter = cost_complexity_presenter(fitted, path, Pruning("errors")).tree
    leaves = path.timeline.leaf_counts
    lowest, simplest = path.validated.minimum, path.validated.one_standard_error
    text = (
        "Stopping early can miss a good split below a weak one. Pruning starts from the full "
        f"tree of {counted(leaves[0], 'leaf', 'leaves')}, and cuts off the weakest branches as "
        "the complexity penalty rises. Cross-validation does best with "
        f"{counted(leaves[lowest], 'leaf', 'leaves')}. The simplest tree that is about as good "
        f"(within one standard error) has {leaves[simplest]}."
    )
    picture = slide_views.with_panes(presenter, presenter.stage["panes"][0], presenter.errors)
    return Slide(picture, text, "Press Prune, and pause at a circled point on the curve.")


LESSON = Lesson(
    "Overfitting and pruning",
    [
        LessonStep(
            "Growing too far",
            "moons",
            _growing_too_far,
            ("Overfitting", "Held-out rows"),
            suits=any_table,
        ),
        LessonStep(
            "Five ways to stop",
            "moons",
            _stopping,
            ("Stopping rule",),
            StepControl("Rule", tuple(_RULES), "Depth"),
            any_table,
        ),
        LessonStep("Grow, then prune", "moons", _pruning, ("Cross-validation",), suits=any_table),
    ],
    "Prune",
    "moons",
    {"model": "cart"},
)
