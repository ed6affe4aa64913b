"""Grow: how does this tree come about, and why this split?"""

from functools import partial

import streamlit as st

from engine.analysis.editing import Edit, Question, apart_from_gaps
from engine.analysis.pitfalls import telling_gaps
from engine.grow.multiway import Offer
from engine.render.tree_story import growth_story
from engine.render.wording import quoted
from explorer import work
from explorer.bench import Bench, bench_for
from explorer.panels.data_form import data_form
from explorer.panels.editor import edit_node, split_instead
from explorer.panels.history_bar import history_bar, obstacles
from explorer.panels.inspector import node_rows, why_this_split
from explorer.panels.settings_form import model_form
from explorer.panels.splines import show_splines
from explorer.panels.tree_view import EDIT, ROWS, WHY, Shown, show_tree
from explorer.panels.view import show_view
from explorer.text import show, small_print, tag


def page() -> None:
    bench = bench_for(data_form())
    if not bench.has_tree:
        show_splines(bench.chosen, pruning=False)
        return
    history = bench.history
    model_form("tree", bench.chosen, hidden=bench.overruled(history.pruning))
    # Drawn before any long work, so that an edit that proves too slow can be undone.
    top, bar = st.container(), st.container()
    with bar:
        history_bar(history)
    shaped = bench.current()
    automatic = bench.standing() if history.steps else None
    key = bench.key(history.steps, history.pruning).plus("grow", automatic)
    story = work.compute(key, lambda: growth_story(shaped.fit, automatic))
    with st.sidebar:
        if history.pruning and history.pruning.overgrown:
            small_print("The pruning sets this tree’s size, in place of Depth.")
        if remark := shaped.fit.model.remark():
            small_print(remark)
    with top:
        show_view("grow-headline", story.playback, story.headline)
    with bar:
        obstacles(shaped)
        _offer_telling_gaps(bench)
    why = partial(why_this_split, on_offer=split_instead)
    show_tree("grow", Shown(bench, story, key), {WHY: why, ROWS: node_rows, EDIT: edit_node})


def _offer_telling_gaps(bench: Bench) -> None:
    if len(bench.history.states) > 1:
        return
    fit = bench.current().fit
    (at,) = work.compute(
        bench.key((), None).plus("gaps"), lambda: (telling_gaps(fit),), may_ask=False
    )
    if at is None:
        return
    column = fit.model.schema_.columns[at]
    question = Question.of(Offer(apart_from_gaps(at, column), 2, 1), fit.model.schema_)
    edit = Edit((), "split", question, levels=fit.model.max_depth or fit.model.get_depth() or 1)
    with st.container(key="toolbar", horizontal=True, wrap=False, vertical_alignment="center"):
        words = f"Whether {quoted(column.name)} is missing says more than any split on values."
        show(tag("p", words, kind="history"))
        st.button("Split on that first", on_click=bench.history.edit, args=(edit,))
