"""The lesson on regression trees, splits of a category, and missing values."""

from itertools import product

import numpy as np

from engine import CARTClassifier
from engine.data.reading.notes import quote
from engine.editing.edits import Edit, NamedSplit
from engine.evaluation.fitting import fit_with_steps
from engine.grow.multiway.splitter import SplitCandidate
from engine.problem.problem import Problem
from engine.render import views
from engine.render.wording import counted, number
from engine.tree.routing import all_rows, assign_leaves
from engine.tree.structure import Rule
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    has_numeric_target,
)
from explorer.ui.presenters.tree_presenter import growth_presenter

# What each value of CART's `missing` setting does, and then the values by their names in the menu.
_STRATEGY_TEXTS = {
    "surrogate": "uses the column that best imitates the missing one",
    "next_best": "uses the column with the next best split",
    "learn": "sends all missing values to the side where they fit best",
    "impute": "treats a missing value as the median, or the most common level",
    "spread": "sends a share of the row down each side",
}
_STRATEGIES = {
    "A surrogate": "surrogate",
    "The next best split": "next_best",
    "A learnt side": "learn",
    "Filling in": "impute",
    "Both sides": "spread",
}


def _staircase(problem: Problem, leaves: int) -> Slide:
    """Show a regression tree beside its fitted curve, which has a step for each leaf."""
    fitted = slide_views.fit_cart(problem, max_leaf_nodes=leaves)
    presenter = growth_presenter(fitted)
    text = (
        "To predict a number, a leaf gives the mean of its rows, and a split is chosen to lower "
        "the squared error. So the fit is a staircase, here with "
        f"{counted(fitted.model.get_n_leaves(), 'step')}. It never predicts outside the range of "
        "the values that it has seen."
    )
    picture = slide_views.with_panes(
        presenter,
        presenter.stage["panes"][0],
        presenter.picture(slide_views.drawn_columns(fitted)[:1]),
    )
    return Slide(picture, text, "Press Play, and match each step to its leaf.")


def _categories(problem: Problem, _: None) -> Slide:
    """Score every way of dividing a category's levels in two."""
    fitted = slide_views.fit_cart(problem, max_depth=1)
    levels = fitted.model.schema_.columns[0].levels
    splitter = fitted.model.splitter(fitted.training)
    samples = splitter.samples(all_rows(len(problem.training_rows)))
    gains = {}
    # The first level always goes left, so that no split is counted again as its mirror image.
    for sides in product((0, 1), repeat=len(levels) - 1):
        if any(sides):
            candidate = splitter.score_split(
                samples, SplitCandidate(Rule(0, None, (0, *sides)), 2, 0)
            )
            groups = [
                [level for level, side in zip(levels, (0, *sides), strict=True) if side == s]
                for s in (0, 1)
            ]
            smaller = min(groups, key=len)
            gains[" and ".join(smaller)] = candidate.score
    ranked = sorted(gains, key=gains.__getitem__, reverse=True)
    counts = [len(levels) - 1, len(levels), len(gains), 2 ** len(levels)]
    table = views.number_table(
        ("One side", "gain"),
        [(n, number(gains[n])) for n in ranked],
        bars=[gains[n] / gains[ranked[0]] for n in ranked],
        highlighted=[0],
    )
    quiz = Quiz(
        slide_views.still_slide([slide_views.rows_sheet(problem, "What customers spend")]),
        f"A category has no order to cut along. CART instead sends some of its {len(levels)} "
        "levels left, and the rest right.",
        "How many different splits are possible?",
        list(map(str, counts)),
        counts.index(len(gains)),
        f"Of the {2 ** len(levels)} ways to assign them, 2 leave a side empty, and the "
        "others come in mirror pairs.",
    )
    text = (
        f"The best split separates {ranked[0]} from the rest. If the target is a number or has "
        "two classes, the tree need not try them all: it sorts the levels by their mean, and "
        f"tries the {len(levels) - 1} cuts along that order."
    )
    picture = slide_views.still_slide(
        [slide_views.tree_pane(fitted), views.sheet("Every split", [[table]])]
    )
    return Slide(
        picture,
        text,
        "Sort the countries by their mean spend. Is the best split one of those cuts?",
        quiz,
    )


def _missing_values(problem: Problem, choice: str) -> Slide:
    """Split on the column with the most missing values, and show where those rows go."""
    name = problem.inputs.isna().sum().idxmax()
    values = problem.inputs[name].iloc[problem.training_rows]
    split = Edit((), "split", NamedSplit(name, "number", (float(values.median()),), (), 2, None))
    fitted = fit_with_steps(
        problem, CARTClassifier(max_depth=1, missing=_STRATEGIES[choice]), [split]
    )
    tree = fitted.model.tree_
    is_missing = values.isna().to_numpy()
    _, leaves, shares = assign_leaves(tree, fitted.training.features).of(is_missing)
    left, right = (counted(rows, "row") for rows in np.bincount(leaves, shares, len(tree))[1:])
    text = (
        f"{counted(is_missing.sum(), 'row')} have no {quote(name)}, yet each must reach a leaf. "
        f"This method {_STRATEGY_TEXTS[_STRATEGIES[choice]]}. Of those rows, it sends {left} left "
        f"and {right} right."
    )
    pane = slide_views.hand_made_tree_pane(fitted)
    picture = slide_views.still_slide([pane], "One split,", f"at the median {name}.")
    return Slide(picture, text, "Choose another method, and watch the leaves’ rows change.")


LESSON = Lesson(
    "Numbers, categories and missing values",
    [
        LessonStep(
            "Predicting a number",
            "curve",
            _staircase,
            ("Squared error",),
            StepControl("Leaves", (2, 3, 4, 6, 8, 16, 32), 4),
            has_numeric_target,
        ),
        LessonStep("Splitting a category", "countries", _categories, ("Level",)),
        LessonStep(
            "Rows with missing values",
            "titanic",
            _missing_values,
            ("Surrogate split",),
            StepControl("Method for missing values", tuple(_STRATEGIES), "A surrogate"),
        ),
    ],
    "Grow",
    "fuel_economy",
    {"model": "cart"},
)
