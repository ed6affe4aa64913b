"""The model families and settings that the visitor has chosen, and the estimators they describe.

The workspace holds the family chosen for each role, and each setting's value under "group:name".
`explorer.ui.settings_form` draws them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from engine.models.base import Estimator
from engine.models.registry import FAMILIES, Family, Role, family_of
from engine.models.settings import Control, Setting, settings_of
from engine.problem.problem import Problem
from explorer.runtime.hosting import host
from explorer.state.choice import ChosenProblem
from explorer.state.session import choice_or_default, workspace

# Below this many training rows the usual starting sizes would leave little or nothing to split.
_TINY_TABLE_ROWS = 60


@dataclass(frozen=True)
class ModelSpec:
    """An estimator's class and its settings, from which an unfitted model is built."""

    estimator: type[Estimator]
    settings: Mapping[str, Any]

    @property
    def family(self) -> Family:
        """The estimator's registry entry, which states its abilities."""
        return family_of(self.estimator)

    @property
    def kernels(self) -> str:
        """The last warm-up stage that must be compiled before this model is fitted."""
        return self.family.kernels_for(self.settings)

    @property
    def identity(self) -> tuple[str, ...]:
        """A hashable description, for cache keys. It uses `repr`, since 1 and 1.0 differ here."""
        settings = sorted(self.settings.items())
        return self.estimator.__name__, *(f"{name}={value!r}" for name, value in settings)

    def with_settings(self, **changes: Any) -> "ModelSpec":
        """Return a copy with these settings changed."""
        return ModelSpec(self.estimator, {**self.settings, **changes})

    def with_leaf_cap(self) -> "ModelSpec":
        """Return a copy with the app's limit on leaves, if `max_leaf_nodes` is set to no limit."""
        cap = self.family.leaf_cap
        is_unlimited = "max_leaf_nodes" in self.settings and not self.settings["max_leaf_nodes"]
        return self.with_settings(max_leaf_nodes=cap) if cap and is_unlimited else self

    def build(self) -> Estimator:
        """Return a new, unfitted model."""
        return self.estimator(**self.settings)


class SettingControl(NamedTuple):
    """A setting's control, with the group and the name under which its value is recorded."""

    group: str
    name: str
    control: Control


def families_for(chosen: ChosenProblem, *roles: Role) -> list[str]:
    """Return the names of the families in these roles that can predict the chosen target."""
    problem = chosen.problem
    return [
        name
        for name, family in FAMILIES.items()
        if family.role in roles
        and family.estimator(bool(problem.classes))
        and family.loss_settings(problem.measure) is not None
    ]


def loss_settings(family_name: str, problem: Problem) -> dict[str, Any]:
    """Return the settings that the problem's kind of number fixes for this family."""
    return FAMILIES[family_name].loss_settings(problem.measure) or {}


def family_for(role: Role, chosen: ChosenProblem) -> str:
    """Return the name of the family chosen for this role, or else the registry's first."""
    names = families_for(chosen, role)
    return choice_or_default(workspace().families, role, names[0], names)


def within_host_limits(declared: Mapping[str, Setting]) -> dict[str, Setting]:
    """Return the settings, with their sliders cut off at the most trees that the host allows."""
    limited = dict(declared)
    for name in {"n_estimators", "round"} & limited.keys():
        if control := limited[name].control:
            stops = tuple(stop for stop in control.stops if stop <= host().trees)
            capped = replace(control, stops=stops, start=min(control.start, stops[-1]))
            limited[name] = replace(limited[name], control=capped)
    return limited


@cache
def controls() -> list[SettingControl]:
    """Return the control of every setting of every family.

    A group and name can occur more than once, since each estimator may give it other stops.
    """
    return [
        SettingControl(family.group, name, setting.control)
        for family in FAMILIES.values()
        for estimator in filter(None, (family.classifier, family.regressor))
        for name, setting in within_host_limits(settings_of(estimator)).items()
        if setting.control
    ]


def offers(control: Control, value: Any) -> bool:
    """Return whether a control can be set to this value. The type counts: 1 and 1.0 differ."""
    if control.several:
        return isinstance(value, tuple) and all(item in control.stops for item in value)
    return any((stop, type(stop)) == (value, type(value)) for stop in control.stops)


def family_settings(family_name: str, chosen: ChosenProblem) -> dict[str, Setting]:
    """Return the declarations of a family's settings, without those that are fixed."""
    family = FAMILIES[family_name]
    estimator = family.estimator(bool(chosen.problem.classes))
    assert estimator
    declared = within_host_limits(settings_of(estimator))
    fixed = {*family.fixed, *loss_settings(family_name, chosen.problem)}
    return {
        name: setting
        for name, setting in declared.items()
        if name not in fixed
        and not (setting.control and setting.control.needs and setting.control.needs[0] in fixed)
    }


def family_values(family_name: str, chosen: ChosenProblem) -> dict[str, Any]:
    """Return a family's settings as the visitor left them, whether or not their form is drawn."""
    return current_values(FAMILIES[family_name].group, family_settings(family_name, chosen), chosen)


def spec_of(family_name: str, values: Mapping[str, Any], problem: Problem) -> ModelSpec:
    """Return the model of this family with these values, and the problem's seed and loss."""
    family = FAMILIES[family_name]
    estimator = family.estimator(bool(problem.classes))
    assert estimator
    takes_seed = "random_state" in settings_of(estimator)
    seed = {"random_state": problem.task_spec.seed} if takes_seed else {}
    return ModelSpec(
        estimator, {**values, **seed, **family.fixed, **loss_settings(family_name, problem)}
    )


def spec_for(role: Role, chosen: ChosenProblem) -> ModelSpec:
    """Return the model that the visitor has chosen and set for this role."""
    name = family_for(role, chosen)
    return spec_of(name, family_values(name, chosen), chosen.problem)


def setting_slot(group: str, name: str) -> str:
    """Return the key of a setting in `Workspace.settings`. Project files hold these keys."""
    return f"{group}:{name}"


def set_value(group: str, name: str, value: Any) -> None:
    """Choose a setting's value, as if the visitor had moved its widget there."""
    workspace().settings[setting_slot(group, name)] = value


def widget_value(control: Control, stop: Any) -> Any:
    """Return what a widget holds at this stop: the stop's name, a boolean, or a number's text."""
    return control.names.get(stop) or (stop if isinstance(stop, bool) else f"{stop:,g}")


def value_label(control: Control, value: Any) -> str:
    """Write a setting's value as its widget shows it."""
    if control.several:
        return ", ".join(widget_value(control, stop) for stop in value)
    shown = widget_value(control, value)
    return ("on" if shown else "off") if isinstance(shown, bool) else shown


def current_values(
    group: str, declared: Mapping[str, Setting], chosen: ChosenProblem
) -> dict[str, Any]:
    """Return the value of each declared setting that has a control and applies at present."""
    settings = workspace().settings
    slots = {name: setting_slot(group, name) for name in declared}
    given = {name: settings[slot] for name, slot in slots.items() if slot in settings}
    return starting_values(declared, chosen, given)


def starting_values(
    declared: Mapping[str, Setting], chosen: ChosenProblem, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the value with which each control starts, unless `given` has one that it offers.

    A control that `needs` a certain value of an earlier setting is left out without it.
    """
    values: dict[str, Any] = {}
    for name, setting in declared.items():
        control = setting.control
        if not control:
            continue
        if control.needs:
            other, required = control.needs
            if values.get(other, required) != required:
                continue
        is_tiny = len(chosen.problem.training_rows) < _TINY_TABLE_ROWS
        start = control.tiny_start if is_tiny and control.tiny_start is not None else control.start
        if chosen.problem.is_scored_by_auc and control.rare_start is not None:
            start = control.rare_start
        value = (given or {}).get(name, start)
        values[name] = value if offers(control, value) else start
        if control.several:
            values[name] = tuple(stop for stop in control.stops if stop in values[name])
    return values
