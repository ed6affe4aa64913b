"""Ensemble: what do many trees add?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from engine.models.adaboost import AdaBoost
from engine.models.additive import AdditiveModel, divergence_note
from engine.models.forest import Forest
from engine.problem.problem import Fit
from engine.render.scene import Json
from engine.render.views import AnimatedView
from engine.render.wording import percent
from explorer.features.ensemble import demonstrations, label_noise
from explorer.features.ensemble.adaboost import AdaBoostPresenter
from explorer.features.ensemble.all_rows_panel import all_rows_button
from explorer.features.ensemble.forest import ForestPresenter
from explorer.features.ensemble.stacking import StackingPresenter
from explorer.runtime import startup, work
from explorer.state import ensembles
from explorer.state.choice import ChosenProblem
from explorer.state.session import record
from explorer.ui.axes import class_picker, picture_columns, row_picker, stage_and_charts
from explorer.ui.canvas import requested_step, show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_animated_view
from explorer.ui.presenters.boosting_presenter import BoostingPresenter
from explorer.ui.presenters.ensemble_presenter import TREES, EnsemblePresenter, ViewSelection
from explorer.ui.settings_form import model_form
from explorer.ui.text import notice, small_print
from explorer.ui.widgets import bound_widget, toolbar, view_switch

LIKENESS, VARIANCE = "Likeness", "Bias and variance"


def page() -> None:
    chosen = data_form()
    spec = model_form("ensemble", chosen)
    if (directions := ensembles.monotone_constraints(chosen, spec)) is not None:
        _directions_form(chosen)
    if directions:
        spec = spec.with_settings(monotone_constraints=directions)
    is_spoilt = issubclass(spec.estimator, AdaBoost) and _spoiling_switch(chosen)
    label = class_picker(chosen, "Follow", "The class whose chance, or whose trees, are shown.")
    startup.wait_for(spec.kernels)
    add_noise = label_noise.with_label_noise if is_spoilt else None
    fitted, key = ensembles.fit_ensemble(chosen, spec, add_noise)
    clean = ensembles.fit_ensemble(chosen, spec)[0] if is_spoilt else None
    key = key.plus(label)
    presenter = work.compute(key, lambda: _tell(fitted, label, clean), "Scoring each member")
    if ensembles.is_capped(spec, fitted):
        with st.sidebar:
            small_print(f"The app stops each tree at {spec.family.leaf_cap:,} leaves.")

    top = st.container()
    with (bar := toolbar()):
        lens = _lens_switch(presenter)
        st.space("stretch")
        row = -1
        if lens == presenter.ROW_TAB:
            row = row_picker(presenter.problem, chosen.opened.source.name, presenter.first_row)
        study = _study(lens, presenter, chosen, key)
    if study:
        show_animated_view(study, top)
    else:
        _show_story(presenter, lens, row, chosen, key, top)
    if warning := divergence_note(fitted.model):
        with top:
            notice(warning)
    all_rows_button(bar, chosen, fitted, key)


def _show_story(
    presenter: EnsemblePresenter,
    lens: str,
    row: int,
    chosen: ChosenProblem,
    key: work.Key,
    top: Any,
) -> None:
    main, side, columns = stage_and_charts(presenter.fit, chosen)
    headline = work.compute(key.plus("headline"), lambda: presenter.headline, "Scoring each member")
    first, *rest = headline["scores"]
    headline = headline | {
        "scores": [first, *rest[:-1], *ensembles.reference_scores(chosen), rest[-1]]
    }
    with top:
        show_view("headline", presenter.playback, headline)
    look = ViewSelection(columns, row)
    stage = _stage(presenter, lens, look, key)
    with main:
        revision = lens if lens == TREES else (lens, look)
        show_view("ensemble-stage", presenter.playback, stage, revision, opened=_opener(presenter))
    charts_key = key.plus("charts", columns, presenter.has_picture(lens))
    charts = work.compute(charts_key, lambda: presenter.charts(look, lens), "Drawing the fit")
    with side:
        show_view("ensemble-charts", presenter.playback, charts, charts_key.parts[-2:])


def _tell(fitted: Fit, label: int, clean: Fit | None) -> EnsemblePresenter:
    if isinstance(fitted.model, AdaBoost):
        return AdaBoostPresenter(fitted, label, clean)
    if isinstance(fitted.model, Forest):
        return ForestPresenter(fitted, label)
    return (BoostingPresenter if isinstance(fitted.model, AdditiveModel) else StackingPresenter)(
        fitted, label
    )


def _directions_form(chosen: ChosenProblem) -> None:
    picked, options = (
        record("directions", chosen.opened.source.name),
        ensembles.ordered_inputs(chosen),
    )
    help = "With two classes, the score is that of the second in sorted order."
    with st.sidebar.expander("Monotone constraints"):
        for verb in ("rise", "fall"):
            label = f"The score may only {verb} with"
            names = bound_widget(
                st.multiselect, label, picked, verb, [], verb, options=options, help=help
            )
            options = [name for name in options if name not in names]


def _spoiling_switch(chosen: ChosenProblem) -> bool:
    label = "Add outliers"
    help = (
        f"Moves the target of {percent(label_noise.OUTLIER_SHARE)} of the training rows by "
        f"{label_noise.OUTLIER_DEVIATIONS} standard deviations."
    )
    if chosen.problem.classes:
        label = "Add wrong labels"
        help = (
            f"Changes the class of {percent(label_noise.WRONG_LABEL_SHARE)} of the training rows."
        )
    help += " They are ringed in the picture. Held-out rows and other pages are not touched."
    return bound_widget(
        st.sidebar.toggle, label, record("ensemble"), "spoil", False, "spoil", "spoil", help=help
    )


def _lens_switch(presenter: EnsemblePresenter) -> str:
    names = [*presenter.tabs, *[LIKENESS] * isinstance(presenter, ForestPresenter), VARIANCE]
    return view_switch("View", record("lens"), type(presenter).__name__, names, "lens")


def _opener(presenter: EnsemblePresenter) -> Callable[[Json], None]:
    def open_on_canvas(message: Json) -> None:
        record("lens")[type(presenter).__name__], st.session_state["wanted"] = TREES, message

    return open_on_canvas


def _stage(presenter: EnsemblePresenter, lens: str, look: ViewSelection, key: work.Key) -> Json:
    if panes := presenter.tabs[lens]:
        return work.compute(key.plus(lens, look), lambda: presenter.stage(panes(look)), "Drawing")
    wanted = requested_step(presenter.playback)
    return work.compute(key.plus(wanted), lambda: presenter.stage([presenter.canvas(wanted)]))


def _study(
    lens: str, presenter: EnsemblePresenter, chosen: ChosenProblem, key: work.Key
) -> AnimatedView | None:
    if lens == LIKENESS:
        return work.compute(
            key.plus(lens),
            lambda: demonstrations.tree_correlation_view(presenter.fit),
            "Growing small forests",
        )
    if lens != VARIANCE:
        return None
    with st.container(width=220):
        (column,) = picture_columns(presenter.fit, chosen, only_across=True)
    # On the true rows, should some have been spoilt.
    fitted = replace(presenter.fit, problem=chosen.problem)
    return work.compute(
        chosen.key.plus(lens, column, presenter.label),
        lambda: demonstrations.bias_variance_view(fitted, column, presenter.label),
        "Fitting to resamples",
    )
