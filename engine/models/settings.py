"""A setting is declared once, on its estimator's field.

Validation, the app's form and the reference page are all made from these declarations.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from engine.errors import InputError


class Constraint(Protocol):
    """Values that a setting may take. Its `str` completes "must be ..."."""

    def admits(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class IntegerRange:
    low: float = -math.inf
    high: float = math.inf

    def admits(self, value: Any) -> bool:
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        return is_whole and self.low <= value <= self.high

    def __str__(self) -> str:
        start = f" from {self.low:,}" if self.low > -math.inf else ""
        return f"a whole number{start}" + (f" to {self.high:,}" if self.high < math.inf else "")


@dataclass(frozen=True)
class NumberRange:
    low: float = 0
    high: float = math.inf
    above: bool = False  # `low` itself is refused

    def admits(self, value: Any) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
            return False
        return self.low <= float(value) <= self.high and not (self.above and value == self.low)

    def __str__(self) -> str:
        end = f" up to {self.high:g}" if self.high < math.inf else ""
        return f"a number {'above' if self.above else 'from'} {self.low:g}{end}"


@dataclass(frozen=True)
class Proportion:
    """A float, where a whole number would mean a count."""

    of: str

    def admits(self, value: Any) -> bool:
        return not isinstance(value, Integral) and NumberRange(0, 1, above=True).admits(value)

    def __str__(self) -> str:
        return f"a share of the {self.of} above 0 up to 1.0"


@dataclass(frozen=True)
class InstanceOf:
    kind: type | tuple[type, ...]
    words: str

    def admits(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __str__(self) -> str:
        return self.words


BOOLEAN = InstanceOf((bool, np.bool_), "True or False")


@dataclass(frozen=True)
class Control:
    """How the app offers a setting."""

    stops: tuple[Any, ...]  # a slider's values, or a menu's
    start: Any
    tiny_start: Any = None  # on a table too small for `start` to allow a split
    names: Mapping[Any, str] = field(default_factory=dict)
    menu: bool = False
    several: bool = False  # the value is a tuple of stops
    prominent: bool = False
    needs: tuple[str, Any] | None = None  # offered only while that other setting has this value


@dataclass(frozen=True)
class Setting:
    label: str
    help: str
    accepts: tuple[Constraint | str | None, ...]
    control: Control | None = None
    alias_of: str | None = None

    @property
    def accepted_words(self) -> str:
        words = [repr(a) if isinstance(a, str | None) else str(a) for a in self.accepts]
        return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

    def admits(self, value: Any) -> bool:
        return any(
            isinstance(value, str | None) and value == accepted
            if isinstance(accepted, str | None)
            else accepted.admits(value)
            for accepted in self.accepts
        )


def setting(
    default: Any,
    label: str,
    help: str,
    *accepts: Constraint | str | None,
    control: Control | None = None,
    alias_of: str | None = None,
    positional: bool = False,
) -> Any:
    declared = Setting(label, help, accepts, control, alias_of)
    return field(default=default, metadata={"setting": declared}, kw_only=not positional)


def setting_from(owner: type, name: str, *default: Any, **control: Any) -> Any:
    """Another estimator's setting, perhaps with its own default and changes to its control."""
    about = settings_of(owner)[name]
    about = replace(about, control=about.control and replace(about.control, **control))
    return field(default=(*default, getattr(owner, name))[0], metadata={"setting": about})


def menu(names: Mapping[Any, str], prominent: bool = False) -> Control:
    """A choice among the keys, starting at the first."""
    return Control(tuple(names), next(iter(names)), names=names, menu=True, prominent=prominent)


def settings_of(model: Any) -> dict[str, Setting]:
    return {declared.name: declared.metadata["setting"] for declared in fields(model)}


def checked_settings(model: Any) -> dict[str, Any]:
    """The model's settings by name, validated, with each alias folded into what it stands for."""
    declared = settings_of(model)
    values = {name: getattr(model, name) for name in declared}
    for name, about in declared.items():
        if not about.admits(values[name]):
            raise InputError(f"{name} must be {about.accepted_words}, not {values[name]!r}.")
    for name, about in declared.items():
        if about.alias_of and (value := values.pop(name)) is not None:
            if values[about.alias_of] not in (value, getattr(type(model), about.alias_of)):
                raise InputError(f"{name} is another name for {about.alias_of}. Set only one.")
            values[about.alias_of] = value
    return values


def switch_setting(default: bool, label: str, help: str, prominent: bool = False) -> Any:
    control = Control((False, True), default, prominent=prominent)
    return setting(default, label, help, BOOLEAN, control=control)


def threads_setting() -> Any:
    help = "None or -1 uses every core. The result never depends on it."
    return setting(None, "Threads", help, IntegerRange(), None)


def seed_setting(help: str) -> Any:
    generator = InstanceOf(np.random.RandomState, "a RandomState")
    return setting(None, "Seed", help, IntegerRange(0, 2**32 - 1), generator, None)


def class_weight_setting(*more: str) -> Any:
    return setting(
        None,
        "Class weights",
        "Balanced gives every class the same total weight, however few its rows.",
        InstanceOf(dict, "a dict of class to weight"),
        "balanced",
        *more,
        None,
    )
