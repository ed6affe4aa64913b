"""The link parameters that belong to a page's own widgets, such as `view` or `folds`.

When a link is opened, `address` puts its parameters among the pending ones. Each widget takes its
own as it is drawn, and accepts only a value that it offers. What is left over is refused.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.data.reading.notes import quote
from explorer.state.session import (
    Owner,
    choice_or_default,
    forget,
    is_chosen,
    session_object,
    set_choice,
)


class ValueRange(NamedTuple):
    """The range of a widget that has no list of options. If `low` is an int, so are the values."""

    low: float
    high: float


class Slug(str):
    """The name of a parameter whose values are labels, written in lower case with hyphens."""


@dataclass
class _Parameters:
    pending: dict[str, str] = field(default_factory=dict)
    current: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    is_from_history: bool = False
    # While this is set, a widget whose parameter is not among these returns to its default.
    given: set[str] | None = None


def make_pending(parameters: Mapping[str, str], is_from_history: bool = False) -> None:
    """Offer these parameters to the widgets, in place of any earlier ones.

    An entry of the tab's history may be about another table, so no refusal of it is reported.
    """
    state = session_object(_Parameters)
    state.pending, state.is_from_history, state.given = dict(parameters), is_from_history, None


def reset_absent(given: Iterable[str]) -> None:
    """Let each widget of the next page return to its default, unless its parameter is given."""
    session_object(_Parameters).given = set(given)


def pending_parameters() -> dict[str, str]:
    """Return the parameters of the opened link that nothing has taken yet."""
    return session_object(_Parameters).pending


def current_parameters() -> dict[str, str]:
    """Return the parameters that this run's widgets put in the address."""
    return session_object(_Parameters).current


def refused_parameters() -> dict[str, str]:
    """Return the parameters that could not be used, each quoted with its value for a message."""
    return session_object(_Parameters).refused


def text_of(name: str, value: Any) -> str:
    """Return a value as it is written in a link, for the parameter of this name."""
    if isinstance(value, tuple | list):
        return ",".join(text_of(name, item) for item in value)
    if isinstance(value, str):
        return "-".join(re.findall(r"\w+", value.lower())) if isinstance(name, Slug) else value
    return repr(value).lower()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def matches(name: str, text: str, options: Sequence[Any] | ValueRange) -> list[Any]:
    """Return the option that the text stands for, in a list that is empty if there is none.

    It is a list because None can be an option. Numbers match by value, and booleans in any case.
    """
    number = _number(text)
    if isinstance(options, ValueRange):
        is_whole = isinstance(options.low, int)
        if options.low <= number <= options.high and (number.is_integer() or not is_whole):
            return [int(number) if is_whole else number]
        return []
    exact = [option for option in options if text_of(name, option) == text]
    loose = [
        option
        for option in options
        if not isinstance(option, str | tuple)
        and (text_of(name, option) == text.lower() or option == number)
    ]
    return (exact or loose)[:1]


def take(name: str, options: Sequence[Any] | ValueRange) -> list[Any]:
    """Remove a pending parameter, and return its value as `matches` does. Refuse a bad value."""
    if (text := pending_parameters().pop(name, None)) is None:
        return []
    if not (values := matches(name, text, options)):
        refuse(name, text)
    return values


def refuse(name: str, text: str) -> None:
    """Note that a parameter cannot be used, so that the visitor is told."""
    if not session_object(_Parameters).is_from_history:
        refused_parameters()[name] = quote(f"{name}={text}")


def bind(name: str, owner: Owner, slot: Any, options: Sequence[Any] | ValueRange) -> None:
    """Let the link's parameter set a choice, and put that choice back in the address."""
    given = session_object(_Parameters).given
    if given is not None and name not in given:
        forget(owner, slot)
        given.add(name)
    for value in take(name, options):
        set_choice(owner, slot, value)
    text = text_of(name, choice_or_default(owner, slot))
    if is_chosen(owner, slot) and matches(name, text, options):
        current_parameters()[name] = text
