"""XGBoost vs LightGBM: how do the two differ, on this table?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine import InputError
from engine.problem.problem import Problem, fit_model
from engine.render import palette
from explorer.features.libraries import timing, translation
from explorer.features.libraries.binning import cuts_view
from explorer.features.libraries.boosting_fits import InspectedRound, XGBSettings, xgb_model
from explorer.features.libraries.bundling import bundles_view
from explorer.features.libraries.categories import categories_view, missing_values_view
from explorer.features.libraries.gain import GainPresenter
from explorer.features.libraries.goss import goss_view
from explorer.features.libraries.import_panel import show_imported
from explorer.features.libraries.importance import importance_kinds_view
from explorer.features.libraries.overfitting import overfitting_view
from explorer.features.libraries.page_context import LibrariesPageContext
from explorer.features.libraries.race import race_view
from explorer.features.libraries.race_trees import run_race
from explorer.features.libraries.ranking import ranking_view
from explorer.features.libraries.speed import speed_view
from explorer.runtime import startup, work
from explorer.state import choice
from explorer.state.session import record
from explorer.ui.canvas import selected_node, show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_animated_view, show_blocks, show_figure, show_static_view
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.presenters.static_view import StaticView
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget, toolbar, view_switch

_WHOLE_MODEL = ("n_estimators", "max_leaves", "learning_rate")
_MORE = ("max_depth", "max_bin")


def page() -> None:
    chosen, top = data_form(), st.container()
    with toolbar():
        lens = view_switch("View", record("lens"), "styles", list(_LENSES), "styles")
    startup.wait_for("boosting")
    _LENSES[lens](LibrariesPageContext(chosen, top, lens))


def _race(context: LibrariesPageContext) -> None:
    settings = context.settings("max_leaves", "round", more=("max_bin",))
    (problem, label), colors = context.one_score(), None
    key, number = context.key(settings, label), settings.pop("round")
    with st.sidebar:
        small_print(
            "Level-wise splits every leaf of a level before going deeper. Leaf-wise always splits "
            "the leaf that gains most. Both trees take a full step, and are grown by our engine."
        )
    if problem is not context.chosen.problem:
        colors = [palette.NEUTRAL, palette.class_colors(len(context.chosen.problem.classes))[label]]
    presenter = work.compute(
        key, lambda: race_view(run_race(problem, number, **settings), colors), "Growing both trees"
    )
    show_animated_view(presenter, context.top)


def _curves(context: LibrariesPageContext) -> None:
    settings = context.settings(
        "n_estimators", "num_leaves", "depth", "learning_rate", more=("max_bin",)
    )
    key, depth = context.key(settings), settings.pop("depth")
    study = partial(overfitting_view, context.chosen.problem, settings, depth)
    show_animated_view(work.compute(key, study, "Boosting three models"), context.top)


def _cuts(context: LibrariesPageContext) -> None:
    place, settings = (
        st.sidebar.container(),
        context.settings("bins", "round", more=("max_leaves",)),
    )
    bins, (problem, label) = settings.pop("bins"), context.one_score()
    key, number = context.key(settings, label), settings.pop("round")
    probe = work.compute(
        key, lambda: InspectedRound.of(problem, settings | {"max_depth": 0}, number), "Boosting"
    )
    columns = probe.fit.model.schema_.columns
    offered = {
        columns[at].name: at
        for at in columns_by_importance(probe.fit)
        if columns[at].scale != "category"
    }
    if not offered:
        raise InputError("Only numbers and dates are cut into bins, and this table has none.")
    picked, names = record("axes", context.chosen.opened.source.name), list(offered)
    at = offered[
        bound_widget(
            place.selectbox, "Column", picked, "cut", names[0], "cut", "column", options=names
        )
    ]
    show_static_view(
        work.compute(key.plus(at, bins), lambda: cuts_view(probe, at, bins)), context.top
    )


def _gain(context: LibrariesPageContext) -> None:
    in_view = "round", "reg_lambda", "reg_alpha", "gamma"
    settings = context.settings(*in_view, more=(*_WHOLE_MODEL, *_MORE))
    problem, label = context.one_score()
    key, number = context.key(settings, label), settings.pop("round")
    model = xgb_model(problem, settings, n_estimators=max(number, settings["n_estimators"]))
    presenter = work.compute(
        key, lambda: GainPresenter(fit_model(problem, model), number), "Boosting"
    )
    main, side = st.columns((2, 1))
    with main:
        show_animated_view(presenter.study, context.top)
    node = selected_node(presenter.study.playback, len(presenter.tree))
    with side.container(key="side"):
        sums, *others = st.tabs(
            ["Gain and value", "Newton step", "The sum"], key="gain:tabs", on_change="rerun"
        )
        with sums:
            show_blocks(presenter.arithmetic(node))
        for tab, tell in zip(others, (presenter.steps, presenter.total), strict=True):
            if tab.open:
                with tab:
                    figure, blocks = tell(node)
                    show_figure(figure, "gain figure")
                    show_blocks(blocks)


def _goss(context: LibrariesPageContext) -> None:
    settings = context.settings(
        "n_estimators", "top_rate", "other_rate", "learning_rate", more=("max_leaves", *_MORE)
    )
    key, shares = context.key(settings), (settings.pop("top_rate"), settings.pop("other_rate"))
    exhibit = partial(goss_view, context.chosen.problem, settings, *shares)
    show_static_view(work.compute(key, exhibit, "Boosting three models"), context.top)


def _plainly(
    make: Callable[[Problem, XGBSettings], StaticView],
    context: LibrariesPageContext,
    leaves: str = "max_leaves",
) -> None:
    settings = context.settings("n_estimators", leaves, "learning_rate", more=_MORE)
    exhibit = work.compute(
        context.key(settings), lambda: make(context.chosen.problem, settings), "Boosting"
    )
    show_static_view(exhibit, context.top)


def _ranking(context: LibrariesPageContext) -> None:
    settings, seed = context.settings(*_WHOLE_MODEL, more=_MORE), choice.seed()
    key = work.Key((context.lens, seed, *settings.items()), private=False)
    show_animated_view(
        work.compute(key, lambda: ranking_view(settings, seed), "Ranking"), context.top
    )


def _speed(context: LibrariesPageContext) -> None:
    """What is measured is kept, so that a run that was interrupted can go on."""
    place, settings = st.sidebar.container(), context.settings("n_estimators", "depth")
    settings["max_depth"], seed = settings.pop("depth"), choice.seed()
    done = record("timings", seed, *settings.items())
    waiting = [rows for rows in timing.SIZES if rows not in done]
    label = "Go on" if done and waiting else "Run again" if done else "Run"
    is_running = place.button(label, type="primary", icon=":material/timer:", width="stretch")
    if is_running and not waiting:
        done.clear()
    top, body = context.top.empty(), st.empty()

    def draw() -> None:
        exhibit = speed_view([one for timings in done.values() for one in timings])
        with body.container():
            show_static_view(exhibit, top, key=str(len(done)))

    draw()
    for rows in timing.SIZES if is_running else ():
        if rows not in done:
            done[rows] = [
                timing.time_fit(one, rows, seed) for one in timing.methods_to_time(settings)
            ]
            draw()


def _settings(context: LibrariesPageContext) -> None:
    settings = context.settings(
        *_WHOLE_MODEL, "max_depth", more=("max_bin", "subsample", "colsample_bytree")
    )
    exhibit = translation.translation_view(settings)
    with context.top:
        show_view("headline", exhibit.playback, exhibit.headline)
    main, side = st.columns((5, 3), gap="medium")
    with main:
        show_blocks(exhibit.aside, kind="wordy roomy")
    code = translation.library_code(settings, bool(context.chosen.problem.classes))
    for tab, text in zip(
        side.tabs(["Code for XGBoost", "Code for LightGBM"]), code.values(), strict=True
    ):
        tab.code(text)


_LENSES: dict[str, Callable[[LibrariesPageContext], None]] = {
    "Race": _race,
    "Curves": _curves,
    "Cuts": _cuts,
    "Gain": _gain,
    "GOSS": _goss,
    "Bundles": partial(_plainly, bundles_view),
    "Categories": partial(_plainly, categories_view),
    "Gaps": partial(_plainly, missing_values_view),
    "Importance": partial(_plainly, importance_kinds_view, leaves="num_leaves"),
    "Ranking": _ranking,
    "Speed": _speed,
    "Settings": _settings,
    "Import": show_imported,
}
