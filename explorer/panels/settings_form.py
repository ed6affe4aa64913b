"""The form for a model's settings, made from the estimator's own declarations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine.models.base import Estimator
from engine.models.registry import FAMILIES, Family, Role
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

    def with_leaf_limit(self, most: int) -> "Recipe":
        """If the model takes one, and has none."""
        return self if self.settings.get("max_leaf_nodes", most) else self.but(max_leaf_nodes=most)

    def build(self) -> Estimator:
        return self.estimator(**self.settings)


def _families(role: Role, chosen: Chosen) -> dict[str, type[Estimator]]:
    """Those that can predict this target."""
    has_classes = bool(chosen.problem.classes)
    found = {name: f.estimator(has_classes) for name, f in FAMILIES.items() if f.role == role}
    return {name: estimator for name, estimator in found.items() if estimator}


def _family(role: Role, chosen: Chosen) -> tuple[Family, type[Estimator]]:
    families = _families(role, chosen)
    name = current(record("family"), role, next(iter(families)), families)
    return FAMILIES[name], families[name]


def recipe_for(role: Role, chosen: Chosen) -> Recipe:
    """As the visitor has left it, whether or not this page shows its form."""
    family, estimator = _family(role, chosen)
    declared = settings_of(estimator)
    seed = {"random_state": chosen.problem.framing.seed} if "random_state" in declared else {}
    return Recipe(estimator, {**_values(family.group, declared, chosen), **seed, **family.fixed})


def model_form(role: Role, chosen: Chosen, hidden: Collection[str] = ()) -> Recipe:
    (family, estimator), names = _family(role, chosen), list(_families(role, chosen))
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
        declared = settings_of(estimator).items()
        shown = {name: about for name, about in declared if name not in (*hidden, *family.fixed)}
        settings_form(family.group, shown, chosen)
    return recipe_for(role, chosen)


def settings_form(group: str, declared: Mapping[str, Setting], chosen: Chosen) -> dict[str, Any]:
    """Settings of the same name in the same `group` keep their value across models and pages."""
    in_view, more, values = st.container(), None, _values(group, declared, chosen)
    # How many members there are matters most.
    for name in sorted(values, key=lambda name: name != "n_estimators"):
        about, control = declared[name], declared[name].control
        assert control
        if not control.prominent:
            more = more or st.expander("More settings")
        place = in_view if control.prominent or not more else more
        stops, start = _stops(control, chosen)
        widget: Any = place.selectbox if control.menu else place.select_slider
        arguments: dict[str, Any] = {"options": list(stops), "help": about.help}
        if control.several:
            widget, arguments = place.pills, arguments | {"selection_mode": "multi"}
        elif isinstance(start, bool):
            widget, arguments = place.toggle, {"help": about.help}
        label, slot = about.label + f" `{name}`" * bool(about.accepts), f"{group}:{name}"
        kept(widget, label, record("settings"), slot, start, f"setting:{slot}", **arguments)
    return values


def _values(group: str, declared: Mapping[str, Setting], chosen: Chosen) -> dict[str, Any]:
    """Of the settings on offer."""
    values: dict[str, Any] = {}
    for name, about in declared.items():
        control = about.control
        other, wanted = (control and control.needs) or ("", None)
        if not control or values.get(other, wanted) != wanted:
            continue
        stops, start = _stops(control, chosen)
        shown = current(record("settings"), f"{group}:{name}", start, stops)
        values[name] = (
            tuple(stop for words, stop in stops.items() if words in shown)
            if control.several
            else stops[shown]
        )
    return values


def _stops(control: Control, chosen: Chosen) -> tuple[dict[Any, Any], Any]:
    """The values by what their widget shows, and what it shows at first."""

    def shown(stop: Any) -> Any:
        return control.names.get(stop) or (stop if isinstance(stop, bool) else f"{stop:,g}")

    is_tiny = len(chosen.problem.training_rows) < _TINY_TABLE_ROWS
    start = control.tiny_start if is_tiny and control.tiny_start is not None else control.start
    at_first = list(map(shown, start)) if control.several else shown(start)
    return {shown(stop): stop for stop in control.stops}, at_first
