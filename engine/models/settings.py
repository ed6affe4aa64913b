"""Declaring an estimator's settings, which scikit-learn calls its parameters.

Each setting is declared once, with `setting(...)` on a dataclass field. Validation, the app's
sidebar, links, docstrings and the reference page are all made from that declaration.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from sklearn.utils import check_random_state

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.models.base import Estimator


class Constraint(Protocol):
    """A set of values that a setting may take. Its `str` completes the words "must be ..."."""

    def admits(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class IntegerRange:
    """The integers from `low` to `high`, both included. Booleans are refused."""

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
    """The finite numbers from `low` to `high`. Booleans are refused."""

    low: float = 0
    high: float = math.inf
    above: bool = False  # whether `low` itself is refused
    below: bool = False  # whether `high` itself is refused

    def admits(self, value: Any) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
            return False
        is_refused_end = (self.above and value == self.low) or (self.below and value == self.high)
        return self.low <= float(value) <= self.high and not is_refused_end

    def __str__(self) -> str:
        end = (
            f" {'and below' if self.below else 'up to'} {self.high:g}"
            if self.high < math.inf
            else ""
        )
        start = f" {'above' if self.above else 'from'} {self.low:g}" if self.low > -math.inf else ""
        return f"a number{start}{end}"


@dataclass(frozen=True)
class Proportion:
    """A float above 0 and up to 1. Integers are refused, since they would mean a count."""

    of: str  # such as "rows"

    def admits(self, value: Any) -> bool:
        return not isinstance(value, Integral) and NumberRange(0, 1, above=True).admits(value)

    def __str__(self) -> str:
        return f"a share of the {self.of} above 0 up to 1.0"


@dataclass(frozen=True)
class InstanceOf:
    """Any instance of the given types, which `words` describe to the user."""

    kind: type | tuple[type, ...]
    words: str

    def admits(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __str__(self) -> str:
        return self.words


BOOLEAN = InstanceOf((bool, np.bool_), "True or False")


@dataclass(frozen=True)
class Control:
    """Describes the widget with which the app offers a setting."""

    stops: tuple[Any, ...]  # a slider's values, or a menu's
    start: Any  # the app's default, which can differ from the estimator's
    tiny_start: Any = None  # replaces `start` on a table too small for it to allow a split
    rare_start: Any = None  # replaces it if the target has a rare class
    names: Mapping[Any, str] = field(default_factory=dict)  # labels for some of the stops
    menu: bool = False  # a menu, and not a slider
    several: bool = False  # the value is a tuple of stops
    prominent: bool = False  # shown at once, and not among the further settings
    needs: tuple[str, Any] | None = None  # offered only while that other setting has this value


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting: its description, its valid values and its widget."""

    label: str
    help: str
    accepts: tuple[Constraint | str | None, ...]
    control: Control | None = None
    alias_of: str | None = None
    advice: str = ""  # ends the error for a value that is refused
    from_library: bool = False  # it exists so that code for another library runs

    @property
    def accepted_words(self) -> str:
        """The valid values in words, such as "a whole number from 1 or None"."""
        words = [repr(a) if isinstance(a, str | None) else str(a) for a in self.accepts]
        return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

    def admits(self, value: Any) -> bool:
        """Tell whether the value equals one of the literals or meets one of the constraints."""
        literals = [one for one in self.accepts if isinstance(one, str | None)]
        constraints = [one for one in self.accepts if not isinstance(one, str | None)]
        if isinstance(value, str | None) and value in literals:
            return True
        return any(constraint.admits(value) for constraint in constraints)


def setting(
    default: Any,
    label: str,
    help: str,
    *accepts: Constraint | str | None,
    control: Control | None = None,
    alias_of: str | None = None,
    positional: bool = False,
    advice: str = "",
    from_library: bool = False,
) -> Any:
    """Declare a setting, as the value of a dataclass field.

    `accepts` lists constraints and literal values. Without a `control`, the app does not offer the
    setting. With `alias_of`, it is another name for that setting, and is None unless it is used.
    """
    declared = Setting(label, help, accepts, control, alias_of, advice, from_library)
    return field(default=default, metadata={"setting": declared}, kw_only=not positional)


def setting_from(owner: type, name: str, *default: Any, **control: Any) -> Any:
    """Declare a setting as the estimator `owner` does.

    A positional argument after the name replaces the default, and keywords replace fields of the
    control.
    """
    declaration = settings_of(owner)[name]
    if declaration.control:
        declaration = replace(declaration, control=replace(declaration.control, **control))
    value = default[0] if default else getattr(owner, name)
    return field(default=value, metadata={"setting": declaration})


def menu(names: Mapping[Any, str], prominent: bool = False) -> Control:
    """Return a control that offers the keys of `names` in a menu, and starts at the first."""
    return Control(tuple(names), next(iter(names)), names=names, menu=True, prominent=prominent)


def settings_of(model: "Estimator | type") -> dict[str, Setting]:
    """Return the declarations of an estimator's settings, by name, with its own ones first."""
    declared = [(one.name, one.metadata["setting"]) for one in fields(model)]
    return dict(sorted(declared, key=lambda pair: pair[1].from_library))


def checked_settings(model: "Estimator") -> dict[str, Any]:
    """Validate the model's settings, and return their values by name.

    An alias is left out, and its value is given to the setting that it stands for.
    """
    declared = settings_of(model)
    values = {name: getattr(model, name) for name in declared}
    for name, declaration in declared.items():
        if values[name] is None and model._NONE_IS_DEFAULT:
            values[name] = getattr(type(model), name)
        if not declaration.admits(values[name]):
            problem = f"{name} must be {declaration.accepted_words}, not {values[name]!r}."
            raise InputError(f"{problem} {declaration.advice}".strip())
    for name, declaration in declared.items():
        proper = declaration.alias_of
        if proper and (value := values.pop(name)) is not None:
            if values[proper] not in (value, getattr(type(model), proper)):
                raise InputError(f"{name} is another name for {proper}. Set only one.")
            values[proper] = value
    return values


def switch_setting(default: bool, label: str, help: str, prominent: bool = False) -> Any:
    """Declare a boolean setting that the app offers as a toggle."""
    control = Control((False, True), default, prominent=prominent)
    return setting(default, label, help, BOOLEAN, control=control)


def threads_setting() -> Any:
    """Declare `n_jobs`."""
    help = "None or -1 uses every core. The result never depends on it."
    return setting(None, "Threads", help, IntegerRange(), None)


def seed_setting(help: str) -> Any:
    """Declare `random_state`. `help` says what it seeds."""
    generator = InstanceOf(np.random.RandomState, "a RandomState")
    return setting(None, "Seed", help, IntegerRange(0, 2**32 - 1), generator, None)


def draw_seed(random_state: Any) -> int:
    """Draw an integer seed from a `random_state` setting: None, an integer or a RandomState."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def class_weight_setting(*more: str) -> Any:
    """Declare `class_weight`. `more` are the names that it accepts besides "balanced"."""
    return setting(
        None,
        "Class weights",
        "Balanced gives every class the same total weight, however few its rows.",
        InstanceOf(dict, "a dict of class to weight"),
        "balanced",
        *more,
        None,
    )
