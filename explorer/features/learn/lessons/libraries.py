"""XGBoost against LightGBM."""

from dataclasses import replace

import numpy as np

from engine import LGBMStyleRegressor, XGBStyleRegressor
from engine.problem.problem import Problem
from engine.render.views import loss_name
from engine.render.wording import quoted
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    anything,
    has_numbers,
    has_one_score,
)
from explorer.features.libraries.binning import cuts_exhibit
from explorer.features.libraries.boosting_fits import InspectedRound
from explorer.features.libraries.overfitting import overfitting_study
from explorer.features.libraries.race import race_story
from explorer.features.libraries.race_trees import run_race
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.presenters.static_view import relative_change_text

_FIGURE_HEIGHT = 450


def _race(problem: Problem, leaves: int) -> Slide:
    race = run_race(problem, max_leaves=leaves)
    level, leaf = (runner.scores.loss.training[-1] for runner in (race.level_wise, race.leaf_wise))
    study = race_story(race)
    panes = [pane | {"queues": None, "subtitle": ""} for pane in study.stage["panes"]]
    study = replace(study, stage=study.stage | {"panes": panes, "aside": None})
    question = Quiz(
        slide_views.still(
            [slide_views.tree_pane(slide_views.cart(problem, max_depth=1, missing="learn"))],
            "After one split",
            "there are two leaves. Which is split next?",
        ),
        "Both libraries boost trees, but grow them in another order: XGBoost level-wise, "
        f"and LightGBM leaf-wise. Each may have {leaves} leaves.",
        "Which fits the training rows more closely?",
        ["Level-wise", "Leaf-wise", "Neither"],
        2 if relative_change_text(leaf, level) == "the same" else int(leaf < level),
        f"The leaf-wise tree’s training {loss_name(problem)} is {relative_change_text(leaf, level)}.",  # noqa: E501
    )
    text = (
        "Leaf-wise growth spends its leaves where they gain most. Here it reaches depth "
        f"{race.leaf_wise.tree.depth}, and level-wise {race.level_wise.tree.depth}. With no limit "
        "on leaves both would end as the same tree."
    )
    return Slide(study, text, "Press Play, and find the first split at which they part.", question)


def _depth(problem: Problem, depth: int) -> Slide:
    study = overfitting_study(
        problem, {"n_estimators": 50, "max_leaves": 32, "learning_rate": 0.1}, depth
    )
    text = (
        f"A closer fit is not always a better one. {study.headline['title']}. By default XGBoost "
        f"limits a tree to depth {XGBStyleRegressor().max_depth}, and LightGBM to "
        f"{LGBMStyleRegressor().num_leaves} leaves of any depth."
    )
    return Slide(study, text, "Change the depth limit, and compare the held-out curves.")


def _bins(problem: Problem, bins: int) -> Slide:
    probe = InspectedRound.of(problem, {"max_depth": 0, "max_leaves": 8}, 1)
    columns, features = probe.fit.model.schema_.columns, probe.fit.training.features
    counts = {
        at: len(np.unique(features[:, at]))
        for at in columns_by_importance(probe.fit)
        if columns[at].scale == "number"
    }
    at = next(at for at, count in counts.items() if count > 2)
    text = (
        f"{quoted(columns[at].name)} has {counts[at]:,} values. Both libraries get their speed by "
        f"trying only the edges of bins, here {bins} of them at most. Only XGBoost’s older exact "
        "method tries every cut, and that is the slow one. Both also take categories as they are."
    )
    exhibit = cuts_exhibit(probe, at, bins)
    exhibit.figures[0].update_layout(height=_FIGURE_HEIGHT)
    return Slide(exhibit, text, "Add bins. How many reach the best gain?")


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
            anything,
            "boosting",
        ),
        LessonStep(
            "Both cut at bins",
            "credit",
            _bins,
            ("Bin",),
            StepControl("Bins", (2, 4, 8, 16, 64, 256), 8),
            lambda problem: has_one_score(problem) and has_numbers(problem),
            "boosting",
        ),
    ],
    "XGBoost vs LightGBM",
    "diamonds",
)
