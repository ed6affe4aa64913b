"""The Prune page, which helps the visitor to choose how big the tree should be."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.editing.steps import Pruning
from engine.evaluation.validated_path import cross_validate_paths
from engine.problem.problem import Fit
from engine.render.view_types import Message
from engine.render.views import Playback
from explorer.features.prune import presenters
from explorer.features.prune.presenters import PruningChoice, PruningPresenter
from explorer.features.prune.pruning_form import (
    EARLY_STOPPING,
    PruningOptions,
    pruning_form,
)
from explorer.runtime import work
from explorer.state.history import History
from explorer.state.session import page_titled
from explorer.state.tree_session import TreeSession, tree_session_for
from explorer.ui.canvas import show_view
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import show_edit_failures, steps_summary, undo_button
from explorer.ui.inspector import node_rows, why_this_split
from explorer.ui.mars_panel import show_mars
from explorer.ui.model_files import tree_form
from explorer.ui.text import show, small_print, tag
from explorer.ui.tree_view import EDIT, ROWS, TABLE, WHY, DisplayedTree, Tabs, open_tab, show_tree
from explorer.ui.widgets import toolbar


def page() -> None:
    """Draw the page, with the view that the chosen family names."""
    session = tree_session_for(data_form())
    draw = session.spec.family.pick_view(
        {
            "tree": lambda: _show_pruning(session),
            "splines": lambda: show_mars(session.chosen, pruning=True),
        }
    )
    draw()


def _show_pruning(session: TreeSession) -> None:
    history = session.history
    with st.sidebar:
        can_regrow = not (session.saved or session.spec.family.searches_whole_trees)
        options = pruning_form(session.chosen, can_regrow)
    tree_form(session, options.draft)
    top = st.container()
    bar = toolbar()
    unpruned = session.edited_fit(history.edits, options.draft)
    key = session.key(history.edits, options.draft).plus(options)
    doing = "Cross-validating" if options.folds else "Pruning"
    presenter = work.compute(key, lambda: _presenter(unpruned.fit, history, options), doing)
    if presenter.sizing and (own := history.pruning) and replace(own, value=None) == options.draft:
        presenter = presenters.opened_at(presenter, presenter.sizing.step_at(own.value))
    tree = replace(presenter.tree, playback=_playback(presenter, history))

    if remark := unpruned.fit.model.remark():
        with st.sidebar:
            small_print(remark)
    with top:
        show_edit_failures(unpruned)
        show_view("prune-headline", tree.playback, tree.headline)
    with bar:
        show(tag("p", steps_summary(history.steps), kind="history"))
        if history.can_undo:
            undo_button(history)
        for choice in presenter.picks:
            _choice_button(choice, history)
    if (table := presenter.table) is None:
        show_view("prune-pair", tree.playback, tree.stage)
        return

    def adopt_step(message: Message) -> None:
        if presenter.sizing and message.get("step") in range(tree.timeline.last + 1):
            step = int(message["step"])
            _adopt(history, presenters.pruning_at(presenter.sizing, step, options.draft))

    def show_table(_: DisplayedTree) -> None:
        with st.container(key="steps"):
            show_view("prune-table", tree.playback, table)

    edit = partial(_continue_to_editing, presenter.picks)
    tabs: Tabs = {TABLE: show_table, WHY: why_this_split, ROWS: node_rows, EDIT: edit}
    show_tree("prune", DisplayedTree(session, tree, key), tabs, taken=adopt_step)


def _continue_to_editing(picks: list[PruningChoice], displayed: DisplayedTree) -> None:
    """Draw the Edit tab. An edit needs one tree, and this page shows a whole sequence of them."""
    history = displayed.session.history
    small_print("You edit one tree by hand, so its size is chosen first.")
    choice = picks[0] if picks and not history.pruning else None
    label = f"Use {choice.label} and edit it" if choice else "Edit the current tree"
    if st.button(label, width="stretch"):
        if choice:
            history.prune(choice.pruning)
        open_tab("grow", EDIT)
        st.switch_page(page_titled("Grow"))


def _presenter(fit: Fit, history: History, options: PruningOptions) -> PruningPresenter:
    """Prune or cross-validate the unpruned tree by the chosen method, and return its views."""
    draft = options.draft
    if not options.folds:
        return presenters.bottom_up_presenter(fit, draft)
    if options.method == EARLY_STOPPING:
        stopped, pruned = cross_validate_paths(
            fit, history.edits, ["early", "impurity"], options.folds
        )
        return presenters.early_stopping_presenter(fit, stopped, pruned, draft)
    (path,) = cross_validate_paths(fit, history.edits, [draft.method], options.folds)
    return presenters.cost_complexity_presenter(fit, path, draft)


def _playback(presenter: PruningPresenter, history: History) -> Playback:
    """Return the playback, which stays at the current tree if that is one of the choices.

    Its id changes with the history, so that the browser moves there again after each choice.
    """
    playback = presenter.tree.playback
    steps = (pick.step for pick in presenter.picks if pick.pruning == history.pruning)
    return replace(
        playback, start=next(steps, playback.start), id=f"{playback.id}-{history.changes}"
    )


def _choice_button(choice: PruningChoice, history: History) -> None:
    is_current = choice.pruning == history.pruning
    st.button(
        f"Using {choice.label}" if is_current else f"Use {choice.label}",
        type="primary",
        help="It becomes the current tree on every page.",
        icon=":material/check:" if is_current else None,
        disabled=is_current,
        on_click=_adopt,
        args=(history, choice.pruning),
    )


def _adopt(history: History, pruning: Pruning) -> None:
    """Make this pruning the current tree's."""
    history.prune(pruning)
    st.toast("This is now the current tree on every page.")
