"""The Search tab, which tries settings of the current model for a set time."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import streamlit as st

from engine import InputError, progress
from engine.evaluation.comparison import FoldScores, divergence_among
from engine.evaluation.scorers import Scorer
from engine.evaluation.search import SettingsSearch
from engine.models.registry import FAMILIES
from engine.models.settings import Setting
from explorer.features.compare import trials, tuning_views
from explorer.features.compare.tuning_panel import control_of, tunable, tuning_view, value_text
from explorer.runtime import work
from explorer.runtime.private_apis import Container
from explorer.state import autosave, candidates
from explorer.state.candidates import MAX_PINS, Candidate
from explorer.state.model_settings import set_value
from explorer.state.session import session_object
from explorer.state.tree_session import TreeSession
from explorer.ui.findings import show_static_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.pins import pin_model
from explorer.ui.text import notice
from explorer.ui.widgets import bound_widget

_SECONDS = (5, 10, 20, 30, 60, 120)
_REDRAW_SECONDS = 1.5
_MOST_TRIES = 1000


class _OutOfTime(Exception):
    """Raised from the progress listener to stop a search whose time is up."""


class _SearchRun:
    """One search of settings, which is kept through reruns and continues where it stopped."""

    def __init__(
        self, context: ModelPageContext, declared: Mapping[str, Setting], scorer: Scorer
    ) -> None:
        self.base = context.candidate
        self._chosen = context.chosen
        self._scorer = scorer
        self.declared = declared
        self.seconds_left = 0.0
        stops = {name: control_of(setting).stops for name, setting in declared.items()}
        self.search = SettingsSearch(stops, self.base.values, context.chosen.problem.task_spec.seed)
        self.tries: list[tuple[dict[str, str], FoldScores]] = []

    def advance(self, seconds: float, budget: float) -> None:
        """Search for about `seconds`, out of a total of `budget` seconds.

        A try during which the budget runs out is dropped, unless it is the first.
        """
        began = time.monotonic()
        left = self.seconds_left
        outer = progress.listener()

        def listen(_: float) -> None:
            self.seconds_left = max(0.0, left - (time.monotonic() - began))
            outer(1 - self.seconds_left / budget)
            if not self.seconds_left and self.search.scores:
                raise _OutOfTime

        with suppress(_OutOfTime), progress.listening(listen):
            while time.monotonic() < began + seconds:
                point = self.search.proposal()
                if point is None or len(self.search.scores) >= _MOST_TRIES:
                    self.seconds_left = 0.0
                    return
                self._try(point)
                listen(0)

    def _try(self, point: tuple[int, ...]) -> None:
        """Cross-validate the settings at one point of the search, and record the result."""
        settings = self.search.settings(point)
        trial = trials.cross_validate(self.base.with_settings(**settings), self._chosen)
        if isinstance(trial, str) and not self.tries:
            raise InputError(trial)
        self.search.scores[point] = np.nan
        if isinstance(trial, FoldScores):
            self.search.scores[point] = self._scorer.sign * trial.mean(self._scorer)
            texts = {
                setting.label: value_text(setting, settings[n])
                for n, setting in self.declared.items()
            }
            self.tries.append((texts, trial))

    @property
    def best(self) -> Candidate:
        """The model with the best settings so far, and with no edits or pruning."""
        return self.base.with_settings(**self.search.settings(self.search.best))


@dataclass
class _LastSearch:
    """The latest search, with the keys of the models and options for which its result holds."""

    run: _SearchRun | None = None
    keys: tuple[work.Key, ...] = ()


def show_search(context: ModelPageContext) -> None:
    """Search the chosen settings for a set time, redrawing as it goes, and offer the best."""
    if not (declared := tunable(context)):
        return
    choices = tuning_view(context)
    with context.side:
        labels = {name: setting.label for name, setting in declared.items()}
        names = bound_widget(
            st.multiselect,
            "Search among",
            choices,
            "searched",
            list(labels)[:4],
            key="search:names",
            options=list(labels),
            format_func=labels.get,
        )
        seconds = bound_widget(
            st.select_slider,
            "Seconds",
            choices,
            "seconds",
            10,
            key="search:seconds",
            options=_SECONDS,
        )
        scorer = context.scorer()
        folds = trials.folds_form()

    def key_for(candidate: Candidate) -> work.Key:
        return candidate.key(context.chosen).plus(*names, folds, scorer.name)

    key = key_for(context.candidate)
    last = session_object(_LastSearch)
    # The result holds for the model from which it began, and stays on screen once it is used.
    run = last.run if key in last.keys else None
    with context.bar:
        if st.button(
            "Search on" if run and run.tries else "Search",
            type="primary",
            icon=":material/search:",
            disabled=not names,
        ):
            if not run:
                run = _SearchRun(context, {name: declared[name] for name in names}, scorer)
                last.run, last.keys = run, (key,)
            run.seconds_left = seconds
        place = st.empty()
    autosave.note_unsaved("the results of the search", last.run is not None)
    warning = st.container()
    top = context.top.empty()
    body = st.empty()
    redraw = 0
    if run and run.seconds_left:
        place.button("Stop", on_click=setattr, args=(run, "seconds_left", 0.0))
    while True:
        is_running = bool(run and run.seconds_left)
        with body.container():
            tries = run.tries if run else []
            view = tuning_views.search_view(tries, scorer, is_running)
            view = replace(view, warning=divergence_among([trial for _, trial in tries]))
            show_static_view(view, top, str(redraw := redraw + 1))
        if not (run and is_running):
            break
        work.run_with_progress(
            key, partial(run.advance, _REDRAW_SECONDS, seconds), "Searching", may_ask=False
        )
    if run and run.tries:
        last.keys = (last.keys[0], key_for(run.best))
        reason = _reason_against(context, run.best, scorer)
        if reason:
            with warning:
                notice(reason)
        _use_button(place, context, run.best, is_allowed=not reason)


def _reason_against(context: ModelPageContext, best: Candidate, scorer: Scorer) -> str:
    """Return why the best settings cannot be used, or an empty string."""
    chosen = context.chosen
    current = context.candidate
    if current.key(chosen) == best.key(chosen):
        return ""
    if current.inputs and len(candidates.all_pins(chosen)) >= MAX_PINS:
        return "The best settings would become a new pin. Unpin one of the others first."
    if not current.steps:  # the search began from it, so the best is at least as good
        return ""
    with_steps, without = work.run_with_progress(
        current.key(chosen),
        lambda: trials.cross_validate_each([(current, 1.0), (best, 1.0)], chosen),
        "Cross-validating",
        may_ask=False,
    )
    if (
        with_steps
        and without
        and scorer.sign * (with_steps.mean(scorer) - without.mean(scorer)) > 0
    ):
        return "Your tree, with its edits or pruning, scores better than any of these settings."
    return ""


def _use_button(
    place: Container, context: ModelPageContext, best: Candidate, is_allowed: bool
) -> None:
    chosen = context.chosen
    is_in_use = context.candidate.key(chosen) == best.key(chosen)
    is_pin = best.inputs is not None
    help = (
        "Makes a new pin with these settings, and with this pin’s columns and constraints."
        if is_pin
        else "Moves the sliders there. Edits and pruning are set aside, and Undo on Grow brings "
        "them back."
    )
    label = "In use" if is_in_use else "Use the best"
    if not place.button(label, disabled=is_in_use or not is_allowed, help=help):
        return
    if is_pin:
        candidates.choose_model(pin_model(best, chosen).key)
    else:
        for name, value in best.values.items():
            if value != context.candidate.values[name]:
                set_value(FAMILIES[best.family].group, name, value)
        if (session := TreeSession(chosen, best.spec(chosen))).has_tree:
            session.history.reset()
    st.rerun()
