"""The lesson on how XGBoost and LightGBM differ, and on what they share."""

from dataclasses import replace

import numpy as np

from engine import LGBMStyleRegressor, XGBStyleRegressor
from engine.data.reading.notes import quote
from engine.problem.problem import Problem
from engine.render import views
from engine.render.views import loss_name
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    any_table,
    has_numeric_column,
    has_one_score,
)
from explorer.features.libraries.binning import cuts_view
from explorer.features.libraries.boosting_fits import InspectedRound
from explorer.features.libraries.overfitting import overfitting_view
from explorer.features.libraries.race import race_view
from explorer.features.libraries.race_trees import run_race
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.presenters.static_view import FIGURE_HEIGHT, relative_change_text


def _race(problem: Problem, leaves: int) -> Slide:
    """Grow one tree level-wise and one leaf-wise, each with this many leaves."""
    race = run_race(problem, max_leaves=leaves)
    level, leaf = (grower.scores.loss.training[-1] for grower in (race.level_wise, race.leaf_wise))
    picture = race_view(race)
    stage = views.as_stage(picture.stage)
    # The step is about the trees' shapes, so they are shown whole.
    panes = [
        pane | {"queues": None, "subtitle": "", "unfolded": True}
        for pane in views.canvas_panes(stage)
    ]
    picture = replace(picture, stage=stage | {"panes": panes, "aside": None})
    change = relative_change_text(leaf, level)
    quiz = Quiz(
        slide_views.still_slide(
            [slide_views.tree_pane(slide_views.fit_cart(problem, max_depth=1, missing="learn"))],
            "After one split",
            "there are two leaves. Which is split next?",
        ),
        "Both libraries boost trees, but grow them in a different order: XGBoost level-wise, "
        f"and LightGBM leaf-wise. Each may have {leaves} leaves.",
        "Which fits the training rows more closely?",
        ["Level-wise", "Leaf-wise", "Neither"],
        2 if change == "the same" else int(leaf < level),
        f"The leaf-wise tree’s training {loss_name(problem)} is {change}.",
    )
    text = (
        "Leaf-wise growth splits wherever the gain is largest. Here it reaches depth "
        f"{race.leaf_wise.tree.depth}, and level-wise growth reaches "
        f"{race.level_wise.tree.depth}. With no limit on leaves both would end as the same tree."
    )
    return Slide(picture, text, "Press Play, and find the first split at which they differ.", quiz)


def _depth(problem: Problem, depth: int) -> Slide:
    """Compare the held-out loss of boosting with and without a limit on depth."""
    picture = overfitting_view(
        problem, {"n_estimators": 50, "max_leaves": 32, "learning_rate": 0.1}, depth
    )
    text = (
        f"A closer fit is not always a better one. {picture.headline['title']}. By default XGBoost "
        f"limits a tree to depth {XGBStyleRegressor().max_depth}, and LightGBM to "
        f"{LGBMStyleRegressor().num_leaves} leaves of any depth."
    )
    return Slide(picture, text, "Change the depth limit, and compare the held-out curves.")


def _bins(problem: Problem, bins: int) -> Slide:
    """Show which cuts of a numeric column are tried with this many bins."""
    first_round = InspectedRound.of(problem, {"max_depth": 0, "max_leaves": 8}, 1)
    columns, features = first_round.fit.model.schema_.columns, first_round.fit.training.features
    counts = {
        at: len(np.unique(features[:, at]))
        for at in columns_by_importance(first_round.fit)
        if columns[at].scale == "number"
    }
    at = next(at for at, count in counts.items() if count > 2)
    text = (
        f"{quote(columns[at].name)} has {counts[at]:,} different values. Both libraries are fast "
        f"because they group the values into bins, here at most {bins}, and try cuts only between "
        "bins. XGBoost’s older exact method tries every cut, which is slower."
    )
    picture = cuts_view(first_round, at, bins)
    picture.figures[0].update_layout(height=FIGURE_HEIGHT)
    return Slide(picture, text, "Add bins. How many does it take to reach the best gain?")


LESSON = Lesson(
    "XGBoost against LightGBM",
    [
        LessonStep(
            "Two orders of growth",
            "diamonds",
            _race,
            ("Level-wise", "Leaf-wise"),
            StepControl("Leaves", (4, 6, 8, 12, 16), 8),
            has_one_score,
            "boosting",
        ),
        LessonStep(
            "Closer is not always better",
            "titanic",
            _depth,
            ("Overfitting",),
            StepControl("Depth limit", range(1, 9), 3),
            any_table,
            "boosting",
        ),
        LessonStep(
            "Both libraries group values into bins",
            "credit",
            _bins,
            ("Bin",),
            StepControl("Bins", (2, 4, 8, 16, 64, 256), 8),
            lambda problem: has_one_score(problem) and has_numeric_column(problem),
            "boosting",
        ),
    ],
    "XGBoost vs LightGBM",
    "diamonds",
)
