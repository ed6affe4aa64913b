"""The form for splitting the selected node on a column and a threshold of the visitor's choice.

It starts at the column's best split, and previews what the typed split would do.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import streamlit as st

from engine.data.schema import EPOCH, Column
from engine.editing.edits import missing_versus_present
from engine.grow.multiway.splitter import SplitCandidate
from engine.native.arrays import Floats
from engine.render.wording import count_text
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER, Rule
from explorer.features.grow.edit_buttons import split_button
from explorer.state.session import session_object
from explorer.ui.presenters.node_text import split_text
from explorer.ui.presenters.split_arithmetic import split_score_name, split_score_text
from explorer.ui.text import section, show, small_print, tag
from explorer.ui.tree_view import DisplayedTree
from explorer.ui.typed_values import date_format, is_unreadable, number_format, typed_input

_AS_USUAL = "Missing values: as usual"
_LEFT = "Missing values: left"
_RIGHT = "Missing values: right"
_APART = "Missing against all values"
# The child that takes the missing values under each choice. None leaves it to the algorithm.
_MISSING_CHILD = {_AS_USUAL: None, _LEFT: 0, _RIGHT: 1, _APART: 1}
_MAX_PRESELECTED_LEVELS = 100  # a longer selection is unreadable, and stalls the browser
_END_OF_DAY = 1 - 0.5 / 86_400  # half a second before midnight, in days


@dataclass
class _TypedCuts:
    """The threshold that has been typed into the form, for one tree, node and column."""

    form: str = ""
    values: dict[str, float | date | None] = field(default_factory=dict)


def split_form(displayed: DisplayedTree) -> None:
    """Draw the form, with the button that makes its split."""
    details = displayed.details
    phrasing = displayed.presenter.context.phrasing
    best_splits = {candidate.rule.column: candidate for candidate in details.candidates}
    # The widgets' keys name the tree and the node, so the form starts afresh on another.
    form = f"edit:{displayed.presenter.playback.id}:{details.node}"
    section("Split on a column of your choice")
    index = _column_menu(displayed, list(best_splits), form)
    form = f"{form}:{index}"
    column = details.fit.model.schema_.columns[index]
    values = details.fit.training.features[details.samples.rows, index]
    present = np.unique(values[~np.isnan(values)])
    if not len(present):
        small_print("No training row here has a value in this column.")
        return

    best = best_splits.get(index)
    left = _left_levels(best, present)
    has_too_many_levels = len(left) > _MAX_PRESELECTED_LEVELS
    if best and (best.children > 2 or has_too_many_levels):  # the form cannot show this split
        small_print(_with_score(best, split_text(best, phrasing)))
        split_button("Use its best split", displayed, best)

    missing = _missing_value_menu(best, form) if np.isnan(values).any() else _AS_USUAL
    rule: Rule | None
    if missing == _APART:
        rule = missing_versus_present(index, column)
    elif column.scale == "category":
        rule = _levels_input(index, column, present, [] if has_too_many_levels else left, form)
    else:
        cuts = (best and best.rule.cuts) or (float(np.median(present)),)
        start = phrasing.rounded(index, cuts[len(cuts) // 2])
        day_first = details.fit.model.schema_.choices_of(column).day_first
        cut = _threshold_input(column, day_first, start, form)
        rule = None if cut is None else Rule(index, (cut,), (0, 1))
    split = rule and _preview(displayed, SplitCandidate(rule, 2, _MISSING_CHILD[missing]), values)
    split_button("Split here", displayed, split, is_typed=not column.has_levels)


def _column_menu(displayed: DisplayedTree, ranked: list[int], form: str) -> int:
    """Draw the menu of columns, with the `ranked` ones first, and return the chosen one's index."""
    details = displayed.details
    columns = details.fit.model.schema_.columns
    order = list(dict.fromkeys([*ranked, *range(len(columns))]))
    start = displayed.opened_column
    if start is None and details.chosen_split:
        start = details.chosen_split.rule.column
    names = [columns[index].name for index in order]
    default = order.index(start) if start in order else 0
    key = f"{form}:column"
    name = st.selectbox("Column", names, default, key=key, label_visibility="collapsed")
    return order[names.index(name)]


def _missing_value_menu(best: SplitCandidate | None, form: str) -> str:
    """Draw the menu of where missing values go. It starts at what the best split does."""
    if not best or best.missing_child is None or best.children > 2:
        default = _AS_USUAL
    elif best.missing_child in best.rule.branches:
        default = (_LEFT, _RIGHT)[best.missing_child]
    else:
        default = _APART
    options = list(_MISSING_CHILD)
    return st.selectbox(
        "Missing values",
        options,
        options.index(default),
        key=f"{form}:missing",
        label_visibility="collapsed",
    )


def _left_levels(split: SplitCandidate | None, present: Floats) -> list[int]:
    """Return the present levels that a split of a category sends to its first child."""
    if not split or split.rule.cuts is not None:
        return []
    return present[split.rule.answers(present) == 0].astype(np.int64).tolist()


def _levels_input(
    index: int, column: Column, present: Floats, preselected: list[int], form: str
) -> Rule:
    """Draw the choice of the levels that go left, and return its rule."""
    levels = present.astype(np.int64).tolist()
    options = [column.levels[level] for level in levels]
    default = [column.levels[level] for level in preselected]
    label = "These go left, and the rest right"
    names = set(st.multiselect(label, options, default, key=f"{form}:levels"))
    left = [level for level in levels if column.levels[level] in names]
    return Rule(index, None, LevelTable.listing(left, 0, len(column.levels), others=1))


def _threshold_input(
    column: Column, day_first: bool | None, start: float, form: str
) -> float | None:
    """Draw the input for an ordered level, a number or a date. Return it as an encoded value."""
    label = "Up to and including this goes left"
    key = f"{form}:cut"
    if column.levels:
        return column.levels.index(st.selectbox(label, column.levels, int(start), key=key)) + 0.5
    typed = session_object(_TypedCuts)
    if typed.form != form:
        typed.form, typed.values = form, {}
    if column.scale == "date":
        first_day = EPOCH.date() + timedelta(start // 1)
        day = typed_input(label, typed.values, "cut", first_day, key, date_format(day_first))
        cut = (day - EPOCH.date()).days + _END_OF_DAY if day else None
    else:
        cut = typed_input(label, typed.values, "cut", start, key, number_format())
    return None if is_unreadable(key) else cut


def _preview(
    displayed: DisplayedTree, split: SplitCandidate, values: Floats
) -> SplitCandidate | None:
    """Say what a split would do. Return it, or None if it sends every row the same way."""
    samples = displayed.details.samples
    children = split.rule.answers(values)
    if split.missing_child is not None:
        children[children == NO_ANSWER] = split.missing_child
    missing, left, right = np.bincount(children + 1, samples.shares, 3).tolist()
    if not (left and right):
        message = f"That sends every row {'left' if left else 'right'}, so it is no split."
        show(tag("p", message, kind="small", role="status"))
        return None
    counts = f"{count_text(left)} left, {count_text(right)} right"
    if missing:
        counts += f", {count_text(missing)} missing"
    scored = displayed.details.splitter.score_split(samples, split)
    show(tag("p", _with_score(scored, counts), kind="small", role="status"))
    return split


def _with_score(split: SplitCandidate, text: str) -> str:
    return f"{text}; {split_score_name(split)} {split_score_text(split)}"
