"""Ensemble: what do many trees add?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from engine.analysis import spoiling
from engine.analysis.problem import Fit
from engine.models.adaboost import AdaBoost
from engine.models.additive import Additive, divergence_note
from engine.models.forest import Forest
from engine.render.ensembles import studies
from engine.render.ensembles.adaboost import AdaBoostStory
from engine.render.ensembles.boosting import BoostingStory
from engine.render.ensembles.forest import ForestStory
from engine.render.ensembles.stacking import StackingStory
from engine.render.ensembles.story import TREES, EnsembleStory, Look
from engine.render.scene import Json
from engine.render.views import Study
from engine.render.wording import percent
from explorer import ensembles, startup, work
from explorer.choice import Chosen
from explorer.panels.all_rows import all_rows_button
from explorer.panels.axes import followed_class, picture_columns, row_picker, stage_and_charts
from explorer.panels.data_form import data_form
from explorer.panels.exhibit import show_study
from explorer.panels.settings_form import model_form
from explorer.panels.view import show_view, wanted_step
from explorer.text import notice, small_print
from explorer.widgets import kept, record, switch, toolbar

LIKENESS, VARIANCE = "Likeness", "Bias and variance"


def page() -> None:
    chosen = data_form()
    recipe = model_form("ensemble", chosen)
    if (directions := ensembles.directions(chosen, recipe)) is not None:
        _directions_form(chosen)
    if directions:
        recipe = recipe.but(monotone_constraints=directions)
    is_spoilt = issubclass(recipe.estimator, AdaBoost) and _spoiling_switch(chosen)
    label = followed_class(chosen, "Follow", "The class whose chance, or whose trees, are shown.")
    startup.wait_for(ensembles.last_stage(recipe))
    fitted, key = ensembles.fitted(chosen, recipe, is_spoilt)
    clean = ensembles.fitted(chosen, recipe)[0] if is_spoilt else None
    key = key.plus(label)
    story = work.compute(key, lambda: _tell(fitted, label, clean), "Scoring each member")
    if ensembles.is_capped(recipe, fitted):
        with st.sidebar:
            small_print(f"The app stops each tree at {ensembles.MOST_LEAVES:,} leaves.")

    top = st.container()
    with (bar := toolbar()):
        lens = _lens_switch(story)
        st.space("stretch")
        row = -1
        if lens == story.ROW_LENS:
            row = row_picker(story.problem, chosen.opened.source.name, story.first_row)
        study = _study(lens, story, chosen, key)
    if study:
        show_study(study, top)
    else:
        _show_story(story, lens, row, chosen, key, top)
    if warning := divergence_note(fitted.model):
        with top:
            notice(warning)
    all_rows_button(bar, chosen, fitted, key)


def _show_story(
    story: EnsembleStory, lens: str, row: int, chosen: Chosen, key: work.Key, top: Any
) -> None:
    main, side, columns = stage_and_charts(story.fit, chosen)
    headline = work.compute(key.plus("headline"), lambda: story.headline, "Scoring each member")
    first, *rest = headline["scores"]
    headline = headline | {"scores": [first, *rest[:-1], *ensembles.rivals(chosen), rest[-1]]}
    with top:
        show_view("headline", story.playback, headline)
    look = Look(columns, row)
    stage = _stage(story, lens, look, key)
    with main:
        revision = lens if lens == TREES else (lens, look)
        show_view("ensemble-stage", story.playback, stage, revision, opened=_opener(story))
    charts_key = key.plus("charts", columns, story.has_picture(lens))
    charts = work.compute(charts_key, lambda: story.charts(look, lens), "Drawing the fit")
    with side:
        show_view("ensemble-charts", story.playback, charts, charts_key.parts[-2:])


def _tell(fitted: Fit, label: int, clean: Fit | None) -> EnsembleStory:
    if isinstance(fitted.model, AdaBoost):
        return AdaBoostStory(fitted, label, clean)
    if isinstance(fitted.model, Forest):
        return ForestStory(fitted, label)
    return (BoostingStory if isinstance(fitted.model, Additive) else StackingStory)(fitted, label)


def _directions_form(chosen: Chosen) -> None:
    picked, options = (
        record("directions", chosen.opened.source.name),
        ensembles.ordered_inputs(chosen),
    )
    help = "With two classes, the score is that of the second in sorted order."
    with st.sidebar.expander("Monotone constraints"):
        for verb in ("rise", "fall"):
            label = f"The score may only {verb} with"
            names = kept(st.multiselect, label, picked, verb, [], verb, options=options, help=help)
            options = [name for name in options if name not in names]


def _spoiling_switch(chosen: Chosen) -> bool:
    label = "Add outliers"
    help = (
        f"Moves the target of {percent(spoiling.OUTLIER_SHARE)} of the training rows by "
        f"{spoiling.OUTLIER_DEVIATIONS} standard deviations."
    )
    if chosen.problem.classes:
        label = "Add wrong labels"
        help = f"Changes the class of {percent(spoiling.WRONG_LABEL_SHARE)} of the training rows."
    help += " They are ringed in the picture. Held-out rows and other pages are not touched."
    return kept(
        st.sidebar.toggle, label, record("ensemble"), "spoil", False, "spoil", "spoil", help=help
    )


def _lens_switch(story: EnsembleStory) -> str:
    names = [*story.lenses, *[LIKENESS] * isinstance(story, ForestStory), VARIANCE]
    return switch("View", record("lens"), type(story).__name__, names, "lens")


def _opener(story: EnsembleStory) -> Callable[[Json], None]:
    def open_on_canvas(message: Json) -> None:
        record("lens")[type(story).__name__], st.session_state["wanted"] = TREES, message

    return open_on_canvas


def _stage(story: EnsembleStory, lens: str, look: Look, key: work.Key) -> Json:
    if panes := story.lenses[lens]:
        return work.compute(key.plus(lens, look), lambda: story.stage(panes(look)), "Drawing")
    wanted = wanted_step(story.playback)
    return work.compute(key.plus(wanted), lambda: story.stage([story.canvas(wanted)]))


def _study(lens: str, story: EnsembleStory, chosen: Chosen, key: work.Key) -> Study | None:
    if lens == LIKENESS:
        return work.compute(
            key.plus(lens), lambda: studies.likeness_study(story.fit), "Growing small forests"
        )
    if lens != VARIANCE:
        return None
    with st.container(width=220):
        (column,) = picture_columns(story.fit, chosen, only_across=True)
    # On the true rows, should some have been spoilt.
    fitted = replace(story.fit, problem=chosen.problem)
    return work.compute(
        chosen.key.plus(lens, column, story.label),
        lambda: studies.variance_study(fitted, column, story.label),
        "Fitting to resamples",
    )
