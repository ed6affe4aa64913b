"""The Ensemble page, which answers: what do many trees add?"""

from dataclasses import replace

import streamlit as st

from engine.models.additive import divergence_note
from engine.models.registry import family_of
from engine.render.view_types import Message, StageView
from engine.render.views import AnimatedView
from engine.render.wording import percent
from explorer.features.ensemble import demonstrations, label_noise
from explorer.features.ensemble.all_rows_panel import all_rows_button
from explorer.features.ensemble.family_views import (
    BIAS_AND_VARIANCE,
    TAB_LABELS,
    TREE_CORRELATION,
    views_for,
)
from explorer.runtime import startup, work
from explorer.runtime.private_apis import Container
from explorer.state import ensembles
from explorer.state.choice import ChosenProblem
from explorer.state.session import view_state
from explorer.ui.axes import class_picker, picture_columns, row_picker, stage_and_charts
from explorer.ui.canvas import requested_step, set_message, show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_animated_view
from explorer.ui.presenters.ensemble_presenter import TREES, EnsemblePresenter, ViewSelection
from explorer.ui.rare_class import offer_remedy
from explorer.ui.settings_form import model_form
from explorer.ui.tabs import view_switch
from explorer.ui.text import notice, small_print
from explorer.ui.widgets import bound_widget, toolbar

_MAX_MAIN_TABS = 4


def page() -> None:
    """Fit the ensemble that the sidebar describes, and show the selected tab."""
    chosen = data_form()
    spec = model_form("ensemble", chosen)
    family_views = views_for(spec.family)
    constraints = ensembles.monotone_constraints(chosen, spec)
    if constraints is not None:
        _monotone_constraints_form(chosen)
    if constraints:
        spec = spec.with_settings(monotone_constraints=constraints)
    has_noise = spec.family.reweights_rows and _label_noise_toggle(chosen)
    label = class_picker(chosen, "Class", "The class whose probability and trees are shown.")

    startup.wait_for(spec.kernels)
    add_noise = label_noise.with_label_noise if has_noise else None
    fit, key = ensembles.fit_ensemble(chosen, spec, add_noise)
    clean_fit = ensembles.fit_ensemble(chosen, spec)[0] if has_noise else None
    key = key.plus(label)
    presenter = work.compute(
        key, lambda: family_views.presenter(fit, label, clean_fit), "Scoring each member"
    )
    if ensembles.is_capped(spec, fit):
        with st.sidebar:
            small_print(f"The app stops each tree at {spec.family.leaf_cap:,} leaves.")

    top = st.container()
    with (bar := toolbar()):
        names = [*presenter.tabs, *family_views.demonstrations]
        main = list(presenter.tabs)[:_MAX_MAIN_TABS]
        tabs = {name: [name] for name in main} | {"More": names[len(main) :]}
        tab = view_switch(spec.family.view, tabs, TAB_LABELS)
        st.space("stretch")
        row = -1
        if tab == presenter.ROW_TAB:
            row = row_picker(presenter.problem, chosen.opened.source.name, presenter.first_row)
        demonstration = None
        if tab in family_views.demonstrations:
            demonstration = _DEMONSTRATIONS[tab](presenter, chosen, key)
    if demonstration:
        show_animated_view(demonstration, top)
    else:
        _show_presenter_tab(presenter, tab, row, chosen, key, top)
    with top:
        if warning := divergence_note(fit.model):
            notice(warning)
        offer_remedy(fit, chosen, key)
    all_rows_button(bar, chosen, fit, key)


def _show_presenter_tab(
    presenter: EnsemblePresenter,
    tab: str,
    row: int,
    chosen: ChosenProblem,
    key: work.Key,
    top: Container,
) -> None:
    """Show the headline, the tab's stage, and the charts beside it."""
    main, side, columns = stage_and_charts(presenter.fit, chosen)
    headline = work.compute(key.plus("headline"), lambda: presenter.headline, "Scoring each member")
    *model_scores, baseline = headline["scores"]
    scores = [*model_scores, *ensembles.reference_scores(chosen), baseline]
    with top:
        show_view("headline", presenter.playback, headline | {"scores": scores})

    def open_on_canvas(message: Message) -> None:
        """Switch to the Trees tab, at the tree that was clicked."""
        view_state().tabs[family_of(presenter.model).view] = TREES
        set_message("wanted", message)

    selection = ViewSelection(columns, row)
    stage = _stage(presenter, tab, selection, key)
    with main:
        revision = tab if tab == TREES else (tab, selection)
        show_view("ensemble-stage", presenter.playback, stage, revision, opened=open_on_canvas)
    charts_key = key.plus("charts", columns, presenter.has_picture(tab))
    charts = work.compute(charts_key, lambda: presenter.charts(selection, tab), "Drawing the fit")
    with side:
        show_view("ensemble-charts", presenter.playback, charts, charts_key.parts[-2:])


def _stage(
    presenter: EnsemblePresenter, tab: str, selection: ViewSelection, key: work.Key
) -> StageView:
    """Return a tab's stage. That of the Trees tab holds the trees near the requested step."""
    if make_panes := presenter.tabs[tab]:
        return work.compute(
            key.plus(tab, selection), lambda: presenter.stage(make_panes(selection)), "Drawing"
        )
    step = requested_step(presenter.playback)
    return work.compute(key.plus(step), lambda: presenter.stage([presenter.canvas(step)]))


def _monotone_constraints_form(chosen: ChosenProblem) -> None:
    """Let the visitor pick the columns with which the score may only rise, or only fall."""
    picked = chosen.opened.choices
    options = ensembles.ordered_inputs(chosen)
    help = "With two classes, the score is that of the second in sorted order."
    with st.sidebar.expander("Monotone constraints"):
        for verb, field in (("rise", "rising"), ("fall", "falling")):
            label = f"The score may only {verb} with"
            names = bound_widget(
                st.multiselect, label, picked, field, [], key=verb, options=options, help=help
            )
            options = [name for name in options if name not in names]


def _label_noise_toggle(chosen: ChosenProblem) -> bool:
    """Show the toggle that adds wrong labels or outliers, and return whether it is on."""
    if chosen.problem.classes:
        label = "Add wrong labels"
        help = (
            f"Changes the class of {percent(label_noise.WRONG_LABEL_SHARE)} of the training rows."
        )
    else:
        label = "Add outliers"
        help = (
            f"Moves the target of {percent(label_noise.OUTLIER_SHARE)} of the training rows by "
            f"{label_noise.OUTLIER_DEVIATIONS} standard deviations."
        )
    help += " They are ringed in the picture. Held-out rows and other pages are not touched."
    return bound_widget(
        st.sidebar.toggle, label, view_state(), "label_noise", key="spoil", link="spoil", help=help
    )


def _tree_correlation(
    presenter: EnsemblePresenter, chosen: ChosenProblem, key: work.Key
) -> AnimatedView:
    """Return the demonstration of how correlated a forest's trees are."""
    return work.compute(
        key.plus(TREE_CORRELATION),
        lambda: demonstrations.tree_correlation_view(presenter.fit),
        "Growing small forests",
    )


def _bias_and_variance(
    presenter: EnsemblePresenter, chosen: ChosenProblem, key: work.Key
) -> AnimatedView:
    """Show the picker of a column, and return the demonstration along that column."""
    with st.container(width=220):
        (column,) = picture_columns(presenter.fit, chosen, only_across=True)
    # It uses the true labels, even if noise was added for the ensemble.
    fit = replace(presenter.fit, problem=chosen.problem)
    # It fits its own models, so its key leaves out the ensemble's settings.
    return work.compute(
        chosen.key.plus(BIAS_AND_VARIANCE, column, presenter.label),
        lambda: demonstrations.bias_variance_view(fit, column, presenter.label),
        "Fitting to resamples",
    )


_DEMONSTRATIONS = {TREE_CORRELATION: _tree_correlation, BIAS_AND_VARIANCE: _bias_and_variance}
