"""What Grow and Prune show when the model is MARS, which has terms in place of a tree."""

from engine.evaluation.mars_pass import replay_pass
from engine.problem.problem import fit_model
from explorer.runtime import startup, work
from explorer.state.choice import ChosenProblem
from explorer.ui.axes import class_picker, stage_and_charts
from explorer.ui.canvas import show_view
from explorer.ui.presenters.mars import MARSPresenter
from explorer.ui.settings_form import model_form


def show_mars(chosen: ChosenProblem, pruning: bool) -> None:
    """Draw the form, and the playback of the forward pass, or with `pruning` the backward pass."""
    spec = model_form("tree", chosen)
    class_index = class_picker(chosen, "Formula for", "Each class has its own coefficients.")
    startup.wait_for(spec.kernels)
    key = chosen.key.plus(spec.identity)
    fit = work.compute(key, lambda: fit_model(chosen.problem, spec.build()), "Searching for knots")
    key = chosen.scoring_key(key.plus(class_index, pruning), is_staged=True)
    presenter = work.compute(
        key, lambda: MARSPresenter(replay_pass(fit, pruning), class_index), "Scoring each step"
    )
    show_view("splines-headline", presenter.playback, presenter.headline)
    main, side, columns = stage_and_charts(fit, chosen)
    stage, charts = work.compute(
        key.plus(columns),
        lambda: (presenter.stage(columns[0]), presenter.charts(columns)),
        "Drawing",
    )
    with main:
        show_view("splines-stage", presenter.playback, stage, revision=columns)
    with side:
        show_view("splines-charts", presenter.playback, charts, revision=columns)
