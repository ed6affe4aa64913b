"""The page "XGBoost vs LightGBM", which answers: how do the two differ on this table?"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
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
from explorer.features.libraries.race_trees import contrasting_budget, run_race
from explorer.features.libraries.ranking import ranking_view
from explorer.features.libraries.speed import speed_view
from explorer.runtime import startup, work
from explorer.state.session import session_object, view_state, workspace
from explorer.ui.canvas import selected_node, show_view
from explorer.ui.data_form import data_form
from explorer.ui.findings import show_animated_view, show_blocks, show_figure, show_static_view
from explorer.ui.model_files import IMPORTED_VIEW, LIBRARIES_PAGE
from explorer.ui.presenters.pictures import columns_by_importance
from explorer.ui.presenters.static_view import StaticView
from explorer.ui.tabs import view_switch
from explorer.ui.text import small_print
from explorer.ui.widgets import bound_widget, toolbar

_MAIN_SETTINGS = ("n_estimators", "max_leaves", "learning_rate")
_MORE_SETTINGS = ("max_depth", "max_bin")
# The topics of the Differences tab, by the names that links hold.
_TOPICS = {
    "Cuts": "Exact cuts or bins",
    "Gain": "Gain and regularization",
    "GOSS": "Sampling rows by gradient (GOSS)",
    "Bundles": "Bundling sparse columns",
    "Categories": "Categories",
    "Gaps": "Missing values",
    "Importance": "Kinds of importance",
    "Ranking": "Ranking search results",
    IMPORTED_VIEW: "A model that you saved",
}
_TABS = {
    "Race": ["Race"],
    "Curves": ["Curves"],
    "Differences": list(_TOPICS),
    "Speed": ["Speed"],
    "Settings": ["Settings"],
}


@dataclass
class _Timings:
    """The finished timings, by the seed and the settings, and then by the number of rows."""

    by_settings: dict[Hashable, dict[int, list[timing.Timing]]] = field(default_factory=dict)


def page() -> None:
    """Show the selected tab."""
    chosen = data_form()
    top = st.container()
    with (bar := toolbar()):
        tab = view_switch(LIBRARIES_PAGE, _TABS, _TOPICS)
        st.space("stretch")
    startup.wait_for("boosting")
    _VIEWS[tab](LibrariesPageContext(chosen, top, bar, tab))


def _race(context: LibrariesPageContext) -> None:
    """Show a level-wise and a leaf-wise tree growing side by side."""
    problem, label = context.one_score()
    budget_key = context.chosen.key.plus("contrasting budget", label)
    budget = work.compute(budget_key, partial(contrasting_budget, problem), "Growing both trees")
    settings = context.settings("max_leaves", "round", more=("max_bin",), max_leaves=budget)
    colors = None
    key = context.key(settings, label)
    round_number = settings.pop("round")
    with st.sidebar:
        small_print(
            "Level-wise splits every leaf of a level before going deeper. Leaf-wise always splits "
            "the leaf that gains most. Both trees take a full step, and are grown by our engine."
        )
    if problem is not context.chosen.problem:
        colors = [palette.NEUTRAL, palette.class_colors(len(context.chosen.problem.classes))[label]]
    view = work.compute(
        key,
        lambda: race_view(run_race(problem, round_number, **settings), colors),
        "Growing both trees",
    )
    show_animated_view(view, context.top)


def _curves(context: LibrariesPageContext) -> None:
    """Show where leaf-wise growth overfits."""
    settings = context.settings(
        "n_estimators", "num_leaves", "depth", "learning_rate", more=("max_bin",)
    )
    key = context.key(settings)
    depth = settings.pop("depth")
    make_view = partial(overfitting_view, context.chosen.problem, settings, depth)
    show_animated_view(work.compute(key, make_view, "Boosting three models"), context.top)


def _cuts(context: LibrariesPageContext) -> None:
    """Show the exact and the binned cuts of a column that the visitor picks."""
    place = st.sidebar.container()
    settings = context.settings("bins", "round", more=("max_leaves",))
    bins = settings.pop("bins")
    problem, label = context.one_score()
    key = context.key(settings, label)
    round_number = settings.pop("round")
    inspected = work.compute(
        key,
        lambda: InspectedRound.of(problem, settings | {"max_depth": 0}, round_number),
        "Boosting",
    )
    columns = inspected.fit.model.schema_.columns
    offered = {
        columns[at].name: at
        for at in columns_by_importance(inspected.fit)
        if columns[at].scale != "category"
    }
    if not offered:
        raise InputError("Only numbers and dates are cut into bins, and this table has none.")
    picked = view_state().for_table(context.chosen.opened.source.name)
    names = list(offered)
    name = bound_widget(
        place.selectbox,
        "Column",
        picked,
        "cuts_column",
        names[0],
        key="cut",
        link="column",
        options=names,
    )
    at = offered[name]
    show_static_view(
        work.compute(key.plus(at, bins), lambda: cuts_view(inspected, at, bins)), context.top
    )


def _gain(context: LibrariesPageContext) -> None:
    """Show one round's tree, beside the arithmetic of the selected node."""
    prominent = "round", "reg_lambda", "reg_alpha", "gamma"
    settings = context.settings(*prominent, more=(*_MAIN_SETTINGS, *_MORE_SETTINGS))
    problem, label = context.one_score()
    key = context.key(settings, label)
    round_number = settings.pop("round")
    model = xgb_model(problem, settings, n_estimators=max(round_number, settings["n_estimators"]))
    presenter = work.compute(
        key, lambda: GainPresenter(fit_model(problem, model), round_number), "Boosting"
    )
    main, side = st.columns((2, 1))
    with main:
        show_animated_view(presenter.tree_view, context.top)
    node = selected_node(presenter.tree_view.playback, len(presenter.tree))
    with side.container(key="side"):
        sums, *others = st.tabs(
            ["Gain and value", "Newton step", "The sum"], key="gain:tabs", on_change="rerun"
        )
        with sums:
            show_blocks(presenter.arithmetic(node))
        figures = {"The Newton step": presenter.steps, "The sum of the trees": presenter.score_sum}
        for tab, (title, make_content) in zip(others, figures.items(), strict=True):
            if tab.open:
                with tab:
                    figure, blocks = make_content(node)
                    show_figure(figure, "gain figure", title)
                    show_blocks(blocks)


def _goss(context: LibrariesPageContext) -> None:
    """Show the rows that GOSS keeps, at the shares that the visitor picks."""
    settings = context.settings(
        "n_estimators",
        "top_rate",
        "other_rate",
        "learning_rate",
        more=("max_leaves", *_MORE_SETTINGS),
    )
    key = context.key(settings)
    shares = (settings.pop("top_rate"), settings.pop("other_rate"))
    make_view = partial(goss_view, context.chosen.problem, settings, *shares)
    show_static_view(work.compute(key, make_view, "Boosting three models"), context.top)


def _static_tab(
    make_view: Callable[[Problem, XGBSettings], StaticView],
    context: LibrariesPageContext,
    leaves: str = "max_leaves",
) -> None:
    """Show a tab that needs only the usual settings. `leaves` names its slider for the leaves."""
    settings = context.settings("n_estimators", leaves, "learning_rate", more=_MORE_SETTINGS)
    view = work.compute(
        context.key(settings), lambda: make_view(context.chosen.problem, settings), "Boosting"
    )
    show_static_view(view, context.top)


def _ranking(context: LibrariesPageContext) -> None:
    """Show both rankers on generated searches. The visitor's table is not used."""
    settings = context.settings(*_MAIN_SETTINGS, more=_MORE_SETTINGS)
    seed = workspace().seed
    key = work.Key((context.tab, seed, *settings.items()), private=False)
    show_animated_view(
        work.compute(key, lambda: ranking_view(settings, seed), "Ranking"), context.top
    )


def _speed(context: LibrariesPageContext) -> None:
    """Time each method on growing tables. Finished sizes are kept, so a stopped run can resume."""
    settings = context.settings("n_estimators", "depth")
    settings["max_depth"] = settings.pop("depth")
    seed = workspace().seed
    done = session_object(_Timings).by_settings.setdefault((seed, *settings.items()), {})
    waiting = [rows for rows in timing.SIZES if rows not in done]
    label = "Run"
    if done:
        label = "Continue" if waiting else "Run again"
    is_running = context.bar.button(label, type="primary", icon=":material/timer:")
    if is_running and not waiting:
        done.clear()
    top = context.top.empty()
    body = st.empty()

    def draw() -> None:
        view = speed_view([item for timings in done.values() for item in timings])
        with body.container():
            show_static_view(view, top, key=str(len(done)))

    draw()
    for rows in timing.SIZES if is_running else ():
        if rows not in done:
            done[rows] = [
                timing.time_fit(item, rows, seed) for item in timing.methods_to_time(settings)
            ]
            draw()


def _settings(context: LibrariesPageContext) -> None:
    """Show the settings under each library's names, with code for the real libraries."""
    settings = context.settings(
        *_MAIN_SETTINGS, "max_depth", more=("max_bin", "subsample", "colsample_bytree")
    )
    view = translation.translation_view(settings)
    with context.top:
        show_view("headline", view.playback, view.headline)
    main, side = st.columns((5, 3), gap="medium")
    with main:
        show_blocks(view.aside, kind="wordy roomy")
    code = translation.library_code(settings, context.chosen.problem)
    for tab, text in zip(
        side.tabs(["Code for XGBoost", "Code for LightGBM"]), code.values(), strict=True
    ):
        tab.code(text)


_VIEWS: dict[str, Callable[[LibrariesPageContext], None]] = {
    "Race": _race,
    "Curves": _curves,
    "Cuts": _cuts,
    "Gain": _gain,
    "GOSS": _goss,
    "Bundles": partial(_static_tab, bundles_view),
    "Categories": partial(_static_tab, categories_view),
    "Gaps": partial(_static_tab, missing_values_view),
    "Importance": partial(_static_tab, importance_kinds_view, leaves="num_leaves"),
    "Ranking": _ranking,
    "Speed": _speed,
    "Settings": _settings,
    IMPORTED_VIEW: show_imported,
}
