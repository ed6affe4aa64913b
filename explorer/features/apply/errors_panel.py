"""The Errors tab: what the model gets wrong, the cheapest threshold, and the ranking curves."""

from functools import partial

import streamlit as st

from engine.evaluation import decisions
from engine.evaluation.comparison import out_of_fold_outputs
from engine.evaluation.decisions import ErrorCosts
from engine.render.wording import threshold_text
from explorer.features.apply import error_views
from explorer.features.apply.curve_views import curves_view
from explorer.runtime import work
from explorer.state import candidates
from explorer.state.session import workspace
from explorer.ui.findings import show_static_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.typed_values import number_format, typed_input


def show_errors(context: ModelPageContext) -> None:
    """Show the residuals of a numeric target, or else which classes are confused."""
    classes = context.chosen.problem.classes
    if len(classes) == 2:
        _threshold(context)
        return
    make_view = error_views.confusion_view if classes else error_views.residuals_view
    show_static_view(context.compute(make_view, "errors"), context.top)


def _threshold(context: ModelPageContext) -> None:
    """Show the errors of a two-class model, and the threshold that is cheapest at given costs."""
    chosen = context.chosen
    candidate = context.candidate
    folds = workspace().folds
    context.threshold_form()
    with context.side, st.container(horizontal=True, wrap=False):
        costs = ErrorCosts(
            _cost_input(
                context,
                "Cost of a miss",
                "miss",
                "The cost of missing a row of the positive class.",
            ),
            _cost_input(
                context,
                "False alarm",
                "false_alarm",
                "The cost of a row that is wrongly called positive.",
            ),
        )
    problem = candidate.problem_for(chosen).problem
    fitter = candidate.fitter(chosen)
    key = candidate.key(chosen).plus("out of fold", folds)
    rows, outputs = work.compute(
        key, lambda: out_of_fold_outputs(problem, fitter, folds), "Cross-validating"
    )
    curve = decisions.cost_curve(problem, rows, outputs, costs)
    best = decisions.cheapest_threshold(curve, costs)
    # A callback would hold the threshold of the run before, and miss a cost that was just typed.
    label = f"Use the cheapest threshold, {threshold_text(best)}"
    if context.bar.button(label, "cheapest", disabled=best == context.threshold):
        chosen.decision.threshold = best
        st.rerun()
    make_view = partial(
        error_views.threshold_view, threshold=context.threshold, costs=costs, cv_costs=curve
    )
    show_static_view(context.compute(make_view, "threshold", costs, folds), context.top)


def _cost_input(context: ModelPageContext, label: str, name: str, help: str) -> float:
    """Show the input for the cost of one kind of error, and return its value."""
    costs = number_format(0, decisions.LARGEST_COST)
    decision = context.chosen.decision
    typed_input(label, decision, name, None, name, costs, is_required=True, help=help)
    return getattr(decision, name)


def show_curves(context: ModelPageContext) -> None:
    """Show the ranking and calibration curves of the current model and the pinned ones."""
    label = context.class_index()
    chosen = context.chosen
    shown = {context.candidate.title: context.candidate}
    shown |= {
        candidate.title: candidate
        for candidate in candidates.pinned(chosen).values()
        if candidate.has_its_inputs(chosen)
    }
    fits = {title: candidate.fitted(chosen) for title, candidate in shown.items()}
    names = [(title, candidate.key(chosen)) for title, candidate in shown.items()]
    show_static_view(
        context.compute(lambda _: curves_view(fits, label), "curves", label, *names), context.top
    )
