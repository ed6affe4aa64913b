"""The Import tab, which opens a model that XGBoost or LightGBM saved."""

import io

import streamlit as st

from engine import import_model
from explorer.features.libraries.imported import ImportedPresenter
from explorer.features.libraries.page_context import LibrariesPageContext
from explorer.runtime import work
from explorer.state.session import record
from explorer.state.uploads import UserFile
from explorer.ui.canvas import requested_step, show_view
from explorer.ui.findings import show_finding
from explorer.ui.text import section, small_print
from explorer.ui.uploader import uploader
from explorer.ui.widgets import bound_widget


def show_imported(context: LibrariesPageContext) -> None:
    """Ask for a saved model, and show its trees round by round."""
    choices = record("imported model")
    with st.sidebar:
        section("Saved model")
        uploader("XGBoost JSON or LightGBM text", "model", _keep_upload)
    if "model" not in choices:
        sentence = (
            "Upload it in the sidebar. Pick its table too, and the trees will show those rows."
        )
        show_finding(context.top, "Explore a model that you already have", sentence)
        st.code(
            'model.save_model("model.json")  # XGBoost\n'
            'model.booster_.save_model("model.txt")  # LightGBM'
        )
        return
    model = choices["model"]
    output = 0
    chosen = context.chosen
    with st.sidebar:
        small_print(choices["upload"].name)
        if (outputs := model.ensemble_.loss.outputs) > 1:
            output = bound_widget(
                st.selectbox,
                "Trees for class",
                choices,
                "class",
                0,
                "imported:class",
                options=range(outputs),
            )
    presenter_key = chosen.key.unshared.plus("imported", choices["upload"].digest, output)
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


def _keep_upload(upload: UserFile) -> None:
    """Import an uploaded model into the session. A bad file leaves the earlier model there."""
    record("imported model").update(model=import_model(io.BytesIO(upload.content)), upload=upload)
