"""The Models tab, which cross-validates the ticked models on the same folds and ranks them."""

from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from engine.evaluation.comparison import FoldScores, rank_models
from engine.models.registry import FAMILIES
from engine.problem.problem import Problem
from explorer.features.compare import trials
from explorer.features.compare.model_views import models_view
from explorer.runtime import work
from explorer.runtime.memory_guard import MemoryLimitExceeded
from explorer.runtime.scheduling import TimeLimitExceeded
from explorer.state import candidates
from explorer.state.candidates import BASELINE, Candidate, SavedCandidate
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import family_for
from explorer.state.saved_model import SAVED
from explorer.state.session import session_object, view_state
from explorer.ui.findings import show_animated_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.text import notice
from explorer.ui.widgets import controlled_widget

# Up to this many training cells, the usual models are scored in about five seconds, and so unasked.
_MAX_CELLS_UNASKED = 600_000
_USUAL_ENSEMBLES = ("forest", "lgbm")


@dataclass
class _Request:
    """Whether the visitor has started or stopped the comparison, by the key of the latest one."""

    by_key: dict[work.Key, bool] = field(default_factory=dict)


def show_models(context: ModelPageContext) -> None:
    """Cross-validate the ticked models, and show the ranking as it grows.

    Once started, the comparison continues through reruns, and scores a changed model at once.
    """
    chosen = context.chosen
    request = session_object(_Request)
    offered = candidates.available(chosen)
    baselines = [name for name in offered if name in FAMILIES and FAMILIES[name].role == "baseline"]
    with context.side:
        scorer = context.scorer()
        ticked = _models_form(chosen, {n: c for n, c in offered.items() if n not in baselines})
        folds = trials.folds_form()
        saved = offered.get(SAVED)
        if (
            isinstance(saved, SavedCandidate)
            and SAVED in ticked
            and context.candidate.family != SAVED
        ):
            notice(saved.saved.caution)  # the current model's is under its menu already
    listed = {BASELINE: candidates.baseline()}
    listed |= {offered[name].title: offered[name] for name in (*baselines, *ticked)}
    results = {
        title: trials.cached_scores(candidate, chosen) for title, candidate in listed.items()
    }
    key = chosen.scoring_key(chosen.key.plus("models", folds))
    waiting = [title for title, trial in results.items() if trial is None]
    is_running = bool(waiting) and request.by_key.get(key, _is_quick(chosen.problem))
    button_place = context.bar.empty()
    if is_running:
        button_place.button("Stop", on_click=setattr, args=(request, "by_key", {key: False}))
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
            args=(request, "by_key", {key: True}),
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
            f"Continue with {FAMILIES[name].title if name in FAMILIES else 'the simplest'}",
            disabled=name in (None, candidates.current_name(chosen)),
            on_click=candidates.choose_model,
            args=(name,),
        )


def _is_quick(problem: Problem) -> bool:
    outputs = max(1, len(problem.classes) - 1)
    return len(problem.training_rows) * problem.inputs.shape[1] * outputs <= _MAX_CELLS_UNASKED


def _models_form(chosen: ChosenProblem, offered: dict[str, Candidate]) -> list[str]:
    """Draw a switch for each model, and return the names of those that are on.

    At first they are the visitor's tree, a forest, a booster, the current model, the pins and
    a saved model.
    """
    choices = view_state().compare.ticked
    usual = {family_for("tree", chosen), *_USUAL_ENSEMBLES, candidates.current_name(chosen)}
    usual |= offered.keys() - FAMILIES.keys()
    ticked = [name for name in offered if choices.get(name, name in usual)]

    def tick(names: list[str]) -> None:
        choices.update({name: name in names for name in {*names} ^ {*ticked}})

    controlled_widget(
        st.pills,
        "Models to compare",
        ticked,
        tick,
        "compared",
        options=list(offered),
        # A pin's or a file's name is the visitor's text, which a label would read as Markdown.
        format_func=lambda name: offered[name].title if name in FAMILIES else name.capitalize(),
        selection_mode="multi",
    )
    return ticked
