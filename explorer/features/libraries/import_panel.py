"""Opening a model that XGBoost or LightGBM saved."""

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
    own = record("imported model")
    with st.sidebar:
        section("Saved model")
        uploader("XGBoost JSON or LightGBM text", "model", _take)
    if "model" not in own:
        sentence = (
            "Upload it in the sidebar. Pick its table too, and the trees will show those rows."
        )
        show_finding(context.top, "Explore a model that you already have", sentence)
        st.code(
            'model.save_model("model.json")  # XGBoost\n'
            'model.booster_.save_model("model.txt")  # LightGBM'
        )
        return
    model, output, chosen = own["model"], 0, context.chosen
    with st.sidebar:
        small_print(own["upload"].name)
        if (outputs := model.ensemble_.loss.outputs) > 1:
            output = bound_widget(
                st.selectbox,
                "Trees for class",
                own,
                "class",
                0,
                "imported:class",
                options=range(outputs),
            )
    key_of_story = chosen.key.unshared.plus("imported", own["upload"].digest, output)
    frame, inputs = chosen.opened.table.frame, list(chosen.problem.inputs)
    presenter = work.compute(key_of_story, lambda: ImportedPresenter(model, frame, inputs, output))
    wanted = requested_step(presenter.playback)
    with context.top:
        show_view("headline", presenter.playback, presenter.headline)
    show_view(
        "study",
        presenter.playback,
        work.compute(key_of_story.plus(wanted), lambda: presenter.stage(wanted)),
    )


def _take(upload: UserFile) -> None:
    record("imported model").update(model=import_model(io.BytesIO(upload.content)), upload=upload)
