"""The tabs about the selected node: its rule and rates, why it is split as it is, and its rows."""

from collections.abc import Callable

import streamlit as st

from engine.export.spreadsheet import csv_bytes
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import RESAMPLES, NodeDetails, SplitStability
from engine.render.phrasing import Phrasing
from engine.render.wording import counted, shortened
from engine.tree.conditions import path_conditions
from engine.tree.structure import Mark, StopReason
from explorer.runtime import work
from explorer.state.session import session_object
from explorer.ui.canvas import show_view
from explorer.ui.findings import show_figure
from explorer.ui.presenters import node_export, node_text
from explorer.ui.presenters.split_arithmetic import split_arithmetic
from explorer.ui.presenters.split_figure import split_figure
from explorer.ui.text import Markup, heading, html_table, show, small_print, tag
from explorer.ui.tree_view import DisplayedTree, InspectedNode
from explorer.ui.widgets import download

_MAX_ROWS_LISTED = 1000
_MAX_CHIP_LENGTH = 90
_MARK_NOTES = {
    Mark.BY_HAND: "This node was set by an edit.",
    Mark.RAISED: "Pruning moved this split up from a child, in place of the one that grew here.",
}


def show_rule(displayed: DisplayedTree) -> None:
    """Draw a chip for each condition on the way to the node. Shortened ones unfold below."""
    context = displayed.presenter.context
    phrasing = context.phrasing
    chips, full_texts = [], []
    for condition in path_conditions(context.tree, displayed.node):
        brief = phrasing.path_phrase(condition)
        whole = phrasing.path_phrase(condition, in_full=True)
        chips.append(tag("span", shortened(brief, _MAX_CHIP_LENGTH), title=whole))
        omits_levels = phrasing.phrase(condition).test != phrasing.phrase(condition, True).test
        omits_surrogates = condition.surrogate and phrasing.has_missing(condition.column)
        if len(brief) > _MAX_CHIP_LENGTH or omits_levels or omits_surrogates:
            full_texts.append(tag("p", whole, kind="small"))
    parts = [tag("div", *(chips or [tag("span", "All rows")]), kind="rule")]
    if full_texts:
        parts.append(tag("details", tag("summary", "The rule in full"), *full_texts))
    show(*parts)


def _show_rates(details: NodeDetails) -> None:
    parts = [html_table(node_text.rate_table(details), kind="rates")]
    if note := node_text.weight_note(details):
        parts.append(tag("p", note, kind="small"))
    show(*parts)


def why_this_split(
    displayed: DisplayedTree,
    rival_actions: Callable[[DisplayedTree, SplitCandidate], None] | None = None,
) -> None:
    """Draw the "Why this split?" tab, about the node's split or the rival that was clicked.

    `rival_actions` draws the buttons for a split that is not the node's own.
    """
    details = displayed.details
    phrasing = displayed.presenter.context.phrasing
    show_rule(displayed)
    _show_rates(details)
    _show_status(displayed)

    column = displayed.opened_column
    clicked = (candidate for candidate in details.candidates if candidate.rule.column == column)
    split = next(clicked, details.chosen_split or next(iter(details.candidates), None))
    if split is None or not (details.chosen_split or details.samples.summary.cost):
        return  # the node is pure, or nothing can divide it
    is_own_split = split is details.chosen_split
    stability = _stability_if_asked(displayed)
    band = node_text.threshold_range(stability, split.rule.column) if stability else None

    if is_own_split:
        lead = "The split: "
    else:
        lead = "An alternative: " if details.chosen_split else "A possible split: "
    text = node_text.split_text(split, phrasing)
    show(tag("p", lead, tag("b", text)))
    context = displayed.presenter.context
    name = details.fit.model.schema_.columns[split.rule.column].name
    if question := displayed.session.chosen.opened.table.descriptions.get(name):
        show(tag("p", question, kind="small"))
    title = f"A split of {context.rows_text(displayed.node)}: {text}"
    classes = (context.cards.class_view or context.cards).legend.get("keys", ())
    show_figure(split_figure(details, split, band), "split_figure", title, {"keys": classes})
    rivals = node_text.candidate_table(details, phrasing, split)
    show_view("rivals", displayed.presenter.playback, rivals, revision=(details.node, column))
    if rival_actions and not is_own_split:
        rival_actions(displayed, split)
    missing_values = _missing_values(details, phrasing) if is_own_split else []
    show(*_arithmetic(details, split, phrasing), *missing_values)
    if not displayed.session.spec.family.searches_whole_trees:  # the resamples are split greedily
        _show_stability(displayed, split, stability)


def _show_status(displayed: DisplayedTree) -> None:
    """Say why the node is a leaf, or that its split did not come from the algorithm."""
    tree = displayed.details.tree
    node = displayed.node
    timeline = displayed.presenter.timeline
    is_pruned = not tree.is_leaf[node] and timeline.split_from[node] > timeline.last
    if tree.is_leaf[node] or is_pruned:
        stop = StopReason.PRUNED if is_pruned else StopReason(tree.nodes["stop"][node])
        reason = node_text.leaf_reason(displayed.details, stop)
        show(tag("p", tag("b", "Why it is a leaf. "), reason))
    elif mark := Mark(tree.nodes["mark"][node]):
        small_print(_MARK_NOTES[mark])
    elif displayed.session.spec.family.searches_whole_trees:
        small_print(
            "It was chosen together with the splits below it, so it need not gain the most."
        )


def _stability_if_asked(displayed: DisplayedTree) -> SplitStability | None:
    """Return the splits of the node's bootstrap resamples, if their button has been pressed."""
    if session_object(InspectedNode).resampled != (displayed.key, displayed.node):
        return None
    key = displayed.key.plus("stability", displayed.node)
    return work.compute(key, displayed.details.stability, "Resampling", may_ask=False)


def _show_stability(
    displayed: DisplayedTree, split: SplitCandidate, stability: SplitStability | None
) -> None:
    """Draw how often each column wins among the resamples, or else the button that finds out."""
    show(heading("Stability"))
    if stability:
        phrasing = displayed.presenter.context.phrasing
        sentence, wins = node_text.stability_summary(displayed.details, stability, split, phrasing)
        show(tag("p", sentence), html_table(wins))
        return
    st.button(
        f"Resample {RESAMPLES} times",
        help="Draws new samples of these rows, to see whether the same split is chosen.",
        on_click=setattr,
        args=(session_object(InspectedNode), "resampled", (displayed.key, displayed.details.node)),
    )


def _arithmetic(details: NodeDetails, split: SplitCandidate, phrasing: Phrasing) -> list[Markup]:
    """Return the working of the split's score, after CHAID's merges if there are any."""
    worked = split_arithmetic(details, split, phrasing)
    parts = []
    if worked.merges:
        merges = [("Merged", "with", "p"), *worked.merges]
        parts += [heading("Merged groups, the most alike first"), html_table(merges, kind="wordy")]
    is_weighted = details.fit.problem.is_weighted
    parts.append(heading("The arithmetic, in weights" if is_weighted else "The arithmetic"))
    parts += [tag("p", line, kind="sum") for line in worked.lines]
    parts.append(tag("p", tag("b", worked.result), kind="sum"))
    if worked.remark:
        parts.append(tag("p", worked.remark, kind="small"))
    return parts


def _missing_values(details: NodeDetails, phrasing: Phrasing) -> list[Markup]:
    """Return where the node's split sends missing values, with its surrogates if it has any."""
    routing = node_text.missing_value_routing(details, phrasing)
    if not routing.surrogates:
        return [heading("Missing values"), tag("p", f"{routing.summary} {routing.fallback_text}")]
    order = (
        "A row with no value follows the first of these surrogate splits that it has a value for. "
        "A level that is on neither side counts as missing."
    )
    return [
        heading("Missing values and surrogates"),
        tag("p", f"{routing.summary} {order}"),
        html_table([("Goes left", "Goes right", "Agreement"), *routing.surrogates], kind="wordy"),
        tag("p", routing.fallback_text),
    ]


def node_rows(displayed: DisplayedTree) -> None:
    """Draw the Rows tab: the first of the table's rows that reach the node, and their download."""
    details = displayed.details
    frame = displayed.session.chosen.opened.table.frame
    show_rule(displayed)
    _show_rates(details)
    count = len(details.portion.rows)
    if not count:
        small_print("No row of the table reaches this node.")
        return
    listed = node_export.node_rows(details, frame, _MAX_ROWS_LISTED)
    st.dataframe(listed, height=360, row_height=28, placeholder="", hide_index=True)
    download(
        f"Download {counted(count, 'row')}",
        lambda: csv_bytes(node_export.node_rows(details, frame)),
        "rows.csv",
    )
    if len(listed) < count:
        small_print(f"The first {len(listed):,} are listed.")
