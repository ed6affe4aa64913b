"""Compare: which model and settings are best?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.evaluation import decisions
from engine.evaluation.comparison import FoldScores, out_of_fold_outputs, rank_models
from engine.evaluation.decisions import ErrorCosts
from engine.models.registry import FAMILIES
from explorer.features.compare import change_views, error_views, trials, tuning_panel
from explorer.features.compare.curve_views import curves_view
from explorer.features.compare.model_views import models_view
from explorer.runtime import work
from explorer.runtime.memory_guard import MemoryLimitExceeded
from explorer.runtime.scheduling import TimeLimitExceeded
from explorer.state import candidates
from explorer.state.candidates import DO_NOTHING
from explorer.state.choice import ChosenProblem
from explorer.state.session import forget, record
from explorer.ui.findings import show_animated_view, show_finding, show_static_view
from explorer.ui.model_page_context import ModelPageContext, show_tabs
from explorer.ui.widgets import bound_widget

# A stack cross-validates its own members, so within each fold it takes many times the others.
_MOST_ROWS_FOR_A_STACK = 5000


def page() -> None:
    show_tabs("compare", _lenses)


def _lenses(chosen: ChosenProblem) -> dict[str, Callable[[ModelPageContext], None]]:
    found = {
        "Models": _models,
        "Changes": _changes,
        "Sweep": tuning_panel.show_sweep,
        "Learning curve": tuning_panel.show_learning_curve,
        "Search": tuning_panel.search,
    }
    if not chosen.problem.classes:
        return found | {"Errors": _residuals}
    return found | {
        "Errors": _threshold if len(chosen.problem.classes) == 2 else _confusion,
        "Curves": _curves,
    }


def _models(context: ModelPageContext) -> None:
    """Once asked for, it goes on through reruns, and scores a changed model at once."""
    chosen, choices, offered = (
        context.chosen,
        record("compare"),
        candidates.available(context.chosen),
    )
    is_large = len(chosen.problem.training_rows) > _MOST_ROWS_FOR_A_STACK
    with context.side:
        measure, folds = context.scorer(), trials.folds_form()
        optional = [name for name in offered if name != "linear"]
        arguments = {
            "options": optional,
            "format_func": lambda name: offered[name].title,
            "placeholder": "None",
        }
        left_out = bound_widget(
            st.multiselect,
            "Leave out",
            choices,
            "left out",
            ["stacking"] * is_large,
            "left out",
            **arguments,
        )
    listed = {DO_NOTHING: candidates.do_nothing(), "Linear": offered["linear"]}
    listed |= {one.title: one for name, one in offered.items() if name not in left_out}
    found = {title: trials.cached_scores(one, chosen) for title, one in listed.items()}
    key = chosen.scoring_key(chosen.key.plus("models", folds))
    waiting = [title for title, trial in found.items() if trial is None]
    is_running, place = bool(waiting) and choices.get("running") == key, context.bar.empty()
    if is_running:
        place.button("Stop", on_click=forget, args=(choices, "running"))
    elif waiting:
        label = (
            f"Compare {len(listed)} models"
            if len(waiting) == len(listed)
            else f"Score {len(waiting)} more"
        )
        place.button(
            label,
            type="primary",
            icon=":material/play_arrow:",
            on_click=choices.update,
            args=({"running": key},),
        )
    top, body = context.top.empty(), st.empty()
    for turn, fitting in enumerate([*waiting * is_running, None]):
        scored = {title: trial for title, trial in found.items() if isinstance(trial, FoldScores)}
        idle = "waiting" if is_running else "not scored yet"
        pending = {
            title: str(trial or idle) for title, trial in found.items() if title not in scored
        }
        pending |= {fitting: "fitting…"} if fitting else {}
        with body.container():
            study = models_view(scored, pending, measure, folds, len(chosen.problem.training_rows))
            show_animated_view(study, top, str(turn))
        if fitting:
            attempt = partial(trials.cross_validate, listed[fitting], chosen)
            try:
                found[fitting] = work.run_with_progress(
                    key, attempt, "Cross-validating", may_ask=False
                )
            except (TimeLimitExceeded, MemoryLimitExceeded) as error:
                found[fitting] = trials.record_failure(listed[fitting], chosen, error.summary)
    if None not in found.values() and scored:
        simplest = rank_models(scored, measure).simplest
        name = next((name for name, one in offered.items() if one.title == simplest), None)
        place.button(
            f"Go on with {FAMILIES[name].title if name in FAMILIES else 'the simplest'}",
            disabled=name in (None, candidates.current_name(chosen)),
            on_click=record("family").update,
            args=({"latest": name},),
        )


def _changes(context: ModelPageContext) -> None:
    pins = candidates.pins(context.chosen)
    others = [title for title in reversed(pins) if title != context.candidate.title]
    if not others:
        sentence = "Press Pin in the sidebar. Then change a setting, prune, or pick another model."
        show_finding(context.top, "Pin a model to see what changes after it", sentence)
        return
    title = bound_widget(
        context.side.selectbox,
        "Against",
        record("compare"),
        "against",
        others[0],
        "against",
        options=others,
    )
    before, titles = (
        context.with_threshold(pins[title].fitted(context.chosen)),
        (title, context.candidate.title),
    )
    names = "changes", pins[title].key(context.chosen), titles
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
    chosen, candidate, folds = context.chosen, context.candidate, trials.fold_count()
    context.threshold_form()
    with context.side, st.container(horizontal=True, wrap=False):
        costs = ErrorCosts(
            _cost(
                context,
                "Cost of a miss",
                "miss",
                "Of a row of the positive class that is not found.",
            ),
            _cost(
                context,
                "False alarm",
                "false alarm",
                "The cost of a row that is wrongly called positive.",
            ),
        )
    problem, fitter = candidate.problem_for(chosen).problem, candidate.fitter(chosen)
    key = candidate.key(chosen).plus("out of fold", folds)
    rows, outputs = work.compute(
        key, lambda: out_of_fold_outputs(problem, fitter, folds), "Cross-validating"
    )
    curve = decisions.cost_curve(problem, rows, outputs, costs)
    best = decisions.cheapest_threshold(curve, costs)
    context.bar.button(
        f"Use the cheapest threshold, {best:.2f}",
        disabled=best == context.threshold,
        on_click=context.decision.update,
        args=({"threshold": best},),
    )
    make = partial(
        error_views.threshold_view, chance=context.threshold, costs=costs, validated=curve
    )
    show_static_view(context.compute(make, "threshold", costs, folds), context.top)


def _cost(context: ModelPageContext, label: str, name: str, help: str) -> float:
    limits = {"min_value": 0.0, "max_value": decisions.LARGEST_COST, "step": 1.0, "format": "%g"}
    return bound_widget(
        st.number_input,
        label,
        context.decision,
        name,
        1.0,
        name,
        name.replace(" ", "_"),
        help=help,
        **limits,
    )


def _confusion(context: ModelPageContext) -> None:
    show_static_view(context.compute(error_views.confusion_view, "confusion"), context.top)


def _residuals(context: ModelPageContext) -> None:
    show_static_view(context.compute(error_views.residuals_view, "residuals"), context.top)


def _curves(context: ModelPageContext) -> None:
    label, chosen = context.class_index(), context.chosen
    shown = {context.candidate.title: context.candidate}
    shown |= {
        title: one for title, one in candidates.pins(chosen).items() if one.has_its_inputs(chosen)
    }
    fits = {title: one.fitted(chosen) for title, one in shown.items()}
    names = [(title, one.key(chosen)) for title, one in shown.items()]
    show_static_view(
        context.compute(lambda _: curves_view(fits, label), "curves", label, *names), context.top
    )
