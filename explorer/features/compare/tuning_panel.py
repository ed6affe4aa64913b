"""Tuning the current model: sweeps, the learning curve, and a search."""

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
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget

_SHARES = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0)
_SECONDS = (5, 10, 20, 30, 60, 120)
_MOST_ON_A_CURVE, _MOST_ON_A_SIDE = 10, 5
_REDRAW_SECONDS = 1.5
_MOST_TRIES = 1000
_ROW_COUNTS = ("min_samples_leaf", "min_samples_split", "min_child_samples")


def _control(about: Setting) -> Control:
    assert about.control
    return about.control


def _tunable(context: ModelPageContext) -> dict[str, Setting]:
    """The sliders and menus that no other setting depends on, the prominent ones first."""
    declared = family_settings(context.candidate.family, context.chosen)
    needed = {
        about.control.needs[0]
        for about in declared.values()
        if about.control and about.control.needs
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
    return {name: _within_reach(name, declared[name], context) for name in names}


def _within_reach(name: str, about: Setting, context: ModelPageContext) -> Setting:
    """Less the counts of rows that would leave nothing to split."""
    if name not in _ROW_COUNTS:
        return about
    most = max(len(context.chosen.problem.training_rows) / 4, context.candidate.values[name])
    stops = tuple(stop for stop in _control(about).stops if stop <= most)
    return replace(about, control=replace(_control(about), stops=stops))


def _words(about: Setting, value: Any) -> str:
    shown = widget_value(_control(about), value)
    return ("on" if shown else "off") if isinstance(shown, bool) else shown


def _some_stops(about: Setting, now: Any, most: int) -> dict[str, Any]:
    """Closer together at the low end, where a step matters more, and with the present one."""
    stops = _control(about).stops
    places = (
        np.round(np.linspace(0, 1, most) ** 1.4 * (len(stops) - 1))
        if len(stops) > most
        else range(len(stops))
    )
    return {
        _words(about, stops[at]): stops[at] for at in sorted({*map(int, places), stops.index(now)})
    }


def show_sweep(context: ModelPageContext) -> None:
    if not (declared := _tunable(context)):
        return
    choices, names = record("sweep", context.candidate.family), list(declared)
    labels = {"": "Nothing else"} | {name: about.label for name, about in declared.items()}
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
        measure, folds = context.scorer(), trials.folds_form()
    names, now = [first, second] if second else [first], context.candidate.values
    stops = [
        _some_stops(declared[n], now[n], _MOST_ON_A_SIDE if second else _MOST_ON_A_CURVE)
        for n in names
    ]
    cells = list(product(*stops))
    listed = [
        (
            context.candidate.with_settings(
                **{n: own[words] for n, own, words in zip(names, stops, cell, strict=True)}
            ),
            1.0,
        )
        for cell in cells
    ]
    swept = [
        tuning_views.SweepAxis(labels[n], list(own), _words(declared[n], now[n]))
        for n, own in zip(names, stops, strict=True)
    ]

    def make() -> Any:
        found = dict(zip(cells, trials.cross_validate_each(listed, context.chosen), strict=True))
        if second:
            exhibit = tuning_views.heatmap_view(swept[0], swept[1], found, measure)
        else:
            by_stop = {cell[0]: own for cell, own in found.items()}
            exhibit = tuning_views.validation_curve_view(swept[0], by_stop, measure)
        return replace(exhibit, warning=divergence_among(list(found.values())))

    key = (
        context.candidate.with_settings()
        .key(context.chosen)
        .plus("sweep", *names, folds, measure.name)
    )
    show_static_view(work.compute(key, make, "The sweep"), context.top)


def show_learning_curve(context: ModelPageContext) -> None:
    with context.side:
        measure, folds = context.scorer(), trials.folds_form()
    listed = [(context.candidate, share) for share in _SHARES]

    def make() -> Any:
        found = trials.cross_validate_each(listed, context.chosen)
        return replace(
            tuning_views.learning_curve_view(found, measure), warning=divergence_among(found)
        )

    key = context.candidate.key(context.chosen).plus("learning", folds, measure.name)
    show_static_view(work.compute(key, make, "The learning curve"), context.top)


class _OutOfTime(Exception):
    pass


class _Run:
    """One search, which outlives reruns and goes on where it stopped."""

    def __init__(
        self, context: ModelPageContext, declared: Mapping[str, Setting], measure: Scorer
    ) -> None:
        self._base, self._chosen, self._measure = context.candidate, context.chosen, measure
        self.declared, self.seconds_left = declared, 0.0
        stops = {name: _control(about).stops for name, about in declared.items()}
        self.search = SettingsSearch(
            stops, self._base.values, context.chosen.problem.task_spec.seed
        )
        self.tries: list[tuple[dict[str, str], FoldScores]] = []

    def advance(self, seconds: float, whole: float) -> None:
        """For about this long. A try that the budget runs out in is dropped."""
        began, left, outer = time.monotonic(), self.seconds_left, progress.listener()

        def listen(_: float) -> None:
            self.seconds_left = max(0.0, left - (time.monotonic() - began))
            outer(1 - self.seconds_left / whole)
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
        settings = self.search.settings(point)
        trial = trials.cross_validate(self._base.with_settings(**settings), self._chosen)
        if isinstance(trial, str) and not self.tries:
            raise InputError(trial)
        self.search.scores[point] = np.nan
        if isinstance(trial, FoldScores):
            self.search.scores[point] = self._measure.sign * trial.mean(self._measure)
            words = {about.label: _words(about, settings[n]) for n, about in self.declared.items()}
            self.tries.append((words, trial))


def search(context: ModelPageContext) -> None:
    if not (declared := _tunable(context)):
        return
    choices, candidate = record("search", context.candidate.family), context.candidate
    with context.side:
        labels = {name: about.label for name, about in declared.items()}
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
        measure, folds = context.scorer(), trials.folds_form()
    # The settings being searched are no part of it, so that using the result keeps it on screen.
    others = {name: value for name, value in candidate.values.items() if name not in names}
    key = context.chosen.scoring_key(candidate.problem_for(context.chosen).key)
    key = key.plus(repr(others), *names, folds, measure.name)
    run: _Run | None = choices.get("run") if choices.get("key") == key else None
    with context.bar:
        if st.button(
            "Search on" if run and run.tries else "Search",
            type="primary",
            icon=":material/search:",
            disabled=not names,
        ):
            run = run or _Run(context, {name: declared[name] for name in names}, measure)
            run.seconds_left = seconds
            choices |= {"key": key, "run": run}
        place = st.empty()
    top, body, turn = context.top.empty(), st.empty(), 0
    if run and run.seconds_left:
        place.button("Stop", on_click=setattr, args=(run, "seconds_left", 0.0))
    while True:
        is_running = bool(run and run.seconds_left)
        with body.container():
            tries = run.tries if run else []
            exhibit = tuning_views.search_view(tries, measure, is_running)
            exhibit = replace(exhibit, warning=divergence_among([trial for _, trial in tries]))
            show_static_view(exhibit, top, str(turn := turn + 1))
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
            on_click=_use,
            args=(context, best),
        )


def _use(context: ModelPageContext, best: Mapping[str, Any]) -> None:
    """Of a pinned model, its other settings too, since the pin itself never changes."""
    candidate, chosen = context.candidate, context.chosen
    about = family_settings(candidate.family, chosen)
    for name, value in {**candidate.values, **best}.items():
        set_value(FAMILIES[candidate.family].group, name, _control(about[name]), value)
    record("family")["latest"] = candidate.family
    if (session := TreeSession(chosen, candidate.spec(chosen))).has_tree:
        session.history.reset()
