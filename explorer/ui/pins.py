"""The sidebar's controls for pinning the current model, and for a model that is pinned."""

import streamlit as st

from engine.data.reading.notes import list_in_words
from engine.models.base import Estimator
from engine.models.registry import FAMILIES
from engine.render.wording import counted
from explorer.state import candidates
from explorer.state.candidates import MAX_PINS, Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import family_settings, value_label
from explorer.state.workspace import MAX_PIN_NAME_LENGTH, Pin
from explorer.ui.text import html_table, show, small_print
from explorer.ui.widgets import bound_widget


def pin_button(candidate: Candidate, chosen: ChosenProblem) -> bool:
    """Draw the Pin button, and return whether it was pressed."""
    pins = candidates.pins(chosen).values()
    is_pinned = any(candidate.as_pin(pin.number, pin.name, chosen) == pin for pin in pins)
    return st.button(
        "Pinned" if is_pinned else "Pin",
        icon=":material/keep:",
        key="pin",
        width="stretch",
        disabled=is_pinned or len(candidates.all_pins(chosen)) >= MAX_PINS,
        help=(
            "Keep this model, with its settings, edits and columns, to compare with later "
            f"ones. Up to {MAX_PINS}."
        ),
    )


def pin_model(candidate: Candidate, chosen: ChosenProblem) -> Pin:
    """Pin a model under a name that gives its family and its size, as in "CART, 8 leaves"."""
    size = _size_text(candidate.fitted(chosen).model)
    return candidates.add_pin(candidate, chosen, f"{FAMILIES[candidate.family].title}, {size}")


def _size_text(model: Estimator) -> str:
    formula = model.formula()
    if not formula:
        return counted(model.size(), "part")
    if formula.members:
        return counted(model.size(), "leaf", "leaves")
    return counted(model.size(), "term")


def pinned_model_form(pin: Pin, chosen: ChosenProblem) -> None:
    """Draw a pin's name and its settings, which cannot change, and the button that removes it."""
    with st.popover("Settings", width="stretch", key="pin-settings"), st.container(width=320):
        bound_widget(
            st.text_input, "Name", pin, "name", key="pin:name", max_chars=MAX_PIN_NAME_LENGTH
        )
        show(html_table(_settings_rows(pin, chosen)))
        small_print(f"Its columns are {list_in_words(pin.inputs, most=12)}.")
        for verb, sign in (("rise", 1), ("fall", -1)):
            if names := [name for name, direction in pin.directions.items() if direction == sign]:
                small_print(f"Its score may only {verb} with {list_in_words(names, most=12)}.")
    st.button(
        "Unpin",
        icon=":material/keep_off:",
        width="stretch",
        on_click=candidates.remove_pin,
        args=(pin, chosen),
    )


def _settings_rows(pin: Pin, chosen: ChosenProblem) -> list[tuple[str, str]]:
    """List what a pin keeps, under a heading that names its family."""
    declared = family_settings(pin.family, chosen)
    overridden = Candidate.of_pin(pin).overridden_settings(chosen)
    rows = [(FAMILIES[pin.family].title, "as pinned")]
    for name, setting in declared.items():
        if name in pin.settings and setting.control:
            text = value_label(setting.control, pin.settings[name])
            rows.append((setting.label, "set by the pruning" if name in overridden else text))
    if chosen.problem.classes:
        rows.append(("Balanced classes", "on" if pin.balanced else "off"))
    return rows
