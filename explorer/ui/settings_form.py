"""The form for a model's settings, which is made from the estimator's own declarations."""

from collections.abc import Collection, Mapping
from typing import Any

import streamlit as st

from engine.models.registry import FAMILIES, Role
from engine.models.settings import Setting
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import (
    ModelSpec,
    current_values,
    families_for,
    family_for,
    family_settings,
    spec_for,
    widget_options,
)
from explorer.state.session import record
from explorer.ui.text import section
from explorer.ui.widgets import bound_widget


def model_form(role: Role, chosen: ChosenProblem, hidden: Collection[str] = ()) -> ModelSpec:
    """Draw the sidebar's menu of this role's families and the chosen one's settings.

    Returns the model that they describe. Compare and Apply take up the one that was last drawn.
    """
    name = family_for(role, chosen)
    names = families_for(chosen, role)
    record("family")["latest"] = name
    with st.sidebar:
        section(role)
        bound_widget(
            st.selectbox,
            "Model",
            record("family"),
            role,
            names[0],
            f"family:{role}",
            options=names,
            format_func=lambda key: FAMILIES[key].title,
            label_visibility="collapsed",
        )
        family_form(name, chosen, hidden)
    return spec_for(role, chosen)


def family_form(family_name: str, chosen: ChosenProblem, hidden: Collection[str] = ()) -> None:
    """Draw the widgets of a family's settings, except the hidden ones."""
    declared = family_settings(family_name, chosen)
    shown = {name: setting for name, setting in declared.items() if name not in hidden}
    settings_form(FAMILIES[family_name].group, shown, chosen)


def settings_form(
    group: str, declared: Mapping[str, Setting], chosen: ChosenProblem
) -> dict[str, Any]:
    """Draw a widget for each declared setting that applies, and return their values.

    Settings of the same name in the same `group` keep their value across models and pages.
    """
    values = current_values(group, declared, chosen)
    in_view = st.container()
    expander = None
    # The number of members matters most, so it comes first.
    for name in sorted(values, key=lambda name: name != "n_estimators"):
        setting = declared[name]
        control = setting.control
        assert control
        place = in_view
        if not control.prominent:
            place = expander = expander or st.expander("More settings")
        stops, default = widget_options(control, chosen)
        widget: Any = place.selectbox if control.menu else place.select_slider
        arguments: dict[str, Any] = {"options": list(stops), "help": setting.help}
        if control.several:
            widget = place.pills
            arguments["selection_mode"] = "multi"
        elif isinstance(default, bool):
            widget = place.toggle
            del arguments["options"]
        # Only an estimator's own setting has a name in code to show.
        label = f"{setting.label} `{name}`" if setting.accepts else setting.label
        slot = f"{group}:{name}"
        bound_widget(
            widget, label, record("settings"), slot, default, f"setting:{slot}", **arguments
        )
    return values
