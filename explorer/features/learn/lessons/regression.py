"""Regression trees, categories and gaps."""

from itertools import product

import numpy as np

from engine import CARTClassifier
from engine.editing.edits import Edit
from engine.editing.edits import NamedSplit as Asked
from engine.evaluation.experiment import fit_with_steps
from engine.grow.multiway.splitter import SplitCandidate
from engine.problem.problem import Problem
from engine.render import views
from engine.render.wording import counted, number, quoted
from engine.tree.routing import all_rows, assign_leaves
from engine.tree.structure import Rule
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl
from explorer.ui.presenters.tree_presenter import growth_presenter

_WAYS = {
    "surrogate": "asks the column that agrees most with the missing one",
    "next_best": "asks the column with the next best split",
    "learn": "sends all gaps to the side where they fit best",
    "impute": "treats a gap as the median, or the commonest level",
    "spread": "sends a share of the row down each side",
}
_WAY_NAMED = {
    "A surrogate": "surrogate",
    "The next best split": "next_best",
    "A learnt side": "learn",
    "Filling in": "impute",
    "Both sides": "spread",
}


def _staircase(problem: Problem, leaves: int) -> Slide:
    fitted = slide_views.cart(problem, max_leaf_nodes=leaves)
    presenter = growth_presenter(fitted)
    text = (
        "To predict a number, a leaf gives the mean of its rows, and a split is chosen to lower "
        f"the squared error. So the fit is a staircase, here of {fitted.model.get_n_leaves()} "
        "steps. It can never predict beyond the values that it has seen."
    )
    picture = slide_views.playing(
        presenter,
        presenter.stage["panes"][0],
        presenter.picture(slide_views.drawn_columns(fitted)[:1]),
    )
    return Slide(picture, text, "Press Play, and match each step to its leaf.")


def _categories(problem: Problem, _: None) -> Slide:
    fitted = slide_views.cart(problem, max_depth=1)
    levels, splitter = (
        fitted.model.schema_.columns[0].levels,
        fitted.model.splitter(fitted.training),
    )
    samples, gains = splitter.samples(all_rows(len(problem.training_rows))), {}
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
    ranked, counts = (
        sorted(gains, key=gains.__getitem__, reverse=True),
        [len(levels) - 1, len(levels), len(gains), 2 ** len(levels)],
    )
    figures = views.number_table(
        ("Set apart", "gain"),
        [(n, number(gains[n])) for n in ranked],
        bars=[gains[n] / gains[ranked[0]] for n in ranked],
        stressed=[0],
    )
    question = Quiz(
        slide_views.still([slide_views.rows_sheet(problem, "What customers spend")]),
        f"A category has no order to cut along. CART instead sends some of its {len(levels)} "
        "levels left, and the rest right.",
        "How many different splits is that?",
        list(map(str, counts)),
        counts.index(len(gains)),
        f"Of the {2 ** len(levels)} ways to deal them out, 2 leave a side empty, and the "
        "others come in mirror pairs.",
    )
    text = (
        f"The best sets apart {ranked[0]}. For a number or two classes the tree need not try them "
        f"all: it sorts the levels by their mean, and tries the {len(levels) - 1} cuts along that "
        "order."
    )
    picture = slide_views.still(
        [slide_views.tree_pane(fitted), views.sheet("Every split", [[figures]])]
    )
    return Slide(
        picture,
        text,
        "Sort the countries by their mean spend. Is the best split one of those cuts?",
        question,
    )


def _gaps(problem: Problem, way: str) -> Slide:
    name = problem.inputs.isna().sum().idxmax()
    values = problem.inputs[name].iloc[problem.training_rows]
    split = Edit((), "split", Asked(name, "number", (float(values.median()),), (), 2, None))
    fitted = fit_with_steps(problem, CARTClassifier(max_depth=1, missing=_WAY_NAMED[way]), [split])
    tree, is_gap = fitted.model.tree_, values.isna().to_numpy()
    _, leaves, shares = assign_leaves(tree, fitted.training.features).of(is_gap)
    left, right = (counted(own, "row") for own in np.bincount(leaves, shares, len(tree))[1:])
    text = (
        f"{counted(is_gap.sum(), 'row')} have no {quoted(name)}, yet each must reach a leaf. This "
        f"way {_WAYS[_WAY_NAMED[way]]}. Of those rows, it sends {left} left and {right} right."
    )
    pane = slide_views.tree_pane(fitted)
    pane["scene"]["nodes"][0].pop("mark")
    picture = slide_views.still([pane], "One split,", f"at the median {name}.")
    return Slide(picture, text, "Change the way, and read the edges.")


LESSON = Lesson(
    "Numbers, categories and gaps",
    [
        LessonStep(
            "A tree for a number",
            "curve",
            _staircase,
            ("Squared error",),
            StepControl("Leaves", (2, 3, 4, 6, 8, 16, 32), 4),
            lambda problem: not problem.classes,
        ),
        LessonStep("Splitting a category", "countries", _categories, ("Level",)),
        LessonStep(
            "Rows with gaps",
            "titanic",
            _gaps,
            ("Surrogate",),
            StepControl("Gaps go by", tuple(_WAY_NAMED), "A surrogate"),
        ),
    ],
    "Grow",
    "fuel_economy",
    {"model": "cart"},
)
