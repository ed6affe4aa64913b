"""The tabs that tune the current model: a sweep of settings, the learning curve, and a search."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import streamlit as st

from engine import InputError, progress
from engine.evaluation.comparison import FoldScores, divergence_among
from engine.evaluation.scorers import Scorer
from engine.evaluation.search import SettingsSearch
from engine.models.registry import FAMILIES
from engine.models.settings import Control, Setting
from explorer.features.compare import trials, tuning_views
from explorer.runtime import work
from explorer.state.model_settings import family_settings, set_value, widget_value
from explorer.state.session import record
from explorer.state.tree_session import TreeSession
from explorer.ui.findings import show_finding, show_static_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.presenters.static_view import StaticView
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget

_SHARES = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0)  # of the training rows, along the learning curve
_SECONDS = (5, 10, 20, 30, 60, 120)
# The most values of a setting that are tried when it is swept alone, and together with another.
_MOST_ON_A_CURVE = 10
_MOST_ON_A_SIDE = 5
_REDRAW_SECONDS = 1.5
_MOST_TRIES = 1000
_ROW_COUNT_SETTINGS = ("min_samples_leaf", "min_samples_split", "min_child_samples")


def _control(setting: Setting) -> Control:
    assert setting.control
    return setting.control


def _tunable(context: ModelPageContext) -> dict[str, Setting]:
    """Return the sliders and menus that no other setting depends on, the prominent ones first.

    If there are none, the headline says so.
    """
    declared = family_settings(context.candidate.family, context.chosen)
    needed = {
        setting.control.needs[0]
        for setting in declared.values()
        if setting.control and setting.control.needs
    }
    names = [
        n for n in context.candidate.values if n not in needed and not _control(declared[n]).several
    ]
    names.sort(key=lambda name: not _control(declared[name]).prominent)
    if not names:
        show_finding(
            context.top,
            f"{context.candidate.title} has no settings to tune",
            "Pick another model in the sidebar.",
        )
    elif context.candidate.steps:
        with context.side:
            small_print("Settings are tuned on the automatic tree, with no edits or pruning.")
    return {name: _without_large_row_counts(name, declared[name], context) for name in names}


def _without_large_row_counts(name: str, setting: Setting, context: ModelPageContext) -> Setting:
    """Return the setting without any minimum row counts that would leave nothing to split."""
    if name not in _ROW_COUNT_SETTINGS:
        return setting
    most = max(len(context.chosen.problem.training_rows) / 4, context.candidate.values[name])
    stops = tuple(stop for stop in _control(setting).stops if stop <= most)
    return replace(setting, control=replace(_control(setting), stops=stops))


def _value_text(setting: Setting, value: Any) -> str:
    """Write a setting's value as its widget shows it."""
    shown = widget_value(_control(setting), value)
    return ("on" if shown else "off") if isinstance(shown, bool) else shown


def _values_to_sweep(setting: Setting, current: Any, most: int) -> dict[str, Any]:
    """Pick about `most` of a setting's values, with the current one, keyed by their text.

    They lie closer together at the low end, where a step matters more.
    """
    stops = _control(setting).stops
    places = (
        np.round(np.linspace(0, 1, most) ** 1.4 * (len(stops) - 1))
        if len(stops) > most
        else range(len(stops))
    )
    return {
        _value_text(setting, stops[at]): stops[at]
        for at in sorted({*map(int, places), stops.index(current)})
    }


def show_sweep(context: ModelPageContext) -> None:
    """Cross-validate the current model over the values of one setting, or of two."""
    if not (declared := _tunable(context)):
        return
    choices = record("sweep", context.candidate.family)
    names = list(declared)
    labels = {"": "Nothing else"} | {name: setting.label for name, setting in declared.items()}
    with context.side:
        first = bound_widget(
            st.selectbox,
            "Sweep",
            choices,
            "first",
            names[0],
            "sweep:first",
            "sweep",
            options=names,
            format_func=labels.get,
        )
        others = ["", *(name for name in names if name != first)]
        second = bound_widget(
            st.selectbox,
            "Together with",
            choices,
            "second",
            "",
            "sweep:second",
            "sweep2",
            options=others,
            format_func=labels.get,
        )
        scorer = context.scorer()
        folds = trials.folds_form()
    names = [first, second] if second else [first]
    current = context.candidate.values
    stops = [
        _values_to_sweep(declared[n], current[n], _MOST_ON_A_SIDE if second else _MOST_ON_A_CURVE)
        for n in names
    ]
    cells = list(product(*stops))
    candidates = []
    for cell in cells:
        values = (by_text[text] for by_text, text in zip(stops, cell, strict=True))
        settings = dict(zip(names, values, strict=True))
        candidates.append((context.candidate.with_settings(**settings), 1.0))
    axes = [
        tuning_views.SweepAxis(labels[n], list(by_text), _value_text(declared[n], current[n]))
        for n, by_text in zip(names, stops, strict=True)
    ]

    def make_view() -> StaticView:
        results = dict(
            zip(cells, trials.cross_validate_each(candidates, context.chosen), strict=True)
        )
        if second:
            view = tuning_views.heatmap_view(axes[0], axes[1], results, scorer)
        else:
            by_stop = {cell[0]: scores for cell, scores in results.items()}
            view = tuning_views.validation_curve_view(axes[0], by_stop, scorer)
        return replace(view, warning=divergence_among(list(results.values())))

    key = (
        context.candidate.with_settings()
        .key(context.chosen)
        .plus("sweep", *names, folds, scorer.name)
    )
    show_static_view(work.compute(key, make_view, "The sweep"), context.top)


def show_learning_curve(context: ModelPageContext) -> None:
    """Cross-validate the current model on growing shares of the training rows."""
    with context.side:
        scorer = context.scorer()
        folds = trials.folds_form()
    candidates = [(context.candidate, share) for share in _SHARES]

    def make_view() -> StaticView:
        results = trials.cross_validate_each(candidates, context.chosen)
        return replace(
            tuning_views.learning_curve_view(results, scorer), warning=divergence_among(results)
        )

    key = context.candidate.key(context.chosen).plus("learning", folds, scorer.name)
    show_static_view(work.compute(key, make_view, "The learning curve"), context.top)


class _OutOfTime(Exception):
    """Raised from the progress listener to stop a search whose time is up."""


class _SearchRun:
    """One search of settings, which is kept through reruns and continues where it stopped."""

    def __init__(
        self, context: ModelPageContext, declared: Mapping[str, Setting], scorer: Scorer
    ) -> None:
        self._base = context.candidate
        self._chosen = context.chosen
        self._scorer = scorer
        self.declared = declared
        self.seconds_left = 0.0
        stops = {name: _control(setting).stops for name, setting in declared.items()}
        self.search = SettingsSearch(
            stops, self._base.values, context.chosen.problem.task_spec.seed
        )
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
        trial = trials.cross_validate(self._base.with_settings(**settings), self._chosen)
        if isinstance(trial, str) and not self.tries:
            raise InputError(trial)
        self.search.scores[point] = np.nan
        if isinstance(trial, FoldScores):
            self.search.scores[point] = self._scorer.sign * trial.mean(self._scorer)
            texts = {
                setting.label: _value_text(setting, settings[n])
                for n, setting in self.declared.items()
            }
            self.tries.append((texts, trial))


def show_search(context: ModelPageContext) -> None:
    """Search the chosen settings for a set time, redrawing as it goes, and offer the best."""
    if not (declared := _tunable(context)):
        return
    choices = record("search", context.candidate.family)
    candidate = context.candidate
    with context.side:
        labels = {name: setting.label for name, setting in declared.items()}
        arguments = {"options": list(labels), "format_func": labels.get}
        names = bound_widget(
            st.multiselect,
            "Search among",
            choices,
            "names",
            list(labels)[:4],
            "search:names",
            **arguments,
        )
        seconds = bound_widget(
            st.select_slider, "Seconds", choices, "seconds", 10, "search:seconds", options=_SECONDS
        )
        scorer = context.scorer()
        folds = trials.folds_form()
    # The key leaves out the values being searched, so the result stays on screen once it is used.
    others = {name: value for name, value in candidate.values.items() if name not in names}
    key = context.chosen.scoring_key(candidate.problem_for(context.chosen).key)
    key = key.plus(repr(others), *names, folds, scorer.name)
    run: _SearchRun | None = choices.get("run") if choices.get("key") == key else None
    with context.bar:
        if st.button(
            "Search on" if run and run.tries else "Search",
            type="primary",
            icon=":material/search:",
            disabled=not names,
        ):
            run = run or _SearchRun(context, {name: declared[name] for name in names}, scorer)
            run.seconds_left = seconds
            choices |= {"key": key, "run": run}
        place = st.empty()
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
        best = run.search.settings(run.search.best)
        is_in_use = candidate == candidate.with_settings(**best)
        help = (
            "Moves the sliders there. Edits and pruning are set aside, and Undo on Grow brings "
            "them back."
        )
        place.button(
            "In use" if is_in_use else "Use the best",
            disabled=is_in_use,
            help=help,
            on_click=_use_settings,
            args=(context, best),
        )


def _use_settings(context: ModelPageContext, best: Mapping[str, Any]) -> None:
    """Move the sliders to the best settings, and make that family the current model.

    If the search began from a pinned model, its other settings are copied too, because the pin
    itself never changes.
    """
    candidate = context.candidate
    chosen = context.chosen
    declared = family_settings(candidate.family, chosen)
    for name, value in {**candidate.values, **best}.items():
        set_value(FAMILIES[candidate.family].group, name, _control(declared[name]), value)
    record("family")["latest"] = candidate.family
    if (session := TreeSession(chosen, candidate.spec(chosen))).has_tree:
        session.history.reset()
