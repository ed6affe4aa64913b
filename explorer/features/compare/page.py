"""The Compare page, which answers: which model and settings are best?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from engine.evaluation import decisions
from engine.evaluation.comparison import FoldScores, out_of_fold_outputs, rank_models
from engine.evaluation.decisions import ErrorCosts
from engine.models.registry import FAMILIES
from engine.render.wording import threshold_text
from explorer.features.compare import change_views, error_views, search_panel, trials, tuning_panel
from explorer.features.compare.curve_views import curves_view
from explorer.features.compare.model_views import models_view
from explorer.runtime import work
from explorer.runtime.memory_guard import MemoryLimitExceeded
from explorer.runtime.scheduling import TimeLimitExceeded
from explorer.state import candidates
from explorer.state.candidates import DO_NOTHING, Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.session import session_object, view_state
from explorer.ui.findings import show_animated_view, show_finding, show_static_view
from explorer.ui.model_page_context import ModelPageContext, show_tabs
from explorer.ui.typed_values import number_format, typed_input
from explorer.ui.widgets import bound_widget

# On a larger table, the slow families are left out until the visitor asks for them. A stack, for
# one, cross-validates its own members within each fold.
_MOST_ROWS_FOR_SLOW_FAMILIES = 5000


@dataclass
class _RunningComparison:
    key: work.Key | None = None


def page() -> None:
    show_tabs("compare", _tabs)


def _tabs(chosen: ChosenProblem) -> dict[str, Callable[[ModelPageContext], None]]:
    """Return the function that shows each tab, by the tab's name."""
    tabs = {
        "Models": _models,
        "Changes": _changes,
        "Sweep": tuning_panel.show_sweep,
        "Learning curve": tuning_panel.show_learning_curve,
        "Search": search_panel.show_search,
    }
    if not chosen.problem.classes:
        return tabs | {"Errors": _residuals}
    return tabs | {
        "Errors": _threshold if len(chosen.problem.classes) == 2 else _confusion,
        "Curves": _curves,
    }


def _models(context: ModelPageContext) -> None:
    """Cross-validate every model on request, and show the ranking as it grows.

    Once started, the comparison continues through reruns, and scores a changed model at once.
    """
    chosen = context.chosen
    running = session_object(_RunningComparison)
    offered = candidates.available(context.chosen)
    baselines = [name for name in offered if name in FAMILIES and FAMILIES[name].role == "baseline"]
    with context.side:
        scorer = context.scorer()
        folds = trials.folds_form()
        left_out = _leave_out_form(chosen, offered, baselines)
    listed = {DO_NOTHING: candidates.do_nothing()}
    listed |= {offered[name].title: offered[name] for name in baselines}
    listed |= {
        candidate.title: candidate for name, candidate in offered.items() if name not in left_out
    }
    results = {
        title: trials.cached_scores(candidate, chosen) for title, candidate in listed.items()
    }
    key = chosen.scoring_key(chosen.key.plus("models", folds))
    waiting = [title for title, trial in results.items() if trial is None]
    is_running = bool(waiting) and running.key == key
    button_place = context.bar.empty()
    if is_running:
        button_place.button("Stop", on_click=setattr, args=(running, "key", None))
    elif waiting:
        label = (
            f"Compare {len(listed)} models"
            if len(waiting) == len(listed)
            else f"Score {len(waiting)} more"
        )
        button_place.button(
            label,
            type="primary",
            icon=":material/play_arrow:",
            on_click=setattr,
            args=(running, "key", key),
        )
    top = context.top.empty()
    body = st.empty()
    # The table is drawn before each model is scored, and once more at the end.
    for redraw, fitting in enumerate([*waiting, None] if is_running else [None]):
        scored = {title: trial for title, trial in results.items() if isinstance(trial, FoldScores)}
        idle = "waiting" if is_running else "not scored yet"
        pending = {
            title: str(trial or idle) for title, trial in results.items() if title not in scored
        }
        pending |= {fitting: "fitting…"} if fitting else {}
        with body.container():
            view = models_view(scored, pending, scorer, folds, len(chosen.problem.training_rows))
            show_animated_view(view, top, str(redraw))
        if fitting:
            attempt = partial(trials.cross_validate, listed[fitting], chosen)
            try:
                results[fitting] = work.run_with_progress(
                    key, attempt, "Cross-validating", may_ask=False
                )
            except (TimeLimitExceeded, MemoryLimitExceeded) as error:
                results[fitting] = trials.record_failure(listed[fitting], chosen, error.summary)
    if None not in results.values() and scored:
        simplest = rank_models(scored, scorer).simplest
        name = next(
            (name for name, candidate in offered.items() if candidate.title == simplest), None
        )
        button_place.button(
            f"Go on with {FAMILIES[name].title if name in FAMILIES else 'the simplest'}",
            disabled=name in (None, candidates.current_name(chosen)),
            on_click=candidates.choose_model,
            args=(name,),
        )


def _leave_out_form(
    chosen: ChosenProblem, offered: dict[str, Candidate], baselines: list[str]
) -> list[str]:
    """Let the visitor leave out any model but the baselines, and return the names left out."""
    is_large = len(chosen.problem.training_rows) > _MOST_ROWS_FOR_SLOW_FAMILIES
    optional = [name for name in offered if name not in baselines]
    slow = [name for name in optional if name in FAMILIES and FAMILIES[name].slow]
    arguments = {
        "options": optional,
        "format_func": lambda name: offered[name].title,
        "placeholder": "None",
    }
    return bound_widget(
        st.multiselect,
        "Leave out",
        view_state().compare,
        "left_out",
        slow if is_large else [],
        key="left out",
        **arguments,
    )


def _changes(context: ModelPageContext) -> None:
    """Show how the current model differs from a pinned one."""
    pins = candidates.pinned(context.chosen)
    others = [key for key in reversed(pins) if pins[key].title != context.candidate.title]
    if not others:
        sentence = "Press Pin in the sidebar. Then change a setting, prune, or pick another model."
        show_finding(context.top, "Pin a model to see what changes after it", sentence)
        return
    key = bound_widget(
        context.side.selectbox,
        "Against",
        view_state().compare,
        "against",
        others[0],
        key="against",
        options=others,
        format_func=lambda key: pins[key].title,
    )
    before = context.with_threshold(pins[key].fitted(context.chosen))
    titles = (pins[key].title, context.candidate.title)
    names = "changes", pins[key].key(context.chosen), titles
    if change_views.are_trees(before, context.fit):
        show_animated_view(
            context.compute(lambda fit: change_views.tree_diff_view(before, fit, titles), *names),
            context.top,
        )
    else:
        show_static_view(
            context.compute(
                lambda fit: change_views.prediction_shift_view(before, fit, titles), *names
            ),
            context.top,
        )


def _threshold(context: ModelPageContext) -> None:
    """Show the errors of a two-class model, and the threshold that is cheapest at given costs."""
    chosen = context.chosen
    candidate = context.candidate
    folds = trials.fold_count()
    context.threshold_form()
    with context.side, st.container(horizontal=True, wrap=False):
        costs = ErrorCosts(
            _cost_input(
                context,
                "Cost of a miss",
                "miss",
                "Of a row of the positive class that is not found.",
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


def _confusion(context: ModelPageContext) -> None:
    show_static_view(context.compute(error_views.confusion_view, "confusion"), context.top)


def _residuals(context: ModelPageContext) -> None:
    show_static_view(context.compute(error_views.residuals_view, "residuals"), context.top)


def _curves(context: ModelPageContext) -> None:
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
