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
from explorer.widgets import current, kept, record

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


def _families(role: Role, chosen: Chosen) -> dict[str, type[Estimator]]:
    """Those that can predict this target."""
    has_classes = bool(chosen.problem.classes)
    found = {name: f.estimator(has_classes) for name, f in FAMILIES.items() if f.role == role}
    return {name: estimator for name, estimator in found.items() if estimator}


def recipe_for(role: Role, chosen: Chosen) -> Recipe:
    """As the visitor has left it, whether or not this page shows its form."""
    families = _families(role, chosen)
    estimator = families[current(record("family"), role, next(iter(families)), families)]
    declared = settings_of(estimator)
    seed = {"random_state": chosen.problem.framing.seed} if "random_state" in declared else {}
    return Recipe(estimator, _values(role, declared, chosen) | seed)


def model_form(role: Role, chosen: Chosen, hidden: Collection[str] = ()) -> Recipe:
    recipe, names = recipe_for(role, chosen), list(_families(role, chosen))
    with st.sidebar:
        section(role)
        kept(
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
        declared = settings_of(recipe.estimator)
        settings_form(role, {k: about for k, about in declared.items() if k not in hidden}, chosen)
    return recipe


def settings_form(group: str, declared: Mapping[str, Setting], chosen: Chosen) -> dict[str, Any]:
    """Settings of the same name in the same `group` keep their value across models and pages."""
    in_view, more = st.container(), None
    for name, about in declared.items():
        if control := about.control:
            if not control.prominent:
                more = more or st.expander("More settings")
            place = in_view if control.prominent or not more else more
            stops, start = _stops(control, chosen)
            widget: Any = place.selectbox if control.menu else place.select_slider
            arguments: dict[str, Any] = {"options": list(stops), "help": about.help}
            if isinstance(start, bool):
                widget, arguments = place.toggle, {"help": about.help}
            label, slot = f"{about.label} `{name}`", f"{group}:{name}"
            kept(widget, label, record("settings"), slot, start, f"setting:{slot}", **arguments)
    return _values(group, declared, chosen)


def _values(group: str, declared: Mapping[str, Setting], chosen: Chosen) -> dict[str, Any]:
    values = {}
    for name, about in declared.items():
        if about.control:
            stops, start = _stops(about.control, chosen)
            values[name] = stops[current(record("settings"), f"{group}:{name}", start, stops)]
    return values


def _stops(control: Control, chosen: Chosen) -> tuple[dict[Any, Any], Any]:
    """The values by what their widget shows, and what it shows at first."""

    def shown(stop: Any) -> Any:
        return stop if isinstance(stop, bool) else control.names.get(stop) or f"{stop:,g}"

    is_tiny = len(chosen.problem.training_rows) < _TINY_TABLE_ROWS
    start = control.tiny_start if is_tiny and control.tiny_start is not None else control.start
    return {shown(stop): stop for stop in control.stops}, shown(start)
