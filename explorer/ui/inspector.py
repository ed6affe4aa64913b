"""One node: its rule and rates, why it was split as it was, and its rows."""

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
from explorer.ui.canvas import last_message, show_view
from explorer.ui.findings import show_figure
from explorer.ui.presenters import node_export, node_text
from explorer.ui.presenters.split_arithmetic import split_arithmetic
from explorer.ui.presenters.split_figure import split_figure
from explorer.ui.text import Markup, heading, html_table, show, small_print, tag
from explorer.ui.tree_view import DisplayedTree
from explorer.ui.widgets import download

_MOST_ROWS_LISTED = 1000
_LONGEST_CHIP = 90
_MARK_WORDS = {
    Mark.BY_HAND: "This node was edited by hand.",
    Mark.RAISED: "Pruning raised this split from a child, in place of the one that grew here.",
}


def rule(shown: DisplayedTree) -> None:
    context = shown.presenter.context
    tests, phrasing = path_conditions(context.tree, shown.node), context.phrasing
    chips, lists = [], []
    for test in tests:
        brief, whole = phrasing.path_phrase(test), phrasing.path_phrase(test, in_full=True)
        chips.append(tag("span", shortened(brief, _LONGEST_CHIP), title=whole))
        if (
            len(brief) > _LONGEST_CHIP
            or phrasing.phrase(test).test != phrasing.phrase(test, True).test
        ):
            lists.append(tag("p", whole, kind="small"))
    in_full = [tag("details", tag("summary", "The rule in full"), *lists)] if lists else []
    show(tag("div", *(chips or [tag("span", "All rows")]), kind="rule"), *in_full)


def _rates(study: NodeDetails) -> None:
    note = node_text.weight_note(study)
    show(
        html_table(node_text.rate_table(study), kind="rates"),
        *[tag("p", note, kind="small")] * bool(note),
    )


def why_this_split(
    shown: DisplayedTree, on_offer: Callable[[DisplayedTree, SplitCandidate], None] | None = None
) -> None:
    """`available` draws what may be done with a split that is not the node's own."""
    study, phrasing, playback = (
        shown.study,
        shown.presenter.context.phrasing,
        shown.presenter.playback,
    )
    rule(shown)
    _rates(study)
    _status(shown)
    asked = last_message("opened", playback)
    column = asked.get("column") if asked.get("node") == study.node else None
    rivals = (candidate for candidate in study.candidates if candidate.rule.column == column)
    opened = next(rivals, study.chosen_split or next(iter(study.candidates), None))
    if opened is None or not (study.chosen_split or study.samples.summary.cost):
        return
    stability = _stability_if_asked(shown)
    band = node_text.threshold_range(stability, opened.rule.column) if stability else None
    what = (
        "The split: "
        if opened is study.chosen_split
        else "A rival: "
        if study.chosen_split
        else "It could split on "
    )
    show(tag("p", what, tag("b", node_text.split_text(opened, phrasing))))
    figure = split_figure(study, opened, band)
    show_figure(figure, "split_figure")
    show_view(
        "rivals",
        playback,
        node_text.candidate_table(study, phrasing, opened),
        revision=(study.node, column),
    )
    if on_offer and opened is not study.chosen_split:
        on_offer(shown, opened)
    show(
        *_arithmetic(study, opened, phrasing),
        *(_gaps(study, phrasing) if opened is study.chosen_split else ()),
    )
    show(heading("Stability"))
    if stability:
        sentence, winners = node_text.stability_summary(study, stability, opened, phrasing)
        show(tag("p", sentence), html_table(winners))
    else:
        request = {"stability": (shown.key, study.node)}
        help = "Draws these rows again with replacement, and repeats the search each time."
        st.button(
            f"Resample {RESAMPLES} times",
            help=help,
            on_click=st.session_state.update,
            args=(request,),
        )


def _status(shown: DisplayedTree) -> None:
    tree, node, steps = shown.study.tree, shown.node, shown.presenter.timeline
    is_cut = not tree.is_leaf[node] and steps.split_from[node] > steps.last
    if tree.is_leaf[node] or is_cut:
        stop = StopReason.PRUNED if is_cut else StopReason(tree.nodes["stop"][node])
        reason = node_text.leaf_reason(shown.study, stop)
        show(tag("p", tag("b", "Why it is a leaf. "), reason))
    elif mark := Mark(tree.nodes["mark"][node]):
        small_print(_MARK_WORDS[mark])


def _stability_if_asked(shown: DisplayedTree) -> SplitStability | None:
    if st.session_state.get("stability") != (shown.key, shown.node):
        return None
    key = shown.key.plus("stability", shown.node)
    return work.compute(key, shown.study.stability, "Resampling", may_ask=False)


def _arithmetic(study: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing) -> list[Markup]:
    worked, parts = split_arithmetic(study, candidate, phrasing), []
    if worked.merges:
        merges = [("Merged", "with", "p"), *worked.merges]
        parts += [heading("The merges, likest first"), html_table(merges, kind="wordy")]
    parts.append(heading("The arithmetic" + ", in weights" * study.fit.problem.is_weighted))
    parts += [tag("p", line, kind="sum") for line in worked.lines]
    parts.append(tag("p", tag("b", worked.result), kind="sum"))
    return parts + [tag("p", worked.remark, kind="small")] * bool(worked.remark)


def _gaps(study: NodeDetails, phrasing: Phrasing) -> list[Markup]:
    directions = node_text.missing_value_routing(study, phrasing)
    if not directions.surrogates:
        return [heading("Gaps"), tag("p", f"{directions.summary} {directions.fallback_text}")]
    order = "Surrogates are asked in this order. A level on neither side counts as missing."
    sides = [("Left", "Right", "Agrees"), *directions.surrogates]
    return [
        heading("Gaps and surrogates"),
        tag("p", f"{directions.summary} {order}"),
        html_table(sides, kind="wordy"),
        tag("p", directions.fallback_text),
    ]


def node_rows(shown: DisplayedTree) -> None:
    study, table = shown.study, shown.session.chosen.opened.table.frame
    rule(shown)
    _rates(study)
    count = len(study.portion.rows)
    if not count:
        small_print("No row of the table comes here.")
        return
    listed = node_export.node_rows(study, table, _MOST_ROWS_LISTED)
    st.dataframe(listed, height=360, row_height=28, placeholder="", hide_index=True)
    download(
        f"Download {counted(count, 'row')}",
        lambda: csv_bytes(node_export.node_rows(study, table)),
        "rows.csv",
    )
    if len(listed) < count:
        small_print(f"The first {len(listed):,} are listed.")
