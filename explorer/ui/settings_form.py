"""The form for a model's settings, made from the estimator's own declarations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import streamlit as st

from engine.models.base import Estimator
from engine.models.registry import FAMILIES, Role
from engine.models.settings import Control, Setting, settings_of
from engine.problem.problem import Problem
from explorer.runtime.hosting import host
from explorer.state.choice import ChosenProblem
from explorer.ui.text import section
from explorer.ui.widgets import bound_widget, current, record

# Below this many training rows the usual starting sizes would leave little or nothing to split.
_TINY_TABLE_ROWS = 60


@dataclass(frozen=True)
class ModelSpec:
    estimator: type[Estimator]
    settings: Mapping[str, Any]

    @property
    def identity(self) -> tuple[Any, ...]:
        # With each value's type, since 1 and 1.0 are different settings.
        return self.estimator.__name__, *(f"{k}={v!r}" for k, v in sorted(self.settings.items()))

    def but(self, **changes: Any) -> "ModelSpec":
        return ModelSpec(self.estimator, {**self.settings, **changes})

    def with_leaf_limit(self, most: int) -> "ModelSpec":
        """If the model takes one, and has none."""
        return self if self.settings.get("max_leaf_nodes", most) else self.but(max_leaf_nodes=most)

    def build(self) -> Estimator:
        return self.estimator(**self.settings)


def families_for(chosen: ChosenProblem, *roles: Role) -> list[str]:
    """Those that can predict this target."""
    has_classes = bool(chosen.problem.classes)
    return [n for n, f in FAMILIES.items() if f.role in roles and f.estimator(has_classes)]


def family_for(role: Role, chosen: ChosenProblem) -> str:
    names = families_for(chosen, role)
    return current(record("family"), role, names[0], names)


def offered(declared: Mapping[str, Setting]) -> dict[str, Setting]:
    """With no more trees than the host allows."""
    found = dict(declared)
    for name in {"n_estimators", "round"} & found.keys():
        if control := found[name].control:
            stops = tuple(stop for stop in control.stops if stop <= host().trees)
            capped = replace(control, stops=stops, start=min(control.start, stops[-1]))
            found[name] = replace(found[name], control=capped)
    return found


@cache
def controls() -> list[tuple[str, str, Control]]:
    """Each group's settings. One name can have other stops in each of its estimators."""
    return [
        (family.group, name, about.control)
        for family in FAMILIES.values()
        for estimator in filter(None, (family.classifier, family.regressor))
        for name, about in offered(settings_of(estimator)).items()
        if about.control
    ]


def values_set(among: list[tuple[str, str, Control]]) -> dict[str, Any]:
    """Those that the visitor has set, as "group:name"."""
    found, shown = dict[str, Any](), record("settings")
    for group, name, control in among:
        if (slot := f"{group}:{name}") in shown:
            picked = shown[slot] if control.several else [shown[slot]]
            stops = [stop for stop in control.stops if shown_as(control, stop) in picked]
            if control.several or stops:
                found[slot] = stops if control.several else stops[0]
    return found


def declared_by(name: str, chosen: ChosenProblem) -> dict[str, Setting]:
    """The family's settings, less those that it fixes."""
    family = FAMILIES[name]
    declared = offered(settings_of(family.estimator(bool(chosen.problem.classes))))
    return {name: about for name, about in declared.items() if name not in family.fixed}


def family_values(name: str, chosen: ChosenProblem) -> dict[str, Any]:
    """As the visitor has left them, whether or not this page shows their form."""
    return _values(FAMILIES[name].group, declared_by(name, chosen), chosen)


def recipe_of(name: str, values: Mapping[str, Any], problem: Problem) -> ModelSpec:
    estimator = FAMILIES[name].estimator(bool(problem.classes))
    assert estimator
    seed = (
        {"random_state": problem.task_spec.seed} if "random_state" in settings_of(estimator) else {}
    )
    return ModelSpec(estimator, {**values, **seed, **FAMILIES[name].fixed})


def recipe_for(role: Role, chosen: ChosenProblem) -> ModelSpec:
    name = family_for(role, chosen)
    return recipe_of(name, family_values(name, chosen), chosen.problem)


def model_form(role: Role, chosen: ChosenProblem, hidden: Collection[str] = ()) -> ModelSpec:
    """The model that was last set here is the one that Compare and Apply take up."""
    name, names = family_for(role, chosen), families_for(chosen, role)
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
    return recipe_for(role, chosen)


def family_form(name: str, chosen: ChosenProblem, hidden: Collection[str] = ()) -> None:
    shown = {k: about for k, about in declared_by(name, chosen).items() if k not in hidden}
    settings_form(FAMILIES[name].group, shown, chosen)


def set_value(group: str, name: str, control: Control, value: Any) -> None:
    """As if the visitor had moved its widget there."""
    shown = (
        [shown_as(control, one) for one in value] if control.several else shown_as(control, value)
    )
    record("settings")[f"{group}:{name}"] = shown


def shown_as(control: Control, stop: Any) -> Any:
    return control.names.get(stop) or (stop if isinstance(stop, bool) else f"{stop:,g}")


def settings_form(
    group: str, declared: Mapping[str, Setting], chosen: ChosenProblem
) -> dict[str, Any]:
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
        bound_widget(widget, label, record("settings"), slot, start, f"setting:{slot}", **arguments)
    return values


def _values(group: str, declared: Mapping[str, Setting], chosen: ChosenProblem) -> dict[str, Any]:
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


def _stops(control: Control, chosen: ChosenProblem) -> tuple[dict[Any, Any], Any]:
    """The values by what their widget shows, and what it shows at first."""

    shown = partial(shown_as, control)
    is_tiny = len(chosen.problem.training_rows) < _TINY_TABLE_ROWS
    start = control.tiny_start if is_tiny and control.tiny_start is not None else control.start
    at_first = list(map(shown, start)) if control.several else shown(start)
    return {shown(stop): stop for stop in control.stops}, at_first
