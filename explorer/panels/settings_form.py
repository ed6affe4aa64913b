"""The form for a model's settings, made from the estimator's own declarations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine.models.base import Estimator
from engine.models.registry import FAMILIES, Role
from engine.models.settings import Control, Setting, settings_of
from explorer.choice import Chosen
from explorer.text import section
from explorer.widgets import kept, record

# Below this many training rows the usual starting sizes would leave little or nothing to split.
_TINY_TABLE_ROWS = 60


@dataclass(frozen=True)
class Recipe:
    estimator: type[Estimator]
    settings: Mapping[str, Any]

    @property
    def identity(self) -> tuple[Any, ...]:
        # With each value's type, since 1 and 1.0 are different settings.
        return self.estimator.__name__, *(f"{k}={v!r}" for k, v in sorted(self.settings.items()))

    def but(self, **changes: Any) -> "Recipe":
        return Recipe(self.estimator, {**self.settings, **changes})

    def build(self) -> Estimator:
        return self.estimator(**self.settings)


def model_form(role: Role, chosen: Chosen, hidden: Collection[str] = ()) -> Recipe:
    families = {name: family for name, family in FAMILIES.items() if family.role == role}
    name = next(iter(families))
    with st.sidebar:
        section(role if len(families) > 1 else f"{role}: {families[name].title}")
        if len(families) > 1:
            name = kept(
                st.selectbox,
                "Model",
                record("family"),
                role,
                name,
                f"family:{role}",
                options=list(families),
                format_func=lambda key: families[key].title,
                label_visibility="collapsed",
            )
        estimator = families[name].estimator(bool(chosen.problem.classes))
        declared = {k: about for k, about in settings_of(estimator).items() if k not in hidden}
        return Recipe(
            estimator,
            settings_form(role, declared, chosen) | {"random_state": chosen.problem.framing.seed},
        )


def settings_form(group: str, declared: Mapping[str, Setting], chosen: Chosen) -> dict[str, Any]:
    """Settings of the same name in the same `group` keep their value across models and pages."""
    is_tiny = len(chosen.problem.training_rows) < _TINY_TABLE_ROWS
    in_view, more = st.container(), st.expander("More settings")
    values = {}
    for name, about in declared.items():
        if about.control:
            with in_view if about.control.prominent else more:
                values[name] = _widget(f"{group}:{name}", name, about, about.control, is_tiny)
    return values


def _widget(slot: str, name: str, about: Setting, control: Control, is_tiny: bool) -> Any:
    start = control.tiny_start if is_tiny and control.tiny_start is not None else control.start
    stops = {_text(control, stop): stop for stop in control.stops}
    widget: Any = st.selectbox if control.menu else st.select_slider
    label, default = f"{about.label} `{name}`", _text(control, start)
    arguments = {"options": list(stops), "help": about.help}
    return stops[
        kept(widget, label, record("settings"), slot, default, f"setting:{slot}", **arguments)
    ]


def _text(control: Control, stop: Any) -> str:
    return control.names.get(stop) or f"{stop:,g}"
