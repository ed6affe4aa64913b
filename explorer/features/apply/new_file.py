"""The Score tab, which scores a file with the current model or a saved one, and makes the list."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st

from engine import InputError
from engine.data.reading import limits
from engine.data.reading.choices import Choices
from engine.data.reading.notes import quote
from engine.data.reading.opening import is_delimited_text, read_layout
from engine.data.table import Table
from engine.export.row_list import ListOptions, listed_rows
from engine.export.scored_file import ScoredTable
from engine.export.table_inputs import encode_table
from engine.inspection.chosen_segments import chosen_segments_of
from engine.inspection.surrogate_tree import SurrogateTree
from engine.models.base import Estimator
from engine.models.registry import family_of
from engine.problem.problem import Fit
from engine.problem.provenance import provenance_of
from engine.render.problem_text import scope_notes
from engine.render.views import AnimatedView
from engine.render.wording import counted
from explorer.features.apply.list_form import list_form, saved_model_label
from explorer.features.apply.ranges_panel import ranges_form
from explorer.features.apply.readers_files import all_rows_toggle, score_content
from explorer.features.apply.row_views import new_rows_view
from explorer.features.apply.second_tables_form import second_tables_form
from explorer.features.apply.selection import SegmentSelection
from explorer.runtime import startup, work
from explorer.runtime.hosting import host
from explorer.runtime.scheduling import HostLimitExceeded
from explorer.state import held_files
from explorer.state.saved_model import model_key, open_model
from explorer.state.session import forget, set_choice, view_state
from explorer.state.uploads import UserFile
from explorer.ui.findings import show_animated_view, show_finding
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.text import section, show, small_print, tag
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget, download

_PREVIEW_ROWS = 200


@dataclass(frozen=True)
class _Rows:
    """The file to score: an upload, or the table that is open."""

    name: str
    identity: object  # a part of a cache key
    content: Callable[[], bytes]
    sheet: str | None = None


def show_new_file(context: ModelPageContext) -> None:
    """Ask for a file, score it, and show the result with notes on any unusual values."""
    rows = _rows_to_score(context)
    with context.side:
        saved = _saved_model_form() if host().uploads else None
    if not rows:
        _ask_for_rows(context, saved)
        return
    if saved:
        model = open_model(saved)
        label = saved_model_label(model, context.side)
        key = scoring_key = model_key(saved)
    else:
        selection = SegmentSelection(context, label := context.class_index())
        context.threshold_form()
        ranges_form(context)
        with context.side:
            all_rows_toggle(selection)
        final, key = selection.final, selection.key.unshared
        model = work.compute(key.plus("final model"), lambda: final.model)
        scoring_key = context.key.unshared.plus(final.fitted_to)
    context.bar.button("Score another file", on_click=_forget_rows)
    with context.side:
        rows = _sheet_form(rows, model)
        others, identities = second_tables_form(
            model, None if saved else context.chosen.opened.table
        )
    names = "scored", rows.identity, rows.name, rows.sheet, identities
    key, scoring_key = key.plus(*names), scoring_key.plus(*names)
    scored = work.compute(scoring_key, partial(_score, model, rows, others), "Scoring", False)
    scored = replace(scored, model=model)  # with the latest ticks and names
    main, side = st.columns((5, 2))
    remarks = side.container(key="remarks")
    with remarks:
        options, reasons_for = list_form(model, label)
    listed = work.compute(key.plus(options), partial(listed_rows, [scored], options))
    _show_downloads(context, listed, options, reasons_for, Path(rows.name).stem)
    with main:
        if saved or options.selects_rows or reasons_for is not None:
            _show_list(context, scored, listed, key.plus(options), reasons_for)
        else:
            make = partial(_rows_on_the_tree, context.fit, context.surrogate_tree, scored)
            show_animated_view(work.compute(scoring_key.plus("view"), make), context.top)
    with remarks:
        notes = work.compute(scoring_key.plus("notes"), lambda: scored.notes)
        _show_notes(model, rows, [*([] if saved else scope_notes(context.fit.problem)), *notes])
        if saved and (provenance := provenance_of(model)):
            small_print(provenance.sentence)


def _rows_on_the_tree(fit: Fit, surrogate: SurrogateTree, scored: ScoredTable) -> AnimatedView:
    # A model that was fitted again to all rows may number its levels in another way than this tree.
    features = encode_table(surrogate.fit.model, scored.table)
    return new_rows_view(fit, surrogate, features, scored.outputs)


def _rows_to_score(context: ModelPageContext) -> _Rows | None:
    opened = context.chosen.opened
    if upload := held_files.find_or_name(view_state().files, "rows_to_score"):
        return _Rows(upload.name, upload.digest, lambda: upload.content)
    if view_state().score.scores_open_table and not opened.source.large:
        return _Rows(opened.source.file_name, opened.key, opened.source.content)
    return None


def _sheet_form(rows: _Rows, model: Estimator) -> _Rows:
    """Offer a choice among a file's sheets or tables. At first it is the model's own."""

    def find_sheets() -> tuple[list[str], str | int | None]:
        if is_delimited_text(content := rows.content(), Choices()):
            return [], None
        try:
            with limits.lowered(host().reading):
                _, settled, sheets = read_layout(io.BytesIO(content), Choices())
        except HostLimitExceeded:
            raise
        except InputError:  # scoring says why
            return [], None
        return sheets, settled.sheet

    key = work.Key(("sheets", rows.identity), private=True)
    sheets, usual = work.compute(key, find_sheets, "Reading", may_ask=False)
    if len(sheets) < 2:
        return rows
    own = model.schema_.choices.sheet
    choice = view_state().score, "sheet", own if own in sheets else usual
    sheet = bound_widget(st.selectbox, "Sheet to score", *choice, key="score:sheet", options=sheets)
    return replace(rows, sheet=sheet)


def _keep_rows(upload: UserFile) -> None:
    view_state().files.rows_to_score = held_files.hold(upload)


def _forget_rows() -> None:
    forget(view_state().files, "rows_to_score")
    forget(view_state().score, "scores_open_table")


def _ask_for_rows(context: ModelPageContext, saved: UserFile | None) -> None:
    if host().uploads:
        title = f"Score a new file with {quote(saved.name)}" if saved else "Score a new file"
        sentence = "Columns are matched by name, and any other columns are kept."
        show_finding(context.top, title, sentence)
        with st.container(key="drop"):
            uploader("The rows to score, in a table file of any kind", "new rows", _keep_rows)
    else:
        sentence = "Save the model under Export, and score files with tree-explorer predict."
        show_finding(context.top, "This host takes no uploads", sentence)
    if not context.chosen.opened.source.large:
        choice = view_state().score, "scores_open_table", True
        context.bar.button("Score the open table", on_click=set_choice, args=choice)


def _saved_model_form() -> UserFile | None:
    """Offer to score with the model that was dropped in, and return its file if that is chosen."""
    files = view_state().files
    if not (saved := held_files.find_or_name(files, "model")):
        small_print("To score with a saved model, drop its file above.")
        return None
    is_chosen = bound_widget(
        st.selectbox,
        "Score with",
        files,
        "scores_with_model",
        False,
        key="score with",
        options=(False, True),
        format_func=lambda is_saved: saved.name if is_saved else "The current model",
    )
    return saved if is_chosen else None


def _show_downloads(
    context: ModelPageContext,
    listed: ScoredTable,
    options: ListOptions,
    reasons_for: int | None,
    stem: str,
) -> None:
    name = f"{stem}_{'list' if options.selects_rows else 'scored'}"
    label = f"Download {counted(len(listed.outputs), 'scored row')}"
    with context.bar:
        download(label, partial(listed.csv, reasons_for), f"{name}.csv", type="primary")
        download("As Excel", partial(listed.xlsx, reasons_for), f"{name}.xlsx")


def _show_list(
    context: ModelPageContext,
    scored: ScoredTable,
    listed: ScoredTable,
    key: work.Key,
    reasons_for: int | None,
) -> None:
    """Show the first rows as they will be in the file, but with the added columns in front."""
    count, total = len(listed.outputs), len(scored.outputs)
    title = f"{counted(total, 'row is', 'rows are')} scored"
    sentence = "They are in the order of the file."
    if listed.row_numbers is not None:
        title = f"{count:,} of {counted(total, 'row')} {'is' if count == 1 else 'are'} on the list"
        sentence = "The best come first, and rows of equal score keep the order of the file."
        if outside := int(scored.is_outside_filters.sum()):
            sentence += f" {counted(outside, 'row is', 'rows are')} outside the model’s filter."
    if not count and (chosen := chosen_segments_of(listed.model)) and not chosen.ticked:
        sentence = "No segment is ticked. Tick some on the Segments tab."
    show_finding(context.top, title, sentence)
    first = replace(listed.only(np.arange(min(count, _PREVIEW_ROWS))), row_numbers=None)
    if reasons_for is not None:
        startup.wait_for("contributions")
    added = work.compute(
        key.plus("preview", reasons_for), partial(first.added, reasons_for), "Finding the reasons"
    )
    st.dataframe(added.join(first.written), height=540, row_height=28, hide_index=True)
    if count > _PREVIEW_ROWS:
        small_print(f"The first {_PREVIEW_ROWS} are shown.")


def _show_notes(model: Estimator, rows: _Rows, notes: list[str]) -> None:
    section("What was found")
    small_print(f"{quote(rows.name)} has every column that the model needs.")
    if notes:
        show(tag("ul", *(tag("li", note, kind="check") for note in notes), kind="notes"))
    elif not family_of(model).imported:  # an imported model's training values are unknown
        small_print("Its values are like the training rows’: no new levels, and none out of range.")


def _score(model: Estimator, rows: _Rows, others: Mapping[str, Table]) -> ScoredTable:
    try:
        return score_content(model, rows.content(), others, rows.sheet)
    except InputError as error:
        raise InputError(f"{quote(rows.name)} could not be scored. {error}") from error
