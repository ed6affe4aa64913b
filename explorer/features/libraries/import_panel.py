"""The view that shows a model that XGBoost or LightGBM saved."""

import streamlit as st

from engine.export.saving.model_file import MODEL_FORMAT
from engine.models.checks import narrow
from engine.models.imported import ImportedModel
from explorer.features.libraries.imported import ImportedPresenter
from explorer.features.libraries.page_context import LibrariesPageContext
from explorer.runtime import work
from explorer.state import held_files
from explorer.state.session import view_state
from explorer.ui.canvas import requested_step, show_view
from explorer.ui.findings import show_finding
from explorer.ui.model_files import open_model
from explorer.ui.text import section, small_print
from explorer.ui.widgets import bound_widget


def show_imported(context: LibrariesPageContext) -> None:
    """Show a saved model's trees round by round, or else say how to bring one."""
    upload = held_files.find_or_name(view_state().files, "model")
    if not upload or MODEL_FORMAT.is_in(upload.content):
        sentence = "Drop its file in the sidebar. Add its table, and the trees count those rows."
        show_finding(context.top, "Explore a model that you already have", sentence)
        st.code(
            'model.save_model("model.json")  # XGBoost\n'
            'model.booster_.save_model("model.txt")  # LightGBM'
        )
        return
    model = narrow(open_model(upload), ImportedModel)
    output = 0
    chosen = context.chosen
    with st.sidebar:
        section("Saved model")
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
