"""Prune: how big should the tree be?"""

from dataclasses import replace

import streamlit as st

from engine.editing.steps import EditedFit, Pruning, PruningMethod
from engine.evaluation.validated_path import cross_validate_paths
from engine.render.scene import Json
from engine.render.views import Playback
from explorer.features.prune import presenters
from explorer.features.prune.presenters import PruningChoice, PruningPresenter
from explorer.features.prune.pruning_form import EARLY, PruningOptions, way_form, way_switch
from explorer.runtime import work
from explorer.state.history import History
from explorer.state.tree_session import TreeSession, tree_session_for
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import edit_failures, history_words
from explorer.ui.inspector import node_rows, why_this_split
from explorer.ui.mars_panel import show_splines
from explorer.ui.settings_form import model_form
from explorer.ui.text import small_print
from explorer.ui.tree_view import ROWS, TABLE, WHY, DisplayedTree, Tabs, show_tree
from explorer.ui.widgets import toolbar


def page() -> None:
    session = tree_session_for(data_form())
    if not session.has_tree:
        show_splines(session.chosen, pruning=True)
        return
    history = session.history
    with st.sidebar:
        way = way_form(session.chosen)
    model_form("tree", session.chosen, hidden=session.overridden_settings(way.draft))
    top = st.container()
    bar = toolbar()
    with bar:
        way_switch(session.chosen)
    shaped = session.edited_fit(history.edits, way.draft)
    key = session.key(history.edits, way.draft).plus(way)
    context = work.compute(
        key, lambda: _tell(shaped, session, way), "Cross-validating" if way.folds else "Pruning"
    )
    presenter = replace(context.tree, playback=_playback(context, history, way))
    with st.sidebar:
        small_print(f"{history_words(history)} {shaped.fit.model.remark()}")
    with top:
        edit_failures(shaped)
        show_view("prune-headline", presenter.playback, presenter.headline)
    with bar:
        st.space("stretch")
        for pick in context.picks:
            _pick_button(pick, history)
        st.button(
            "Undo", icon=":material/undo:", disabled=not history.can_undo, on_click=history.undo
        )
    if (table := context.table) is None:
        show_view("prune-pair", presenter.playback, presenter.stage)
        return

    def take(message: Json) -> None:
        if context.sizing and message.get("step") in range(presenter.timeline.last + 1):
            _adopt(history, presenters.pruning_at(context.sizing, int(message["step"]), way.draft))

    def show_table(_: DisplayedTree) -> None:
        with st.container(key="steps"):
            show_view("prune-table", presenter.playback, table)

    tabs: Tabs = {TABLE: show_table, WHY: why_this_split, ROWS: node_rows}
    show_tree("prune", DisplayedTree(session, presenter, key), tabs, taken=take)


def _tell(shaped: EditedFit, session: TreeSession, way: PruningOptions) -> PruningPresenter:
    if not way.folds:
        return presenters.bottom_up_presenter(shaped.fit, way.draft)
    methods: list[PruningMethod] = (
        ["early", "impurity"] if way.name == EARLY else [way.draft.method]
    )
    found = cross_validate_paths(shaped.fit, session.history.edits, methods, way.folds)
    if way.name == EARLY:
        return presenters.early_stopping_presenter(shaped.fit, found[0], found[1], way.draft)
    return presenters.cost_complexity_presenter(shaped.fit, found[0], way.draft)


def _playback(context: PruningPresenter, history: History, way: PruningOptions) -> Playback:
    """It opens at the current tree if that is one of its steps, and again after each choice."""
    playback, pruning = context.tree.playback, history.pruning
    start = next((pick.step for pick in context.picks if pick.pruning == pruning), playback.start)
    if context.sizing and pruning and replace(pruning, value=None) == way.draft:
        start = context.sizing.step_at(pruning.value)
    return replace(playback, start=start, id=f"{playback.id}-{history.changes}")


def _pick_button(pick: PruningChoice, history: History) -> None:
    is_current = pick.pruning == history.pruning
    st.button(
        f":primary[**{pick.label}**]" if is_current else pick.label,
        help=f"{pick.help}. It becomes the current tree on every page.",
        icon=":material/check:" if is_current else None,
        on_click=_adopt,
        args=(history, pick.pruning),
    )


def _adopt(history: History, pruning: Pruning) -> None:
    history.prune(pruning)
    st.toast("This is now the current tree on every page.")
