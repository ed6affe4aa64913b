"""Editing the chosen node by hand."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis.editing import Edit, Question, apart_from_gaps, path_to
from engine.data.encoding import EPOCH, Column
from engine.grow.multiway import Offer
from engine.native.arrays import Floats
from engine.render.node_story import split_words
from engine.render.wording import count_text
from engine.render.working import merit_name, merit_text
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER, Rule
from explorer.panels.inspector import rule
from explorer.panels.tree_view import Shown
from explorer.panels.view import heard
from explorer.text import grid, section, show, small_print, tag
from explorer.widgets import kept, record

_LEVELS = {"1 level": 1, "2 levels": 2, "3 levels": 3, "5 levels": 5, "no limit": None}
_USUAL, _APART = "Gaps: as usual", "Gaps against all values"
_GAP_SIDES = {_USUAL: None, "Gaps: left": 0, "Gaps: right": 1, _APART: 1}
_MOST_TAGS = 100  # a longer selection of levels is unreadable, and stalls the browser
_LAST_MOMENT = 1 - 0.5 / 86_400


def edit_node(shown: Shown) -> None:
    study, history = shown.study, shown.bench.history
    rule(shown)
    has_rows = bool(study.tree.nodes["rows"][study.node])
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        _split_button("Best split", shown, next(iter(study.offers), None))
        _button("Make a leaf", shown, _height(shown) > 0, action="leaf")
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        levels = _LEVELS[record("editing").get("levels", "3 levels")]
        help = "The algorithm grows the leaves here, down to this many levels below this node."
        _button("Grow from here", shown, has_rows, help, action="grow", levels=levels)
        arguments = {"options": list(_LEVELS), "label_visibility": "collapsed"}
        kept(st.selectbox, "Levels", record("editing"), "levels", "3 levels", "levels", **arguments)
    if has_rows:
        _own_split(shown)
    if _height(shown) > 1:
        help = "After a new split here, the algorithm grows the branch back to its former depth."
        kept(
            st.toggle,
            "Regrow below a new split",
            record("editing"),
            "regrow",
            True,
            "regrow",
            help=help,
        )
    if history.steps:
        trees = {
            "This tree": shown.bench.standing(history.steps, history.pruning),
            "Automatic": shown.bench.standing(),
        }
        rows = [(name, s.held_out, s.training, f"{s.leaves:,}") for name, s in trees.items()]
        show(grid([("", "Held out", "Training", "Leaves"), *rows], kind="standings"))
    is_bare = not shown.story.timeline.last
    st.button(
        "Start from a bare root",
        type="tertiary",
        disabled=is_bare,
        on_click=history.edit,
        args=(Edit((), "leaf"),),
    )


def split_instead(shown: Shown, offer: Offer) -> None:
    _split_button("Split here instead" if _height(shown) else "Split here", shown, offer)


def _height(shown: Shown) -> int:
    """The levels below the node, ghosts aside."""
    tree, steps = shown.study.tree, shown.story.timeline
    here = np.arange(len(tree)) == shown.node
    depths = tree.nodes["depth"][(here | tree.below(here)) & (steps.split_from <= steps.last)]
    return int(depths.max() + 1 - tree.nodes["depth"][shown.node]) if len(depths) else 0


def _button(
    label: str, shown: Shown, is_possible: bool, help: str | None = None, **edit: Any
) -> None:
    study = shown.study
    made = Edit(path_to(study.tree, study.node, study.splitter), **edit)
    on_click = shown.bench.history.edit
    st.button(
        label, help=help, disabled=not is_possible, on_click=on_click, args=(made,), width="stretch"
    )


def _split_button(label: str, shown: Shown, offer: Offer | None) -> None:
    question = offer and Question.of(offer, shown.study.fit.model.schema_)
    levels = (
        height if (height := _height(shown)) > 1 and record("editing").get("regrow", True) else None
    )
    _button(label, shown, bool(offer), action="split", question=question, levels=levels)


def _own_split(shown: Shown) -> None:
    study, phrasing = shown.study, shown.story.told.phrasing
    columns, best = study.fit.model.schema_.columns, {o.rule.column: o for o in study.offers}
    order = list(dict.fromkeys([*best, *range(len(columns))]))
    opened = heard("opened", shown.story.playback)
    start = opened.get("column") if opened.get("node") == study.node else None
    if start is None and study.made:
        start = study.made.rule.column
    # A form belongs to one node of one tree, and starts afresh on another.
    form = f"edit:{shown.story.playback.id}:{study.node}"
    section("Split on a column of your choice")
    names = [columns[at].name for at in order]
    index = order.index(start) if start in order else 0
    name = st.selectbox("Column", names, index, key=f"{form}:column", label_visibility="collapsed")
    at = order[names.index(name)]
    values, form = study.fit.training.features[study.cohort.rows, at], f"{form}:{at}"
    present = np.unique(values[~np.isnan(values)])
    if not len(present):
        small_print("No training row here has a value in this column.")
        return
    suggested = best.get(at)
    left = _left_levels(suggested, present)
    if suggested and (suggested.children > 2 or len(left) > _MOST_TAGS):
        small_print(_rated(suggested, split_words(suggested, phrasing)))
        _split_button("Use its best split", shown, suggested)
    side = _USUAL
    if np.isnan(values).any():
        sides = list(_GAP_SIDES)
        side = st.selectbox(
            "Gaps", sides, _gap_choice(suggested), key=f"{form}:gaps", label_visibility="collapsed"
        )
    if side == _APART:
        typed: Rule | None = apart_from_gaps(at, columns[at])
    elif columns[at].scale == "category":
        typed = _grouping(at, columns[at], present, left if len(left) <= _MOST_TAGS else [], form)
    else:
        cuts = (suggested and suggested.rule.cuts) or (float(np.median(present)),)
        cut = _threshold(columns[at], phrasing.rounded(at, cuts[len(cuts) // 2]), form)
        typed = None if cut is None else Rule(at, (cut,), (0, 1))
    _split_button(
        "Split here", shown, typed and _previewed(shown, Offer(typed, 2, _GAP_SIDES[side]), values)
    )


def _gap_choice(suggested: Offer | None) -> int:
    """So that an untouched form makes the column's best split."""
    if not suggested or suggested.gap_child is None or suggested.children > 2:
        return 0
    return 1 + suggested.gap_child if suggested.gap_child in suggested.rule.branches else 3


def _left_levels(suggested: Offer | None, present: Floats) -> list[int]:
    """Those that a suggested split of a category sends to its first child."""
    if not suggested or suggested.rule.cuts is not None:
        return []
    return present[suggested.rule.answers(present) == 0].astype(np.int64).tolist()


def _grouping(at: int, column: Column, present: Floats, first: list[int], form: str) -> Rule:
    levels = present.astype(np.int64).tolist()
    options, start = ([column.levels[level] for level in part] for part in (levels, first))
    names = set(
        st.multiselect("These go left, and the rest right", options, start, key=f"{form}:levels")
    )
    left = [level for level in levels if column.levels[level] in names]
    return Rule(at, None, LevelTable.listing(left, 0, len(column.levels), others=1))


def _threshold(column: Column, start: float, form: str) -> float | None:
    label, key = "Up to and including this goes left", f"{form}:cut"
    if column.levels:
        return column.levels.index(st.selectbox(label, column.levels, int(start), key=key)) + 0.5
    if column.scale == "number":
        return st.number_input(label, value=start, step=1.0, format="%g", key=key)
    day = st.date_input(label, EPOCH.date() + timedelta(start // 1), date.min, date.max, key=key)
    return (day - EPOCH.date()).days + _LAST_MOMENT if day else None


def _previewed(shown: Shown, offer: Offer, values: Floats) -> Offer | None:
    """Says what the split would do, and returns it if it divides the rows."""
    cohort, answers = shown.study.cohort, offer.rule.answers(values)
    if offer.gap_child is not None:
        answers[answers == NO_ANSWER] = offer.gap_child
    gaps, left, right = np.bincount(answers + 1, cohort.shares, 3).tolist()
    if not (left and right):
        message = f"That sends every row {'left' if left else 'right'}, so it is no split."
        show(tag("p", message, kind="small", role="status"))
        return None
    counts = (
        f"{count_text(left)} left, {count_text(right)} right"
        + f", {count_text(gaps)} missing" * bool(gaps)
    )
    rated = shown.study.splitter.appraise(cohort, offer)
    show(tag("p", _rated(rated, counts), kind="small", role="status"))
    return offer


def _rated(offer: Offer, words: str) -> str:
    return f"{words}; {merit_name(offer)} {merit_text(offer)}"
