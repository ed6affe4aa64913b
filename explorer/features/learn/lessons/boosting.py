"""The lesson on AdaBoost and gradient boosting."""

from dataclasses import replace

from scipy.special import expit

from engine import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor
from engine.data.reading.notes import quote
from engine.problem.problem import Problem, fit_model
from engine.render import views
from engine.render.wording import number, percent
from explorer.features.ensemble.adaboost import AdaBoostPresenter
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    has_classes,
    has_numeric_target,
)
from explorer.ui.presenters.boosting_presenter import BoostingPresenter

_ROUNDS = 30


def _adaboost(problem: Problem, _: None) -> Slide:
    """Show AdaBoost giving more weight to the rows that its stumps get wrong."""
    presenter = AdaBoostPresenter(
        fit_model(problem, AdaBoostClassifier(n_estimators=_ROUNDS, random_state=0)), 0
    )
    errors = presenter.scores.error.held_out
    text = (
        "Boosting grows trees one after another, each to correct the mistakes so far. AdaBoost "
        "gives more weight to the rows that the last stump got wrong. Its held-out error is "
        f"{presenter.error_text(errors[1])} with one stump, and "
        f"{presenter.error_text(errors[-1])} with {presenter.last}."
    )
    return Slide(
        slide_views.paused(slide_views.ensemble_tab(presenter, "Weights"), 1),
        text,
        "Step forward, and watch the misclassified points grow.",
    )


def _residuals(problem: Problem, _: None) -> Slide:
    """Fit a second stump to the residuals of the first, on a table small enough to check."""
    first = slide_views.fit_cart(problem, max_depth=1)
    predicted = first.model.outputs(first.features)[:, 0]
    residuals = problem.target - predicted
    task_spec = replace(problem.task_spec, target="residual")
    residual_problem = replace(problem, target=residuals, labels=residuals, task_spec=task_spec)
    second = slide_views.fit_cart(residual_problem, max_depth=1)
    added = second.model.outputs(second.features)[:, 0]
    columns = problem.target, predicted, residuals, predicted + added
    true, guess, residual, total = (number(column[0]) for column in columns)
    quiz = Quiz(
        slide_views.still_slide(
            [
                slide_views.tree_pane(first, title="First tree"),
                slide_views.rows_sheet(problem, "Houses"),
            ]
        ),
        f"Gradient boosting corrects mistakes in another way. The first house sold for {true}, and "
        f"the first tree predicts {guess}.",
        "For that house, what is the second tree fitted to?",
        [true, guess, residual],
        2,
        f"It is fitted to the residual: {true} − {guess} = {residual}.",
    )
    cells = [[number(column[row]) for column in columns] for row in problem.training_rows]
    sheet = views.sheet(
        "Houses",
        [[views.number_table(("Price", "tree 1", "residual", "both"), cells, highlighted=[0])]],
    )
    text = (
        f"The trees’ predictions are added up. The second adds {number(added[0])} for that house, "
        f"so together they give {total}. A third tree would be fitted to the residuals that "
        "remain."
    )
    picture = slide_views.still_slide([slide_views.tree_pane(second, title="Second tree"), sheet])
    return Slide(picture, text, "Work out what the third tree would be fitted to.", quiz)


def _small_steps(problem: Problem, rate: float) -> Slide:
    """Show gradient boosting round by round, at the chosen learning rate."""
    model = GradientBoostingRegressor(
        n_estimators=_ROUNDS, max_depth=2, learning_rate=rate, random_state=0
    )
    presenter = BoostingPresenter(fit_model(problem, model), 0)
    errors = presenter.scores.error.held_out
    text = (
        "In practice each tree’s prediction is first multiplied by a learning rate, here "
        f"{number(rate)}. Small steps need more rounds, and overfit more slowly. The held-out "
        f"RMSE is lowest after round {errors.argmin()} of {_ROUNDS}, at {number(errors.min())}."
    )
    return Slide(
        slide_views.paused(slide_views.ensemble_tab(presenter, "Steps"), 1),
        text,
        "Press Play at a rate of 0.05, then at 1.",
    )


def _log_odds(problem: Problem, _: None) -> Slide:
    """Follow one row's log-odds through the rounds of a boosted classifier."""
    model = GradientBoostingClassifier(
        n_estimators=_ROUNDS, max_depth=2, learning_rate=0.3, random_state=0
    )
    presenter = BoostingPresenter(fit_model(problem, model), 0)
    scores = presenter.trace_rows(problem.training_rows[:1])[0][:, 0]
    text = (
        "To predict a class, boosted trees do not vote. They add up log-odds, which become a "
        f"probability at the end. This row starts at {number(scores[0])} and ends at "
        f"{number(scores[-1])}, a {percent(float(expit(scores[-1])))} probability of "
        f"{quote(problem.classes[problem.positive])}."
    )
    return Slide(
        slide_views.ensemble_tab(presenter, presenter.ROW_TAB),
        text,
        "Step back to round 1, and check the sums.",
    )


LESSON = Lesson(
    "AdaBoost and gradient boosting",
    [
        LessonStep(
            "AdaBoost gives more weight to its mistakes",
            "moons",
            _adaboost,
            ("Stump",),
            suits=has_classes,
            stage="ensembles",
        ),
        LessonStep("Each tree is fitted to the residuals", "houses", _residuals, ("Residual",)),
        LessonStep(
            "Many small steps",
            "curve",
            _small_steps,
            ("Learning rate",),
            StepControl("Learning rate", (0.05, 0.1, 0.3, 0.5, 1.0), 0.3),
            has_numeric_target,
            "ensembles",
        ),
        LessonStep(
            "For classes, the trees add up log-odds",
            "titanic",
            _log_odds,
            ("Log-odds",),
            suits=lambda problem: len(problem.classes) == 2,
            stage="ensembles",
        ),
    ],
    "Ensemble",
    "curve",
    {"model": "gradient"},
)
