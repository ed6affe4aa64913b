"""The lesson on bagging and random forests, and on when a linear model beats them."""

import math
from typing import Any

import numpy as np

from engine import LogisticClassifier, RandomForestClassifier, RandomForestRegressor
from engine.evaluation.scoring import model_error
from engine.problem.problem import Problem, fit_model
from engine.render.wording import counted, percent
from explorer.features.ensemble.forest import ForestPresenter
from explorer.features.learn import examples, slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    any_table,
)
from explorer.ui.presenters import chart_views

_TREES = 30
_MAX_FEATURES = {"All: bagging": None, "The square root: a forest": "sqrt", "One": 1}
_SHAPES = {"A diagonal": "diagonal", "Two moons": "moons"}


def _forest(problem: Problem, **settings: Any) -> ForestPresenter:
    """Fit a small forest with these settings, and return its presenter."""
    kind = RandomForestClassifier if problem.classes else RandomForestRegressor
    model = kind(n_estimators=_TREES, max_leaf_nodes=200, random_state=0).set_params(**settings)
    return ForestPresenter(fit_model(problem, model), 0)


def _bootstraps(problem: Problem, _: None) -> Slide:
    """Ask what share of the rows a bootstrap leaves out, and show each tree's rows."""
    presenter = _forest(problem)
    rows = len(problem.training_rows)
    missed = (1 - 1 / rows) ** rows
    shares = np.array([0.0, 0.1, 1 / math.e, 0.5])
    quiz = Quiz(
        slide_views.still_slide(
            [slide_views.tree_pane(slide_views.fit_cart(problem, max_depth=2, missing="learn"))],
            "One tree,",
            "grown on every row once.",
        ),
        f"To get many different trees from one table, each draws {rows:,} of its {rows:,} "
        "rows, putting each back after it is drawn.",
        "What share of the rows does one tree never draw?",
        ["None", *(f"About {percent(share)}" for share in shares[1:])],
        int(np.abs(shares - missed).argmin()),
        f"A row escapes one draw with probability 1 − 1/{rows:,}, and all of them with "
        f"{percent(missed, 1)}.",
    )
    text = (
        f"With many rows that tends to 1/e, or {percent(1 / math.e, 1)}. These {_TREES} trees "
        f"left out {percent(float(presenter.left_out_shares.mean()), 1)} on average, and those "
        "rows test each tree for free."
    )
    return Slide(
        slide_views.ensemble_tab(presenter, "Rows"),
        text,
        "Press Play. Is any row left out by every tree?",
        quiz,
    )


def _averaging(problem: Problem, _: None) -> Slide:
    """Compare single deep trees with their average."""
    presenter = _forest(problem, max_features=None)
    alone = presenter.error_text(float(presenter.member_errors.mean()))
    together = presenter.error_text(presenter.scores.error.held_out[-1])
    text = (
        "Each deep tree chases the noise in its fitted bootstrap. They err in different places, so "
        f"their average is steadier. One tree’s held-out {presenter.error_name} is {alone} on "
        f"average, and that of all {_TREES} together is {together}."
    )
    return Slide(
        slide_views.ensemble_tab(presenter, "Averaging"),
        text,
        "Play from the start. When does the average settle?",
    )


def _column_sampling(problem: Problem, seen: str) -> Slide:
    """Show how limiting the columns that a split sees makes the trees differ."""
    presenter = _forest(problem, max_features=_MAX_FEATURES[seen])
    trees = map(presenter.model.tree, range(_TREES))
    root_columns = {int(tree.split_column(0)) for tree in trees if len(tree) > 1}
    text = (
        "Bagged trees tend to open with the same strong column, and then err alike. A forest "
        f"shows each split only some columns. Seeing {presenter.model.columns_per_split} of "
        f"{problem.inputs.shape[1]}, these trees open with "
        f"{counted(len(root_columns), 'different column')}."
    )
    return Slide(
        slide_views.ensemble_tab(presenter, "Gallery"),
        text,
        "Change what a split sees, and read the first columns.",
    )


def _straight_line(_: Problem, shape: str) -> Slide:
    """Compare a forest with logistic regression, on a straight or a curved border."""
    problem = examples.problem_for(_SHAPES[shape])
    fits = {
        "Logistic regression": fit_model(problem, LogisticClassifier()),
        "Random forest": _forest(problem, min_samples_leaf=3).fit,
    }
    line, forest = map(slide_views.held_out_score, fits.values())
    errors = [model_error(fitted).held_out[0] for fitted in fits.values()]
    winner = "They tie" if errors[0] == errors[1] else f"{list(fits)[int(np.argmin(errors))]} wins"
    text = (
        f"{winner} here: the line gets {line} of the held-out rows right, and the forest "
        f"{forest}. Where the true border is nearly straight, a line learns it from few rows. "
        "Trees earn their keep on bends and interactions."
    )
    picture = chart_views.side_by_side(
        *(slide_views.finished_picture(fitted, title) for title, fitted in fits.items())
    )
    return Slide(slide_views.still_slide([picture]), text, "Change the shape of the data.")


LESSON = Lesson(
    "Bagging and forests",
    [
        LessonStep(
            "Each tree draws its rows",
            "titanic",
            _bootstraps,
            ("Bootstrap sample", "Out of bag"),
            suits=lambda problem: not problem.is_weighted,
            stage="ensembles",
        ),
        LessonStep(
            "Averaging calms them",
            "curve",
            _averaging,
            ("Bagging", "Variance"),
            suits=any_table,
            stage="ensembles",
        ),
        LessonStep(
            "A forest hides columns",
            "titanic",
            _column_sampling,
            ("Random forest",),
            StepControl("A split sees", tuple(_MAX_FEATURES), "The square root: a forest"),
            any_table,
            "ensembles",
        ),
        LessonStep(
            "When a straight line wins",
            "diagonal",
            _straight_line,
            ("Logistic regression",),
            StepControl("Data", tuple(_SHAPES), "A diagonal"),
            stage="ensembles",
        ),
    ],
    "Ensemble",
    "titanic",
    {"model": "forest"},
)
