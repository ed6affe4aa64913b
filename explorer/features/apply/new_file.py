"""The Score tab, which scores a new file with the current model or with a saved one."""

import io
from functools import partial
from pathlib import Path

import streamlit as st

from engine import InputError
from engine.data.reading import limits
from engine.export.scored_file import ScoredTable, score_file
from engine.models.base import Estimator
from engine.models.registry import family_of
from engine.render.problem_text import scope_notes
from engine.render.wording import counted, quoted
from explorer.features.apply.row_views import new_rows_view
from explorer.runtime import work
from explorer.runtime.hosting import host
from explorer.state import held_files
from explorer.state.session import forget, view_state
from explorer.state.uploads import UserFile
from explorer.ui.findings import show_animated_view, show_finding
from explorer.ui.model_files import open_model
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.text import section, show, small_print, tag
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget, download

_PREVIEW_ROWS = 500


def _keep_rows(upload: UserFile) -> None:
    view_state().files.rows_to_score = held_files.hold(upload)


def show_new_file(context: ModelPageContext) -> None:
    """Ask for a file, score it, and show the result with notes on any unusual values."""
    if not host().uploads:
        sentence = "Save the model under Export, and score files with tree-explorer predict."
        show_finding(context.top, "This host takes no uploads", sentence)
        return
    rows = held_files.find_or_name(view_state().files, "rows_to_score")
    with context.side:
        saved = _saved_model_form()
    if not saved:
        context.threshold_form()
    key = work.Key(("saved model", saved.digest), private=True) if saved else context.key.unshared
    model = open_model(saved) if saved else context.fit.model
    if not rows:
        title = f"Score a new file with {quoted(saved.name)}" if saved else "Score a new file"
        sentence = "Columns are matched by name, and any other columns are kept."
        show_finding(context.top, title, sentence)
        with st.container(key="drop"):
            uploader("The rows to score, as CSV, Excel or Parquet", "new rows", _keep_rows)
        return
    context.bar.button(
        "Score another file", on_click=forget, args=(view_state().files, "rows_to_score")
    )
    key = key.plus("scored", rows.digest)
    scored = work.compute(
        key.plus(rows.name), partial(_score_upload, model, rows), "Scoring", may_ask=False
    )
    surrogate = None if saved else context.surrogate_tree
    with context.bar:
        content = partial(scored.csv, surrogate.fit.model if surrogate else None)
        label = f"Download {counted(len(scored.outputs), 'scored row')}"
        download(label, content, f"{Path(rows.name).stem}_scored.csv", type="primary")
    main, side = st.columns((5, 2))
    with main:
        if surrogate:
            make_view = partial(
                new_rows_view, context.fit, surrogate, scored.features, scored.outputs
            )
            show_animated_view(work.compute(key.plus("view"), make_view), context.top)
        else:
            _show_preview(context, scored)
    with side.container(key="remarks"):
        section("What was found")
        notes = work.compute(key.plus("notes"), lambda: scored.notes)
        notes = [*([] if saved else scope_notes(context.fit.problem)), *notes]
        small_print(f"{quoted(rows.name)} has every column that the model needs.")
        if notes:
            show(tag("ul", *(tag("li", note, kind="check") for note in notes), kind="notes"))
        elif not family_of(model).imported:  # an imported model's training values are unknown
            small_print(
                "Its values are like the training rows’: no new levels, and none out of range."
            )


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


def _show_preview(context: ModelPageContext, scored: ScoredTable) -> None:
    """List the first scored rows, for a saved model, which has no training rows to compare with."""
    title = f"{counted(len(scored.outputs), 'new row is', 'new rows are')} scored"
    show_finding(
        context.top,
        title,
        "By the saved model, which has segments only if it is a single tree.",
    )
    st.dataframe(
        scored.added()[:_PREVIEW_ROWS].join(scored.written),
        height=540,
        row_height=28,
        hide_index=True,
    )
    if len(scored.outputs) > _PREVIEW_ROWS:
        small_print(f"The first {_PREVIEW_ROWS} are listed.")


def _score_upload(model: Estimator, rows: UserFile) -> ScoredTable:
    """Score an uploaded file within the host's limits on reading."""
    try:
        with limits.lowered(host().reading):
            return score_file(model, io.BytesIO(rows.content))
    except InputError as error:
        raise InputError(f"{quoted(rows.name)} could not be scored. {error}") from error
