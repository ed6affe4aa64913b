"""The Import tab, which opens a model that XGBoost or LightGBM saved."""

import io

import streamlit as st

from engine import import_model
from engine.models.imported import ImportedModel
from explorer.features.libraries.imported import ImportedPresenter
from explorer.features.libraries.page_context import LibrariesPageContext
from explorer.runtime import work
from explorer.state import held_files
from explorer.state.session import view_state
from explorer.state.uploads import UserFile
from explorer.ui.canvas import requested_step, show_view
from explorer.ui.findings import show_finding
from explorer.ui.text import section, small_print
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget


def show_imported(context: LibrariesPageContext) -> None:
    """Ask for a saved model, and show its trees round by round."""
    with st.sidebar:
        section("Saved model")
        uploader("XGBoost JSON or LightGBM text", "model", _keep_upload)
    if not (upload := held_files.find_or_name(view_state().files, "imported_model")):
        sentence = (
            "Upload it in the sidebar. Pick its table too, and the trees will show those rows."
        )
        show_finding(context.top, "Explore a model that you already have", sentence)
        st.code(
            'model.save_model("model.json")  # XGBoost\n'
            'model.booster_.save_model("model.txt")  # LightGBM'
        )
        return
    model = _imported(upload)
    output = 0
    chosen = context.chosen
    with st.sidebar:
        small_print(upload.name)
        if (outputs := model.ensemble_.loss.outputs) > 1:
            output = bound_widget(
                st.selectbox,
                "Trees for class",
                view_state(),
                "imported_class",
                0,
                key="imported:class",
                options=range(outputs),
            )
    presenter_key = chosen.key.unshared.plus("imported", upload.digest, output)
    frame = chosen.opened.table.frame
    inputs = list(chosen.problem.inputs)
    presenter = work.compute(presenter_key, lambda: ImportedPresenter(model, frame, inputs, output))
    step = requested_step(presenter.playback)
    with context.top:
        show_view("headline", presenter.playback, presenter.headline)
    show_view(
        "imported-stage",
        presenter.playback,
        work.compute(presenter_key.plus(step), lambda: presenter.stage(step)),
    )


def _imported(upload: UserFile) -> ImportedModel:
    key = work.Key(("imported model", upload.digest), private=True)
    return work.compute(key, lambda: import_model(io.BytesIO(upload.content)), "Opening")


def _keep_upload(upload: UserFile) -> None:
    """Choose an uploaded model. A bad file leaves the earlier model there."""
    import_model(io.BytesIO(upload.content))
    view_state().files.imported_model = held_files.hold(upload)
