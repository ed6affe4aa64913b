"""Prune: how big should the tree be?"""

from dataclasses import replace

import streamlit as st

from engine.analysis.shaping import Method, Pruning, Shaped
from engine.analysis.sizing import sizings
from engine.render import pruning_story
from engine.render.pruning_story import Pick, PruningStory
from engine.render.scene import Json
from engine.render.views import Playback
from explorer import work
from explorer.bench import Bench, bench_for
from explorer.history import History
from explorer.panels.data_form import data_form
from explorer.panels.history_bar import history_words, obstacles
from explorer.panels.inspector import node_rows, why_this_split
from explorer.panels.pruning_form import EARLY, Way, way_form, way_switch
from explorer.panels.settings_form import model_form
from explorer.panels.splines import show_splines
from explorer.panels.tree_view import ROWS, TABLE, WHY, Shown, Tabs, show_tree
from explorer.panels.view import show_view
from explorer.text import small_print
from explorer.widgets import toolbar


def page() -> None:
    bench = bench_for(data_form())
    if not bench.has_tree:
        show_splines(bench.chosen, pruning=True)
        return
    history = bench.history
    with st.sidebar:
        way = way_form(bench.chosen)
    model_form("tree", bench.chosen, hidden=bench.overruled(way.draft))
    top = st.container()
    bar = toolbar()
    with bar:
        way_switch(bench.chosen)
    shaped = bench.shaped(history.edits, way.draft)
    key = bench.key(history.edits, way.draft).plus(way)
    told = work.compute(
        key, lambda: _tell(shaped, bench, way), "Cross-validating" if way.folds else "Pruning"
    )
    story = replace(told.tree, playback=_playback(told, history, way))
    with st.sidebar:
        small_print(f"{history_words(history)} {shaped.fit.model.remark()}")
    with top:
        obstacles(shaped)
        show_view("prune-headline", story.playback, story.headline)
    with bar:
        st.space("stretch")
        for pick in told.picks:
            _pick_button(pick, history)
        st.button(
            "Undo", icon=":material/undo:", disabled=not history.can_undo, on_click=history.undo
        )
    if (table := told.table) is None:
        show_view("prune-pair", story.playback, story.stage)
        return

    def take(message: Json) -> None:
        if told.sizing and message.get("step") in range(story.timeline.last + 1):
            _adopt(history, pruning_story.pruning_at(told.sizing, int(message["step"]), way.draft))

    def show_table(_: Shown) -> None:
        with st.container(key="steps"):
            show_view("prune-table", story.playback, table)

    tabs: Tabs = {TABLE: show_table, WHY: why_this_split, ROWS: node_rows}
    show_tree("prune", Shown(bench, story, key), tabs, taken=take)


def _tell(shaped: Shaped, bench: Bench, way: Way) -> PruningStory:
    if not way.folds:
        return pruning_story.bottom_up_story(shaped.fit, way.draft)
    methods: list[Method] = ["early", "impurity"] if way.name == EARLY else [way.draft.method]
    found = sizings(shaped.fit, bench.history.edits, methods, way.folds)
    if way.name == EARLY:
        return pruning_story.early_story(shaped.fit, found[0], found[1], way.draft)
    return pruning_story.price_story(shaped.fit, found[0], way.draft)


def _playback(told: PruningStory, history: History, way: Way) -> Playback:
    """It opens at the current tree if that is one of its steps, and again after each choice."""
    playback, pruning = told.tree.playback, history.pruning
    start = next((pick.step for pick in told.picks if pick.pruning == pruning), playback.start)
    if told.sizing and pruning and replace(pruning, value=None) == way.draft:
        start = told.sizing.step_at(pruning.value)
    return replace(playback, start=start, id=f"{playback.id}-{history.changes}")


def _pick_button(pick: Pick, history: History) -> None:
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
